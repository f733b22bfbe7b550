//! A run's status cannot call back what a step has sent, so a draft must not leave it unapproved.

use std::collections::BTreeMap;

use petgraph::graph::NodeIndex;
use petgraph::visit::{Dfs, EdgeFiltered, EdgeRef, Reversed, VisitMap};

use super::{LinkKind, Paths, reached};
use crate::{Code, Kind, Problems, Step, Variable};

pub(super) fn check(paths: &Paths<'_>, names: &Names<'_>, problems: &mut Problems) {
    let after_a_gate = reached(paths, paths, Step::judges);
    let before_a_rewrite = reached(paths, Reversed(paths), Step::writes_draft);
    let sends = |node: NodeIndex, step: &Step| match &step.kind {
        // A command whose verdict can bring a rewrite is there to judge.
        Kind::Check(check) => check.command.is_some() && !before_a_rewrite.is_visited(&node),
        _ => names.sends_a_bare_draft(step),
    };
    let unchecked = EdgeFiltered::from_fn(paths, |edge| {
        !edge.weight().heeds_verdict && !paths[edge.source()].is_some_and(Step::is_routing_gate)
    });

    let mut search = Dfs::empty(&unchecked);
    for edge in paths.edge_references() {
        let (Some(from), link) = (paths[edge.source()], edge.weight()) else { continue };
        let cause = match link.kind {
            LinkKind::Exhausted if after_a_gate.is_visited(&edge.source()) => {
                format!("a loop is spent at `{}`", from.name)
            }
            _ if from.is_gate() && !from.is_routing_gate() && !link.heeds_verdict => {
                format!("`{}` has rejected it", from.name)
            }
            _ => continue,
        };
        search.move_to(edge.target());
        while let Some(node) = search.next(&unchecked) {
            let workers = paths[node].into_iter().flat_map(Step::workers);
            for step in workers.filter(|step| sends(node, step)) {
                problems.report(
                    Code::UnapprovedSend,
                    step.location.clone(),
                    format!("`{}` sends the draft out even after {cause}", step.name),
                    "come here only by a gate's `proceed` or `when: verdict == \"proceed\"`; \
                     to tell someone of a rejected draft, use the `alerter`",
                );
            }
        }
    }
}

/// Tells which variables hold a draft or a verdict, since `steps.NAME` may be either.
pub(super) struct Names<'a>(BTreeMap<&'a str, &'a Step>);

impl<'a> Names<'a> {
    pub(super) fn of(steps: &'a [Step]) -> Self {
        let all = steps.iter().flat_map(|step| step.workers().iter().chain([step]));
        Self(all.map(|step| (&*step.name, step)).collect())
    }

    fn is_draft(&self, variable: &Variable) -> bool {
        *variable == Variable::Draft || self.step(variable).is_some_and(Step::writes_draft)
    }

    /// `reader` is the step in which the variable is read.
    pub(super) fn is_verdict(&self, variable: &Variable, reader: &Step) -> bool {
        match variable {
            Variable::Verdict | Variable::Gate(_) | Variable::Feedback => true,
            Variable::Output => reader.is_gate(),
            _ => self.step(variable).is_some_and(Step::is_gate),
        }
    }

    fn step(&self, variable: &Variable) -> Option<&'a Step> {
        if let Variable::Step(name) = variable { self.0.get(name.as_str()).copied() } else { None }
    }

    /// A message that holds the verdict too is a report, and misleads nobody.
    fn sends_a_bare_draft(&self, step: &Step) -> bool {
        let read = match &step.kind {
            Kind::Send(sending) => sending.variables.all.iter().collect(),
            Kind::Flow(sub) if holds_a_send(step) && !step.judges() => sub.with.variables(),
            _ => return false,
        };
        read.iter().any(|it| self.is_draft(it)) && !read.iter().any(|it| self.is_verdict(it, step))
    }
}

fn holds_a_send(step: &Step) -> bool {
    matches!(step.kind, Kind::Send(_)) || step.inner().any(holds_a_send)
}
