//! The activities, which are all that the workflow knows of flows.
#![allow(unreachable_pub, missing_docs, reason = "the SDK's macros write public items")]

use std::sync::Arc;
use std::time::Duration;

use redraft_runtime::cluster::{Errand, Mark, Page, Replicas, Report, Turn};
use temporalio_macros::activities;
use temporalio_sdk::activities::{ActivityContext, ActivityError};

/// A cancel reaches an activity only in the answer to a heartbeat.
pub(crate) const HEARTBEAT: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub struct Activities {
    pub(crate) replicas: Arc<Replicas>,
    /// The task queue that only this worker takes from.
    pub(crate) own_queue: String,
    /// Whether a sleep is a timer, and not an activity like any other.
    pub(crate) has_timers: bool,
}

fn run_of(context: &ActivityContext) -> &str {
    context.info().workflow_id.as_deref().unwrap_or_default()
}

#[activities]
impl Activities {
    #[activity(name = "decide")]
    pub async fn decide(
        self: Arc<Self>,
        context: ActivityContext,
        turn: Turn,
    ) -> Result<Page, ActivityError> {
        let mut page = self.replicas.decide(run_of(&context), turn).await?;
        for errand in page.errands.iter_mut().filter(|_| !self.has_timers) {
            errand.pause = None;
        }
        Ok(page)
    }

    #[activity(name = "locate")]
    #[allow(clippy::unused_async, reason = "the SDK takes no other kind")]
    pub async fn locate(
        self: Arc<Self>,
        _context: ActivityContext,
    ) -> Result<String, ActivityError> {
        Ok(self.own_queue.clone())
    }

    /// A step's failure is a report like any other, so Temporal retries only for a lost worker.
    #[activity(name = "perform")]
    pub async fn perform(
        self: Arc<Self>,
        context: ActivityContext,
        job: (Mark, Errand),
    ) -> Result<Report, ActivityError> {
        if let Some(report) = (context.info().attempt > 1).then(|| job.1.abandoned()).flatten() {
            return Ok(report);
        }
        let mut work = Box::pin(self.replicas.perform(run_of(&context), &job.0, &job.1));
        loop {
            tokio::select! {
                biased;
                report = &mut work => return Ok(report?),
                () = context.cancelled() => return Err(ActivityError::cancelled()),
                () = tokio::time::sleep(HEARTBEAT) => context.record_heartbeat(()).await?,
            }
        }
    }
}
