//! Where runs are kept: an SQLite file that any number of processes can share.
//!
//! A run is its flow, its inputs, and a [`Record`] of each thing that its machine was told. A record
//! is on disk before any effect that follows from it begins.

mod batch;
mod copy;
mod database;
mod filter;
mod history;
mod outline;
mod owner;
mod past;
mod prompt;
mod prune;
mod query;
mod record;
mod schema;
mod scroll;
mod sieve;
mod texts;
mod writer;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(crate) use batch::BatchRow;
use database::Database;
pub use filter::Filter;
pub use history::{Exchange, History, Visit};
pub(crate) use outline::{Beat, Outline, Reader};
pub(crate) use past::{Past, Selection};
pub(crate) use prompt::LastPrompts;
pub use query::Interrupted;
pub(crate) use record::{Header, Record};
pub(crate) use scroll::{Line, Scroll};
use tokio::sync::OnceCell;
pub(crate) use writer::{RunWriter, StoredFlow};

use crate::cluster::{Cluster, Mirror};
use crate::machine::sha256;

/// The store of runs. Nothing is opened until it is first used. Cloning it shares it.
#[derive(Clone)]
pub struct Journal(Arc<Shared>);

struct Shared {
    place: Place,
    database: OnceCell<Arc<Database>>,
    mirror: Option<Mirror>,
}

#[derive(Clone)]
pub(crate) enum Place {
    File(PathBuf),
    Memory,
    /// There is neither a `REDRAFT_HOME` nor a home folder.
    Nowhere,
}

/// Why the journal could not do what was asked.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum JournalError {
    /// The store cannot be opened, read or written. What it held before is intact.
    #[error("the journal at {place} cannot be used: {cause}")]
    Storage {
        /// The file.
        place: String,
        /// What the system or SQLite said.
        cause: String,
    },
    /// There is no folder to keep it in.
    #[error("there is no home folder to keep runs in; set REDRAFT_HOME")]
    NoHome,
    /// The store was written by a later release.
    #[error(
        "the journal at {place} has format {found}, and this release reads up to {}; upgrade Redraft, or set REDRAFT_HOME to another folder",
        schema::VERSION
    )]
    Newer {
        /// The file.
        place: String,
        /// Its format's version.
        found: u32,
    },
    /// No run has this id.
    #[error("there is no run `{0}`")]
    NoSuchRun(String),
    /// More than one run's id begins this way.
    #[error("more than one run begins with `{0}`; give more of the id")]
    Ambiguous(String),
    /// The run is at work elsewhere.
    #[error("run {id} is at work in process {process}; a run has one owner at a time")]
    Owned {
        /// The run.
        id: String,
        /// The id of the process that has it.
        process: String,
    },
    /// The run is at work on a cluster, and takes nothing new until it stops.
    #[error("run {id} is at work on {cluster}; wait for it to stop")]
    AtWork {
        /// The run.
        id: String,
        /// The cluster's name.
        cluster: String,
    },
    /// The cluster could not be reached, or refused.
    #[error("{0}")]
    Cluster(String),
    /// Something is larger than the cluster takes.
    #[error("{0}")]
    TooLarge(String),
    /// The batch is open elsewhere.
    #[error("the batch `{name}` is at work in process {process}; it has one owner at a time")]
    BatchOwned {
        /// The batch.
        name: String,
        /// The id of the process that has it.
        process: String,
    },
    /// A run was started with this key before.
    #[error("run {id} was started with the same key")]
    Exists {
        /// That run.
        id: String,
    },
}

pub(crate) fn random_id() -> Arc<str> {
    uuid::Uuid::new_v4().simple().to_string().into()
}

pub(crate) fn is_whole_id(run: &str) -> bool {
    run.len() == 32 && run.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'))
}

impl Place {
    /// `runs.db` under `REDRAFT_HOME`, or else under the user's data folder.
    pub(crate) fn home(redraft_home: Option<String>) -> Self {
        use etcetera::BaseStrategy;
        let data_folder =
            || Some(etcetera::choose_base_strategy().ok()?.data_dir().join("redraft"));
        let home =
            redraft_home.filter(|home| !home.is_empty()).map(PathBuf::from).or_else(data_folder);
        home.map_or(Self::Nowhere, |home| Self::File(home.join("runs.db")))
    }
}

impl Journal {
    pub(crate) fn new(mut place: Place, cluster: Option<Arc<dyn Cluster>>) -> Self {
        if let (Place::File(path), Some(cluster)) = (&mut place, &cluster) {
            path.set_file_name("mirrors");
            path.push(format!("{}.db", &sha256(&cluster.name())[..16]));
        }
        Self(Arc::new(Shared { place, database: OnceCell::new(), mirror: cluster.map(Mirror::of) }))
    }

    pub(crate) fn mirror(&self) -> Option<&Mirror> {
        self.0.mirror.as_ref()
    }

    /// The database, for reading one run or all of them. A mirror is brought up to date first.
    async fn current(&self, run: Option<&str>) -> Result<&Arc<Database>, JournalError> {
        self.refresh(run).await?;
        self.database().await
    }

    pub(crate) async fn refresh(&self, run: Option<&str>) -> Result<(), JournalError> {
        if let Some(mirror) = self.mirror() {
            Box::pin(mirror.refresh(self, run)).await?;
        }
        Ok(())
    }

    /// The file, unless the journal is in memory.
    pub fn path(&self) -> Option<&Path> {
        if let Place::File(path) = &self.0.place { Some(path) } else { None }
    }

    async fn database(&self) -> Result<&Arc<Database>, JournalError> {
        self.0.database.get_or_try_init(|| Database::open(self.0.place.clone())).await
    }
}
