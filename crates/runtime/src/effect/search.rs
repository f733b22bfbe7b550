//! A search of one of a step's folders.

use std::fmt;
use std::sync::Arc;

use redraft_agents::Passage;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tracing::Instrument;

use super::{Call, Performed, Receipt, Stage};
use crate::spans;

pub(crate) struct Search {
    /// The step's serial number, and the folder's place in its `knowledge`.
    pub serial: usize,
    pub place: usize,
    pub query: Query,
    /// What embedding the query may take, where the search is hybrid.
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
    /// For embedding the query.
    pub receipt: Option<Receipt>,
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
    pub(super) async fn perform(self, stage: &Stage) -> Performed {
        self.search(stage).await.map_or_else(|failure| failure, |it| Performed::Found(it.into()))
    }

    async fn search(mut self, stage: &Stage) -> Result<Found, Performed> {
        let part = stage.plan.part_at(self.serial);
        let (knowledge, _) = (part.and_then(|part| part.knowledge.get(self.place)))
            .ok_or_else(|| Performed::failed("it has no such knowledge"))?;
        let (seated, hold) = match &mut self.embedding {
            Some(call) => call.seat(stage).await.map(|(seated, hold)| (Some(seated), hold))?,
            None => (None, None),
        };
        let search = stage.world.library.search(knowledge, &self.query, seated);
        let (mut found, reply) = search.instrument(spans::search(&knowledge.name)).await?;
        if let (Some(call), Some(seated), Some(reply)) = (&self.embedding, seated, reply) {
            found.receipt = Some(call.pay(reply, seated, hold));
        }
        Ok(found)
    }
}
