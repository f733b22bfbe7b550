//! What earlier commands have done for a batch's rows.

use anyhow::Result;
use redraft_runtime::{Batch, JournalError, RunResult, Runtime, Start, Status};

use super::Spool;
use super::spool::Row;
use crate::exit::hinted;
use crate::output;
use crate::view::figures::{count, grouped};

/// Bad rows are not counted.
#[derive(Default)]
pub(crate) struct Survey {
    kept: u32,
    unfinished: u32,
    new: u32,
    /// The batch's runs that match no row.
    dropped: u32,
}

impl Survey {
    pub(crate) async fn of(runtime: &Runtime, batch: &Batch, spool: &Spool) -> Result<Self> {
        let mut survey = Self::default();
        for number in (1..=spool.rows).take_while(|_| !batch.is_new()) {
            let row = spool.row(number)?;
            if row.fault.is_none()
                && let Some(result) = look_up(runtime, batch, &row).await?
            {
                *if is_finished(&result) { &mut survey.kept } else { &mut survey.unfinished } += 1;
            }
        }
        let matched = survey.kept + survey.unfinished;
        survey.new = spool.rows - spool.bad_rows - matched;
        survey.dropped = batch.runs().saturating_sub(matched);
        Ok(survey)
    }

    /// The rows that may make a call.
    pub(crate) fn to_run(&self) -> u32 {
        self.unfinished + self.new
    }

    /// Says what becomes of the earlier results in `out`, and refuses to drop them all.
    pub(crate) fn announce(&self, out: &str) -> Result<()> {
        if self.kept + self.unfinished > 0 {
            let [kept, unfinished, new, dropped] =
                [self.kept, self.unfinished, self.new, self.dropped].map(grouped);
            output::note(&format!(
                "going on with an earlier batch: {kept} kept, {unfinished} unfinished, {new} new, {dropped} dropped"
            ));
        } else if self.dropped > 0 {
            return Err(hinted(
                format!(
                    "no row has the inputs of the {} that `{out}` was begun with",
                    count(self.dropped, "row")
                ),
                "add `--restart` to replace those results, or choose another `--out`",
            ));
        }
        Ok(())
    }
}

/// The key of the row's run.
pub(super) fn key(batch: &Batch, row: &Row) -> String {
    format!("{} {}", batch.id(), row.key)
}

pub(super) async fn look_up(
    runtime: &Runtime,
    batch: &Batch,
    row: &Row,
) -> Result<Option<RunResult>> {
    if batch.is_new() {
        return Ok(None);
    }
    match runtime.journal().result(&Start::id_for(&key(batch, row))).await {
        Err(JournalError::NoSuchRun(_)) => Ok(None),
        result => Ok(Some(result?)),
    }
}

/// Whether the batch will make no more calls for it.
pub(super) fn is_finished(result: &RunResult) -> bool {
    matches!(result.status, Status::Completed | Status::Waiting | Status::Escalated)
        && result.spent_budget.is_none()
}
