//! Every cycle must hold an edge with `max`. This is the proof that a run ends.

use std::collections::BTreeSet;

use petgraph::visit::{DfsEvent, EdgeFiltered, depth_first_search};

use super::{LinkKind, Paths};
use crate::{Code, Problems};

/// Reports each edge that closes a cycle. Bounding them all leaves none.
pub(super) fn check(paths: &Paths<'_>, problems: &mut Problems) {
    let unbounded = EdgeFiltered::from_fn(paths, |edge| edge.weight().kind != LinkKind::Bounded);
    let (mut trail, mut reported) = (Vec::new(), BTreeSet::new());
    depth_first_search(&unbounded, paths.node_indices(), |event| match event {
        DfsEvent::Discover(node, _) => trail.push(node),
        DfsEvent::Finish(..) => drop(trail.pop()),
        DfsEvent::BackEdge(from, to) if !problems.is_full() && reported.insert((from, to)) => {
            let cycle = trail.iter().skip_while(|&&node| node != to).chain([&to]);
            let names: Vec<&str> = cycle.filter_map(|&node| Some(&*paths[node]?.name)).collect();
            for edge in paths.edges_connecting(from, to) {
                let link = edge.weight();
                let hint = match link.kind {
                    LinkKind::Bounded => continue,
                    LinkKind::Unbounded => {
                        format!("bound this edge: `{}: {{ to: {}, max: 2 }}`", link.key, names[0])
                    }
                    LinkKind::Exhausted => {
                        "the jump to `exhausted` has no bound of its own; point it out of the loop"
                            .to_owned()
                    }
                };
                let message = format!("`{}` can repeat forever", names.join(" -> "));
                problems.report(Code::UnboundedCycle, link.location.clone(), message, hint);
            }
        }
        _ => {}
    });
}
