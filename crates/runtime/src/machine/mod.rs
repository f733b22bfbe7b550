//! Decides what a run does next.
//!
//! The machine is synchronous and pure: it has no I/O, clock, randomness or hash order. The same
//! inputs give the same run, so resuming is feeding a new machine the old ones.
//!
//! A run is a [`Frame`] that moves from step to step. A step that needs the world leaves a [`Task`],
//! which goes out as an [`Effect`] and comes back as an [`Input`].

mod board;
mod frame;
mod human;
mod ledger;
mod report;
mod resumption;
mod role;
mod route;
mod scope;
mod task;
mod visit;

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use redraft_agents::Said;
use redraft_graph::{Budget, StepId, Target};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub(crate) use board::sha256;
use frame::{Frame, FrameId};
use ledger::Ledger;
pub(crate) use ledger::{Reservation, Spend};
pub(crate) use resumption::Resumption;
pub(crate) use role::MOST_CALLS_PER_STEP;
pub(crate) use task::TaskId;
use task::Tasks;

use crate::effect::{Effect, Performed};
use crate::flow::Plan;
use crate::journal::Header;
use crate::models::Terms;
use crate::{Event, RunResult, Status};

/// What the world tells a machine.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Input {
    Start { inputs: Map<String, Value>, budget: Budget },
    Done { task: TaskId, result: Performed },
    Cancel,
    Resume(Resumption),
}

/// What a machine makes of one input.
pub(crate) struct Reaction {
    pub events: Vec<Event>,
    pub effects: Vec<Effect>,
    /// Set when nothing is left to wait for.
    pub stopped: Option<RunResult>,
}

pub(crate) struct Machine {
    plan: Arc<Plan>,
    terms: Vec<Terms>,
    id: Arc<str>,
    started: Timestamp,
    status: Status,
    /// When the last input came.
    now: Timestamp,
    ledger: Ledger,
    frames: Vec<Frame>,
    tasks: Tasks,
    /// Moves that need nothing from the world. A queue, so that a long chain of them takes no stack.
    agenda: VecDeque<Move>,
    /// A template that cannot be rendered. No retry would mend it.
    broken: Option<String>,
    path: Vec<Arc<str>>,
    transcript: Vec<Said>,
    /// How many calls each step has made.
    calls: BTreeMap<Arc<str>, u32>,
    events: Vec<Event>,
}

enum Move {
    Enter(FrameId, Target),
    /// The work of the frame's step is done.
    Leave(FrameId),
}

pub(crate) fn millis(duration: Duration) -> u64 {
    duration.as_millis().try_into().unwrap_or(u64::MAX)
}

impl Machine {
    pub(crate) fn new(plan: Arc<Plan>, terms: Vec<Terms>, header: &Header) -> Self {
        Self {
            frames: vec![Frame::new(plan.graph.clone(), &Map::new())],
            plan,
            terms,
            id: header.id.clone(),
            started: header.started,
            status: Status::Running,
            now: header.started,
            ledger: Ledger::default(),
            tasks: Tasks::default(),
            agenda: VecDeque::new(),
            broken: None,
            path: Vec::new(),
            transcript: Vec::new(),
            calls: BTreeMap::new(),
            events: Vec::new(),
        }
    }

    pub(crate) fn budget(&self) -> Budget {
        self.ledger.budget
    }

    pub(crate) fn id(&self) -> &Arc<str> {
        &self.id
    }

    pub(crate) fn flow_name(&self) -> &str {
        self.plan.graph.name()
    }

    /// Takes what happened at `now`, and returns what follows from it.
    pub(crate) fn handle(&mut self, now: Timestamp, input: &Input) -> Reaction {
        self.apply(now, input);
        let effects =
            if self.status == Status::Running { self.issue_effects() } else { Vec::new() };
        if self.status == Status::Running && !self.tasks.any_in_flight() {
            self.status = self.ending();
        }
        let stopped = (self.status != Status::Running).then(|| self.result());
        self.events
            .extend(stopped.clone().map(|result| Event::RunStopped { result: Box::new(result) }));
        Reaction { events: std::mem::take(&mut self.events), effects, stopped }
    }

    /// Takes a recorded input again. Returns whether the run went through the same steps as `then`.
    #[must_use]
    pub(crate) fn replay(&mut self, now: Timestamp, input: &Input, then: &[Event]) -> bool {
        fn steps(events: &[Event]) -> impl Iterator<Item = &Arc<str>> {
            events.iter().filter_map(|event| match event {
                Event::StepStarted { step, .. } | Event::StepFinished { step, .. } => Some(step),
                _ => None,
            })
        }
        let is_expected = !matches!(input, Input::Done { task, .. } if !self.tasks.is_open(*task));
        self.apply(now, input);
        if let Some(Event::RunStopped { result }) = then.last() {
            self.status = result.status;
        }
        is_expected && steps(&std::mem::take(&mut self.events)).eq(steps(then))
    }

    fn apply(&mut self, now: Timestamp, input: &Input) {
        let elapsed = Duration::try_from(now.duration_since(self.now)).unwrap_or_default();
        self.now = now;
        match input {
            Input::Start { inputs, budget } => {
                self[FrameId::ROOT] = Frame::new(self.plan.graph.clone(), inputs);
                self.ledger.reopen(*budget);
                self.events.push(Event::RunStarted {
                    id: self.id.clone(),
                    flow: self.plan.graph.name().clone(),
                });
                self.agenda.push_back(Move::Enter(FrameId::ROOT, Target::Step(StepId::START)));
            }
            Input::Done { task, result } => {
                self.ledger.time += elapsed;
                self.settle(*task, result);
            }
            // The time since the last input was spent stopped, and is not counted.
            Input::Resume(with) => self.resume(with),
            Input::Cancel => {
                self.ledger.time += elapsed;
                self.status = Status::Cancelled;
            }
        }
        while let Some(next) = self.agenda.pop_front() {
            let moved = match next {
                Move::Enter(frame, Target::Step(step)) => self.enter(frame, step),
                Move::Enter(frame, Target::End) => self.end(frame),
                Move::Leave(frame) => self.leave(frame),
            };
            if let Err(error) = moved {
                self.broken.get_or_insert(error);
            }
        }
    }
}
