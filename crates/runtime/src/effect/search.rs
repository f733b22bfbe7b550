//! A search of one of a step's folders.

use std::fmt;
use std::sync::Arc;

use redraft_agents::{ModelErrorKind, Passage};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tracing::Instrument;

use super::meter::Meter;
use super::purse::Hold;
use super::{Call, Performed, Receipt, Stage};
use crate::spans;

pub(crate) struct Search {
    /// The step's serial number, and the folder's place in its `knowledge`.
    pub serial: usize,
    pub place: usize,
    pub query: Query,
    /// What embedding the query and any new passages may take, where the search is hybrid.
    pub embedding: Option<Call>,
}

#[derive(Clone)]
pub(crate) struct Query {
    /// What is particular to this visit.
    pub subject: Arc<str>,
    /// The prompt, which counts for less, since most of its words are the same for every task.
    pub background: Arc<str>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Found {
    pub passages: Vec<Passage>,
    pub skipped: Vec<Skipped>,
    /// How many passages had to be embedded first.
    pub embedded: usize,
    /// For embedding them and the query.
    pub receipt: Option<Receipt>,
}

/// A hybrid search that failed after some of it was paid for.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct BrokenOff {
    pub receipt: Receipt,
    pub message: String,
    pub kind: Option<ModelErrorKind>,
    /// The bytes of new passages, if it had too little room for them.
    pub backlog: Option<u64>,
}

/// A file that was left out of a search.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Skipped {
    /// The folder's name under `knowledge`.
    pub knowledge: Arc<str>,
    /// The file's name within the folder.
    pub file: Arc<str>,
    /// Why, as a clause.
    pub reason: Arc<str>,
}

impl fmt::Display for Skipped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} in `{}`: {}", self.file, self.knowledge, self.reason)
    }
}

impl Search {
    pub(super) async fn perform(self, stage: &Stage, hold: Option<Hold<'_>>) -> Performed {
        self.search(stage, hold).await.map_or_else(|other| other, |it| Performed::Found(it.into()))
    }

    async fn search(self, stage: &Stage, hold: Option<Hold<'_>>) -> Result<Found, Performed> {
        let part = stage.plan.part_at(self.serial);
        let (knowledge, _) = (part.and_then(|part| part.knowledge.get(self.place)))
            .ok_or_else(|| Performed::failed("it has no such knowledge"))?;
        let (library, span) = (&stage.world.library, spans::search(&knowledge.name));
        let Some(mut call) = self.embedding else {
            return library.search(knowledge, &self.query, None).instrument(span).await;
        };
        let (seated, under_way) = call.seat(stage, hold).await?;
        let meter = Meter::new(seated, call.backlog);
        let found = library.search(knowledge, &self.query, Some(&meter)).instrument(span).await;
        let reading = meter.finish();
        // Another run may have embedded them meanwhile, and unknown usage is charged as reserved.
        call.reservation.hand_back(call.backlog - reading.admitted, &seated.terms);
        let receipt = reading.reply().map(|reply| call.receipt(reply, &seated.terms));
        under_way.settle(receipt.as_ref().map(|receipt| receipt.charge).unwrap_or_default());
        match (found, receipt, reading.backlog) {
            (Ok(found), receipt, _) => Ok(Found { receipt, ..found }),
            (Err(Performed::Failed { message, kind }), Some(receipt), backlog) => {
                Err(Performed::BrokenOff(BrokenOff { receipt, message, kind, backlog }.into()))
            }
            (Err(failure), _, backlog) => Err(backlog.map_or(failure, Performed::Backlog)),
        }
    }
}
