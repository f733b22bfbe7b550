//! Keeps a run's calls within its [`Allowance`], wherever they are made.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Errand;
use super::transcript::Transcript;
use crate::effect::{Allowance, Call, Effect, Performed, Work};
use crate::flow::Plan;
use crate::machine::{Admission, Ledger, Reservation, TaskId};

/// What the allowance has for one call.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Grant {
    Room { max_tokens: Option<u32>, reservation: Reservation },
    Refused,
}

impl Grant {
    /// Whether it is less than the call asked for.
    pub(super) fn is_short(self) -> bool {
        !matches!(self, Self::Room { reservation, .. } if !reservation.squeezed)
    }

    pub(super) fn apply(self, effect: &mut Effect) {
        let Self::Room { max_tokens, reservation } = self else {
            effect.work = Work::Refused(Performed::OverBudget);
            return;
        };
        if let Some(call) = effect.call_mut() {
            call.request.max_tokens = max_tokens;
            call.keep_to(reservation);
        }
    }
}

/// An allowance, less what is spent and what the calls in flight may take.
pub(super) struct Grants {
    ledger: Ledger,
    is_late: bool,
    is_all: bool,
}

impl Grants {
    pub(super) fn of(transcript: &Transcript, now: Timestamp) -> Option<Self> {
        let Allowance { budget, until, is_all } = transcript.stretch.allowance?;
        let mut ledger = Ledger::shared(budget, transcript.stretch.spent);
        for (task, errand) in &transcript.out {
            if let Some(Grant::Room { reservation, .. }) = errand.grant {
                ledger.reserve(*task, reservation.spend);
            }
        }
        Some(Self { ledger, is_late: until.is_some_and(|until| now >= until), is_all })
    }

    /// The effect's errand, unless it must wait for the calls in flight.
    pub(super) fn errand(&mut self, effect: &mut Effect, plan: &Plan) -> Option<Errand> {
        let mut errand = Errand::of(effect);
        if let Some(call) = effect.call_mut() {
            let grant = self.admit(errand.task, call, plan)?;
            if let Grant::Room { reservation, .. } = grant {
                errand.stake = Some(call.reservation.within(reservation).stake());
            }
            errand.grant = Some(grant);
        }
        Some(errand)
    }

    fn admit(&mut self, task: TaskId, call: &mut Call, plan: &Plan) -> Option<Grant> {
        match self.ledger.admit(
            task,
            &mut call.request,
            call.backlog,
            &plan.seat_at(call.seat).terms,
        ) {
            Admission::Later => None,
            Admission::Granted(reservation)
                if !self.is_late && (self.is_all || !reservation.squeezed) =>
            {
                Some(Grant::Room { max_tokens: call.request.max_tokens, reservation })
            }
            _ => {
                self.ledger.release(&task);
                Some(Grant::Refused)
            }
        }
    }
}
