//! Drives a machine on tokio: owns its clock, journals its inputs and performs its effects.

use std::mem::take;
use std::sync::Arc;

use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use jiff::Timestamp;
use tokio::sync::mpsc;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use tracing::{Instrument, Span};

use crate::effect::{Effect, Interest, Notices, Performed, Purse, Stage, Watcher, Work, World};
use crate::host::Place;
use crate::journal::{JournalError, RunWriter};
use crate::machine::{Input, Machine};
use crate::models::{Choice, Seated};
use crate::spans::{self, StepSpans};
use crate::{Event, Host, Run, RunResult, Status};

pub(crate) struct Driver {
    pub machine: Machine,
    /// The budget of the run's batch, if it has one.
    purse: Option<Arc<Purse>>,
    pub host: Option<Host>,
    writer: RunWriter,
    clock: Clock,
    /// What the machine has said since the last commit. None of it may be acted on yet.
    events: Vec<Event>,
    effects: Vec<Effect>,
    stopped: Option<Box<RunResult>>,
}

impl Driver {
    pub(crate) fn new(machine: Machine, writer: RunWriter) -> Self {
        Self {
            machine,
            purse: None,
            host: None,
            writer,
            clock: Clock::start(),
            events: Vec::new(),
            effects: Vec::new(),
            stopped: None,
        }
    }

    pub(crate) fn join(&mut self, batch: Option<&crate::Batch>) {
        if let Some(batch) = batch {
            self.purse.clone_from(&batch.purse);
            self.machine.join_batch();
        }
    }

    /// Tells the machine one thing. Returns whether the run is still going.
    pub(crate) fn tell(&mut self, input: Input, models: Option<Choice>) -> bool {
        let at = self.clock.now();
        let reaction = self.machine.handle(at, &input);
        let prompts = &mut self.writer.prompts;
        let record = prompts.record(at, input, reaction.events, &reaction.effects, models);
        self.writer.add(&record);
        self.events.extend(record.events);
        self.effects.extend(reaction.effects);
        self.stopped = reaction.stopped.map(Box::new);
        self.stopped.is_none()
    }

    /// Whether the run's own budget has no room for what comes next.
    pub(crate) fn is_refused(&self) -> bool {
        let next = self.effects.first().map(|effect| &effect.work);
        matches!(next, Some(Work::Refused(Performed::OverBudget)))
    }

    /// Gives the run up, and forgets what the machine was told.
    pub(crate) async fn abandon(self) -> Result<(), JournalError> {
        self.writer.release().await
    }

    /// Stops a run that nothing is at work on.
    pub(crate) async fn cancel(mut self) -> Result<RunResult, JournalError> {
        self.tell(Input::Idled, None);
        self.tell(Input::Cancel, None);
        self.writer.commit().await?;
        Ok(self.machine.result())
    }

    /// Stores what the machine was told, and then goes on in a task of its own.
    pub(crate) async fn spawn(
        mut self,
        world: Arc<World>,
        models: Arc<[Seated]>,
        interest: Interest,
    ) -> Result<Run, JournalError> {
        self.writer.commit().await?;
        let (sender, events) = mpsc::unbounded_channel();
        let (id, cancel) = (self.machine.id().clone(), CancellationToken::new());
        // Made here, so that it is a child of the caller's span.
        let span = spans::run(&id, self.machine.flow_name());
        let mut stage = Stage::new(world, self.machine.plan.clone(), models);
        (stage.watcher, stage.purse) = (Watcher::new(sender, interest), self.purse.take());
        Ok(Run::new(
            id,
            events,
            cancel.clone(),
            tokio::spawn(Box::new(self).drive(stage, cancel, span)),
        ))
    }

