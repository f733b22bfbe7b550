//! The one event type that every view of a run reads.

use std::sync::Arc;

use redraft_agents::{Content, Passage};
use redraft_graph::{Kind, Message, Turn};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Judgement, Question, Reason, RunResult, ToolRun, Usage};

/// Something that happened in a run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Event {
    /// The run began.
    RunStarted {
        /// Its id.
        id: Arc<str>,
        /// The flow's name.
        flow: Arc<str>,
    },
    /// The run goes on after a stop.
    RunResumed {
        /// Its id.
        id: Arc<str>,
        /// The flow's name.
        flow: Arc<str>,
    },
    /// A step that a stop had left unfinished goes on.
    StepResumed {
        /// The step.
        step: Arc<str>,
        /// Which visit to it this is, from 1.
        visit: u32,
        /// What sort of step it is.
        kind: StepKind,
        /// Its role, if it has one.
        role: Option<Arc<str>>,
        /// Its model, if it calls one.
        model: Option<Arc<str>>,
    },
    /// A `human` step asked its question.
    Asked {
        /// The question.
        question: Question,
    },
    /// A step began.
    StepStarted {
        /// The step.
        step: Arc<str>,
        /// Which visit to it this is, from 1.
        visit: u32,
        /// What sort of step it is.
        kind: StepKind,
        /// Its role, if it has one.
        role: Option<Arc<str>>,
        /// Its model, if it calls one.
        model: Option<Arc<str>>,
    },
    /// The next piece of a prose answer. The pieces of a step's last attempt join to its output.
    Delta {
        /// The step.
        step: Arc<str>,
        /// Which of the step's answers this is, from 1. Every visit, repair and transport retry
        /// begins a new one.
        attempt: u32,
        /// The piece.
        text: String,
    },
    /// A call broke on the way, and will be made again.
    Retrying {
        /// The step.
        step: Arc<str>,
        /// What broke it.
        cause: String,
        /// The pause before the next try.
        wait_millis: u64,
    },
    /// A model replied.
    CallFinished {
        /// The step.
        step: Arc<str>,
        /// The model.
        model: Arc<str>,
        /// What this call took.
        usage: Usage,
        /// How long it took.
        millis: u64,
        /// Why the reply cannot be used, if it cannot.
        fault: Option<String>,
    },
    /// A timeout, a cancel or a crash cut a call short. The provider may bill it all the same.
    CallAbandoned {
        /// The step.
        step: Arc<str>,
        /// The tokens that budgets are charged for it: all that were reserved.
        tokens: u64,
        /// The dollars that they are charged.
        usd: f64,
    },
    /// A folder was searched for a step.
    Searched {
        /// The step.
        step: Arc<str>,
        /// The folder's name under `knowledge`.
        knowledge: Arc<str>,
        /// What the step is shown, best first.
        passages: Vec<Passage>,
        /// How many new passages were embedded first.
        embedded: usize,
    },
    /// A model's call to a tool has its result.
    ToolCalled {
        /// The step.
        step: Arc<str>,
        /// The call.
        #[serde(flatten)]
        call: ToolRun,
    },
    /// The draft changed.
    Drafted {
        /// The step that wrote it.
        step: Arc<str>,
        /// Counts the run's distinct drafts, from 1. A repeated draft keeps its number.
        number: usize,
        /// The draft.
        draft: Content,
    },
    /// A gate gave a verdict.
    Judged {
        /// The verdict.
        #[serde(flatten)]
        judgement: Judgement,
        /// Whether it is an earlier rejection of the same bytes, repeated without a call.
        repeated: bool,
    },
    /// A step finished.
    StepFinished {
        /// The step.
        step: Arc<str>,
        /// Its output, if it has one.
        output: Option<Content>,
        /// How long it took.
        millis: u64,
    },
    /// The run left a step.
    Routed {
        /// The step.
        from: Arc<str>,
        /// The next step, or `end`.
        to: Arc<str>,
        /// The edge's place among the step's edges, from 0. An `alert` with no route has none.
        edge: Option<usize>,
        /// The decision that chose the edge, if one did.
        route: Option<Arc<str>>,
        /// How much of the edge is used, if it is bounded.
        turn: Option<Turn>,
        /// Why the edge could not be taken, in which case `to` is its `exhausted`.
        spent: Option<Reason>,
    },
    /// A loop ran out, and the draft went back to a better one.
    Restored {
        /// The step whose edge ran out.
        step: Arc<str>,
        /// The number of that draft.
        number: usize,
    },
    /// The alerter ran.
    Alerted {
        /// Why its message did not go out, if it did not.
        error: Option<String>,
    },
    /// The run stopped. Nothing follows, unless it is resumed.
    RunStopped {
        /// Where it stands.
        result: Box<RunResult>,
    },
}

/// The sorts of step, named by their keys in a flow file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum StepKind {
    /// It only sets state and routes.
    Condition,
    /// A role answers.
    Role,
    /// A person decides.
    Human,
    /// Rules, a schema or a command judge the draft.
    Check,
    /// It sends a request.
    Http,
    /// It sends an email.
    Email,
    /// It waits.
    Sleep,
    /// Its members work at once.
    Parallel,
    /// It runs a sub-flow, once or for each item.
    Flow,
}

impl From<&Kind> for StepKind {
    fn from(kind: &Kind) -> Self {
        match kind {
            Kind::Condition => Self::Condition,
            Kind::Role(_) => Self::Role,
            Kind::Human(_) => Self::Human,
            Kind::Check(_) => Self::Check,
            Kind::Send(sending) => match sending.message {
                Message::Http(_) => Self::Http,
                Message::Email(_) => Self::Email,
            },
            Kind::Sleep(_) => Self::Sleep,
            Kind::Parallel(_) => Self::Parallel,
            Kind::Flow(_) => Self::Flow,
        }
    }
}
