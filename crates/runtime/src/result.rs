//! The one shape in which a run is reported.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use jiff::Timestamp;
use redraft_agents::{Action, Content, ModelErrorKind};
use redraft_graph::Budget;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Event, Skipped, Usage};

/// Where a run stands. It displays as its output.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
#[expect(clippy::struct_excessive_bools, reason = "each is a field of the JSON")]
pub struct RunResult {
    /// The run's id.
    pub id: Arc<str>,
    /// The flow's name.
    pub flow: Arc<str>,
    /// How it ended, if it has.
    pub status: Status,
    /// Whether it is `running` only in name: its process is gone, and it can be resumed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub interrupted: bool,
    /// The first thing that called for a person, unless it was cleared.
    pub reason: Option<Reason>,
    /// The run's own limits, if it stopped for want of budget. A batch's are not among them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spent_budget: Option<Budget>,
    /// Why it failed.
    pub error: Option<String>,
    /// The kind of failure, where a model gave no whole reply.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error_kind: Option<ModelErrorKind>,
    /// Whether it failed on a template or a cap in its own copy of the flow, which a resume keeps.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub flow_at_fault: bool,
    /// The flow's `result`, or else the draft, or else the last step's output.
    pub output: Option<Content>,
    /// The draft, where the flow's `result` takes its place as the output.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub draft: Option<Content>,
    /// Whether the run completed and every gate that ran passed this very draft.
    pub approved: bool,
    /// Whether it completed with a draft that was written after a routing gate last judged one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub ungated: bool,
    /// Each gate's latest verdict.
    pub gates: Vec<Judgement>,
    /// The files from which its writers were shown passages.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<Arc<str>>,
    /// The files that were left out of its searches.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub skipped: Vec<Skipped>,
    /// What the run is waiting to be told.
    pub questions: Vec<Question>,
    /// The steps that have finished, in order.
    pub path: Vec<Arc<str>>,
    /// What it has spent.
    pub usage: Usage,
    /// When it started.
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub started: Timestamp,
    /// How long it has been at work. Waiting is left out.
    pub millis: u64,
}

impl RunResult {
    /// What `approved` speaks of: the output, unless the flow's `result` took the draft's place.
    pub fn current_draft(&self) -> Option<&Content> {
        self.draft.as_ref().or(self.output.as_ref())
    }

    /// The output, and the draft if that is another.
    pub fn contents(&self) -> impl Iterator<Item = &Content> {
        self.output.iter().chain(&self.draft)
    }

    /// Why a run that completed is not approved, as a clause. `None` for any other run.
    pub fn why_not_approved(&self) -> Option<String> {
        if self.approved || self.status != Status::Completed {
            return None;
        }
        let is_current = Judgement::is_about(self.current_draft());
        let (current, earlier): (Vec<_>, Vec<_>) =
            self.gates.iter().partition(|gate| is_current(gate));
        Some(match (current.iter().find(|gate| gate.action != Action::Proceed), earlier.first()) {
            (Some(gate), _) => format!("{} said {}", gate.step, gate.action),
            (None, None) => "no gate ran".to_owned(),
            (None, Some(_)) if current.is_empty() => "no gate judged the final draft".to_owned(),
            (None, Some(gate)) => format!("{} did not judge the final draft", gate.step),
        })
    }

    /// Stands for a run that could not be started. Its id is empty.
    pub fn never_started(flow: Arc<str>, error: String) -> Self {
        let blank = Self::at_start(Arc::default(), flow, Timestamp::UNIX_EPOCH);
        Self { status: Status::Failed, error: Some(error), ..blank }
    }

    pub(crate) fn at_start(id: Arc<str>, flow: Arc<str>, started: Timestamp) -> Self {
        Self {
            id,
            flow,
            status: Status::Running,
            interrupted: false,
            reason: None,
            error: None,
            error_kind: None,
            spent_budget: None,
            flow_at_fault: false,
            output: None,
            draft: None,
            approved: false,
            ungated: false,
            gates: Vec::new(),
            sources: Vec::new(),
            skipped: Vec::new(),
            questions: Vec::new(),
            path: Vec::new(),
            usage: Usage::default(),
            started,
            millis: 0,
        }
    }

