//! Decides what a run does next.
//!
//! The machine is synchronous and pure: it has no I/O, clock, randomness or hash order. The same
//! inputs give the same run, so resuming is feeding a new machine the old ones.
//!
//! A run is a [`Frame`] that moves from step to step. A step that needs the world leaves a [`Task`],
//! which goes out as an [`Effect`] and comes back as an [`Input`].

mod board;
mod frame;
mod ledger;
mod report;
mod role;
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
pub(crate) use role::MOST_CALLS_PER_STEP;
pub(crate) use task::TaskId;
use task::Tasks;

use crate::effect::{Effect, Performed};
use crate::flow::Plan;
use crate::models::Terms;
use crate::{Event, RunResult, Status};

/// What a run starts from.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Origin {
    pub id: Arc<str>,
    pub started: Timestamp,
    pub inputs: Map<String, Value>,
    pub budget: Budget,
}

/// What the world tells a machine.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Input {
    Start,
    Done { task: TaskId, result: Performed },
    Cancel,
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
    pub(crate) fn new(plan: Arc<Plan>, terms: Vec<Terms>, origin: Origin) -> Self {
        Self {
            frames: vec![Frame::new(plan.graph.clone(), origin.inputs)],
            plan,
            terms,
            id: origin.id,
            started: origin.started,
            status: Status::Running,
            now: origin.started,
            ledger: Ledger::new(origin.budget),
            tasks: Tasks::default(),
            agenda: VecDeque::new(),
            broken: None,
            path: Vec::new(),
            transcript: Vec::new(),
            calls: BTreeMap::new(),
            events: Vec::new(),
        }
    }

    pub(crate) fn id(&self) -> &str {
        &self.id
    }

    pub(crate) fn flow_name(&self) -> &str {
        self.plan.graph.name()
    }

    /// Takes what happened at `now`, and returns what follows from it.
    pub(crate) fn handle(&mut self, now: Timestamp, input: Input) -> Reaction {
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

    fn apply(&mut self, now: Timestamp, input: Input) {
        let elapsed = Duration::try_from(now.duration_since(self.now)).unwrap_or_default();
        self.now = now;
        match input {
            Input::Start => {
                self.events.push(Event::RunStarted {
                    id: self.id.clone(),
                    flow: self.plan.graph.name().clone(),
                });
                self.agenda.push_back(Move::Enter(FrameId::ROOT, Target::Step(StepId::START)));
            }
            Input::Done { task, result } => {
                self.ledger.time += elapsed;
                self.settle(task, result);
            }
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
