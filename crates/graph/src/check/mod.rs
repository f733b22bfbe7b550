//! Checks on the paths through a flow.

mod unbounded_cycle;
mod ungated_draft;
mod unreachable_step;

use petgraph::graph::{DiGraph, NodeIndex};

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

const START: usize = 0;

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
            let kind = if edge.limit.is_some() { LinkKind::Bounded } else { LinkKind::Unbounded };
            let key = route.map_or("next", |route| route);
            paths.add_edge(from, node(edge.to), Link { kind, key, location: &edge.location });
            if let Some(limit) = &edge.limit {
                paths.add_edge(
                    from,
                    node(limit.exhausted),
                    Link { kind: LinkKind::Exhausted, key, location: &limit.location },
                );
            }
        }
    }
    unbounded_cycle::check(&paths, problems);
    if is_whole {
        unreachable_step::check(&paths, problems);
        ungated_draft::check(&paths, node(Target::End), problems);
    }
}
