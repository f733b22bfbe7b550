//! The state of one flow within a run: the run's own, or a sub-flow's.

use std::collections::{BTreeMap, VecDeque};
use std::ops::{Index, IndexMut};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use redraft_agents::{Agent, Content, Meaning, Passage, Said};
use redraft_graph::{EdgeId, Flow, Step, StepId, Turns};
use serde_json::{Map, Value};

use super::Machine;
use super::board::{Board, Number};
use super::human::Decision;
use crate::{Judgement, Reason};

/// How many steps back a supervisor is told about.
const RECENT_STEPS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct FrameId(pub u32);

impl FrameId {
    pub(super) const ROOT: Self = Self(0);
}

/// One worker of the step that a frame is at: the step itself, or a member of it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Post {
    pub frame: FrameId,
    pub worker: usize,
}

pub(super) struct Frame {
    pub flow: Arc<Flow>,
    /// What goes before its steps' names: nothing, `step/` or `step[3]/`.
    pub prefix: String,
    pub parent: Option<Post>,
    pub inputs: Arc<[(Arc<str>, Content)]>,
    pub state: Map<String, Value>,
    pub visits: BTreeMap<Arc<str>, u32>,
    pub outputs: BTreeMap<Arc<str>, Content>,
    pub last_output: Option<Content>,
    /// The latest answer of each role whose output is plain data.
    pub answers: Vec<Said>,
    pub instructions: Option<Arc<str>>,
    pub recent: VecDeque<Arc<str>>,
    /// Its parent's replies up to its start, then its own. Items of a map never see each other's.
    pub transcript: Vec<Said>,
    /// How many of those are its parent's.
    pub inherited: usize,
    /// The last draft that the transcript holds.
    pub last_said_draft: Option<Content>,
    pub board: Board,
    /// The role that wrote the draft, whose fields a person's edit must keep.
    pub drafter: Option<Arc<Agent>>,
    pub turns: Turns,
    /// The first edge that ran out, until a draft passes.
    pub spent: Option<SpentEdge>,
    /// Why it needs a person, oldest first.
    pub reasons: Vec<Reason>,
    /// A template that cannot be rendered. No retry would mend it.
    pub broken: Option<String>,
    /// The step that is at work.
    pub visit: Option<Visit>,
}

pub(super) struct SpentEdge {
    pub from: StepId,
    pub edge: EdgeId,
    /// The best draft at that point.
    pub draft: Number,
}

pub(super) struct Visit {
    pub step: StepId,
    /// On the run's working clock, and by the time of day.
    pub began: (Duration, Timestamp),
    /// When its `timeout` began: with the visit, or with the last resume.
    pub timed_from: Duration,
    /// One for each of the step's workers.
    pub slots: Vec<Slot>,
}

#[derive(Default)]
pub(super) struct Slot {
    /// What the work came to, and how long it took.
    pub done: Option<(Product, Duration)>,
    /// The frames of a sub-flow, in the order of its items.
    pub children: Vec<FrameId>,
    pub children_done: usize,
    /// What its role was shown, if it searched.
    pub passages: Vec<Passage>,
}

/// What a worker's work came to.
pub(super) enum Product {
    Nothing,
    Output(Content),
    /// A gate's earlier rejection of the same bytes, and its output then.
    Repeated(Judgement, Content),
    Decided(Decision),
    /// Every child has completed.
    Children,
}

impl Frame {
    pub(super) fn new(flow: Arc<Flow>, inputs: &Map<String, Value>) -> Self {
        Self {
            prefix: String::new(),
            parent: None,
            inputs: inputs
                .iter()
                .map(|(name, value)| (name.as_str().into(), value.clone().into()))
                .collect(),
            state: flow.state().clone(),
            flow,
            visits: BTreeMap::new(),
            outputs: BTreeMap::new(),
            last_output: None,
            answers: Vec::new(),
            instructions: None,
            recent: VecDeque::new(),
            transcript: Vec::new(),
            inherited: 0,
            last_said_draft: None,
            board: Board::default(),
            drafter: None,
            turns: Turns::new(inputs),
            spent: None,
            reasons: Vec::new(),
            broken: None,
            visit: None,
        }
    }

    /// The name that the whole run knows one of its steps by.
    pub(super) fn name(&self, step: &Step) -> Arc<str> {
        if self.prefix.is_empty() {
            step.name.clone()
        } else {
            format!("{}{}", self.prefix, step.name).into()
        }
    }

    /// The workers of the step that it is at, each with its slot.
    pub(super) fn workers(&self) -> impl Iterator<Item = (&Step, &Slot)> {
        self.visit
            .iter()
            .flat_map(|visit| self.flow.step(visit.step).workers().iter().zip(&visit.slots))
    }

    pub(super) fn children(&self) -> impl Iterator<Item = FrameId> {
        self.workers().flat_map(|(_, slot)| slot.children.iter().copied())
    }

    pub(super) fn slot(&mut self, worker: usize) -> Option<&mut Slot> {
        self.visit.as_mut()?.slots.get_mut(worker)
    }

    /// Whether the draft comes from a role that is expected to write something new each time.
    pub(super) fn was_drafted_by_a_writer(&self) -> bool {
        self.drafter.as_ref().is_some_and(|drafter| drafter.role().meaning == Meaning::Draft)
    }

    pub(super) fn escalate(&mut self, reason: Reason) {
        if !self.reasons.contains(&reason) {
            self.reasons.push(reason);
        }
    }

    /// A draft that passes every gate makes up for a loop that ran out.
    pub(super) fn clear_if_passed(&mut self) {
        if self.board.has_passed() {
            self.reasons.retain(|reason| !reason.is_spent_loop());
            self.spent = None;
        }
    }

    pub(super) fn remember(&mut self, line: String) {
        if self.recent.len() == RECENT_STEPS {
            self.recent.pop_front();
        }
        self.recent.push_back(line.into());
    }

    pub(super) fn note_answer(&mut self, answer: Said) {
        match self.answers.iter_mut().find(|earlier| earlier.step == answer.step) {
            Some(earlier) => *earlier = answer,
            None => self.answers.push(answer),
        }
    }
}

// A frame goes only with its tasks and its place in its parent, so no id outlives its frame.
impl Index<FrameId> for Machine {
    type Output = Frame;

    fn index(&self, id: FrameId) -> &Frame {
        debug_assert!(id == FrameId::ROOT || self.children.contains_key(&id));
        self.children.get(&id).unwrap_or(&self.root)
    }
}

impl IndexMut<FrameId> for Machine {
    fn index_mut(&mut self, id: FrameId) -> &mut Frame {
        debug_assert!(id == FrameId::ROOT || self.children.contains_key(&id));
        self.children.get_mut(&id).unwrap_or(&mut self.root)
    }
}
