//! Scores passages by how near their embeddings are to a query's.

mod store;
mod vector;

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Weak};

use async_trait::async_trait;
use futures_util::{StreamExt, stream};
use tokio::sync::Mutex;

use self::store::Store;
use self::vector::Vector;
use crate::Error;
use crate::disk::{blocking, detached};
use crate::index::Snapshot;
use crate::query::Part;

const BATCH: usize = 32;
const BATCHES_AT_ONCE: usize = 4;
/// About 512 tokens, which is all that the smaller models take.
const QUERY_BYTES: usize = 2_000;

/// Whatever went wrong in an [`Embedder`].
pub type EmbedError = Box<dyn std::error::Error + Send + Sync>;

/// A model that turns texts into vectors.
#[async_trait]
pub trait Embedder: Send + Sync {
    /// The name that its vectors are stored under. Another name embeds everything afresh.
    fn model(&self) -> &str;

    /// Is asked before any passages are embedded, with their size in all. An error embeds none.
    fn admit(&self, _bytes: usize) -> Result<(), EmbedError> {
        Ok(())
    }

    /// One vector for each text, in order. It is given at most 32 texts, none of them empty.
    async fn embed(&self, texts: &[String]) -> Result<Vec<Vec<f32>>, EmbedError>;
}

/// The vectors of a folder's passages, by model.
pub(crate) struct Meanings {
    directory: PathBuf,
    tables: Mutex<HashMap<String, Arc<Table>>>,
}

/// A vector for each slot of a snapshot.
struct Table {
    snapshot: Weak<Snapshot>,
    vectors: Vec<Arc<Vector>>,
    widths: HashSet<usize>,
}

/// A query, and the vectors to compare it with.
pub(crate) struct Likeness {
    /// The vector of each of its parts, with the part's weight.
    query: Vec<(Vector, f32)>,
    table: Arc<Table>,
}

impl Likeness {
    pub(crate) fn scores(&self) -> Vec<(usize, f32)> {
        let scores = self.table.vectors.iter().map(|vector| {
            self.query.iter().map(|(part, weight)| weight * vector.cosine(part)).sum()
        });
        scores.enumerate().filter(|&(_, score)| score > 0.0).collect()
    }
}

impl Meanings {
    pub(crate) fn new(directory: PathBuf) -> Self {
        Self { directory, tables: Mutex::default() }
    }

    /// Embeds the passages that have no vector yet, and counts them.
    pub(crate) async fn update(
        &self,
        snapshot: &Arc<Snapshot>,
        embedder: &dyn Embedder,
    ) -> Result<usize, Error> {
        Ok(self.table(snapshot, embedder, None).await?.1)
    }

    pub(crate) async fn likeness(
        &self,
        snapshot: &Arc<Snapshot>,
        embedder: &dyn Embedder,
        query: &[Part],
    ) -> Result<Likeness, Error> {
        // First, so that no query is paid for where the passages are not admitted.
        self.update(snapshot, embedder).await?;
        let start = |Part { text, .. }: &Part| text[..text.floor_char_boundary(QUERY_BYTES)].into();
        let texts: Vec<String> = query.iter().map(start).collect();
        let vectors = embed(embedder, &texts, None).await?;
        let (table, _) = self.table(snapshot, embedder, vectors.first().map(Vector::width)).await?;
        let query = vectors.into_iter().zip(query.iter().map(|part| part.weight)).collect();
        Ok(Likeness { query, table })
    }

    /// A stored vector of another `width` is from another model of this name, and is replaced.
    async fn table(
        &self,
        snapshot: &Arc<Snapshot>,
        embedder: &dyn Embedder,
        width: Option<usize>,
    ) -> Result<(Arc<Table>, usize), Error> {
        let fits = move |other: usize| width.is_none_or(|width| width == other);
        let mut tables = self.tables.lock().await;
        if let Some(table) = tables.get(embedder.model())
            && table.snapshot.as_ptr() == Arc::as_ptr(snapshot)
            && table.widths.iter().copied().all(fits)
        {
            return Ok((table.clone(), 0));
        }

        let failed = |cause| Error::index(&self.directory, cause);
        let (directory, model) = (self.directory.clone(), embedder.model().to_owned());
        let source = snapshot.clone();
        let opened = detached(move || {
            let store = Store::open(&directory, &model)?;
            let missing =
                missing(&source, |it| store.vectors.get(&it).is_some_and(|it| fits(it.width())))?;
            Ok((store, missing))
        });
        let (mut store, (contents, texts)) = opened.await.flatten().map_err(failed)?;
        let bytes = texts.iter().map(String::len).sum();
        embedder.admit(bytes).map_err(|cause| blame(embedder, cause))?;

        let calls = texts.chunks(BATCH).map(|texts| embed(embedder, texts, width));
        let mut answers = stream::iter(calls.collect::<Vec<_>>()).buffered(BATCHES_AT_ONCE);
        let mut batches = contents.chunks(BATCH);
        while let (Some(vectors), Some(contents)) = (answers.next().await, batches.next()) {
            let batch = contents.iter().copied().zip(vectors?).collect();
            store = blocking(move || store.append(batch).map(|()| store)).await.map_err(failed)?;
        }

        let source = snapshot.clone();
        let table = Arc::new(blocking(move || Table::new(&source, store)).await.map_err(failed)?);
        tables.insert(embedder.model().to_owned(), table.clone());
        Ok((table, texts.len()))
    }
}

impl Table {
    fn new(snapshot: &Arc<Snapshot>, store: Store) -> io::Result<Self> {
        let contents = snapshot.slots.iter().map(|slot| slot.content);
        let vectors: Vec<_> = contents.clone().map(|it| store.vectors[&it].clone()).collect();
        store.close(&contents.collect())?;
        let widths = vectors.iter().map(|vector| vector.width()).collect();
        Ok(Self { snapshot: Arc::downgrade(snapshot), vectors, widths })
    }
}

/// The fingerprints and texts that are not stored, each once.
fn missing(
    snapshot: &Snapshot,
    is_stored: impl Fn(u64) -> bool,
) -> io::Result<(Vec<u64>, Vec<String>)> {
    let mut seen = HashSet::new();
    let slots =
        snapshot.slots.iter().filter(|it| !is_stored(it.content) && seen.insert(it.content));
    slots.map(|slot| Ok((slot.content, snapshot.passage(slot)?.content()))).collect()
}

fn blame(embedder: &dyn Embedder, cause: EmbedError) -> Error {
    Error::Embedding { model: embedder.model().to_owned(), cause }
}

async fn embed(
    embedder: &dyn Embedder,
    texts: &[String],
    width: Option<usize>,
) -> Result<Vec<Vector>, Error> {
    let failed = |cause| blame(embedder, cause);
    let answer = embedder.embed(texts).await.map_err(failed)?;
    if answer.len() != texts.len() {
        let problem = format!("it gave {} vectors for {} texts", answer.len(), texts.len());
        return Err(failed(problem.into()));
    }
    let width = width.or(answer.first().map(Vec::len));
    if answer.iter().any(|numbers| Some(numbers.len()) != width) {
        return Err(failed("its vectors differ in length".into()));
    }
    let vectors: Option<_> = answer.iter().map(|numbers| Vector::round(numbers)).collect();
    vectors.ok_or_else(|| failed("it gave a vector that is empty, too long or not finite".into()))
}
