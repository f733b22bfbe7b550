//! The part of the workflow that has errands done. The recorded histories must replay after a change.

use std::cell::RefCell;
use std::time::Duration;

use redraft_runtime::cluster::{Errand, Mark, Report};
use temporalio_common::RetryPolicy;
use temporalio_common::error::ActivityExecutionError;
use temporalio_sdk::{ActivityOptions, TimerOptions, WorkflowCancellationToken};

use crate::activities::Activities;
use crate::workflow::Context;

/// A worker that is silent for this long has lost its errands.
const SILENCE: Duration = Duration::from_secs(20);
/// A step's own limits are kept by its effect, but Temporal needs one too.
const LONGEST_ERRAND: Duration = Duration::from_hours(7 * 24);
const MOST_ATTEMPTS: u32 = 5;

type Job = (Mark, Errand);

/// Sends out a run's errands until it next stops.
pub(crate) struct Dispatch<'a> {
    context: &'a Context,
    recall: WorkflowCancellationToken,
    /// The own queue of the worker that has the run's tool servers.
    tools: RefCell<Option<String>>,
}

impl<'a> Dispatch<'a> {
    pub(crate) fn new(context: &'a Context) -> Self {
        Self { context, recall: WorkflowCancellationToken::new(), tools: RefCell::default() }
    }

    /// Cancels all that is out.
    pub(crate) fn recall(&self) {
        self.recall.cancel();
    }

    pub(crate) async fn send(&self, job: Job) -> Report {
        let errand = &job.1;
        if let Some((pause, report)) = &errand.pause {
            timer(self.context, *pause, self.recall.clone()).await;
            return report.clone();
        }
        let report = if errand.uses_tools {
            self.beside_tools(&job).await
        } else {
            let options = self.options(&job, MOST_ATTEMPTS);
            self.context.execute_activity(Activities::perform, job.clone(), options).await
        };
        report.unwrap_or_else(|error| {
            errand.failed(format_args!("no worker saw it through: {}", crate::causes(&error)))
        })
    }

    /// Temporal would try a lost worker's queue again, so here the workflow finds another.
    async fn beside_tools(&self, job: &Job) -> Result<Report, ActivityExecutionError> {
        let mut attempts = 0;
        loop {
            attempts += 1;
            let queue = self.tools_queue().await?;
            let mut options = self.options(job, 1);
            options.task_queue = Some(queue.clone());
            options.schedule_to_start_timeout = Some(SILENCE);
            let report = self.context.execute_activity(Activities::perform, job.clone(), options);
            let report = report.await;
            if report.is_ok() || attempts == MOST_ATTEMPTS {
                return report;
            }
            self.tools.borrow_mut().take_if(|tools| *tools == queue);
        }
    }

    async fn tools_queue(&self) -> Result<String, ActivityExecutionError> {
        if let Some(queue) = self.tools.borrow().clone() {
            return Ok(queue);
        }
        let options = ActivityOptions::with_start_to_close_timeout(SILENCE)
            .cancellation_token(self.recall.clone())
            .build();
        let found = self.context.execute_activity(Activities::locate, (), options).await?;
        // Of errands that asked together, the first to be answered chooses for all.
        Ok(self.tools.borrow_mut().get_or_insert(found).clone())
    }

    fn options(&self, (mark, errand): &Job, attempts: u32) -> ActivityOptions {
        ActivityOptions::with_start_to_close_timeout(LONGEST_ERRAND)
            .activity_id(errand.id(mark))
            .summary(errand.step.chars().take(100).collect::<String>())
            .heartbeat_timeout(SILENCE)
            .retry_policy(RetryPolicy::builder().maximum_attempts(attempts).build())
            .cancellation_token(self.recall.clone())
            .build()
    }
}

pub(crate) async fn timer(context: &Context, pause: Duration, recall: WorkflowCancellationToken) {
    // Temporal refuses a timer of no length.
    let pause = pause.max(Duration::from_millis(1));
    context.timer(TimerOptions::builder(pause).cancellation_token(recall).build()).await;
}
