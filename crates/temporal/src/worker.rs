//! A process's share of the work.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use redraft_runtime::Runtime;
use redraft_runtime::cluster::Replicas;
use temporalio_common::worker::WorkerDeploymentOptions;
use temporalio_sdk::WorkerOptions;
use temporalio_sdk::runtime::RuntimeOptions;
use temporalio_sdk::runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder};
use uuid::Uuid;

use crate::activities::{Activities, HEARTBEAT};
use crate::workflow::RunWorkflow;
use crate::{Error, Temporal, causes};

/// How many runs may be deciding their next step at once.
const DECISIONS: usize = 32;
/// Only this worker can make these, and one that had to wait for a slot would take it for dead.
const TOOL_CALLS: usize = 10_000;
/// A call that is dropped is paid for twice. Kubernetes waits 30 seconds before it kills.
const GRACE: Duration = Duration::from_secs(25);
/// How long a run waits for the worker that had it last, before any other may take it.
const LOYALTY: Duration = Duration::from_secs(3);

/// Does the runs of one task queue, with the roles, keys and environment of its runtime.
#[must_use]
pub struct Worker {
    temporal: Temporal,
    runtime: Runtime,
    concurrency: usize,
    grace: Duration,
    has_timers: bool,
}

impl Worker {
    /// A worker for 64 calls at once, which gives them 25 seconds to finish when it stops.
    pub fn new(temporal: Temporal, runtime: Runtime) -> Self {
        Self { temporal, runtime, concurrency: 64, grace: GRACE, has_timers: true }
    }

    /// How many calls, commands and requests it may have in flight.
    pub fn concurrency(self, concurrency: usize) -> Self {
        Self { concurrency, ..self }
    }

    /// How long those have to finish when it stops. After that, another worker makes them again.
    pub fn grace(self, grace: Duration) -> Self {
        Self { grace, ..self }
    }

    /// Leaves sleeps to the runtime's [`Outside`](redraft_runtime::Outside), as a test would.
    pub fn without_timers(self) -> Self {
        Self { has_timers: false, ..self }
    }

    /// Works until `stop`. The future is not `Send`, so await it in `main` or in `block_on`.
    pub async fn run_until(self, stop: impl Future<Output = ()>) -> Result<(), Error> {
        let failed = |error: &dyn std::error::Error| Error::Worker(causes(error));
        let activities = Activities {
            replicas: Arc::new(Replicas::new(self.runtime, self.temporal.clone())),
            own_queue: format!("redraft-worker-{}", Uuid::new_v4().simple()),
            has_timers: self.has_timers,
        };
        let options = |queue: &str, activities_at_once| {
            let slots = TunerHolder::builder()
                .workflow_task_slot_supplier(FixedSizeSlotSupplier::new(DECISIONS))
                .local_activity_task_slot_supplier(FixedSizeSlotSupplier::new(DECISIONS))
                .activity_task_slot_supplier(FixedSizeSlotSupplier::new(activities_at_once))
                .nexus_task_slot_supplier(FixedSizeSlotSupplier::new(1))
                .build();
            // The SDK would otherwise hash the whole program.
            let build = env!("CARGO_PKG_VERSION").to_owned();
            WorkerOptions::new(queue.to_owned())
                .deployment_options(WorkerDeploymentOptions::from_build_id(build))
                .tuner(slots)
                .sticky_queue_schedule_to_start_timeout(LOYALTY)
                .max_heartbeat_throttle_interval(HEARTBEAT)
                .graceful_shutdown_period(self.grace)
                .register_activities(activities.clone())
        };
        let sdk = temporalio_sdk::Runtime::from_current_tokio(RuntimeOptions::default())
            .map_err(|error| failed(&error))?;
        let worker = |options| {
            temporalio_sdk::Worker::new(&sdk, self.temporal.client.clone(), options)
                .map_err(|error| failed(&error))
        };
        let shared =
            options(&self.temporal.queue, self.concurrency).register_workflow::<RunWorkflow>();
        let mut shared = worker(shared.map_err(|error| failed(&error))?.build())?;
        let mut own = worker(options(&activities.own_queue, TOOL_CALLS).build())?;

        let shut_down = (shared.shutdown_handle(), own.shutdown_handle());
        let mut work = pin!(async { tokio::try_join!(shared.run(), own.run()).map(drop) });
        let ended = tokio::select! {
            ended = &mut work => ended,
            () = stop => {
                shut_down.0();
                shut_down.1();
                work.await
            }
        };
        ended.map_err(|error| failed(&error))
    }
}
