//! A checked step, and what this crate is told about roles.

use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use serde_json::Value;

use crate::{Context, Location, Routing, StepId, Template, ValueTemplate};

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

/// One step of a flow.
#[derive(Debug)]
pub struct Step {
    /// Its place in the flow.
    pub id: StepId,
    /// Its key under `steps`.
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
    /// Where a run goes from here.
    pub routing: Routing,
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
}

/// How a step uses its role.
#[derive(Debug)]
pub struct RoleStep {
    /// The role's name.
    pub role: Arc<str>,
    /// A key for [`Flow::model`](crate::Flow::model). `None` for a role that needs no model.
    pub model: Option<String>,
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
    /// The longest answer.
    pub max_tokens: Option<u32>,
    /// Sent only when set.
    pub temperature: Option<f64>,
    /// Sent only when set.
    pub reasoning_effort: Option<String>,
    /// The role's own settings.
    pub with: Option<ValueTemplate>,
}

/// What a `set` assigns to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SetKey {
    /// The draft.
    Draft,
    /// A key of the state.
    State(String),
}

impl Step {
    /// Whether it judges the draft.
    pub fn is_gate(&self) -> bool {
        self.meaning == Meaning::Verdict
    }

    /// Whether its verdict decides where the run goes. Any other gate only advises.
    pub fn is_routing_gate(&self) -> bool {
        self.is_gate() && matches!(self.routing, Routing::Routes(_))
    }

    /// Whether it can replace the draft.
    pub fn writes_draft(&self) -> bool {
        self.meaning == Meaning::Draft || self.set.iter().any(|(key, _)| *key == SetKey::Draft)
    }

    /// How it uses its role, if it has one.
    pub fn role(&self) -> Option<&RoleStep> {
        match &self.kind {
            Kind::Role(role) => Some(role),
            _ => None,
        }
    }
}
