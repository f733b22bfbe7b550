//! The state of one flow within a run.

use std::collections::{BTreeMap, VecDeque};
use std::ops::{Index, IndexMut};
use std::sync::Arc;
use std::time::Duration;

use redraft_agents::{Agent, Content, Said};
use redraft_graph::{EdgeId, Flow, StepId, Turns};
use serde_json::{Map, Value};

use super::Machine;
use super::board::{Board, Number};
use super::human::Decision;
use crate::{Judgement, Reason};

/// How many steps back a supervisor is told about.
const RECENT_STEPS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct FrameId(usize);

impl FrameId {
    pub(super) const ROOT: Self = Self(0);
}

pub(super) struct Frame {
    pub flow: Arc<Flow>,
    pub inputs: Arc<[(Arc<str>, Content)]>,
    pub state: Map<String, Value>,
    pub visits: BTreeMap<Arc<str>, u32>,
    pub outputs: BTreeMap<Arc<str>, Content>,
    pub last_output: Option<Content>,
    /// The latest output of each step whose output is plain data.
    pub answers: Vec<Said>,
    pub instructions: Option<Arc<str>>,
    pub recent: VecDeque<Arc<str>>,
    pub board: Board,
    /// The last draft that the transcript holds.
    pub last_said_draft: Option<Content>,
    /// The role that wrote the draft, whose fields a person's edit must keep.
    pub drafter: Option<Arc<Agent>>,
    pub turns: Turns,
    /// The first edge that ran out, until a draft passes.
    pub spent: Option<SpentEdge>,
    /// Why it needs a person, oldest first.
    pub reasons: Vec<Reason>,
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
    /// On the run's working clock.
    pub began: Duration,
    /// When its `timeout` began: with the visit, or with the last resume.
    pub timed_from: Duration,
    pub product: Option<Product>,
}

/// What a step's work came to.
#[derive(Clone)]
pub(super) enum Product {
    Nothing,
    Output(Content),
    /// A gate's earlier rejection of the same bytes, and its output then.
    Repeated(Judgement, Content),
    Decided(Decision),
}

impl Frame {
    pub(super) fn new(flow: Arc<Flow>, inputs: &Map<String, Value>) -> Self {
        Self {
            turns: Turns::new(inputs),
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
            board: Board::default(),
            last_said_draft: None,
            drafter: None,
            spent: None,
            reasons: Vec::new(),
            visit: None,
        }
    }

    pub(super) fn escalate(&mut self, reason: Reason) {
        if !self.reasons.contains(&reason) {
            self.reasons.push(reason);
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

impl Machine {
    pub(super) fn frame_ids(&self) -> impl Iterator<Item = FrameId> + use<> {
        (0..self.frames.len()).map(FrameId)
    }
}

impl Index<FrameId> for Machine {
    type Output = Frame;

    fn index(&self, id: FrameId) -> &Frame {
        &self.frames[id.0]
    }
}

impl IndexMut<FrameId> for Machine {
    fn index_mut(&mut self, id: FrameId) -> &mut Frame {
        &mut self.frames[id.0]
    }
}
