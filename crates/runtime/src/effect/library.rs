//! The indexes that all the runs of a runtime share: one for each folder.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use redraft_agents::{ModelError, Passage};
use redraft_graph as graph;
use redraft_knowledge::{EmbedError, Embedder, Error, Knowledge, Limits};
use tempfile::TempDir;
use tokio::sync::OnceCell;

use super::meter::Meter;
use super::{Found, Performed, Query, Skipped};

/// A folder is looked at again after this, or after `REST` times as long as the last look took. So
/// a change is soon seen, and a batch spends at most a twentieth of its time looking.
const SHORTEST_REST: Duration = Duration::from_secs(1);
const REST: u32 = 20;
const LONGEST_REST: Duration = Duration::from_secs(30);
/// They are stored with every run.
const MOST_SKIPPED: usize = 100;

pub(crate) struct Library {
    /// Where the indexes are kept. `None` for a temporary folder.
    home: Option<PathBuf>,
    shelves: Mutex<BTreeMap<PathBuf, Arc<Shelf>>>,
    temporary: OnceCell<TempDir>,
}

#[derive(Default)]
struct Shelf {
    index: OnceCell<Knowledge>,
    /// By the embedding model, if any. Runs queue here while one of them looks at the folder.
    looks: tokio::sync::Mutex<BTreeMap<Option<Arc<str>>, Look>>,
}

struct Look {
    holds_until: Instant,
    skipped: Vec<redraft_knowledge::Skipped>,
}

impl Library {
    pub(crate) fn new(home: Option<PathBuf>) -> Self {
        Self { home, shelves: Mutex::default(), temporary: OnceCell::new() }
    }

    pub(super) async fn search(
        &self,
        knowledge: &graph::Knowledge,
        Query { subject, background }: &Query,
        meter: Option<&Meter<'_>>,
    ) -> Result<Found, Performed> {
        let kept = {
            let mut shelves = self.shelves.lock().unwrap_or_else(PoisonError::into_inner);
            shelves.entry(knowledge.folder.clone()).or_default().clone()
        };
        let open = || async {
            Knowledge::open(&knowledge.folder, self.home().await?).await.map_err(failure)
        };
        let index = kept.index.get_or_try_init(open).await?;
        let mut found = kept.refresh(index, &knowledge.name, meter).await.map_err(failure)?;

        let query = redraft_knowledge::Query { subject, background };
        let passages = index.search(query, Limits::default(), embedder(meter)).await;
        let passages = passages.map_err(failure)?.into_iter().map(|passage| Passage {
            source: passage.source().into(),
            file: passage.file.into(),
            text: passage.text.into(),
        });
        found.passages = passages.collect();
        Ok(found)
    }

    async fn home(&self) -> Result<&Path, Performed> {
        if let Some(home) = &self.home {
            return Ok(home);
        }
        let made = self.temporary.get_or_try_init(|| async { TempDir::new() }).await;
        made.map(TempDir::path)
            .map_err(|error| Performed::failed(format!("cannot make a temporary index: {error}")))
    }
}

impl Shelf {
    /// Brings the index in line with the folder, unless that was done a moment ago.
    async fn refresh(
        &self,
        index: &Knowledge,
        name: &Arc<str>,
        meter: Option<&Meter<'_>>,
    ) -> Result<Found, Error> {
        let (mut looks, key) =
            (self.looks.lock().await, meter.map(|it| it.seated.terms.name.clone()));
        let (began, mut embedded) = (Instant::now(), 0);
        if looks.get(&key).is_none_or(|look| look.holds_until <= began) {
            let report = index.update(embedder(meter)).await?;
            // Opening, indexing and embedding take far longer, and say nothing of the next look.
            let work = report.added.len() + report.changed.len() + report.removed.len();
            let only_looked = looks.contains_key(&key) && work + report.embedded == 0;
            let took = if only_looked { began.elapsed() } else { Duration::ZERO };
            let rest = (took * REST).clamp(SHORTEST_REST, LONGEST_REST);
            let look = Look { holds_until: Instant::now() + rest, skipped: report.skipped };
            looks.insert(key.clone(), look);
            embedded = report.embedded;
        }
        let skipped = looks.get(&key).map(|look| named(&look.skipped, name)).unwrap_or_default();
        Ok(Found { skipped, embedded, ..Found::default() })
    }
}

fn named(all: &[redraft_knowledge::Skipped], knowledge: &Arc<str>) -> Vec<Skipped> {
    let skipped = |file: &str, reason: &str| Skipped {
        knowledge: knowledge.clone(),
        file: file.into(),
        reason: reason.into(),
    };
    let more = all.len().saturating_sub(MOST_SKIPPED);
    let rest = (more > 0).then(|| skipped(&format!("{more} more"), "there are too many to name"));
    let first = all.iter().take(MOST_SKIPPED);
    first.map(|it| skipped(&it.file, &it.reason.to_string())).chain(rest).collect()
}

/// What a run would find missing when it first searches the folder.
pub(super) fn lacks(knowledge: &graph::Knowledge) -> Option<String> {
    let folder = &knowledge.folder;
    (!folder.is_dir()).then(|| format!("there is no knowledge folder {}", folder.display()))
}

/// A refused key or a spent quota keeps its kind, so that it stops a batch.
fn failure(error: Error) -> Performed {
    let message = error.to_string();
    let kind = match error {
        Error::Embedding { cause, .. } => cause.downcast_ref::<ModelError>().map(|it| it.kind),
        _ => None,
    };
    Performed::Failed { message, kind }
}

fn embedder<'a>(meter: Option<&'a Meter<'_>>) -> Option<&'a dyn Embedder> {
    meter.map(|meter| meter as &dyn Embedder)
}

#[async_trait]
impl Embedder for Meter<'_> {
    fn model(&self) -> &str {
        &self.seated.terms.name
    }

    fn admit(&self, bytes: usize) -> Result<(), EmbedError> {
        Ok(Meter::admit(self, bytes)?)
    }

    async fn embed(&self, texts: &[String]) -> Result<Vec<Vec<f32>>, EmbedError> {
        let texts: Vec<&str> = texts.iter().map(String::as_str).collect();
        Ok(Meter::embed(self, &texts).await?)
    }
}
