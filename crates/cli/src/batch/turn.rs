//! Gives a row its run, and decides when the batch must stop.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};

use anyhow::Result;
use redraft_runtime::agents::ModelErrorKind;
use redraft_runtime::{Batch, Budget, Error, Flow, JournalError, RunResult, Runtime, Status};

use super::spool::Row;
use super::summary::Stop;
use super::survey::{self, is_finished};
use crate::signals::Interrupt;

/// So many rows in succession with a 403 show that it is not about their text.
const MOST_FORBIDDEN: u32 = 3;

/// What the rows of a batch share.
pub(crate) struct Turns {
    pub(super) runtime: Runtime,
    pub(super) flow: Flow,
    pub(super) batch: Batch,
    interrupt: Interrupt,
    pub(super) stop: OnceLock<Stop>,
    /// Counts the latest rows that have met their first 403.
    forbidden: AtomicU32,
}

/// What came of a row.
#[derive(Default)]
pub(super) struct Turn {
    /// `None` if it has no run.
    pub result: Option<RunResult>,
    /// Whether it was worked on now, and not only looked up.
    pub is_fresh: bool,
}

impl Turns {
    pub(crate) fn new(runtime: Runtime, flow: Flow, batch: Batch, interrupt: Interrupt) -> Self {
        Self { runtime, flow, batch, interrupt, stop: OnceLock::new(), forbidden: 0.into() }
    }

    /// Once the batch has stopped, rows are still looked up, so that the output loses none.
    pub(super) async fn take(&self, row: &Row) -> Result<Turn> {
        let Self { stop, forbidden, .. } = self;
        if row.fault.is_some() {
            return Ok(Turn::default());
        }
        let known = survey::look_up(&self.runtime, &self.batch, row).await?;
        if self.interrupt.was_asked() {
            stop.get_or_init(|| Stop::Interrupt);
        }
        if self.has_no_room() && !known.as_ref().is_some_and(is_finished) {
            stop.get_or_init(|| Stop::Budget);
        }
        let is_settled = |it: &RunResult| matches!(it.status, Status::Completed | Status::Waiting);
        if stop.get().is_some() || known.as_ref().is_some_and(is_settled) {
            return Ok(Turn { result: known, is_fresh: false });
        }
        let result = match self.run(row, known.as_ref()).await {
            Ok(result) => result,
            // Someone has resumed this one by hand.
            Err(Error::Journal(JournalError::Owned { .. })) => {
                return Ok(Turn { result: known, is_fresh: false });
            }
            Err(Error::Resume(error)) if let Some(mut result) = known => {
                (result.status, result.error) = (Status::Failed, Some(error.to_string()));
                return Ok(Turn { result: Some(result), is_fresh: true });
            }
            Err(error) => {
                stop.get_or_init(|| Stop::Error(error.to_string()));
                return Ok(Turn { result: known, is_fresh: false });
            }
        };
        // A row that was blocked before does not count, or a few such rows would bar the rest for good.
        if !is_forbidden(&result) {
            forbidden.store(0, Ordering::Relaxed);
        } else if !known.as_ref().is_some_and(is_forbidden) {
            forbidden.fetch_add(1, Ordering::Relaxed);
        }
        if would_fail_every_row(&result) || forbidden.load(Ordering::Relaxed) >= MOST_FORBIDDEN {
            stop.get_or_init(|| Stop::Error(result.error.clone().unwrap_or_default()));
        } else if result.status == Status::Cancelled {
            stop.get_or_init(|| Stop::Interrupt);
        }
        let is_fresh = known.as_ref() != Some(&result);
        Ok(Turn { result: Some(result), is_fresh })
    }

    pub(super) fn has_no_room(&self) -> bool {
        let Budget { calls, tokens, .. } = self.batch.budget_left();
        self.batch.is_spent() || calls == Some(0) || tokens == Some(0)
    }

    async fn run(&self, row: &Row, known: Option<&RunResult>) -> Result<RunResult, Error> {
        let run = if let Some(known) = known {
            self.runtime.resume(&known.id).within(&self.batch).without_events().await?
        } else {
            let start = self.runtime.start(&self.flow, row.inputs.clone(), Budget::default());
            start.key(&survey::key(&self.batch, row)).within(&self.batch).without_events().await?
        };
        let (canceller, mut result) = (run.canceller(), std::pin::pin!(run.result()));
        tokio::select! {
            biased;
            result = &mut result => return result,
            () = self.interrupt.clone().asked() => canceller.cancel(),
        }
        result.await
    }
}

fn is_forbidden(result: &RunResult) -> bool {
    result.error_kind == Some(ModelErrorKind::Forbidden)
}

/// A bad key or a spent quota is no fault of the row that met it.
pub(super) fn would_fail_every_row(result: &RunResult) -> bool {
    matches!(result.error_kind, Some(ModelErrorKind::Setup | ModelErrorKind::Quota))
}
