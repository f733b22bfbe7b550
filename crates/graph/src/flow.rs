//! A flow that has passed every check.

use std::sync::Arc;

use serde_json::{Map, Value};

use crate::{
    Budget, Fields, Location, PriceSpec, Problems, RoleInfo, Source, Step, StepId, Template,
    ValueTemplate,
};

/// A flow that is known to end. Only loading makes one.
#[derive(Debug)]
pub struct Flow {
    pub(crate) name: Arc<str>,
    pub(crate) description: Option<String>,
    pub(crate) inputs: Fields,
    pub(crate) state: Map<String, Value>,
    pub(crate) budget: Budget,
    pub(crate) budget_location: Location,
    pub(crate) steps: Vec<Step>,
    pub(crate) has_gate: bool,
    pub(crate) alerter: Option<Step>,
    pub(crate) result: Option<ValueTemplate>,
    pub(crate) warnings: Problems,
    pub(crate) source: Source,
}

/// A model that the flow names, under `models` or on a step.
#[derive(Debug)]
pub struct ModelEntry {
    /// `provider/name`. `None` where the flow only caps the tokens of whichever model is chosen.
    pub model: Option<Template>,
    /// An address in place of the provider's own.
    pub base_url: Option<Template>,
    /// The environment variable that holds the key.
    pub api_key_env: Option<String>,
    /// Dollars per million tokens.
    pub price: Option<PriceSpec>,
    /// The longest answer.
    pub max_tokens: Option<u32>,
    /// The longest prompt.
    pub max_input_tokens: Option<u32>,
    /// The most requests to start in a minute.
    pub requests_per_minute: Option<u32>,
    /// Where the model is named.
    pub location: Location,
}

impl Flow {
    /// Checks a flow. A file that it needs and `source` lacks is read from the disk.
    pub fn load(source: Source, roles: &[RoleInfo]) -> Result<Self, Problems> {
        Self::load_with(source, roles, &[])
    }

    /// Checks a flow whose steps may list these `functions` as tools.
    pub fn load_with(
        source: Source,
        roles: &[RoleInfo],
        functions: &[&str],
    ) -> Result<Self, Problems> {
        crate::compile::compile(source, roles, functions)
    }

    /// The flow's name.
    pub fn name(&self) -> &Arc<str> {
        &self.name
    }

    /// What the flow is for.
    pub fn description(&self) -> Option<&str> {
        self.description.as_deref()
    }

    /// What a run is given.
    pub fn inputs(&self) -> &Fields {
        &self.inputs
    }

    /// The state at the start of a run.
    pub fn state(&self) -> &Map<String, Value> {
        &self.state
    }

    /// The most that one run may spend.
    pub fn budget(&self) -> Budget {
        self.budget
    }

    /// Where the budget is written.
    pub fn budget_location(&self) -> &Location {
        &self.budget_location
    }

    /// The steps in the order of the file. A run starts at the first.
    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// Every step, member of a group and step of a sub-flow, and the alerter.
    pub fn all_steps(&self) -> impl Iterator<Item = &Step> {
        let mut pending: Vec<&Step> = self.steps.iter().chain(&self.alerter).rev().collect();
        std::iter::from_fn(move || pending.pop().inspect(|step| pending.extend(step.inner().rev())))
    }

    /// Each of [`all_steps`](Self::all_steps) with its name in a run, less the index of any item:
    /// `writer`, or `translate/writer`.
    pub fn named_steps(&self) -> Vec<(String, &Step)> {
        fn add<'a>(named: &mut Vec<(String, &'a Step)>, prefix: &str, step: &'a Step) {
            let name = format!("{prefix}{}", step.name);
            let is_flow = matches!(step.kind, crate::Kind::Flow(_));
            let prefix = if is_flow { format!("{name}/") } else { prefix.to_owned() };
            named.push((name, step));
            step.inner().for_each(|inner| add(named, &prefix, inner));
        }
        let mut named = Vec::new();
        self.steps.iter().chain(&self.alerter).for_each(|step| add(&mut named, "", step));
        named
    }

    /// Whether `name` is a `parallel` step.
    pub fn is_group(&self, name: &str) -> bool {
        self.steps
            .iter()
            .any(|step| matches!(step.kind, crate::Kind::Parallel(_)) && *step.name == *name)
    }

    /// The step that runs when a run ends `failed` or `escalated`.
    pub fn alerter(&self) -> Option<&Step> {
        self.alerter.as_ref()
    }

    /// Whether any step is a gate, or holds one.
    pub fn has_gate(&self) -> bool {
        self.has_gate
    }

    /// One of this flow's steps.
    pub fn step(&self, id: StepId) -> &Step {
        &self.steps[id.index()]
    }

    /// The template for a run's output.
    pub fn result(&self) -> Option<&ValueTemplate> {
        self.result.as_ref()
    }

    /// The problems that did not keep it from loading.
    pub fn warnings(&self) -> &Problems {
        &self.warnings
    }

    /// The text that it was made from.
    pub fn source(&self) -> &Source {
        &self.source
    }

    /// The most that any run can cost, given the most that one visit to each step costs by itself.
    /// Members and sub-flows are added. `u64::MAX` stands for that or more.
    pub fn worst_case(&self, cost: impl Fn(&Step) -> u64) -> u64 {
        crate::bound::worst_case(&self.steps, &cost)
    }
}
