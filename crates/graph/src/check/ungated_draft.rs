//! A draft written after the gates, and delivered unjudged, can never be approved.

use petgraph::graph::NodeIndex;
use petgraph::visit::{Dfs, EdgeFiltered, EdgeRef, Reversed, VisitMap, Walker};

use super::{LinkKind, Paths, reached};
use crate::{Code, Problems, Step};

pub(super) fn check(paths: &Paths<'_>, end: NodeIndex, problems: &mut Problems) {
    let after_a_gate = reached(paths, paths, Step::is_routing_gate);

    // A spent loop is left out: that run ends escalated, which says as much.
    let untouched = EdgeFiltered::from_fn(paths, |edge| {
        edge.weight().kind != LinkKind::Exhausted
            && paths[edge.target()].is_none_or(|step| !step.judges() && !step.writes_draft())
    });
    let before_the_end = Dfs::new(Reversed(&untouched), end).iter(Reversed(&untouched));
    let late = before_the_end.filter(|node| after_a_gate.is_visited(node));
    for step in late
        .filter_map(|node| paths[node])
        .filter(|step| step.writes_draft() && (step.is_gate() || !step.judges()))
    {
        let message =
            format!("the draft of `{}` reaches `end` unjudged, so it is never approved", step.name);
        problems.report(
            Code::UngatedDraft,
            step.location.clone(),
            message,
            "put a gate after this step, or move the step before the gate",
        );
    }
}
