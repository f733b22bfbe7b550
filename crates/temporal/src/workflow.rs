//! The one workflow, which every run is.
//!
//! It has a run's next page decided, sends out that page's errands, and has the next decided from
//! their reports. Its commands follow from recorded pages alone, so no role, price or prompt can
//! make a replay go another way. A change to this file can: the recorded history in the tests must
//! replay after it.
#![allow(unreachable_pub, missing_docs, reason = "the SDK's macros write public items")]

use std::collections::VecDeque;
use std::future::poll_fn;
use std::pin::pin;
use std::task::Poll;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use redraft_runtime::cluster::{Mark, Page, Report, Turn};
use redraft_runtime::{Status, Timestamp};
use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::{
    LocalActivityOptions, MemoValue, SyncWorkflowContext, WorkflowCancellationToken,
    WorkflowContext, WorkflowResult, WorkflowTermination,
};

use crate::activities::Activities;
use crate::dispatch::{Dispatch, timer};

pub(crate) const WORKFLOW: &str = "redraft";
pub(crate) const OFFER: &str = "offer";
pub(crate) const CANCEL: &str = "cancel";
/// The memo that holds a stopped run's count of records, so that a mirror need not read it again.
pub(crate) const STOPPED_AT: &str = "stopped_at";

/// How long a run that failed, escalated or was cancelled can be resumed.
const RESUMABLE_FOR: Duration = Duration::from_hours(30 * 24);
const LONGEST_DECISION: Duration = Duration::from_mins(1);

// Each of these leaves room under one of Temporal's limits: 2,000 pending activities, 51,200 events
// and 50 MB of history, 2 MB a payload and 4 MB a message.
const MOST_OUT: usize = 1_000;
const MOST_EVENTS: u32 = 45_000;
const MOST_HISTORY_BYTES: usize = 32_000_000;
const TURN_BYTES: usize = 100_000;
const MESSAGE_BYTES: usize = 500_000;

const FULL: &str = "its history is near Temporal's limit of 51,200 events or 50 MB; \
    split the work into several runs";

#[workflow]
#[derive(Default)]
pub struct RunWorkflow {
    signals: VecDeque<Signal>,
}

enum Signal {
    Offer(Page),
    Cancel,
}

#[workflow_methods]
impl RunWorkflow {
    #[run(name = "redraft")]
    pub async fn run(context: &mut WorkflowContext<Self>, first: Page) -> WorkflowResult<Status> {
        let (mark, bytes) = (first.mark(), first.bytes());
        Course { context, mark, bytes, unsent: 0, left: Vec::new() }.run().await
    }

    #[signal(name = "offer")]
    pub fn offer(&mut self, _context: &mut SyncWorkflowContext<Self>, page: Page) {
        self.signals.push_back(Signal::Offer(page));
    }

    #[signal(name = "cancel")]
    pub fn cancel(&mut self, _context: &mut SyncWorkflowContext<Self>) {
        self.signals.push_back(Signal::Cancel);
    }

    fn is_cancelled(&self) -> bool {
        self.signals.iter().any(|signal| matches!(signal, Signal::Cancel))
    }

    /// The first offer that follows `mark`. Whatever came before it is stale.
    fn take_offer(&mut self, mark: &Mark) -> Option<Page> {
        std::iter::from_fn(|| self.signals.pop_front()).find_map(|signal| match signal {
            Signal::Offer(page) if page.follows(mark) => Some(page),
            _ => None,
        })
    }
}

pub(crate) type Context = WorkflowContext<RunWorkflow>;

/// An errand that is out.
struct Out<'a> {
    report: LocalBoxFuture<'a, Report>,
    is_sleep: bool,
}

struct Course<'a> {
    context: &'a Context,
    /// The end of the last page.
    mark: Mark,
    /// The size of the pages and reports in the history.
    bytes: usize,
    /// The size of the pages that may yet go to the server in one message.
    unsent: usize,
    /// What a worker that could not do the run left for the next.
    left: Vec<Report>,
}

