//! What templates can read from a run.

use std::cell::RefCell;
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
    /// `item`
    Item,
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

    /// The same, as a template holds it.
    #[doc(hidden)]
    fn converted(&self, variable: &Variable) -> minijinja::Value {
        match (variable, self.value(variable)) {
            (Variable::Env(_), Value::String(text)) => minijinja::Value::from_safe_string(text),
            // So that `default` fills it in.
            (Variable::Env(_), _) => minijinja::Value::UNDEFINED,
            (_, value) => Serde(value).into(),
        }
    }
}

/// One item's view of a run. The items share all else, which is often as large as their list.
pub(super) struct ItemScope<'a> {
    pub item: &'a Value,
    pub run: &'a dyn Scope,
    pub shared: &'a RefCell<BTreeMap<Variable, minijinja::Value>>,
}

impl Scope for ItemScope<'_> {
    fn value(&self, variable: &Variable) -> Value {
        if *variable == Variable::Item { self.item.clone() } else { self.run.value(variable) }
    }

    fn converted(&self, variable: &Variable) -> minijinja::Value {
        if *variable == Variable::Item {
            return Serde(self.item).into();
        }
        let mut shared = self.shared.borrow_mut();
        shared.entry(variable.clone()).or_insert_with(|| self.run.converted(variable)).clone()
    }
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
            "item" => Self::Item,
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
            Self::Item => ("item", None),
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
    /// Whether it reads anything that tells a rejected draft from an approved one.
    pub tells_a_verdict: bool,
}

impl Variables {
    pub(crate) fn env(&self) -> impl Iterator<Item = &str> {
        self.all.iter().filter_map(|variable| {
            if let Variable::Env(name) = variable { Some(name.as_str()) } else { None }
        })
    }

    pub(crate) fn required_env(&self) -> impl Iterator<Item = &str> {
        self.required_env.iter().map(String::as_str)
    }

    pub(crate) fn read(&self, scope: &dyn Scope) -> minijinja::Value {
        let (mut plain, mut keyed) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
        for variable in &self.all {
            let value = scope.converted(variable);
            match variable.spelling() {
                (root, Some(key)) => keyed.entry(root).or_default().push((key, value)),
                (root, None) => plain.push((root, value)),
            }
        }
        let keyed =
            keyed.into_iter().map(|(root, values)| (root, minijinja::Value::from_pairs(values)));
        minijinja::Value::from_pairs(keyed.chain(plain))
    }
}
