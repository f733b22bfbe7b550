//! A run's status cannot call back what a step has sent, so a draft must not leave it unapproved.

use std::collections::BTreeSet;

use petgraph::Direction::Incoming;
use petgraph::graph::{EdgeReference, NodeIndex};
use petgraph::visit::{EdgeFiltered, EdgeRef, Reversed, VisitMap};

use super::rejection::{Doubt, Trail};
use super::{Link, Paths, reached};
use crate::{Code, Kind, Problems, Step, StepId, Target, Variable};

pub(super) fn check(steps: &[Step], paths: &Paths<'_>, problems: &mut Problems) {
    let mut senders = senders(steps, paths);
    if senders.iter().all(Vec::is_empty) {
        return;
    }
    let after_a_gate = reached(paths, paths, Step::judges);
    let unchanged =
        EdgeFiltered::from_fn(paths, |edge| !paths[edge.target()].is_some_and(Step::writes_draft));
    let before_a_gate = reached(paths, Reversed(&unchanged), |step| {
        step.judges() && senders[step.id.index()].is_empty()
    });

    for origin in steps.iter().filter(|step| after_a_gate.is_visited(&node(step.id))) {
        let mut trail = Trail::new(steps, origin);
        let rejections = trail.starts().into_iter();
        let limits = origin.routing.edges().filter_map(|(_, edge)| edge.limit.as_ref());
        let starts = (rejections.map(|(way, doubt)| ((way.to, doubt), way.is_spent)))
            .chain(limits.map(|limit| ((limit.exhausted, Doubt::Unjudged), true)));
        for (start, is_spent) in starts {
            for (target, doubt) in trail.follow(start, |_| true) {
                let Target::Step(id) = target else { continue };
                // A new draft may be sent somewhere on its way to be judged, as the first was.
                if doubt == Doubt::Rejected || !before_a_gate.is_visited(&node(id)) {
                    for sender in senders[id.index()].drain(..) {
                        report(sender, origin, is_spent, problems);
                    }
                }
            }
        }
    }
}

fn node(step: StepId) -> NodeIndex {
    NodeIndex::new(step.index())
}

fn report(sender: &Step, origin: &Step, is_spent: bool, problems: &mut Problems) {
    let cause = match origin.name.as_ref() {
        name if is_spent => format!("a loop is spent at `{name}`"),
        name if origin.is_gate() => format!("`{name}` has rejected it"),
        name => format!("a gate in `{name}` has rejected it"),
    };
    problems.report(
        Code::UnapprovedSend,
        sender.location.clone(),
        format!("`{}` sends the draft out even after {cause}", sender.name),
        "come here only by a gate's `proceed` or `when: verdict == \"proceed\"`; \
         to tell someone of a rejected draft, use the `alerter`",
    );
}

/// For each step, its workers that send a rejected draft just as they would an approved one.
fn senders<'a>(steps: &'a [Step], paths: &Paths<'_>) -> Vec<Vec<&'a Step>> {
    let writers = steps.iter().flat_map(|step| step.workers().iter().chain([step]));
    let drafts: BTreeSet<Variable> = (writers.filter(|step| step.writes_draft()))
        .map(|step| Variable::Step(step.name.to_string()))
        .chain([Variable::Draft])
        .collect();
    let before_a_rewrite = reached(paths, Reversed(paths), Step::writes_draft);
    let sends = |step: &&Step| {
        let read = match &step.kind {
            // A command whose verdict can bring a rewrite is there to judge.
            Kind::Check(check) => {
                return check.command.is_some() && !before_a_rewrite.is_visited(&node(step.id));
            }
            Kind::Send(sending) => vec![&sending.variables],
            Kind::Flow(sub) if holds_a_send(step) && !step.judges() => sub.with.variables(),
            _ => return false,
        };
        read.iter().any(|it| !it.all.is_disjoint(&drafts))
            && !read.iter().any(|it| it.tells_a_verdict)
    };

    // A step that only rejections lead to was written for them.
    let is_usual = |edge: EdgeReference<'_, Link<'_>>| {
        edge.weight().key == "proceed" || !paths[edge.source()].is_some_and(Step::is_routing_gate)
    };
    let usual = reached(paths, &EdgeFiltered::from_fn(paths, is_usual), |step| {
        step.id == StepId::START || step.judges()
    });
    let senders = steps.iter().map(|step| {
        let mut ways_in = paths.edges_directed(node(step.id), Incoming);
        let is_shared = ways_in.any(|edge| is_usual(edge) && usual.is_visited(&edge.source()));
        step.workers().iter().filter(|worker| is_shared && sends(worker)).collect()
    });
    senders.collect()
}

fn holds_a_send(step: &Step) -> bool {
    matches!(step.kind, Kind::Send(_)) || step.inner().any(holds_a_send)
}
