//! Where a run stands.

use std::borrow::Cow;

use redraft_agents::Content;
use redraft_graph::{Step, TemplateError};

use super::board::Board;
use super::frame::FrameId;
use super::{Machine, millis};
use crate::{Reason, RunResult, Status};

impl Machine {
    /// The status of a run that has nothing left in flight.
    pub(super) fn ending(&self) -> Status {
        match (self.error(), self.reason()) {
            (Some(_), _) => Status::Failed,
            _ if !self.ledger.is_spent && self.tasks.waiting().next().is_some() => Status::Waiting,
            (None, Some(_)) => Status::Escalated,
            (None, None) => Status::Completed,
        }
    }

    pub(super) fn error(&self) -> Option<&String> {
        self.broken.as_ref().or(self.tasks.first_failure())
    }

    pub(super) fn reason(&self) -> Option<Reason> {
        self[FrameId::ROOT]
            .reasons
            .first()
            .copied()
            .or(self.ledger.is_spent.then_some(Reason::Budget))
    }

    pub(crate) fn result(&self) -> RunResult {
        let frame = &self[FrameId::ROOT];
        let mut board = Cow::Borrowed(&frame.board);
        if self.ledger.is_spent {
            // On a copy: with a larger budget, the run goes on exactly where it was.
            board.to_mut().restore_best();
        }
        RunResult {
            id: self.id.clone(),
            flow: frame.flow.name().clone(),
            status: self.status,
            interrupted: false,
            reason: self.reason(),
            error: self.error().cloned(),
            output: self.output(FrameId::ROOT, &board).unwrap_or_default(),
            draft: frame.flow.result().and(board.draft()).cloned(),
            approved: self.status == Status::Completed && board.has_passed(),
            gates: board.latest().cloned().collect(),
            questions: self.questions().collect(),
            path: self.path.clone(),
            usage: self.ledger.usage,
            started: self.started,
            millis: millis(self.ledger.time),
        }
    }

    /// The flow's `result`, or else the draft, or else the last step's output.
    pub(super) fn output(
        &self,
        id: FrameId,
        board: &Board,
    ) -> Result<Option<Content>, TemplateError> {
        let (frame, mut scope) = (&self[id], self.scope(id, None));
        scope.board = board;
        if let Some(result) = frame.flow.result() {
            return Ok(Some(result.render(&scope)?.into()));
        }
        // A run that stopped short of its first draft has nothing to show, least of all a routing decision.
        let stopped_short = (frame.visit.is_some() || self.broken.is_some())
            && frame.flow.steps().iter().any(Step::writes_draft);
        Ok(board.draft().or(frame.last_output.as_ref().filter(|_| !stopped_short)).cloned())
    }
}
