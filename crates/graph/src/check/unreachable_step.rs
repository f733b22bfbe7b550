//! Every step must be on some path from the first.

use petgraph::graph::NodeIndex;
use petgraph::visit::{Dfs, VisitMap};

use super::{Paths, START};
use crate::{Code, Problems};

pub(super) fn check(paths: &Paths<'_>, problems: &mut Problems) {
    let mut search = Dfs::new(paths, NodeIndex::new(START));
    while search.next(paths).is_some() {}
    let lost = paths.node_indices().filter(|node| !search.discovered.is_visited(node));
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
