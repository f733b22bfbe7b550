//! A conversation, as the runs of its turns.
//!
//! Each turn is started with a key made from its number, so the journal finds a conversation again
//! after a restart, and nothing else has to be stored.

use redraft_runtime::graph::Kind;
use redraft_runtime::{Flow, JournalError, RunResult, Status, Timestamp};

use super::request::HISTORY;
use crate::Service;

/// How many turns back a finished or a waiting run is looked for.
const LOOK_BACK: usize = 100;

pub(super) struct Session<'a> {
    service: &'a Service,
    flow: &'a Flow,
    /// `None` for a flow that neither remembers nor waits.
    id: Option<&'a str>,
}

/// A turn's place in a conversation.
#[derive(Clone, Copy, Default)]
pub(super) struct Place {
    /// When the first turn began. Once that is pruned, the conversation starts afresh.
    began: Option<Timestamp>,
    number: u64,
}

impl<'a> Session<'a> {
    pub(super) fn new(service: &'a Service, flow: &'a Flow, id: &'a str) -> Self {
        let remembers = flow.graph().inputs().iter().any(|(name, _)| name == HISTORY);
        let waits = flow.graph().all_steps().any(|step| matches!(step.kind, Kind::Human(_)));
        Self { service, flow, id: (remembers || waits).then_some(id) }
    }

    /// No `Idempotency-Key` can be the same, since a header holds no line break.
    pub(super) fn key_at(&self, &Place { began, number }: &Place) -> Option<String> {
        let began = began.filter(|_| number > 0).unwrap_or_default();
        Some(format!("{}\n{began}\n{number}", self.id?))
    }

    async fn run_at(&self, place: Place) -> Result<Option<RunResult>, JournalError> {
        let Some(key) = self.key_at(&place) else { return Ok(None) };
        match self.service.result(&self.service.id_for(self.flow, &key)).await {
            Err(JournalError::NoSuchRun(_)) => Ok(None),
            found => found.map(Some),
        }
    }

    /// The place of the next turn, found by doubling and then halving.
    pub(super) async fn end(&self) -> Result<Place, JournalError> {
        let Some(first) = self.run_at(Place::default()).await? else { return Ok(Place::default()) };
        let at = |number| Place { began: Some(first.started), number };
        let (mut taken, mut free) = (0, 1);
        while self.run_at(at(free)).await?.is_some() {
            (taken, free) = (free, free * 2);
        }
        while taken + 1 < free {
            let middle = u64::midpoint(taken, free);
            *(if self.run_at(at(middle)).await?.is_some() { &mut taken } else { &mut free }) =
                middle;
        }
        Ok(at(free))
    }

    /// The last turn before `end` that has this status.
    pub(super) async fn latest(
        &self,
        end: &Place,
        status: Status,
    ) -> Result<Option<RunResult>, JournalError> {
        for number in (0..end.number).rev().take(LOOK_BACK) {
            let run = self.run_at(Place { number, ..*end }).await?;
            if let Some(run) = run.filter(|run| run.status == status) {
                return Ok(Some(run));
            }
        }
        Ok(None)
    }
}
