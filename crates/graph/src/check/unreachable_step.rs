//! Every step must be on some path from the first.

use petgraph::visit::VisitMap;

use super::{Paths, reached};
use crate::{Code, Problems, StepId};

pub(super) fn check(paths: &Paths<'_>, problems: &mut Problems) {
    let found = reached(paths, paths, |step| step.id == StepId::START);
    let lost = paths.node_indices().filter(|node| !found.is_visited(node));
    for step in lost.filter_map(|node| paths[node]) {
        let hint = "a run starts at the first step; route to this one, or remove it";
        problems.report(
            Code::UnreachableStep,
            step.location.clone(),
            format!("no path leads to `{}`", step.name),
            hint,
        );
    }
}
