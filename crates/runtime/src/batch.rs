//! Runs that belong together, and share a budget.

use std::num::NonZeroU16;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use redraft_graph::Budget;

use crate::effect::{Loan, Purse};
use crate::journal::BatchRow;
use crate::machine::Spend;
use crate::{Error, Flow, JournalError, Runtime};

/// A named set of runs, which one process at a time may have open. Runs join it through
/// [`Start::within`](crate::Start::within) and [`Resume::within`](crate::Resume::within).
pub struct Batch {
    row: BatchRow,
    /// The version of the flow that it was opened with.
    version: Arc<str>,
    budget: Budget,
    /// What its budget had been charged when it was opened or restarted.
    spent: Spend,
    pub(crate) purse: Option<Arc<Purse>>,
}

impl Runtime {
    /// Opens the batch with this name, or makes it. It is held until it is dropped.
    ///
    /// `budget` covers all of its runs together, and what they spent earlier counts. Only `time`
    /// starts afresh: no call begins once that much has passed. Each run keeps its own budget too.
    ///
    /// On a cluster, a node that does not know the batch takes over the latest that has this version
    /// of the flow, and whose name ends in the same file name.
    pub async fn batch(&self, name: &str, flow: &Flow, budget: Budget) -> Result<Batch, Error> {
        let version: Arc<str> = flow.version().into();
        let row = if let Some(node) = self.node() {
            Box::pin(node.take_batch(name, &version, budget)).await?
        } else {
            self.prepare(flow, budget).await?;
            self.journal().take_batch(name.into(), version.clone()).await?
        };
        let mut spent = row.stored.spent;
        if budget != Budget::default() {
            spent = spent + row.at_stake().await?;
        }
        Ok(Batch { purse: Purse::new(budget, spent), row, version, budget, spent })
    }
}

impl Batch {
    /// Its random id. With this in their keys, runs are never taken for another batch's.
    pub fn id(&self) -> &Arc<str> {
        &self.row.stored.id
    }

    /// Whether it had no run when it was opened or restarted.
    pub fn is_new(&self) -> bool {
        self.row.stored.started == 0
    }

    /// How many of its runs the journal held when it was opened or restarted.
    pub fn runs(&self) -> u32 {
        self.row.stored.started.saturating_sub(self.row.stored.pruned)
    }

    /// What was left of its budget when it was opened or restarted.
    pub fn budget_left(&self) -> Budget {
        self.spent.leaves(self.budget)
    }

    /// Says how many of its runs are at work at once, so that a cluster divides its budget to suit.
    pub fn expect_at_once(&self, runs: NonZeroU16) {
        if let Some(purse) = &self.purse {
            // One part is spare, since what is left shrinks while the others are out.
            purse.parts.store(u32::from(runs.get()) + 1, Ordering::Relaxed);
        }
    }

    pub(crate) fn lend(&self) -> Option<Loan> {
        self.purse.as_ref().map(Loan::now)
    }

    /// Whether it was begun with another [version](Flow::version) of the flow.
    pub fn flow_has_changed(&self) -> bool {
        self.row.stored.version != self.version
    }

    /// How many of its runs have been pruned. Their keys would start, and be paid for, again.
    pub fn pruned(&self) -> u32 {
        self.row.stored.pruned
    }

    /// Whether its budget has refused a call.
    pub fn is_spent(&self) -> bool {
        self.purse.as_ref().is_some_and(|purse| purse.is_spent())
    }

    /// What its caller last stored with it. A restart keeps this.
    pub fn note(&self) -> &str {
        &self.row.stored.note
    }

    /// Returns once the note is on disk.
    pub async fn set_note(&mut self, note: String) -> Result<(), JournalError> {
        self.row.set_note(note).await
    }

    /// Sets [`pruned`](Self::pruned) back to none. What those runs spent still counts.
    pub async fn forget_pruned(&mut self) -> Result<(), JournalError> {
        self.row.forget_pruned().await
    }

    /// Begins again, with a new id and nothing spent. The old runs stay in the journal.
    pub async fn restart(&mut self) -> Result<(), JournalError> {
        self.row.restart(self.version.clone()).await?;
        self.spent = self.row.stored.spent;
        self.purse = Purse::new(self.budget, self.spent);
        Ok(())
    }
}
