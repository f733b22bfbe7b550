//! A process's share of the work.

use std::pin::pin;
use std::time::Duration;

use redraft_runtime::Runtime;
use redraft_runtime::cluster::Replicas;
use temporalio_common::worker::WorkerDeploymentOptions;
use temporalio_sdk::WorkerOptions;
use temporalio_sdk::runtime::RuntimeOptions;
use temporalio_sdk::runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder};

use crate::activities::{Activities, HEARTBEAT};
use crate::workflow::RunWorkflow;
use crate::{Error, Temporal, causes};

/// How many runs may be deciding their next step at once.
const DECISIONS: usize = 32;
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
    /// A worker for 64 calls at once, which gives them no time to finish when it stops.
    pub fn new(temporal: Temporal, runtime: Runtime) -> Self {
        Self { temporal, runtime, concurrency: 64, grace: Duration::ZERO, has_timers: true }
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
        let slots = TunerHolder::builder()
            .workflow_task_slot_supplier(FixedSizeSlotSupplier::new(DECISIONS))
            .local_activity_task_slot_supplier(FixedSizeSlotSupplier::new(DECISIONS))
            .activity_task_slot_supplier(FixedSizeSlotSupplier::new(self.concurrency))
            .nexus_task_slot_supplier(FixedSizeSlotSupplier::new(1))
            .build();
        let replicas = Replicas::new(self.runtime, self.temporal.clone());
        // The SDK would otherwise hash the whole program.
        let build = WorkerDeploymentOptions::from_build_id(env!("CARGO_PKG_VERSION").to_owned());
        let options = WorkerOptions::new(&*self.temporal.queue)
            .deployment_options(build)
            .tuner(slots)
            .sticky_queue_schedule_to_start_timeout(LOYALTY)
            .max_heartbeat_throttle_interval(HEARTBEAT)
            .graceful_shutdown_period(self.grace)
            .register_activities(Activities { replicas, has_timers: self.has_timers })
            .register_workflow::<RunWorkflow>()
            .map_err(|error| failed(&error))?
            .build();
        let sdk = temporalio_sdk::Runtime::from_current_tokio(RuntimeOptions::default())
            .map_err(|error| failed(&error))?;
        let mut worker = temporalio_sdk::Worker::new(&sdk, self.temporal.client, options)
            .map_err(|error| failed(&error))?;

        let shut_down = worker.shutdown_handle();
        let mut work = pin!(worker.run());
        let ended = tokio::select! {
            ended = &mut work => ended,
            () = stop => {
                shut_down();
                work.await
            }
        };
        ended.map_err(|error| failed(&error))
    }
}
