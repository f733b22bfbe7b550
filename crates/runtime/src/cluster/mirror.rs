//! Brings a node's journal up to date with the cluster, as far as each reader needs.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::{StreamExt, TryStreamExt, stream};
use tokio::sync::Mutex;

use super::Cluster;
use super::tail::Tail;
use crate::journal::is_whole_id;
use crate::{Journal, JournalError, Status};

/// Readers of the list within this time share one look at the cluster.
const FRESH_FOR: Duration = Duration::from_secs(1);
/// How far a cluster's list may lag behind its runs.
const LIST_LAG: Duration = Duration::from_mins(5);
const READS_AT_ONCE: usize = 16;

pub(crate) struct Mirror {
    pub cluster: Arc<dyn Cluster>,
    listed: Mutex<Option<Instant>>,
}

impl Mirror {
    pub(crate) fn of(cluster: Arc<dyn Cluster>) -> Self {
        Self { cluster, listed: Mutex::default() }
    }

    /// Copies what is new of one run, or of every run unless `run` is a whole id.
    pub(crate) async fn refresh(
        &self,
        journal: &Journal,
        run: Option<&str>,
    ) -> Result<(), JournalError> {
        match run.filter(|run| is_whole_id(run)) {
            Some(run) => self.refresh_run(journal, run, None).await,
            None => self.refresh_all(journal).await,
        }
    }

    async fn refresh_all(&self, journal: &Journal) -> Result<(), JournalError> {
        let mut listed = self.listed.lock().await;
        if listed.is_some_and(|at| at.elapsed() < FRESH_FOR) {
            return Ok(());
        }
        let (closed, running) = journal.loose_ends().await?;
        let listings = self.cluster.list(closed.checked_sub(LIST_LAG).unwrap_or(closed)).await?;
        let closed = listings.iter().filter_map(|listing| listing.closed).fold(closed, Ord::max);
        let mut unlisted = BTreeSet::from_iter(running);
        let mut runs = Vec::new();
        for listing in listings {
            unlisted.remove(&listing.run);
            // One that was closed while it waited has no new record, but waits no more.
            runs.push((listing.run, listing.stopped_at.filter(|_| listing.closed.is_none())));
        }
        runs.extend(unlisted.into_iter().map(|run| (run, None)));
        stream::iter(runs)
            .map(Ok)
            .try_for_each_concurrent(READS_AT_ONCE, |(run, stopped_at)| async move {
                self.refresh_run(journal, &run, stopped_at).await
            })
            .await?;
        journal.note_copied_until(closed).await?;
        *listed = Some(Instant::now());
        Ok(())
    }

    async fn refresh_run(
        &self,
        journal: &Journal,
        run: &str,
        stopped_at: Option<u32>,
    ) -> Result<(), JournalError> {
        let copied = journal.copied(run).await?;
        let is_current =
            |(records, status)| status == Status::Completed || stopped_at == Some(records);
        if copied.is_some_and(is_current) {
            return Ok(());
        }
        match Tail::whole(&self.cluster, run).await {
            Ok(mut tail) => tail.copy_to(journal).await,
            // The cluster has forgotten it, and the copy is all that there is.
            Err(JournalError::NoSuchRun(_)) if copied.is_some() => journal.disown(run).await,
            Err(JournalError::NoSuchRun(_)) => Ok(()),
            Err(error) => Err(error),
        }
    }
}

impl Tail {
    pub(super) async fn copy_to(&mut self, journal: &Journal) -> Result<(), JournalError> {
        if self.fresh.is_empty() {
            return Ok(());
        }
        journal.copy(self.transcript.charter.clone(), std::mem::take(&mut self.fresh)).await
    }
}