impl Course<'_> {
    async fn run(mut self) -> WorkflowResult<Status> {
        let mut status = Status::Running;
        loop {
            if status == Status::Running {
                status = self.work().await?;
            }
            if status == Status::Completed {
                return Ok(status);
            }
            self.note_stop(Some(self.mark.records))?;
            let Some(page) = self.next_offer(status).await? else { return Ok(status) };
            self.note_stop(None)?;
            (self.mark, status) = (page.mark(), page.status());
            self.bytes += page.bytes();
        }
    }

    /// Works until the run stops.
    async fn work(&mut self) -> WorkflowResult<Status> {
        let dispatch = Dispatch::new(self.context);
        let (mut queue, mut out) = (VecDeque::new(), Vec::<Out<'_>>::new());
        let mut reports = std::mem::take(&mut self.left);
        loop {
            let cancel = self.is_cancelled().then(Report::cancel);
            let page = self.decide(reports.iter().cloned().chain(cancel).collect()).await?;
            if page.leaves_reports {
                // These are paid for already.
                for errand in out.iter_mut().filter(|errand| !errand.is_sleep) {
                    reports.push(errand.report.as_mut().await);
                }
                self.left = reports;
            }
            if page.status() != Status::Running {
                dispatch.recall();
                return Ok(page.status());
            }
            queue.extend(page.errands.into_iter().map(|errand| (self.mark.clone(), errand)));
            let room = if self.is_cancelled() { 0 } else { MOST_OUT - out.len() };
            out.extend(queue.drain(..room.min(queue.len())).map(|job| Out {
                is_sleep: job.1.pause.is_some(),
                report: dispatch.send(job).boxed_local(),
            }));
            reports = self.next_reports(&mut out).await;
        }
    }

    /// By a node, or with Temporal's own tools.
    fn is_cancelled(&self) -> bool {
        self.context.state(RunWorkflow::is_cancelled)
            || self.context.cancellation_token().is_cancelled()
    }

    async fn decide(&mut self, reports: Vec<Report>) -> WorkflowResult<Page> {
        let context = self.context;
        if self.unsent > MESSAGE_BYTES {
            // Waiting for a timer ends the workflow task, which sends them.
            timer(context, Duration::from_millis(1), WorkflowCancellationToken::new()).await;
            self.unsent = 0;
        }
        self.bytes += reports.iter().map(Report::bytes).sum::<usize>();
        let is_full = context.history_length() > MOST_EVENTS || self.bytes > MOST_HISTORY_BYTES;
        let at = context.workflow_time().and_then(|time| Timestamp::try_from(time).ok());
        let turn = Turn {
            after: self.mark.clone(),
            at: at.unwrap_or_default(),
            reports,
            halt: is_full.then(|| FULL.to_owned()),
        };
        let options = LocalActivityOptions::builder()
            .start_to_close_timeout(LONGEST_DECISION)
            .cancellation_token(WorkflowCancellationToken::new())
            .build();
        let page = context.execute_local_activity(Activities::decide, turn, options).await?;
        self.mark = page.mark();
        self.bytes += page.bytes();
        self.unsent += page.bytes();
        Ok(page)
    }

    /// Waits for a report or a cancel. The SDK forbids `FuturesUnordered`, whose order may vary.
    async fn next_reports(&self, out: &mut Vec<Out<'_>>) -> Vec<Report> {
        let mut cancelled = pin!(self.context.wait_condition(RunWorkflow::is_cancelled));
        poll_fn(|waker| {
            let (mut reports, mut bytes) = (Vec::new(), 0);
            out.retain_mut(|errand| {
                let polled = (bytes < TURN_BYTES).then(|| errand.report.poll_unpin(waker));
                let Some(Poll::Ready(report)) = polled else { return true };
                bytes += report.bytes();
                reports.push(report);
                false
            });
            if reports.is_empty() && cancelled.poll_unpin(waker).is_pending() {
                return Poll::Pending;
            }
            Poll::Ready(reports)
        })
        .await
    }

    /// Holds no worker. A question stays open for good, and any other stop for a time.
    async fn next_offer(&self, status: Status) -> WorkflowResult<Option<Page>> {
        let (context, recall) = (self.context, WorkflowCancellationToken::new());
        if context.cancellation_token().is_cancelled() {
            return Err(WorkflowTermination::cancelled());
        }
        let mut expiry = pin!(
            async {
                if status == Status::Waiting {
                    return std::future::pending().await;
                }
                timer(context, RESUMABLE_FOR, recall.clone()).await;
            }
            .fuse()
        );
        loop {
            let mut signalled = pin!(context.wait_condition(|run| !run.signals.is_empty()));
            futures_util::select_biased! {
                signalled = signalled => signalled?,
                () = expiry => return Ok(None),
            }
            if let Some(page) = context.state_mut(|run| run.take_offer(&self.mark)) {
                recall.cancel();
                return Ok(Some(page));
            }
        }
    }

    fn note_stop(&self, records: Option<u32>) -> WorkflowResult<()> {
        Ok(self.context.upsert_memo([(STOPPED_AT, records.map(MemoValue::new))])?)
    }
}
