//! A checked step, and what this crate is told about roles.

use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use serde_json::Value;

use crate::{
    Check, Context, Expression, Flow, Knowledge, Location, ModelEntry, Routing, Sending, StepId,
    Template, ToolUse, ValueTemplate,
};

/// A role, as far as checking a flow needs to know it.
#[derive(Clone, Debug)]
pub struct RoleInfo {
    /// What a step's `role` calls it.
    pub name: String,
    /// What its output means.
    pub meaning: Meaning,
    /// The JSON Schema of its output.
    pub output: Value,
    /// The JSON Schema of what it takes under `with`, if it takes anything.
    pub settings: Option<Value>,
    /// Whether a model answers for it.
    pub calls_model: bool,
}

impl RoleInfo {
    /// Whether it answers with an image, which its output's schema says with `format: image`.
    pub fn makes_images(&self) -> bool {
        self.output["format"] == "image"
    }
}

/// What a step's output is to the run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    /// The next draft.
    Draft,
    /// A judgement of the draft, whose `action` routes.
    Verdict,
    /// A choice of worker, whose `next` routes.
    Choice,
    /// Nothing that the run acts on.
    Data,
}

/// One step of a flow, or one member of a `parallel` step.
#[derive(Debug)]
pub struct Step {
    /// Its place in its flow. A member has its group's.
    pub id: StepId,
    /// Its own number among all steps, members and sub-flows' steps that were loaded together.
    pub serial: usize,
    /// Its key.
    pub name: Arc<str>,
    /// What it does, in the author's words.
    pub description: Option<Arc<str>>,
    /// How long one visit may take.
    pub timeout: Option<Duration>,
    /// The work.
    pub kind: Kind,
    /// What the output means.
    pub meaning: Meaning,
    /// The lowest score that may proceed.
    pub min_score: Option<u8>,
    /// Assignments to make after the work.
    pub set: Vec<(SetKey, ValueTemplate)>,
    /// Where a run goes from here. A member has no edges.
    pub routing: Routing,
    /// The names of its `routes`, or of its group's.
    pub routes: Vec<Arc<str>>,
    /// Where its name is written.
    pub location: Location,
}

/// The kinds of work.
#[derive(Debug)]
pub enum Kind {
    /// None: the step only sets state and routes.
    Condition,
    /// A role answers.
    Role(Box<RoleStep>),
    /// A person is asked this, and approves or rejects the draft.
    Human(Template),
    /// Rules, a schema or a command judge the draft.
    Check(Box<Check>),
    /// A request or an email goes out.
    Send(Arc<Sending>),
    /// The run waits this long.
    Sleep(Template),
    /// These members work at once.
    Parallel(Vec<Step>),
    /// Another flow runs, once or for each item of a list.
    Flow(Box<SubFlow>),
}

/// How a step uses its role.
#[derive(Debug)]
pub struct RoleStep {
    /// The role's name.
    pub role: Arc<str>,
    /// The step's `model`. `None` for a role that needs none.
    pub model: Option<String>,
    /// What that name stands for, unless the flow leaves it open.
    pub model_entry: Option<Arc<ModelEntry>>,
    /// In place of the role's own system prompt.
    pub system: Option<Template>,
    /// The task.
    pub prompt: Option<Template>,
    /// The JSON Schema of the answer: the role's own, with the step's `output` fields.
    pub output: Value,
    /// In place of the role's usual context.
    pub context: Option<Context>,
    /// A reviewer's requirements, by id.
    pub rules: IndexMap<String, String>,
    /// Whether a writer that has a draft is asked for edits to it.
    pub revises_by_edits: bool,
    /// The longest answer.
    pub max_tokens: Option<u32>,
    /// Sent only when set.
    pub temperature: Option<f64>,
    /// Sent only when set.
    pub reasoning_effort: Option<String>,
    /// Whether it answers with an image.
    pub makes_images: bool,
    /// The folders that are searched for it.
    pub knowledge: Vec<Arc<Knowledge>>,
    /// What it may call.
    pub tools: Vec<ToolUse>,
    /// The most calls to them in one visit: 0 if there are none.
    pub max_tool_calls: u32,
    /// The role's own settings.
    pub with: Option<ValueTemplate>,
}

/// A flow that runs as a step of another.
#[derive(Debug)]
pub struct SubFlow {
    /// The flow.
    pub flow: Arc<Flow>,
    /// Its inputs.
    pub with: ValueTemplate,
    /// The list to run it over, and the most items that it may hold.
    pub for_each: Option<(Expression, u32)>,
}

/// What a `set` assigns to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SetKey {
    /// The draft.
    Draft,
    /// A key of the state.
    State(String),
}

/// A step's name in a run, less the index of any item: `each[2]/writer` gives `each/writer`.
pub fn without_items(name: &str) -> String {
    let is_index = |text: &str| text.strip_suffix(']').is_some_and(|it| it.parse::<u32>().is_ok());
    let parts = name.split('/').map(|part| match part.split_once('[') {
        Some((step, index)) if is_index(index) => step,
        _ => part,
    });
    parts.collect::<Vec<_>>().join("/")
}

impl Step {
    /// Whether its own output is a verdict.
    pub fn is_gate(&self) -> bool {
        self.meaning == Meaning::Verdict
    }

    /// Whether its verdict decides where the run goes. Any other gate only advises.
    pub fn is_routing_gate(&self) -> bool {
        self.is_gate() && !self.routes.is_empty()
    }

    /// Whether it, or any step within it, is a gate.
    pub fn judges(&self) -> bool {
        self.is_gate() || self.inner().any(Self::judges)
    }

    /// Whether it, or any step within it, can replace the draft.
    pub fn writes_draft(&self) -> bool {
        self.meaning == Meaning::Draft
            || self.set.iter().any(|(key, _)| *key == SetKey::Draft)
            || self.inner().any(Self::writes_draft)
    }

    /// How it uses its role, if it has one.
    pub fn role(&self) -> Option<&RoleStep> {
        if let Kind::Role(role) = &self.kind { Some(role) } else { None }
    }

    /// Who does its work: the members of a group, and otherwise the step itself.
    pub fn workers(&self) -> &[Self] {
        if let Kind::Parallel(members) = &self.kind { members } else { std::slice::from_ref(self) }
    }

    /// A group's members, or a sub-flow's steps.
    pub fn inner(&self) -> std::slice::Iter<'_, Self> {
        match &self.kind {
            Kind::Parallel(members) => members.iter(),
            Kind::Flow(sub) => sub.flow.steps().iter(),
            _ => [].iter(),
        }
    }
}
