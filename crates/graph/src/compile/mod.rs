//! From a flow as written to a [`Flow`], gathering every problem on the way.
//!
//! A part that is wrong is reported and left out. What is left is then only checked, never returned.

mod fields;
mod models;
mod names;
mod role;
mod routing;
mod step;
mod templates;

use std::time::Duration;

use indexmap::IndexMap;

use crate::read::{Files, Place, read};
use crate::spec::{BudgetSpec, FlowSpec};
use crate::{Budget, Code, Flow, ModelEntry, Problems, RoleInfo, Source};
use names::{Names, Site};

/// The most steps in a flow.
const MOST_STEPS: usize = 2_000;

struct Compiler<'a> {
    roles: &'a [RoleInfo],
    files: Files,
    problems: Problems,
    names: Names,
    models: IndexMap<String, ModelEntry>,
    edges: usize,
    /// Whether an edge was lost to a mistake, so that a step may only seem unreachable.
    edges_lost: bool,
}

pub(crate) fn compile(source: Source, roles: &[RoleInfo]) -> Result<Flow, Problems> {
    let (mut files, mut problems) = (Files(source), Problems::default());
    let Some((spec, document)) =
        files.main(&mut problems).and_then(|file| read::<FlowSpec>(file, &mut problems))
    else {
        return Err(problems);
    };
    let compiler = Compiler {
        roles,
        files,
        problems,
        names: Names::default(),
        models: IndexMap::new(),
        edges: 0,
        edges_lost: false,
    };
    compiler.flow(spec, document.top())
}

impl Compiler<'_> {
    fn flow(mut self, spec: FlowSpec, at: Place<'_>) -> Result<Flow, Problems> {
        if !(1..=MOST_STEPS).contains(&spec.steps.len()) {
            if !at.key("steps").is_damaged() {
                let message = format!("the flow has {} steps", spec.steps.len());
                self.invalid(
                    at.key("steps"),
                    message,
                    format!("a flow has from 1 to {MOST_STEPS} steps"),
                );
            }
            return Err(self.problems);
        }
        let inputs = self.fields(&spec.inputs, at.key("inputs"));
        self.declare_state(&spec.state, at.key("state"));
        self.names.declare_inputs(&inputs);
        // Any template may read any step, so all are declared before one is compiled.
        for (name, step) in &spec.steps {
            self.declare_step(name, step, at.key("steps").key(name));
        }
        self.declare_models(spec.models, at.key("models"));
        let steps: Vec<_> = spec
            .steps
            .into_iter()
            .map(|(name, step)| self.step(&name, step, at.key("steps").key(&name)))
            .collect();
        let result =
            spec.result.map(|result| self.value_template(result, at.key("result"), Site::Run));
        let budget = self.budget(spec.budget.unwrap_or_default(), at.key("budget"));
        crate::check::paths(&steps, !self.edges_lost, &mut self.problems);
        if self.problems.has_errors() {
            return Err(self.problems);
        }

        let source = self.files.0;
        let stem = || source.path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        Ok(Flow {
            name: spec.name.unwrap_or_else(stem).into(),
            description: spec.description,
            inputs,
            state: spec.state,
            models: self.models,
            budget,
            budget_location: at.key("budget").key("usd").location(),
            has_gate: steps.iter().any(crate::Step::is_gate),
            steps,
            result,
            warnings: self.problems,
            source,
        })
    }

    fn declare_state(&mut self, state: &serde_json::Map<String, serde_json::Value>, at: Place<'_>) {
        if state.contains_key("draft") {
            let hint = "`set: { draft: … }` writes the draft itself; give this key another name";
            self.problems.report(
                Code::InvalidValue,
                at.key("draft").key_location(),
                "`draft` cannot be a state key",
                hint,
            );
        }
        self.names.declare_state(state.keys());
    }

    fn budget(&mut self, spec: BudgetSpec, at: Place<'_>) -> Budget {
        let time = spec.time.and_then(|time| self.duration(&time, at.key("time")));
        Budget { calls: spec.calls, tokens: spec.tokens, usd: spec.usd, time }
    }

    fn duration(&mut self, text: &str, at: Place<'_>) -> Option<Duration> {
        let duration = humantime::parse_duration(text).ok();
        if duration.is_none() {
            self.invalid(
                at,
                format!("`{text}` is not a duration"),
                "write a number and a unit: `500ms`, `30s`, `10m`",
            );
        }
        duration
    }

    fn invalid(&mut self, at: Place<'_>, message: impl Into<String>, hint: impl Into<String>) {
        self.problems.report(Code::InvalidValue, at.location(), message, hint);
    }

    /// Reports a key of the format that has no use where it stands.
    fn misplaced(&mut self, at: Place<'_>, key: &str, place: &str, hint: impl Into<String>) {
        let message = format!("`{key}` has no meaning on {place}");
        self.problems.report(Code::UnknownKey, at.key(key).key_location(), message, hint);
    }
}
