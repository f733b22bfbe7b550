//! What templates can read from a run.

use std::collections::{BTreeMap, BTreeSet};

use minijinja::value::Serde;
use serde_json::Value;

/// Something that a template reads.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Variable {
    /// `inputs.NAME`
    Input(String),
    /// `state.NAME`
    State(String),
    /// `steps.NAME`
    Step(String),
    /// `visits.NAME`
    Visits(String),
    /// `gates.NAME`
    Gate(String),
    /// `env.NAME`
    Env(String),
    /// `output`
    Output,
    /// `draft`
    Draft,
    /// `feedback`
    Feedback,
    /// `instructions`
    Instructions,
    /// `verdict`
    Verdict,
    /// `run`
    Run,
}

/// The values of a run, at one moment.
pub trait Scope {
    /// The variable's value, or null while it has none.
    fn value(&self, variable: &Variable) -> Value;
}

impl<F: Fn(&Variable) -> Value> Scope for F {
    fn value(&self, variable: &Variable) -> Value {
        self(variable)
    }
}

impl Variable {
    /// The variable that a template spells `root`, or `root.key`.
    pub(crate) fn named(root: &str, key: &str) -> Option<Self> {
        let key = key.to_owned();
        Some(match root {
            "inputs" => Self::Input(key),
            "state" => Self::State(key),
            "steps" => Self::Step(key),
            "visits" => Self::Visits(key),
            "gates" => Self::Gate(key),
            "env" => Self::Env(key),
            "output" => Self::Output,
            "draft" => Self::Draft,
            "feedback" => Self::Feedback,
            "instructions" => Self::Instructions,
            "verdict" => Self::Verdict,
            "run" => Self::Run,
            _ => return None,
        })
    }

    pub(crate) fn spelling(&self) -> (&'static str, Option<&str>) {
        match self {
            Self::Input(key) => ("inputs", Some(key)),
            Self::State(key) => ("state", Some(key)),
            Self::Step(key) => ("steps", Some(key)),
            Self::Visits(key) => ("visits", Some(key)),
            Self::Gate(key) => ("gates", Some(key)),
            Self::Env(key) => ("env", Some(key)),
            Self::Output => ("output", None),
            Self::Draft => ("draft", None),
            Self::Feedback => ("feedback", None),
            Self::Instructions => ("instructions", None),
            Self::Verdict => ("verdict", None),
            Self::Run => ("run", None),
        }
    }
}

/// The variables of one template. Only these are fetched, so rendering costs what the template
/// reads and not what the run holds.
#[derive(Debug, Default)]
pub(crate) struct Variables {
    pub all: BTreeSet<Variable>,
    /// The environment variables that have no `default`.
    pub required_env: BTreeSet<String>,
}

impl Variables {
    pub(crate) fn read(&self, scope: &dyn Scope) -> minijinja::Value {
        let mut roots: BTreeMap<&str, Value> = BTreeMap::new();
        for variable in &self.all {
            let (root, key) = variable.spelling();
            let root = roots.entry(root).or_default();
            match (key, scope.value(variable)) {
                // Left undefined, so that `default` fills it in.
                (Some(_), Value::Null) if matches!(variable, Variable::Env(_)) => {}
                (Some(key), value) => root[key] = value,
                (None, value) => *root = value,
            }
        }
        Serde(roots).into()
    }
}