    /// Boxed, since an async function makes room for its arguments twice.
    async fn drive(
        mut self: Box<Self>,
        mut stage: Stage,
        cancel: CancellationToken,
        span: Span,
    ) -> RunResult {
        let mut spans = StepSpans::within(&span);
        let is_budgeted = self.machine.has_limit_on_calls() || stage.purse.is_some();
        let mut notices = if is_budgeted { stage.stakes.write_ahead() } else { Notices::default() };
        let mut in_flight = FuturesUnordered::new();
        let (mut number, host) = (self.writer.earlier_events, self.host.take());
        // A run holds a place for as long as any of its effects is more than a sleep.
        let (mut place, mut at_work) = (None, 0_usize);
        let result = loop {
            for event in take(&mut self.events) {
                spans.follow(&event);
                number += 1;
                stage.watcher.send_numbered(Some(number), || event);
            }
            if let Some(result) = self.stopped.take() {
                break *result;
            }
            if at_work == 0 && self.effects.iter().all(Effect::is_sleep) {
                place = None;
            } else if let (Some(host), None) = (&host, &place) {
                place = self.wait_for_place(host, &cancel).await;
                self.writer.count_try().await;
            }
            let may_begin = !cancel.is_cancelled() && !host.as_ref().is_some_and(Host::is_stopping);
            for effect in take(&mut self.effects).into_iter().filter(|_| may_begin) {
                let (span, work) = (spans.of(&effect.step), usize::from(!effect.is_sleep()));
                at_work += work;
                // Boxed, since the set makes room for one future more than it holds.
                let performing = Box::pin(effect.perform(&stage));
                in_flight.push(performing.map(move |done| (done, work)).instrument(span));
            }

            let mut next = tokio::select! {
                biased;
                Some(done) = in_flight.next() => Some(done),
                () = cancel.cancelled() => {
                    in_flight.clear();
                    stage.stakes.take_all_lost().for_each(|staked| _ = self.tell(staked, None));
                    Some((Input::Cancel, 0))
                }
                Some(staked) = notices.next() => {
                    if at_work == 1 && stage.purse.is_some() {
                        // Until now it was only waiting for room in its batch's budget.
                        self.tell(Input::Idled, None);
                    }
                    Some((staked, 0))
                }
                Some(()) = async { host.as_ref()?.lets_go(at_work > 0).await; Some(()) } => {
                    // If this fails, the run is free all the same once the writer is dropped.
                    let _ = self.writer.release().await;
                    return RunResult { interrupted: true, ..self.machine.result() };
                }
            };
            // Results that are in already share one commit.
            while let Some((input, work)) = next {
                at_work -= work;
                if !self.tell(input, None) {
                    break;
                }
                let staked = || Some((notices.next().now_or_never()??, 0));
                next = in_flight.next().now_or_never().flatten().or_else(staked);
            }
            if let Err(error) = self.writer.commit().await {
                let result = self.unrecorded(&error);
                stage.watcher.send(|| Event::RunStopped { result: Box::new(result.clone()) });
                break result;
            }
            notices.release();
        };
        spans::stopped(&span, result.status);
        drop((in_flight, place));
        if !cancel.is_cancelled() {
            stage.servers.close().await;
        }
        result
    }

    /// `None` if the run is cancelled or the host stops first.
    async fn wait_for_place(&mut self, host: &Host, cancel: &CancellationToken) -> Option<Place> {
        if let Some(place) = host.free_place() {
            return Some(place);
        }
        // Boxed, so that runs with no host do not carry it.
        let wait = Box::pin(async {
            tokio::select! {
                place = host.next_place() => place,
                () = cancel.cancelled() => None,
                () = host.lets_go(false) => None,
            }
        });
        let place = wait.await;
        // It needs no commit of its own: if it is lost, so is every input after it.
        self.tell(Input::Idled, None);
        place
    }

    /// The end of a run whose journal cannot be written. It resumes from its last record.
    fn unrecorded(&self, error: &JournalError) -> RunResult {
        RunResult {
            status: Status::Failed,
            error: Some(error.to_string()),
            approved: false,
            ungated: false,
            questions: Vec::new(),
            ..self.machine.result()
        }
    }
}

/// The time of day, moved on by a clock that never jumps.
struct Clock(Timestamp, Instant);

impl Clock {
    fn start() -> Self {
        Self(Timestamp::now(), Instant::now())
    }

    fn now(&self) -> Timestamp {
        self.0.checked_add(self.1.elapsed()).unwrap_or(self.0)
    }
}
