//! The alerter, which runs once each time that a run ends `failed` or `escalated`.
//!
//! It is no step of the run: it has no task, cannot change the status, and ignores the budget.

use std::time::Duration;

use redraft_agents::ModelErrorKind;
use redraft_graph::Kind;

use super::Machine;
use super::frame::FrameId;
use super::task::{TaskId, timed_out};
use crate::effect::{Delivery, Effect, Performed, Work};
use crate::{Event, Status};

#[derive(Default)]
pub(super) struct Alerts {
    /// How many have been sent in the life of the run.
    sent: u32,
    /// How the one for this ending went, once that is known.
    pub last: Option<Result<(), String>>,
    /// Whether a batch is working on the run.
    in_batch: bool,
    /// Whether the run's own budget has refused a call, or lowered its cap.
    is_budget_tight: bool,
}

impl Alerts {
    pub(super) fn watch(&mut self, effects: &[Effect]) {
        self.is_budget_tight |= effects.iter().any(|effect| match &effect.work {
            Work::Call(call) => call.reservation.squeezed,
            work => matches!(work, Work::Refused(Performed::OverBudget)),
        });
    }
}

impl Machine {
    pub(crate) fn join_batch(&mut self) {
        self.alerts.in_batch = true;
    }

    /// What stops a whole batch is for the batch to report, once, and not for each of its runs.
    fn is_stopped_with_batch(&self, ending: Status) -> bool {
        let is_shared = if ending == Status::Failed {
            let kind = self.tasks.first_error_kind();
            matches!(kind, Some(ModelErrorKind::Setup | ModelErrorKind::Quota))
        } else {
            let is_late = self.ledger.time_left() == Some(Duration::ZERO);
            self.ledger.is_spent && !self.alerts.is_budget_tight && !is_late
        };
        self.alerts.in_batch && is_shared
    }

    /// The alert for this ending, if one is still due.
    pub(super) fn alert(&self, ending: Status) -> Option<Effect> {
        let is_due = matches!(ending, Status::Failed | Status::Escalated)
            && self.alerts.last.is_none()
            && !self.is_stopped_with_batch(ending);
        let step = self.plan.graph.alerter().filter(|_| is_due)?;
        let Kind::Send(sending) = &step.kind else { return None };
        let board = self.board_at_stop(FrameId::ROOT);
        let values = sending.capture(&self.scope(FrameId::ROOT).with_board(&board));
        let delivery = Delivery {
            step: step.name.clone(),
            sending: sending.clone(),
            values,
            images: self.attachments(sending, &board),
            key: format!("{}-{ending}-{}-{}", self.id, self.path.len(), self.alerts.sent),
        };
        let limit = step.timeout.map(|timeout| (timeout, timed_out(timeout)));
        Some(Effect {
            task: TaskId::ALERT,
            step: step.name.clone(),
            work: Work::Send(Box::new(delivery)),
            limit,
        })
    }

    pub(super) fn alerted(&mut self, result: &Performed) {
        let error = if let Performed::Failed { message, .. } = result {
            Some(message.clone())
        } else {
            None
        };
        self.alerts.sent += u32::from(error.is_none());
        self.alerts.last = Some(error.clone().map_or(Ok(()), Err));
        self.events.push(Event::Alerted { error });
    }
}
