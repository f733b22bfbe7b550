//! Keeps a transcript up with the cluster.

use std::sync::Arc;

use jiff::Timestamp;

use super::transcript::{Blame, Transcript};
use super::{Cluster, Mark, Page, Reading};
use crate::{JournalError, Status};

const CUT_SHORT: &str =
    "it was ended from outside, by a person or at a limit of the cluster, and cannot go on";

pub(super) struct Tail {
    pub cluster: Arc<dyn Cluster>,
    pub transcript: Transcript,
    /// The pages that were new to the transcript, until someone takes them.
    pub fresh: Vec<Page>,
    /// Whether the transcript holds a page that the cluster did not keep. It is of no use then.
    pub has_strayed: bool,
    pub is_closed: bool,
    cursor: Vec<u8>,
    /// How many records come before the cursor.
    passed: u32,
}

impl Tail {
    pub(super) fn new(cluster: Arc<dyn Cluster>, transcript: Transcript) -> Self {
        Self {
            cluster,
            transcript,
            fresh: Vec::new(),
            has_strayed: false,
            is_closed: false,
            cursor: Vec::new(),
            passed: 0,
        }
    }

    /// Reads the first part of a run, to [wait](Self::advance) for the rest.
    pub(super) async fn open(cluster: &Arc<dyn Cluster>, run: &str) -> Result<Self, JournalError> {
        Self::begin(cluster, run, true).await
    }

    /// Reads all that a run has so far.
    pub(super) async fn whole(cluster: &Arc<dyn Cluster>, run: &str) -> Result<Self, JournalError> {
        let mut tail = Self::begin(cluster, run, false).await?;
        while !tail.cursor.is_empty() {
            tail.read(false).await?;
        }
        Ok(tail)
    }

    async fn begin(
        cluster: &Arc<dyn Cluster>,
        run: &str,
        waits: bool,
    ) -> Result<Self, JournalError> {
        let reading = cluster.read(run, Vec::new(), waits).await?;
        let charter = reading.pages.first().and_then(|page| page.charter.clone());
        let charter = charter.ok_or_else(|| JournalError::NoSuchRun(run.to_owned()))?;
        let mut tail = Self::new(cluster.clone(), Transcript::new(charter));
        tail.take(reading)?;
        Ok(tail)
    }

    /// Waits a while for more of the run. Nothing is lost if it fails or is dropped.
    pub(super) async fn advance(&mut self) -> Result<(), JournalError> {
        self.read(true).await
    }

    /// After an error the next reading is from the beginning, since the cursor may be to blame.
    async fn read(&mut self, waits: bool) -> Result<(), JournalError> {
        let cursor = std::mem::take(&mut self.cursor);
        if cursor.is_empty() {
            self.passed = 0;
        }
        let reading = self.cluster.read(self.transcript.id(), cursor, waits).await?;
        self.take(reading)
    }

    /// Waits until the transcript has `mark`, and returns whether it ever will. For a worker, which
    /// has no use for the pages themselves.
    pub(super) async fn reach(&mut self, mark: &Mark) -> Result<bool, JournalError> {
        while self.transcript.len() < mark.records && !self.has_strayed && !self.is_closed {
            self.advance().await?;
        }
        self.fresh.clear();
        Ok(!self.has_strayed && self.transcript.has(mark))
    }

    /// Whether the cluster has been seen to hold all of the transcript.
    pub(super) fn has_caught_up(&self) -> bool {
        self.passed >= self.transcript.len()
    }

    fn take(&mut self, reading: Reading) -> Result<(), JournalError> {
        (self.cursor, self.is_closed) = (reading.cursor, reading.is_closed);
        for page in reading.pages {
            // An offer that came second.
            if page.first != self.passed || self.has_strayed {
                continue;
            }
            self.passed = page.mark().records;
            if page.first == self.transcript.len() {
                self.transcript.read(&page)?;
                self.fresh.push(page);
            } else {
                self.has_strayed = !self.transcript.has(&page.mark());
            }
        }
        self.has_strayed |= self.is_closed && !self.has_caught_up();
        let expects_more = || matches!(self.transcript.status(), Status::Running | Status::Waiting);
        if self.is_closed && !self.has_strayed && expects_more() {
            let at = self.transcript.records.last().map_or(Timestamp::UNIX_EPOCH, |last| last.at);
            self.transcript.halt(at, CUT_SHORT.to_owned(), Blame::Nobody);
            self.fresh.push(self.transcript.write(Vec::new())?);
        }
        Ok(())
    }
}
