//! Going on after a stop: with an answer, a larger budget, more rounds, or as before.

use redraft_graph::Budget;
use serde::{Deserialize, Serialize};

use super::Machine;
use super::frame::{FrameId, SpentEdge};
use crate::{Answer, Event, Reason, ResumeError, Status};

/// What a run is given to go on with.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Resumption {
    pub budget: Budget,
    /// Turns to add to the edge that ran out.
    pub more: u32,
    /// A question's id, and its answer.
    pub answer: Option<(String, Answer)>,
}

impl Resumption {
    pub(crate) fn is_empty(&self) -> bool {
        self.budget == Budget::default() && self.more == 0 && self.answer.is_none()
    }
}

impl Machine {
    /// Checks a resumption before it goes on record. `None` if it would change nothing.
    pub(crate) fn vet(&self, mut with: Resumption) -> Result<Option<Resumption>, ResumeError> {
        if with.more > 0
            && (self.status == Status::Completed || self.spent_frames(FrameId::ROOT).is_empty())
        {
            return Err(ResumeError::NoSpentLoop);
        }
        if let Some((question, answer)) = &mut with.answer {
            self.vet_answer(question, answer)?;
            if with.more > 0 {
                return Err(ResumeError::BadAnswer(
                    "more rounds would withdraw the question; give one or the other".to_owned(),
                ));
            }
        }
        let is_raised = with.budget.or(self.ledger.budget) != self.ledger.budget;
        let has_work = match self.status {
            Status::Running | Status::Failed | Status::Cancelled => true,
            Status::Escalated => {
                (is_raised && self.ledger.is_spent) || matches!(self.alerts.last, Some(Err(_)))
            }
            Status::Waiting => is_raised,
            Status::Completed => false,
        };
        Ok((has_work || with.more > 0 || with.answer.is_some()).then_some(with))
    }

    pub(super) fn resume(&mut self, with: &Resumption) {
        self.status = Status::Running;
        self.events
            .push(Event::RunResumed { id: self.id.clone(), flow: self.plan.graph.name().clone() });
        self.forfeit_all();
        self.ledger.reopen(with.budget);
        self.alerts.last = None;
        for id in self.spent_frames(FrameId::ROOT).into_iter().filter(|_| with.more > 0) {
            self.go_back(id, with.more);
        }
        self.tasks.retry_all(self.now);
        let now = self.ledger.time;
        for id in
            [FrameId::ROOT].into_iter().chain(self.children.keys().copied()).collect::<Vec<_>>()
        {
            if let Some(visit) = &mut self[id].visit {
                visit.timed_from = now;
            }
            self.announce(id, true);
        }
        if let Some((question, answer)) = &with.answer {
            self.take_answer(question, answer);
        }
    }

    /// The outermost frames in which an edge has run out.
    fn spent_frames(&self, id: FrameId) -> Vec<FrameId> {
        if self[id].spent.is_some() {
            vec![id]
        } else {
            self[id].children().flat_map(|child| self.spent_frames(child)).collect()
        }
    }

    /// Takes the edge that ran out after all, with the draft that the run had then.
    fn go_back(&mut self, id: FrameId, more: u32) {
        let Some(SpentEdge { from, edge, draft }) = self[id].spent.take() else { return };
        let flow = self[id].flow.clone();
        let step = flow.step(from);
        let Some((route, edge)) = step.routing.edges().find(|(_, other)| other.id == edge) else {
            return;
        };
        self.abandon_visit(id);
        let frame = &mut self[id];
        (frame.broken, frame.board.stalled) = (None, false);
        frame.reasons.retain(|reason| *reason == Reason::Alert);
        frame.turns.grant(edge, more);
        if frame.board.restore(draft) {
            let step = frame.name(step);
            self.events.push(Event::Restored { step, number: draft });
        }
        self.follow(id, step, route, Some(edge));
    }
}
