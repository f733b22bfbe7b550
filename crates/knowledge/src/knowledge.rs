//! A folder and its index.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;
use std::{fmt, io};

use crate::disk::{self, blocking, detached, digest};
use crate::index::{self, Snapshot};
use crate::meaning::Meanings;
use crate::query::Part;
use crate::read::catch_panic;
use crate::{Embedder, Error, Limits, Passage, Query, Report, rank, scan};

/// A folder of documents that can be searched.
///
/// Clones share one open index, so keep one for each folder. Any number of processes may use the
/// same index at once. Its methods need a Tokio runtime, and never block it.
#[derive(Clone)]
pub struct Knowledge(Arc<Shared>);

struct Shared {
    /// As it was named, so that a link to the current release is followed afresh by each update.
    folder: PathBuf,
    indexes: PathBuf,
    directory: PathBuf,
    /// Updates queue here, where waiting takes no thread.
    turn: Arc<tokio::sync::Mutex<()>>,
    latest: Mutex<Option<Checked>>,
    meanings: Meanings,
}

/// The outcome of the last update.
#[derive(Clone)]
struct Checked {
    began: Instant,
    snapshot: Arc<Snapshot>,
    /// What an update that finds nothing new reports.
    standing: Arc<Report>,
}

impl Knowledge {
    /// Checks that `folder` can be listed. Nothing is indexed yet.
    ///
    /// The index gets a directory of its own within `indexes`, which many folders may share.
    pub async fn open(folder: impl AsRef<Path>, indexes: impl AsRef<Path>) -> Result<Self, Error> {
        let (folder, indexes) = (folder.as_ref().to_owned(), indexes.as_ref().to_owned());
        blocking(move || {
            let unreadable = |cause| Error::folder(&folder, cause);
            let real = folder.read_dir().and_then(|_| folder.canonicalize()).map_err(unreadable)?;
            let folder = std::path::absolute(&folder).map_err(unreadable)?;
            let indexes = std::path::absolute(&indexes).map_err(|it| Error::index(&indexes, it))?;
            let name = format!("{:016x}", digest(real.as_os_str().as_encoded_bytes()));
            let directory = indexes.join(name);
            let meanings = Meanings::new(directory.clone());
            let (turn, latest) = Default::default();
            Ok(Self(Arc::new(Shared { folder, indexes, directory, turn, latest, meanings })))
        })
        .await
    }

    /// Brings the index in line with the folder, reading only the files that changed.
    ///
    /// With an `embedder`, it also embeds the passages that its model has not seen.
    pub async fn update(&self, embedder: Option<&dyn Embedder>) -> Result<Report, Error> {
        let (snapshot, mut report) = self.refresh().await?;
        if let Some(embedder) = embedder {
            report.embedded = self.0.meanings.update(&snapshot, embedder).await?;
        }
        Ok(report)
    }

    /// The passages that bear most on `query`, best first. Any text is a valid [`Query`].
    ///
    /// It searches the folder as of the last [`update`](Self::update), and makes one if there has
    /// been none. With an `embedder` it matches by meaning as well as by words.
    pub async fn search(
        &self,
        query: impl Into<Query<'_>>,
        limits: Limits,
        embedder: Option<&dyn Embedder>,
    ) -> Result<Vec<Passage>, Error> {
        let query: Arc<[Part]> = query.into().parts().collect();
        match self.try_search(query.clone(), limits, embedder).await {
            Err(Error::Index { .. }) => {
                // Loading the index again checks it, and rebuilds it if it was damaged while open.
                *self.0.latest() = None;
                self.try_search(query, limits, embedder).await
            }
            outcome => outcome,
        }
    }

    async fn try_search(
        &self,
        query: Arc<[Part]>,
        limits: Limits,
        embedder: Option<&dyn Embedder>,
    ) -> Result<Vec<Passage>, Error> {
        let latest = self.0.latest().clone();
        let snapshot = match latest {
            Some(latest) => latest.snapshot,
            None => self.refresh().await?.0,
        };
        if query.is_empty() || snapshot.slots.is_empty() {
            return Ok(Vec::new());
        }
        let likeness = match embedder {
            Some(embedder) => Some(self.0.meanings.likeness(&snapshot, embedder, &query).await?),
            None => None,
        };
        let search = move || rank::search(&snapshot, &query, likeness.as_ref(), limits);
        let found = blocking(|| catch_panic(search)).await;
        let found = found.unwrap_or_else(|| Err(io::Error::other("searching it failed")));
        found.map_err(|cause| Error::index(&self.0.directory, cause))
    }

    async fn refresh(&self) -> Result<(Arc<Snapshot>, Report), Error> {
        let asked = Instant::now();
        let turn = self.0.turn.clone().lock_owned().await;
        let latest = self.0.latest().clone();
        match latest {
            // Callers that queued together share one look at the folder.
            Some(latest) if latest.began > asked => {
                Ok((latest.snapshot, (*latest.standing).clone()))
            }
            _ => {
                let shared = self.0.clone();
                // The turn goes with the work, which carries on if the caller is dropped.
                let checked = detached(move || {
                    let _turn = turn;
                    shared.check(latest.map(|latest| latest.snapshot))
                });
                checked.await.map_err(|cause| Error::index(&self.0.directory, cause))?
            }
        }
    }
}

impl Shared {
    fn latest(&self) -> MutexGuard<'_, Option<Checked>> {
        self.latest.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn check(&self, known: Option<Arc<Snapshot>>) -> Result<(Arc<Snapshot>, Report), Error> {
        let failed = |cause| Error::index(&self.directory, cause);
        let _lock = disk::lock(&self.directory, "index.lock").map_err(failed)?;
        let began = Instant::now();
        let indexes = self.indexes.canonicalize().map_err(failed)?;
        let listing = self.folder.canonicalize().and_then(|folder| scan::list(&folder, &indexes));
        let listing = listing.map_err(|cause| Error::folder(&self.folder, cause))?;
        let directory = self.directory.join(index::DIRECTORY);
        let (snapshot, report) = index::update(&directory, &listing, known).map_err(failed)?;

        let (skipped, files, passages) = (report.skipped.clone(), report.files, report.passages);
        let standing = Arc::new(Report { skipped, files, passages, ..Report::default() });
        *self.latest() = Some(Checked { began, snapshot: snapshot.clone(), standing });
        Ok((snapshot, report))
    }
}

impl fmt::Debug for Knowledge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Knowledge").field(&self.0.folder).finish()
    }
}
