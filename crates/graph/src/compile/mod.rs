//! From a flow as written to a [`Flow`], gathering every problem on the way.
//!
//! A part that is wrong is reported and left out. What is left is then only checked, never returned.

mod fields;
mod group;
mod knowledge;
mod models;
mod names;
mod role;
mod routing;
mod rules;
mod sending;
mod step;
mod sub_flow;
mod templates;
mod tools;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use crate::read::{Files, Place, read};
use crate::spec::{BudgetSpec, FlowSpec, OrFile};
use crate::template::Variables;
use crate::{
    Budget, Code, Flow, Knowledge, ModelEntry, Problems, RoleInfo, Source, Step, ToolServer,
};
use names::{Names, Site};

/// The most steps in a flow, with those of its sub-flows.
const MOST_STEPS: usize = 2_000;

struct Compiler<'a> {
    roles: &'a [RoleInfo],
    /// The tools that the program has registered.
    functions: &'a [&'a str],
    files: Files,
    /// Whether the flow is being read from the disk. A run's own copy loads without its folders.
    is_on_disk: bool,
    problems: Problems,
    /// The text of each flow that is being compiled, outermost first.
    open_files: Vec<Arc<str>>,
    steps_seen: usize,
    serial: usize,
    edges: usize,
    /// Every variable that templates have read since this was last cleared.
    read: Variables,
    names: Names,
    local: Local,
}

/// What is known of the innermost flow, besides its names.
#[derive(Default)]
struct Local {
    models: IndexMap<String, Arc<ModelEntry>>,
    knowledge: IndexMap<String, Arc<Knowledge>>,
    servers: IndexMap<String, Arc<ToolServer>>,
    /// Whether a folder or a server was lost to a mistake, so that its name may only seem unknown.
    aids_lost: bool,
    /// The flow of each `flow` step, between its declaration and its compilation.
    children: BTreeMap<String, Arc<Flow>>,
    /// Whether an edge was lost to a mistake, so that a step may only seem unreachable.
    edges_lost: bool,
}

impl Local {
    /// A sub-flow sees its parent's models, knowledge and tools, and none of its other names.
    fn inherited(&self) -> Self {
        Self {
            models: self.models.clone(),
            knowledge: self.knowledge.clone(),
            servers: self.servers.clone(),
            aids_lost: self.aids_lost,
            ..Self::default()
        }
    }
}

pub(crate) fn compile(
    source: Source,
    roles: &[RoleInfo],
    functions: &[&str],
) -> Result<Flow, Problems> {
    let is_on_disk = !source.files.contains_key(&source.path);
    let stem =
        Path::new(&source.path).file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let (mut files, mut problems) = (Files(source), Problems::default());
    let Some((spec, document)) =
        files.main(&mut problems).and_then(|file| read::<FlowSpec>(file, &mut problems))
    else {
        return Err(problems);
    };
    let mut compiler = Compiler {
        roles,
        functions,
        files,
        is_on_disk,
        problems,
        open_files: vec![document.file.text.clone()],
        steps_seen: 0,
        serial: 0,
        edges: 0,
        read: Variables::default(),
        names: Names::default(),
        local: Local::default(),
    };
    match compiler.flow(spec, document.top(), &stem) {
        Some(flow) if !compiler.problems.has_errors() => {
            Ok(Flow { warnings: compiler.problems, source: compiler.files.0, ..flow })
        }
        _ => Err(compiler.problems),
    }
}

impl Compiler<'_> {
    fn flow(&mut self, mut spec: FlowSpec, at: Place<'_>, default_name: &str) -> Option<Flow> {
        let was_within = self.steps_seen <= MOST_STEPS;
        self.steps_seen += spec
            .steps
            .values()
            .map(|step| 1 + step.parallel.as_ref().map_or(0, IndexMap::len))
            .sum::<usize>();
        if spec.steps.is_empty() || self.steps_seen > MOST_STEPS {
            if was_within && !at.key("steps").is_damaged() {
                let message = format!(
                    "the flow has {} steps",
                    if spec.steps.is_empty() { "no" } else { "too many" }
                );
                self.invalid(
                    at.key("steps"),
                    message,
                    format!(
                        "a flow has from 1 to {MOST_STEPS} steps, those of its sub-flows included"
                    ),
                );
            }
            return None;
        }
        let inputs = self.fields(&spec.inputs, at.key("inputs"));
        self.declare_state(&spec.state, at.key("state"));
        self.declare_models(spec.models, at.key("models"));
        self.local.aids_lost |= ["knowledge", "tools"]
            .into_iter()
            .any(|aids| at.keys().any(|key| key == aids) && at.key(aids).is_damaged());
        self.declare_knowledge(spec.knowledge, at.key("knowledge"));
        self.declare_tools(spec.tools, at.key("tools"));
        self.names.declare_flow(&inputs, spec.steps.keys());
        // Any template may read any step, so all are declared before one is compiled.
        for (name, step) in &mut spec.steps {
            self.declare_step(name, step, at.key("steps").key(name));
        }
        let steps: Vec<_> = spec
            .steps
            .into_iter()
            .map(|(name, step)| self.step(&name, step, at.key("steps").key(&name), None))
            .collect();
        crate::check::paths(&steps, !self.local.edges_lost, &mut self.problems);
        Some(Flow {
            name: spec.name.as_deref().unwrap_or(default_name).into(),
            description: spec.description,
            inputs,
            state: spec.state,
            budget: self.budget(spec.budget.unwrap_or_default(), at.key("budget")),
            budget_location: at.key("budget").key("usd").location(),
            has_gate: steps.iter().any(Step::judges),
            steps,
            alerter: spec.alerter.and_then(|alerter| self.alerter(alerter, at.key("alerter"))),
            result: spec
                .result
                .map(|result| self.value_template(result, at.key("result"), Site::Run)),
            warnings: Problems::default(),
            source: Source::default(),
        })
    }

    /// Compiles a value that is written in place, or in the file that is named in its place.
    fn or_file<T: DeserializeOwned + JsonSchema, U>(
        &mut self,
        value: OrFile<T>,
        at: Place<'_>,
        compile: impl FnOnce(&mut Self, T, Place<'_>) -> U,
    ) -> Option<U> {
        match value {
            OrFile::Inline(value) => Some(compile(self, value, at)),
            OrFile::Path(path) => {
                let file = self.files.beside(at.location(), &path, &mut self.problems)?;
                let (value, document) = read(file, &mut self.problems)?;
                Some(compile(self, value, document.top()))
            }
        }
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
