//! A budget that many runs share.

use std::sync::atomic::AtomicU32;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use redraft_agents::Request;
use redraft_graph::Budget;
use tokio::sync::Notify;
use tokio::time::Instant;

use crate::Usage;
use crate::machine::{Admission, Ledger, Reservation, Spend};
use crate::models::Terms;

/// For a batch that does not say how many of its runs are at work at once.
const USUAL_PARTS: u32 = 16;

pub(crate) struct Purse {
    ledger: Mutex<Ledger<u64>>,
    opened: Instant,
    /// Callers wait in order. It counts them, to give each a key in the ledger.
    pub(super) queue: tokio::sync::Mutex<u64>,
    pub(super) released: Notify,
    /// A [`Loan`](super::Loan) is one of this many parts of what is left.
    pub parts: AtomicU32,
}

/// Room for one call, which goes back to the purse when this is dropped.
pub(super) struct Hold<'a> {
    purse: &'a Purse,
    key: u64,
    pub reservation: Reservation,
}

impl Purse {
    /// `None` for a budget that limits nothing.
    pub(crate) fn new(budget: Budget, spent: Spend) -> Option<Arc<Self>> {
        let purse = || Self {
            ledger: Mutex::new(Ledger::shared(budget, spent)),
            opened: Instant::now(),
            queue: tokio::sync::Mutex::default(),
            released: Notify::new(),
            parts: USUAL_PARTS.into(),
        };
        (budget != Budget::default()).then(|| Arc::new(purse()))
    }

    pub(crate) fn is_spent(&self) -> bool {
        self.ledger().is_spent
    }

    /// Waits until the call's worst case fits. `None` if it never will.
    pub(super) async fn hold(
        &self,
        request: &mut Request,
        backlog: u64,
        terms: &Terms,
    ) -> Option<Hold<'_>> {
        let mut callers = self.queue.lock().await;
        *callers += 1;
        loop {
            match self.admit(*callers, request, backlog, terms) {
                Admission::Granted(reservation) => {
                    return Some(Hold { purse: self, key: *callers, reservation });
                }
                Admission::Later => self.released.notified().await,
                Admission::Refused => return None,
            }
        }
    }

    fn admit(&self, key: u64, request: &mut Request, backlog: u64, terms: &Terms) -> Admission {
        let is_late = self.time_left() == Some(Duration::ZERO);
        let mut ledger = self.ledger();
        let admission =
            if is_late { Admission::Refused } else { ledger.admit(key, request, backlog, terms) };
        ledger.is_spent |= matches!(admission, Admission::Refused);
        admission
    }

    pub(super) fn time_left(&self) -> Option<Duration> {
        self.ledger().budget.time.map(|limit| limit.saturating_sub(self.opened.elapsed()))
    }

    pub(super) fn ledger(&self) -> MutexGuard<'_, Ledger<u64>> {
        self.ledger.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Hold<'_> {
    pub(super) fn pay(self, spend: Spend) {
        let mut ledger = self.purse.ledger();
        // Together, so that no caller finds the call counted twice.
        ledger.release(&self.key);
        ledger.charge(spend, Usage::default());
    }
}

impl Drop for Hold<'_> {
    fn drop(&mut self) {
        self.purse.ledger().release(&self.key);
        self.purse.released.notify_one();
    }
}
