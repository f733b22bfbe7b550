//! Checks on the paths through a flow.

mod rejection;
mod unapproved_send;
mod unbounded_cycle;
mod ungated_draft;
mod unreachable_step;

use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{Dfs, IntoNeighbors, Visitable};

use crate::{Location, Problems, Step, Target};

/// The steps by index, then one node for `end`.
type Paths<'a> = DiGraph<Option<&'a Step>, Link<'a>>;

struct Link<'a> {
    kind: LinkKind,
    /// The key that it stands under.
    key: &'a str,
    location: &'a Location,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum LinkKind {
    Unbounded,
    Bounded,
    /// The jump that follows a spent `max`.
    Exhausted,
}

/// `is_whole` says that no edge was lost to another mistake.
pub(crate) fn paths(steps: &[Step], is_whole: bool, problems: &mut Problems) {
    let mut paths = Paths::new();
    for node in steps.iter().map(Some).chain([None]) {
        paths.add_node(node);
    }
    let node = |target| match target {
        Target::Step(step) => NodeIndex::new(step.index()),
        Target::End => NodeIndex::new(steps.len()),
    };
    for step in steps {
        let from = node(Target::Step(step.id));
        for (route, edge) in step.routing.edges() {
            let key = route.map_or("next", |route| route);
            let link = |kind, location| Link { kind, key, location };
            let kind = if edge.limit.is_some() { LinkKind::Bounded } else { LinkKind::Unbounded };
            paths.add_edge(from, node(edge.to), link(kind, &edge.location));
            if let Some(limit) = &edge.limit {
                let jump = link(LinkKind::Exhausted, &limit.location);
                paths.add_edge(from, node(limit.exhausted), jump);
            }
        }
    }
    unbounded_cycle::check(&paths, problems);
    if is_whole {
        unreachable_step::check(&paths, problems);
        ungated_draft::check(&paths, node(Target::End), problems);
        unapproved_send::check(steps, &paths, problems);
    }
}

/// The steps that are a `start`, and all that they lead to in a view of the paths.
fn reached<View>(paths: &Paths<'_>, view: View, start: impl Fn(&Step) -> bool) -> View::Map
where
    View: IntoNeighbors<NodeId = NodeIndex> + Visitable,
{
    let mut search = Dfs::empty(view);
    search.stack.extend(paths.node_indices().filter(|&node| paths[node].is_some_and(&start)));
    while search.next(view).is_some() {}
    search.discovered
}
