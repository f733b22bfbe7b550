//! Runs the rows, so many at a time.

use std::cell::OnceCell;

use anyhow::Result;
use futures_util::StreamExt;
use redraft_runtime::agents::ModelErrorKind;
use redraft_runtime::{
    Batch, Budget, Error, Flow, JournalError, RunResult, Runtime, Start, Status,
};
use tokio::time::MissedTickBehavior;

use super::progress::Progress;
use super::spool::Row;
use super::summary::{Stop, Summary};
use super::{Layout, OutFile, Spool};
use crate::signals::Interrupt;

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
        self.all_rows(concurrency, &mut summary).await?;
        out.replace(&self.layout, &self.spool, &mut self.batch).await?;
        Ok(summary)
    }

    async fn all_rows(&self, concurrency: usize, summary: &mut Summary) -> Result<()> {
        let stop = OnceCell::new();
        let turn = async |number| {
            let row = self.spool.row(number)?;
            let turn = self.turn(&row, &stop).await?;
            anyhow::Ok((row, turn))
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
            let Some((row, turn)) = next.transpose()? else { break };
            self.record(&row, turn, summary, &mut progress)?;
        }
        drop(turns);
        summary.close(stop.into_inner().or(self.batch.is_spent().then_some(Stop::Budget)));
        Ok(())
    }

    /// Once the batch has stopped, rows are still looked up, so that the output loses none.
    async fn turn(&self, row: &Row, stop: &OnceCell<Stop>) -> Result<Turn> {
        if row.fault.is_some() {
            return Ok(Turn::default());
        }
        let key = format!("{} {}", self.batch.id(), row.key);
        let known = self.look_up(&key).await?;
        if self.interrupt.was_asked() {
            stop.get_or_init(|| Stop::Interrupt);
        }
        let is_settled = |it: &RunResult| matches!(it.status, Status::Completed | Status::Waiting);
        if stop.get().is_some() || self.batch.is_spent() || known.as_ref().is_some_and(is_settled) {
            return Ok(Turn { result: known, is_fresh: false });
        }
        let result = match self.run(row, &key, known.as_ref()).await {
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
        if would_fail_every_row(&result) {
            stop.get_or_init(|| Stop::Error(result.error.clone().unwrap_or_default()));
        } else if result.status == Status::Cancelled {
            stop.get_or_init(|| Stop::Interrupt);
        }
        let is_fresh = known.as_ref() != Some(&result);
        Ok(Turn { result: Some(result), is_fresh })
    }

    async fn look_up(&self, key: &str) -> Result<Option<RunResult>> {
        if self.batch.is_new() {
            return Ok(None);
        }
        match self.runtime.journal().result(&Start::id_for(key)).await {
            Err(JournalError::NoSuchRun(_)) => Ok(None),
            result => Ok(Some(result?)),
        }
    }

    async fn run(
        &self,
        row: &Row,
        key: &str,
        known: Option<&RunResult>,
    ) -> Result<RunResult, Error> {
        let run = if let Some(known) = known {
            self.runtime.resume(&known.id).within(&self.batch).without_events().await?
        } else {
            let start = self.runtime.start(self.flow, row.inputs.clone(), Budget::default());
            start.key(key).within(&self.batch).without_events().await?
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
        summary: &mut Summary,
        progress: &mut Progress,
    ) -> Result<()> {
        if row.fault.is_some() {
            summary.count_bad_row();
            return self.spool.add_result(row.number, &self.layout.bad_row(row, self.flow)?);
        }
        let Some(result) = result else { return Ok(()) };
        summary.usage += result.usage;
        if matches!(result.status, Status::Running | Status::Cancelled)
            || would_fail_every_row(&result)
        {
            return Ok(());
        }
        summary.count(row.number, &result);
        if is_fresh {
            progress.worked(row.number, &result, summary);
        }
        self.spool.add_result(row.number, &self.layout.result(row, &result)?)
    }
}

/// A bad key or a spent quota is no fault of the row that met it.
fn would_fail_every_row(result: &RunResult) -> bool {
    matches!(result.error_kind, Some(ModelErrorKind::Setup | ModelErrorKind::Quota))
}