    /// Keeps up with a run from its events, but for the output and gates of one that has not stopped.
    pub(crate) fn follow(&mut self, event: &Event) {
        match event {
            Event::RunResumed { .. } => {
                (self.status, self.reason, self.error, self.draft) =
                    (Status::Running, None, None, None);
                (self.error_kind, self.spent_budget, self.flow_at_fault) = (None, None, false);
                self.questions.clear();
            }
            Event::CallFinished { usage, .. } => self.usage += *usage,
            Event::CallAbandoned { .. } => self.usage += Usage::abandoned(),
            Event::StepFinished { step, millis, .. } => {
                self.path.push(step.clone());
                self.millis += millis;
            }
            Event::RunStopped { result } => {
                *self = Self { path: std::mem::take(&mut self.path), ..(**result).clone() }
            }
            _ => {}
        }
    }
}

impl fmt::Display for RunResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.output.iter().try_for_each(|output| output.fmt(f))
    }
}

/// How a run ended, if it has.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// It is at work.
    Running,
    /// It reached `end` with nothing wrong.
    Completed,
    /// A step could not be done.
    Failed,
    /// It needs a person, for the [`Reason`] given.
    Escalated,
    /// A `human` step needs an answer.
    Waiting,
    /// A person or a signal stopped it.
    Cancelled,
}

/// Why a run needs a person.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    /// An edge's `max` was spent.
    LoopLimit,
    /// A writer repeated a draft that had not passed, so its loop was cut short.
    Stalled,
    /// A gate said so.
    Alert,
    /// It reached `end` with a draft that a routing gate had rejected.
    Rejected,
    /// A budget was spent.
    Budget,
    /// Every route of a supervisor was closed.
    NoRoute,
}

impl Reason {
    /// Whether [more rounds](crate::Resume::more) would let the run go on.
    pub fn is_spent_loop(self) -> bool {
        matches!(self, Self::LoopLimit | Self::Stalled)
    }

    /// What happened, as a clause.
    pub fn explain(self) -> &'static str {
        match self {
            Self::LoopLimit => "a loop ran out before the draft passed",
            Self::Stalled => "a writer repeated a draft that had not passed",
            Self::Alert => "a gate raised an alert",
            Self::Rejected => "the run ended on a draft that a gate had rejected",
            Self::Budget => "the budget is spent",
            Self::NoRoute => "every route of a supervisor was closed",
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// What a run came to.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[non_exhaustive]
pub struct Ending {
    /// Its status.
    pub status: Status,
    /// Why it needs a person, if it is escalated.
    pub reason: Option<Reason>,
    /// Whether it is approved.
    pub approved: bool,
}

impl Ending {
    pub(crate) fn new(status: Status, reason: Option<Reason>, approved: bool) -> Self {
        Self { status, reason: reason.filter(|_| status == Status::Escalated), approved }
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.status, self.reason) {
            _ if self.approved => f.write_str("approved"),
            (Status::Completed, _) => f.write_str("completed, not approved"),
            (status, Some(reason)) => write!(f, "{status} ({reason})"),
            (status, None) => status.fmt(f),
        }
    }
}

/// A gate's verdict, and what it was given on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Judgement {
    /// The gate.
    pub step: Arc<str>,
    /// What it decided, after `min_score` and broken rules.
    pub action: Action,
    /// From 0 to 100. A person gives none.
    pub score: Option<u8>,
    /// The ids of the broken rules.
    pub failed: Vec<String>,
    /// What it said.
    pub feedback: Arc<str>,
    /// The SHA-256 of the draft that it judged, if there was one.
    pub draft_sha256: Option<Arc<str>>,
    /// The SHA-256 of its rules, if it has any.
    pub rules_sha256: Option<Arc<str>>,
}

impl Judgement {
    /// Tells whether a verdict was given on this very draft, or on an item of it if a map made it.
    pub fn is_about(draft: Option<&Content>) -> impl Fn(&Self) -> bool + use<> {
        let mut hashes = BTreeSet::new();
        let mut parts = Vec::from_iter(draft.cloned());
        while let Some(part) = parts.pop() {
            hashes.insert(crate::sha256(part.text()));
            let items = part.data().and_then(Value::as_array).into_iter().flatten();
            parts.extend(items.cloned().map(Content::from));
        }
        move |gate| gate.draft_sha256.as_ref().map_or(hashes.is_empty(), |it| hashes.contains(it))
    }
}

/// What a `human` step asks.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Question {
    /// Names this one asking, so that an answer cannot land on a later round.
    pub id: String,
    /// The step that asks.
    pub step: Arc<str>,
    /// The question.
    pub text: Arc<str>,
    /// The draft that it asks about.
    pub draft: Option<Content>,
}
