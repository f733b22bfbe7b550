//! Drives a machine on tokio: owns its clock, performs its effects and passes on its events.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use jiff::Timestamp;
use tokio::sync::mpsc::UnboundedSender;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use tracing::{Instrument, Span, field};

use crate::effect::{Stage, Watcher};
use crate::machine::{Input, Machine};
use crate::models::Seated;
use crate::{Event, RunResult};

pub(crate) struct Driver {
    machine: Machine,
    stage: Stage,
    cancel: CancellationToken,
    span: Span,
}

impl Driver {
    pub(crate) fn new(
        machine: Machine,
        models: Arc<[Seated]>,
        events: Option<UnboundedSender<Event>>,
        cancel: CancellationToken,
    ) -> Self {
        // Made here, so that it is a child of the caller's span.
        let span = tracing::info_span!(
            "run",
            id = machine.id(),
            flow = machine.flow_name(),
            status = field::Empty
        );
        Self { machine, stage: Stage { models, watcher: Watcher::new(events) }, cancel, span }
    }

    pub(crate) async fn drive(mut self) -> RunResult {
        let clock = Clock::start();
        let mut spans = StepSpans { run: &self.span, open: BTreeMap::new() };
        let mut in_flight = FuturesUnordered::new();
        let mut input = Input::Start;
        loop {
            let reaction = self.machine.handle(clock.now(), input);
            for event in reaction.events {
                spans.follow(&event);
                self.stage.watcher.send(|| event);
            }
            if let Some(result) = reaction.stopped {
                self.span.record("status", field::display(result.status));
                return result;
            }
            for effect in reaction.effects {
                let span = spans.of(&effect.step);
                in_flight.push(effect.perform(&self.stage).instrument(span));
            }
            input = tokio::select! {
                biased;
                Some(done) = in_flight.next(), if !self.cancel.is_cancelled() => done,
                () = self.cancel.cancelled() => Input::Cancel,
            };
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

/// A tracing span for each step that is at work.
struct StepSpans<'a> {
    run: &'a Span,
    open: BTreeMap<Arc<str>, Span>,
}

impl StepSpans<'_> {
    fn follow(&mut self, event: &Event) {
        match event {
            Event::StepStarted { step, visit, model, .. } if !self.run.is_disabled() => {
                let span = tracing::info_span!(parent: self.run, "step", step = &**step, visit, model = model.as_deref());
                self.open.insert(step.clone(), span);
            }
            Event::CallFinished { step, usage, millis, fault, .. } => {
                let (input_tokens, output_tokens) = (usage.input_tokens, usage.output_tokens);
                tracing::debug!(parent: &self.of(step), input_tokens, output_tokens, millis, usable = fault.is_none(), "call finished");
            }
            Event::StepFinished { step, .. } => drop(self.open.remove(step)),
            _ => {}
        }
    }

    fn of(&self, step: &str) -> Span {
        self.open.get(step).unwrap_or(self.run).clone()
    }
}
