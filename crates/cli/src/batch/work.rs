//! Runs the rows, so many at a time.

use std::cell::{Cell, OnceCell};
use std::path::Path;

use anyhow::Result;
use futures_util::StreamExt;
use redraft_runtime::agents::ModelErrorKind;
use redraft_runtime::{Batch, Budget, Error, Flow, JournalError, RunResult, Runtime, Status};
use tokio::time::MissedTickBehavior;

use super::progress::Progress;
use super::spool::Row;
use super::summary::{Stop, Summary};
use super::survey::{self, is_finished};
use super::{Layout, OutFile, Spool};
use crate::images::{self, Saved};
use crate::signals::Interrupt;

/// So many rows in succession with a 403 show that it is not about their text.
const MOST_FORBIDDEN: u32 = 3;

pub(crate) struct Work<'a> {
    pub runtime: &'a Runtime,
    pub flow: &'a Flow,
    pub batch: Batch,
    pub spool: Spool,
    pub layout: Layout,
    pub interrupt: Interrupt,
}

/// What came of a row.
#[derive(Default)]
struct Turn {
    /// `None` if it has no run.
    result: Option<RunResult>,
    /// Whether it was worked on now, and not only looked up.
    is_fresh: bool,
}

impl Work<'_> {
    /// Does every row that is left, unless it is stopped, and writes the output either way.
    pub(crate) async fn finish(mut self, concurrency: usize, out: &OutFile) -> Result<Summary> {
        let mut summary = Summary::new(self.spool.rows, &out.shown);
        let folder = Path::new(&out.shown).with_extension("images");
        self.all_rows(concurrency, &folder, &mut summary).await?;
        out.replace(&self.layout, &self.spool, &mut self.batch).await?;
        Ok(summary)
    }

    /// `folder` takes their images.
    async fn all_rows(
        &self,
        concurrency: usize,
        folder: &Path,
        summary: &mut Summary,
    ) -> Result<()> {
        let (stop, forbidden) = (OnceCell::new(), Cell::new(0));
        let turn = async |number| {
            let row = self.spool.row(number)?;
            let turn = self.turn(&row, &stop, &forbidden).await?;
            let mut files = Vec::new();
            if let Some(result) = &turn.result {
                let images = self.runtime.journal().images(&result.id, result.contents()).await?;
                files = images::save(&images, &result.flow, folder)?;
            }
            anyhow::Ok((row, turn, files))
        };
        let mut turns =
            futures_util::stream::iter(1..=self.spool.rows).map(turn).buffer_unordered(concurrency);
        let mut progress = Progress::new();
        let mut frames = tokio::time::interval(progress.frame());
        frames.set_missed_tick_behavior(MissedTickBehavior::Delay);
        frames.reset();
        loop {
            let next = tokio::select! {
                biased;
                _ = frames.tick() => {
                    progress.show(summary);
                    continue;
                }
                next = turns.next() => next,
            };
            let Some((row, turn, files)) = next.transpose()? else { break };
            self.record(&row, turn, &files, summary, &mut progress)?;
        }
        drop(turns);
        summary.close(stop.into_inner().or(self.batch.is_spent().then_some(Stop::Budget)));
        Ok(())
    }

    /// Once the batch has stopped, rows are still looked up, so that the output loses none.
    /// `forbidden` counts the latest rows that have met their first 403.
    async fn turn(&self, row: &Row, stop: &OnceCell<Stop>, forbidden: &Cell<u32>) -> Result<Turn> {
        if row.fault.is_some() {
            return Ok(Turn::default());
        }
        let known = survey::look_up(self.runtime, &self.batch, row).await?;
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
            forbidden.set(0);
        } else if !known.as_ref().is_some_and(is_forbidden) {
            forbidden.set(forbidden.get() + 1);
        }
        if would_fail_every_row(&result) || forbidden.get() >= MOST_FORBIDDEN {
            stop.get_or_init(|| Stop::Error(result.error.clone().unwrap_or_default()));
        } else if result.status == Status::Cancelled {
            stop.get_or_init(|| Stop::Interrupt);
        }
        let is_fresh = known.as_ref() != Some(&result);
        Ok(Turn { result: Some(result), is_fresh })
    }

    fn has_no_room(&self) -> bool {
        let Budget { calls, tokens, .. } = self.batch.budget_left();
        self.batch.is_spent() || calls == Some(0) || tokens == Some(0)
    }

    async fn run(&self, row: &Row, known: Option<&RunResult>) -> Result<RunResult, Error> {
        let run = if let Some(known) = known {
            self.runtime.resume(&known.id).within(&self.batch).without_events().await?
        } else {
            let start = self.runtime.start(self.flow, row.inputs.clone(), Budget::default());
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

    fn record(
        &self,
        row: &Row,
        Turn { result, is_fresh }: Turn,
        files: &[String],
        summary: &mut Summary,
        progress: &mut Progress,
    ) -> Result<()> {
        if row.fault.is_some() {
            summary.count_bad_row();
            return self.spool.add_result(row.number, &self.layout.bad_row(row, self.flow)?);
        }
        let Some(result) = result else { return Ok(()) };
        summary.usage += result.usage;
        let is_unfunded = result.usage.calls == 0
            && result
                .spent_budget
                .is_some_and(|own| own == Budget::default() || self.has_no_room());
        if matches!(result.status, Status::Running | Status::Cancelled)
            || is_unfunded
            || would_fail_every_row(&result)
        {
            return Ok(());
        }
        summary.count(row.number, &result);
        if is_fresh {
            progress.worked(row.number, &result, summary);
        }
        self.spool
            .add_result(row.number, &self.layout.result(row, &Saved { result: &result, files })?)
    }
}

fn is_forbidden(result: &RunResult) -> bool {
    result.error_kind == Some(ModelErrorKind::Forbidden)
}

/// A bad key or a spent quota is no fault of the row that met it.
fn would_fail_every_row(result: &RunResult) -> bool {
    matches!(result.error_kind, Some(ModelErrorKind::Setup | ModelErrorKind::Quota))
}
