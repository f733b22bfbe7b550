//! Where a run stands.

use redraft_agents::{Content, ModelErrorKind};
use redraft_graph::{Step, TemplateError};

use super::board::Board;
use super::frame::FrameId;
use super::{Machine, millis};
use crate::{Reason, RunResult, Status};

impl Machine {
    /// The status of a run that has nothing left in flight.
    pub(super) fn ending(&self) -> Status {
        match (self.error(), self.reason(FrameId::ROOT)) {
            (Some(_), _) => Status::Failed,
            _ if !self.ledger.is_spent && self.tasks.waiting().next().is_some() => Status::Waiting,
            (None, Some(_)) => Status::Escalated,
            (None, None) => Status::Completed,
        }
    }

    pub(super) fn error(&self) -> Option<&String> {
        self.broken_template().or(self.tasks.first_failure())
    }

    fn broken_template(&self) -> Option<&String> {
        let mut frames = [&self.root].into_iter().chain(self.children.values());
        frames.find_map(|frame| frame.broken.as_ref())
    }

    /// The frame's own first reason, or else a child's, or else the budget.
    pub(super) fn reason(&self, id: FrameId) -> Option<Reason> {
        self.flow_reason(id).or(self.ledger.is_spent.then_some(Reason::Budget))
    }

    fn flow_reason(&self, id: FrameId) -> Option<Reason> {
        self[id]
            .reasons
            .first()
            .copied()
            .or_else(|| self[id].children().find_map(|child| self.flow_reason(child)))
    }

    pub(crate) fn result(&self) -> RunResult {
        let (flow, board) = (&self.root.flow, self.board_at_stop(FrameId::ROOT));
        let unsent = self
            .alerts
            .last
            .as_ref()
            .and_then(|alert| alert.as_ref().err())
            .map(|cause| format!("the alerter failed: {cause}"));
        RunResult {
            id: self.id.clone(),
            flow: flow.name().clone(),
            status: self.status,
            interrupted: false,
            reason: self.reason(FrameId::ROOT),
            error: self
                .error()
                .cloned()
                .into_iter()
                .chain(unsent)
                .reduce(|first, second| format!("{first}; and {second}")),
            error_kind: self.tasks.first_error_kind(),
            flow_at_fault: self.broken_template().is_some()
                || self.tasks.first_error_kind() == Some(ModelErrorKind::Cap),
            spent_budget: self.ledger.is_spent.then_some(self.ledger.budget),
            // A `result` may read a step that the run stopped short of.
            output: self.output(FrameId::ROOT, &board).unwrap_or_else(|_| board.draft().cloned()),
            draft: flow.result().and(board.draft()).cloned(),
            approved: self.status == Status::Completed && board.is_approved(),
            ungated: self.status == Status::Completed && board.is_ungated(),
            gates: board.latest().cloned().collect(),
            sources: board.shown.files().cloned().collect(),
            skipped: self.skipped.iter().cloned().collect(),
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
        let frame = &self[id];
        if let Some(result) = frame.flow.result() {
            return Ok(Some(result.render(&self.scope(id).with_board(board))?.into()));
        }
        // A run that stopped short of its first draft has nothing to show, least of all a routing decision.
        let stopped_short = (frame.visit.is_some() || frame.broken.is_some())
            && frame.flow.steps().iter().any(Step::writes_draft);
        Ok(board.draft().or(frame.last_output.as_ref().filter(|_| !stopped_short)).cloned())
    }
}
