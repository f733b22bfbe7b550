//! Runs the rows, so many at a time.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use futures_util::{StreamExt, stream};
use redraft_runtime::{Budget, Status};
use tokio::time::MissedTickBehavior;

use super::progress::Progress;
use super::spool::Row;
use super::summary::{Stop, Summary};
use super::turn::{Turn, Turns, would_fail_every_row};
use super::{Layout, OutFile, Spool};
use crate::images::{self, Saved};

pub(crate) struct Work {
    pub turns: Arc<Turns>,
    pub spool: Spool,
    pub layout: Layout,
}

impl Work {
    /// Does every row that is left, unless it is stopped, and writes the output either way.
    pub(crate) async fn finish(self, concurrency: usize, out: &OutFile) -> Result<Summary> {
        let mut summary = Summary::new(self.spool.rows, &out.shown);
        let folder = Path::new(&out.shown).with_extension("images");
        self.all_rows(concurrency, &folder, &mut summary).await?;
        let Turns { mut batch, stop, .. } =
            Arc::into_inner(self.turns).context("a row is still at work")?;
        summary.close(stop.into_inner().or(batch.is_spent().then_some(Stop::Budget)));
        out.replace(&self.layout, &self.spool, &mut batch).await?;
        Ok(summary)
    }

    /// `folder` takes their images.
    async fn all_rows(
        &self,
        concurrency: usize,
        folder: &Path,
        summary: &mut Summary,
    ) -> Result<()> {
        // As a task, a run begins on the thread that drives it, and this one is woken only once.
        let start = |number| {
            let (row, turns) = (self.spool.row(number), self.turns.clone());
            tokio::spawn(async move {
                let row = row?;
                anyhow::Ok((turns.take(&row).await?, row))
            })
        };
        let mut turns = stream::iter(1..=self.spool.rows).map(start).buffer_unordered(concurrency);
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
            let Some(next) = next else { break };
            let (turn, row) = next??;
            let files = self.save_images(&turn, folder).await?;
            self.record(&row, turn, &files, summary, &mut progress)?;
        }
        Ok(())
    }

    async fn save_images(&self, turn: &Turn, folder: &Path) -> Result<Vec<String>> {
        let Some(result) = &turn.result else { return Ok(Vec::new()) };
        let images = self.turns.runtime.journal().images(&result.id, result.contents()).await?;
        images::save(&images, &result.flow, folder)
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
            return self.spool.add_result(row.number, &self.layout.bad_row(row, &self.turns.flow)?);
        }
        let Some(result) = result else { return Ok(()) };
        summary.usage += result.usage;
        let is_unfunded = result.usage.calls == 0
            && result
                .spent_budget
                .is_some_and(|own| own == Budget::default() || self.turns.has_no_room());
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
