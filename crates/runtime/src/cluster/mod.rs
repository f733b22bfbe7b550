//! The seam for an engine that spreads runs over many machines, such as Temporal.
//!
//! A [`Cluster`] keeps each run as a list of [`Page`]s of its records, and knows nothing of flows.
//!
//! - A *node* is a [`Runtime`](crate::Runtime) built with [`Builder::cluster`](crate::Builder::cluster).
//!   It writes the page that starts or resumes a run, and its journal is a mirror of the cluster's.
//! - A *worker* holds [`Replicas`]. The engine has it [decide](Replicas::decide) each further page,
//!   and [perform](Replicas::perform) the [`Errand`]s on that page.
//!
//! An effect never travels: whichever worker gets its errand rebuilds it from the records.

mod batch;
mod follower;
mod grant;
mod mirror;
mod node;
mod page;
mod replica;
mod stages;
mod tail;
mod transcript;
mod worker;

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
pub(crate) use mirror::Mirror;
pub(crate) use page::Charter;
pub use page::{Errand, Mark, Page, Report};
use serde::Serialize;
pub use worker::{Replicas, Turn};

use crate::JournalError;

/// The pause before a cluster that did not answer is asked again.
const RETRY_WAIT: Duration = Duration::from_secs(1);

/// Keeps runs, and has workers go on with them.
#[async_trait]
pub trait Cluster: Send + Sync + 'static {
    /// Tells this cluster's mirror from those of others.
    fn name(&self) -> String;

    /// The largest page or report that it takes, as JSON.
    fn most_bytes(&self) -> usize;

    /// Stores a new run, or refuses with [`JournalError::Exists`].
    async fn create(&self, run: &str, first: &Page) -> Result<(), JournalError>;

    /// Offers a stopped run its next page. The first offer that [follows](Page::follows) is taken.
    async fn offer(&self, run: &str, page: &Page) -> Result<(), JournalError>;

    /// Has a run that is at work told [`Report::cancel`].
    async fn cancel(&self, run: &str) -> Result<(), JournalError>;

    /// A run's next pages, or its first if `cursor` is empty. With `waits`, the cursor does not end
    /// until the run is closed, and the answer may wait for more.
    async fn read(&self, run: &str, cursor: Vec<u8>, waits: bool) -> Result<Reading, JournalError>;

    /// The runs that are open, and those that were closed after `closed_since`.
    async fn list(&self, closed_since: Timestamp) -> Result<Vec<Listing>, JournalError>;
}

/// A part of a run.
pub struct Reading {
    /// In order, with the offers that were not taken among them.
    pub pages: Vec<Page>,
    /// Where the next part begins. It is empty at the end.
    pub cursor: Vec<u8>,
    /// Whether the run will take no more pages.
    pub is_closed: bool,
}

/// A run, as a cluster lists it.
pub struct Listing {
    /// Its id.
    pub run: String,
    /// How many records it has, if it is known to be stopped.
    pub stopped_at: Option<u32>,
    /// When it was closed, if it is.
    pub closed: Option<Timestamp>,
}

/// Says why `value`, which is `what`, is too large for the cluster, if it is.
fn check_size(cluster: &dyn Cluster, what: &str, value: &impl Serialize) -> Result<(), String> {
    let bytes = serde_json::to_vec(value).map_err(|error| error.to_string())?.len();
    let most = cluster.most_bytes();
    if bytes <= most {
        return Ok(());
    }
    let (size, limit, name) = (bytes.div_ceil(1_000), most / 1_000, cluster.name());
    Err(format!("{what} would take {size} kB, over the limit of {limit} kB a payload on {name}"))
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
