//! A long-lived program's share of the runs: whose they are, how many work at once, and stopping.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};
use tokio::time::Instant;

/// A program that works on many runs, such as a server. Cloning it shares it.
///
/// A run that starts [`on`](crate::Start::on) a host is stored at once, under the host's name, and
/// then waits its turn for a place. The wait is not work, so no timeout or time budget counts it.
/// A run that is only asleep gives its place up.
#[derive(Clone, Debug)]
pub struct Host(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    name: Arc<str>,
    places: Arc<Semaphore>,
    queued: AtomicUsize,
    /// Once the host is stopping, when its grace ends.
    deadline: watch::Sender<Option<Instant>>,
}

pub(crate) type Place = OwnedSemaphorePermit;

impl Host {
    /// A host with room for `places` runs at work. After a restart, the same `name` finds its runs
    /// with [`Filter::host`](crate::Filter::host).
    pub fn new(name: impl Into<Arc<str>>, places: usize) -> Self {
        Self(Arc::new(Shared {
            name: name.into(),
            places: Arc::new(Semaphore::new(places.min(Semaphore::MAX_PERMITS))),
            queued: AtomicUsize::new(0),
            deadline: watch::Sender::new(None),
        }))
    }

    /// The name that its runs are stored under.
    pub fn name(&self) -> &Arc<str> {
        &self.0.name
    }

    /// How many runs are waiting for a place.
    pub fn queued(&self) -> usize {
        self.0.queued.load(Ordering::Relaxed)
    }

    /// Lets go of every run without cancelling it. Nothing new begins, and work in flight has
    /// `grace` to finish and be stored. A run that has not stopped by then ends as
    /// [`interrupted`](crate::RunResult::interrupted), ready to be resumed.
    pub fn stop(&self, grace: Duration) {
        let grace = grace.min(Duration::from_hours(24 * 365));
        self.0.deadline.send_replace(Some(Instant::now() + grace));
    }

    /// Whether [`stop`](Self::stop) has been called.
    pub fn is_stopping(&self) -> bool {
        self.0.deadline.borrow().is_some()
    }

    /// Returns when the host lets go of a run: at once on a stop, or after the grace if it is at work.
    pub(crate) async fn lets_go(&self, is_at_work: bool) {
        let deadline = self.0.deadline.subscribe().wait_for(Option::is_some).await.map(|at| *at);
        if let (Ok(Some(deadline)), true) = (deadline, is_at_work) {
            tokio::time::sleep_until(deadline).await;
        }
    }

    pub(crate) fn free_place(&self) -> Option<Place> {
        self.0.places.clone().try_acquire_owned().ok()
    }

    /// Places go in the order that they were asked for.
    pub(crate) async fn next_place(&self) -> Option<Place> {
        struct InQueue<'a>(&'a AtomicUsize);
        impl Drop for InQueue<'_> {
            fn drop(&mut self) {
                self.0.fetch_sub(1, Ordering::Relaxed);
            }
        }
        self.0.queued.fetch_add(1, Ordering::Relaxed);
        let _in_queue = InQueue(&self.0.queued);
        self.0.places.clone().acquire_owned().await.ok()
    }
}
