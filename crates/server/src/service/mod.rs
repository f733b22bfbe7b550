//! What every endpoint and page shares: the runtime, the served flows, and the runs in hand.

mod adoption;
mod follow;
mod holding;
mod keys;
mod live;
mod runs;
mod stuck;
mod upkeep;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use live::Live;
use redraft_runtime::graph::did_you_mean;
use redraft_runtime::{Filter, Flow, History, Host, JournalError, RunResult, Runtime};
pub(crate) use runs::{Continuation, Order};
use stuck::Stuck;
use tokio::sync::Semaphore;
use tokio_util::task::TaskTracker;

use crate::SetupError;
use crate::error::{ApiError, Code};
use crate::flows::Flows;
use crate::metrics::Metrics;

/// The limits of a [`Service`].
#[derive(Clone, Debug)]
pub struct Settings {
    /// What its runs are stored under, and found by after a restart. `None` is the folder's path.
    pub name: Option<String>,
    /// How many runs may be at work at once.
    pub concurrency: usize,
    /// How many more it holds before it refuses with 429.
    pub queue: usize,
    /// The largest request body.
    pub max_body_bytes: usize,
    /// How long a client has to send a request's body.
    pub body_timeout: Duration,
}

impl Default for Settings {
    fn default() -> Self {
        // The command gives idle connections as long, and a proxy often keeps those for a minute.
        let body_timeout = Duration::from_secs(75);
        Self { name: None, concurrency: 64, queue: 1_000, max_body_bytes: 2 << 20, body_timeout }
    }
}

/// A folder of flows, and their runs. Cloning it shares it.
#[derive(Clone)]
pub struct Service(Arc<Shared>);

struct Shared {
    runtime: Runtime,
    folder: PathBuf,
    settings: Settings,
    host: Host,
    flows: Mutex<Arc<Flows>>,
    /// A permit for each run in hand, at work or queued.
    room: Arc<Semaphore>,
    live: Mutex<BTreeMap<Arc<str>, Arc<Live>>>,
    /// Interrupted runs that could not be resumed here.
    stuck: Mutex<Stuck>,
    /// Held while runs that may have crashed a server are being tried.
    trial: Arc<tokio::sync::Mutex<()>>,
    tasks: TaskTracker,
    metrics: Metrics,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Service {
    /// Loads the flows in `folder`. From then on it reloads those that are edited, and finishes the
    /// runs that an earlier server of the same [name](Settings::name) left.
    pub async fn open(
        runtime: Runtime,
        folder: impl AsRef<Path>,
        settings: Settings,
    ) -> Result<Self, SetupError> {
        let given = folder.as_ref();
        let unreadable = |cause| SetupError::Folder { folder: given.to_owned(), cause };
        let folder = std::path::absolute(given).map_err(unreadable)?;
        let flows = Flows::default().reloaded(&runtime, &folder).map_err(unreadable)?;
        if flows.served.is_empty() {
            return Err(SetupError::NoFlows(given.to_owned()));
        }
        let path = folder.canonicalize().map_err(unreadable)?.display().to_string();
        let room = settings.concurrency.saturating_add(settings.queue);
        let service = Self(Arc::new(Shared {
            runtime,
            folder,
            host: Host::new(settings.name.clone().unwrap_or(path), settings.concurrency.max(1)),
            settings,
            flows: Mutex::new(Arc::new(flows)),
            room: Arc::new(Semaphore::new(room.clamp(1, Semaphore::MAX_PERMITS))),
            live: Mutex::default(),
            stuck: Mutex::default(),
            trial: Arc::default(),
            tasks: TaskTracker::new(),
            metrics: Metrics::new(),
        }));
        service.adopt_interrupted().await?;
        tokio::spawn(upkeep::keep_up(Arc::downgrade(&service.0)));
        Ok(service)
    }

    /// Takes no more runs, gives calls in flight `grace` to finish, and ends every event stream. Runs
    /// are not cancelled: the next server goes on with them.
    pub async fn stop(&self, grace: Duration) {
        self.0.host.stop(grace);
        tracing::info!(grace_seconds = grace.as_secs_f64(), "stopping");
        self.0.tasks.close();
        self.0.tasks.wait().await;
    }

    pub(crate) fn is_stopping(&self) -> bool {
        self.0.host.is_stopping()
    }

    pub(crate) fn runtime(&self) -> &Runtime {
        &self.0.runtime
    }

    pub(crate) fn settings(&self) -> &Settings {
        &self.0.settings
    }

    pub(crate) fn metrics(&self) -> &Metrics {
        &self.0.metrics
    }

    pub(crate) fn render_metrics(&self) -> String {
        let held = lock(&self.0.live).len();
        self.0.metrics.render(held, self.0.host.queued(), self.flows().problems.len())
    }

    pub(crate) fn flows(&self) -> Arc<Flows> {
        lock(&self.0.flows).clone()
    }

    pub(crate) fn flow(&self, name: &str) -> Result<Flow, ApiError> {
        let flows = self.flows();
        flows.served.get(name).cloned().ok_or_else(|| {
            let hint = did_you_mean(name, flows.served.keys());
            ApiError::new(Code::NotFound, format!("no flow `{name}` is served; {hint}"))
        })
    }

    /// Matches this server's runs, and none of the command line's or another folder's.
    pub(crate) fn filter(&self) -> Filter {
        Filter { host: Some(self.0.host.name().to_string()), ..Filter::default() }
    }

    fn only(&self, id: &str) -> Filter {
        Filter { id: Some(id.to_owned()), ..self.filter() }
    }

    /// The runs that match. One that cannot be taken up has the cause as its `error`.
    pub(crate) async fn runs(&self, filter: Filter) -> Result<Vec<RunResult>, JournalError> {
        let mut runs = self.runtime().journal().runs(filter).await?;
        let stuck = lock(&self.0.stuck);
        for run in &mut runs {
            stuck.explain(run);
        }
        Ok(runs)
    }

    /// The ids of the runs that cannot be taken up.
    pub(crate) fn stuck_runs(&self) -> Vec<String> {
        lock(&self.0.stuck).ids()
    }

    /// Where one of this server's runs stands.
    pub(crate) async fn result(&self, id: &str) -> Result<RunResult, JournalError> {
        let found = self.runs(self.only(id)).await?.pop();
        found.ok_or_else(|| JournalError::NoSuchRun(id.to_owned()))
    }

    /// All that one of this server's runs did.
    pub(crate) async fn history(&self, id: &str) -> Result<History, JournalError> {
        let journal = self.runtime().journal();
        if journal.count(self.only(id)).await? == 0 {
            return Err(JournalError::NoSuchRun(id.to_owned()));
        }
        let mut history = journal.history(id).await?;
        lock(&self.0.stuck).explain(&mut history.result);
        Ok(history)
    }
}
