//! A part of a purse, for a run whose calls are made on other machines.
//!
//! Workers cannot ask the purse before each call. So a run takes a part of what is left with it, and
//! comes back for more when a call does not fit. The parts then grow, until one run has it all.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use jiff::Timestamp;
use redraft_graph::Budget;
use serde::{Deserialize, Serialize};

use super::Purse;
use crate::Usage;
use crate::machine::Spend;

/// What a run may spend of its batch's budget before it next stops.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Allowance {
    pub budget: Budget,
    /// No call begins after this.
    pub until: Option<Timestamp>,
    /// Whether it is all that the batch has left, so that an answer may be capped to fit.
    pub is_all: bool,
}

/// An allowance that is out. Unless it is repaid, all of it counts as spent.
pub(crate) struct Loan {
    pub allowance: Allowance,
    purse: Arc<Purse>,
    /// Its key in the ledger and its count of parts. `None` for a loan of nothing.
    share: Option<(u64, u32)>,
    owed: Spend,
}

impl Loan {
    /// What can be had at once. That may be nothing, and the run then stops at its first call.
    pub(crate) fn now(purse: &Arc<Purse>) -> Self {
        let lent = purse.queue.try_lock().ok().and_then(|mut keys| Self::take(purse, &mut keys));
        lent.unwrap_or_else(|| {
            let budget = Budget { calls: Some(0), ..Budget::default() };
            let allowance = Allowance { budget, until: None, is_all: false };
            Self { allowance, purse: purse.clone(), share: None, owed: Spend::default() }
        })
    }

    pub(crate) fn repay(mut self, spent: Spend) {
        self.owed = spent;
    }

    /// Repays a loan that was too small, and waits for a larger. `None` if there will be none.
    pub(crate) async fn renew(self, spent: Spend) -> Option<Self> {
        let purse = self.purse.clone();
        purse.ledger().is_spent |= self.allowance.is_all;
        if let Some((_, parts)) = self.share {
            purse.parts.fetch_min(parts.div_ceil(2), Ordering::Relaxed);
        }
        self.repay(spent);
        let mut keys = purse.queue.lock().await;
        loop {
            let loan = Self::take(&purse, &mut keys);
            if loan.is_some() || purse.is_spent() {
                return loan;
            }
            purse.released.notified().await;
        }
    }

    fn take(purse: &Arc<Purse>, keys: &mut u64) -> Option<Self> {
        let (time_left, parts) = (purse.time_left(), purse.parts.load(Ordering::Relaxed));
        let mut ledger = purse.ledger();
        ledger.is_spent |= time_left == Some(Duration::ZERO) || ledger.has_no_calls_left();
        if ledger.is_spent {
            return None;
        }
        *keys += 1;
        let budget = ledger.set_aside(*keys, parts)?;
        let until = time_left.and_then(|left| Timestamp::now().checked_add(left).ok());
        Some(Self {
            allowance: Allowance { budget, until, is_all: parts == 1 },
            purse: purse.clone(),
            share: Some((*keys, parts)),
            owed: Spend::all_of(budget),
        })
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        let mut ledger = self.purse.ledger();
        if let Some((key, _)) = self.share {
            ledger.release(&key);
        }
        ledger.charge(self.owed, Usage::default());
        self.purse.released.notify_one();
    }
}
