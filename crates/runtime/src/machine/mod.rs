//! Decides what a run does next.
//!
//! The machine is synchronous and pure: it has no I/O, clock, randomness or hash order. The same
//! inputs give the same run, so resuming is feeding a new machine the old ones.
//!
//! A run is a [`Frame`] that moves from step to step, with a child frame for each sub-flow at work.
//! A step that needs the world leaves a task, which goes out as an [`Effect`] and comes back as an
//! [`Input`].

mod alert;
mod board;
mod check;
mod child;
mod frame;
mod human;
mod judging;
mod knowledge;
mod ledger;
mod report;
mod resumption;
mod role;
mod route;
mod scope;
mod stake;
mod task;
mod tools;
mod visit;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use redraft_agents::Gallery;
use redraft_graph::{Budget, StepId, Target};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use board::sha256;
use frame::{Frame, FrameId};
pub(crate) use knowledge::MOST_QUERY_BYTES;
pub(crate) use ledger::{Admission, Ledger, Reservation, Spend};
pub(crate) use resumption::Resumption;
pub(crate) use role::most_calls;
pub(crate) use task::TaskId;
use task::Tasks;

use crate::effect::{Effect, Performed};
use crate::flow::Plan;
use crate::journal::Header;
use crate::models::Terms;
use crate::{Event, RunResult, Skipped, Status};

/// What the world tells a machine.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Input {
    Start {
        inputs: Map<String, Value>,
        budget: Budget,
        /// The limits of `budget` that are the caller's and not the flow's.
        #[serde(default, skip_serializing_if = "is_unlimited")]
        given: Budget,
    },
    Done {
        task: TaskId,
        result: Performed,
    },
    /// The task's call is under way, and is charged this if its result never comes.
    Staked {
        task: TaskId,
        spend: Spend,
    },
    Cancel,
    /// Nothing was at work since the last input: the run was in a queue, or had no process.
    Idled,
    Resume(Resumption),
}

fn is_unlimited(budget: &Budget) -> bool {
    *budget == Budget::default()
}

/// What a machine makes of one input.
pub(crate) struct Reaction {
    pub events: Vec<Event>,
    pub effects: Vec<Effect>,
    /// Set when nothing is left to wait for.
    pub stopped: Option<RunResult>,
}

pub(crate) struct Machine {
    pub plan: Arc<Plan>,
    terms: Vec<Terms>,
    id: Arc<str>,
    started: Timestamp,
    status: Status,
    /// When the last input came.
    now: Timestamp,
    ledger: Ledger,
    /// The calls that are known to be under way.
    stakes: BTreeMap<TaskId, Spend>,
    root: Frame,
    children: BTreeMap<FrameId, Frame>,
    last_frame: FrameId,
    tasks: Tasks,
    /// How many steps with no effect have begun since the working clock last ran.
    untimed_steps: u32,
    /// Moves that need nothing from the world. A queue, so that a long chain of them takes no stack.
    agenda: VecDeque<Move>,
    rejections: judging::Rejections,
    alerts: alert::Alerts,
    path: Vec<Arc<str>>,
    /// How many calls each step has made.
    calls: BTreeMap<Arc<str>, u32>,
    images: Gallery,
    skipped: BTreeSet<Skipped>,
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
            root: Frame::new(plan.graph.clone(), &Map::new()),
            children: BTreeMap::new(),
            last_frame: FrameId::ROOT,
            plan,
            terms,
            id: header.id.clone(),
            started: header.started,
            status: Status::Running,
            now: header.started,
            ledger: Ledger::default(),
            stakes: BTreeMap::new(),
            tasks: Tasks::default(),
            untimed_steps: 0,
            agenda: VecDeque::new(),
            rejections: judging::Rejections::new(),
            alerts: alert::Alerts::default(),
            path: Vec::new(),
            calls: BTreeMap::new(),
            images: Gallery::default(),
            skipped: BTreeSet::new(),
            events: Vec::new(),
        }
    }

    pub(crate) fn budget(&self) -> Budget {
        self.ledger.budget
    }

    /// Whether its budget limits anything that a call takes, besides time.
    pub(crate) fn has_limit_on_calls(&self) -> bool {
        !is_unlimited(&Budget { time: None, ..self.ledger.budget })
    }

    /// Whether it stopped because a call did not fit, in its own budget or in its batch's.
    pub(crate) fn is_out_of_budget(&self) -> bool {
        self.status == Status::Escalated && self.ledger.is_spent
    }

    pub(crate) fn awaits(&self, task: TaskId) -> bool {
        self.tasks.is_open(task)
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
        if matches!(input, Input::Idled | Input::Staked { .. }) {
            return Reaction { events: Vec::new(), effects: Vec::new(), stopped: None };
        }
        self.react()
    }

    /// What follows from the last input, whether that was handled or replayed.
    pub(crate) fn react(&mut self) -> Reaction {
        let mut effects =
            if self.status == Status::Running { self.issue_effects() } else { Vec::new() };
        self.alerts.watch(&effects);
        if self.status == Status::Running && !self.tasks.any_in_flight() {
            let ending = self.ending();
            match self.alert(ending) {
                Some(alert) => effects.push(alert),
                None => self.status = ending,
            }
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
        let is_expected = !matches!(input, Input::Done { task, .. } if *task != TaskId::ALERT && !self.tasks.is_open(*task));
        self.apply(now, input);
        if let Some(Event::RunStopped { result }) = then.last() {
            self.status = result.status;
        }
        is_expected && steps(&std::mem::take(&mut self.events)).eq(steps(then))
    }

    fn apply(&mut self, now: Timestamp, input: &Input) {
        // Time spent stopped, queued, asleep or waiting for a person is not work.
        if self.tasks.any_at_work() && !matches!(input, Input::Resume(_) | Input::Idled) {
            self.ledger.time +=
                Duration::try_from(now.duration_since(self.now)).unwrap_or_default();
            self.untimed_steps = 0;
        }
        self.now = now;
        match input {
            Input::Start { inputs, budget, .. } => {
                self.root = Frame::new(self.plan.graph.clone(), inputs);
                self.ledger.reopen(*budget);
                self.events.push(Event::RunStarted {
                    id: self.id.clone(),
                    flow: self.plan.graph.name().clone(),
                });
                self.agenda.push_back(Move::Enter(FrameId::ROOT, Target::Step(StepId::START)));
            }
            Input::Done { task: TaskId::ALERT, result } => self.alerted(result),
            Input::Done { task, result } => self.settle(*task, result),
            Input::Resume(with) => self.resume(with),
            Input::Staked { task, spend } => drop(self.stakes.insert(*task, *spend)),
            Input::Cancel => {
                self.forfeit_all();
                self.status = Status::Cancelled;
            }
            Input::Idled => {}
        }
        while let Some(next) = self.agenda.pop_front() {
            let (frame, moved) = match next {
                Move::Enter(frame, Target::Step(step)) => (frame, self.enter(frame, step)),
                Move::Enter(frame, Target::End) => (frame, self.end(frame)),
                Move::Leave(frame) => (frame, self.leave(frame)),
            };
            self[frame].broken = moved.err();
        }
    }
}
