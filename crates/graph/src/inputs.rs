//! Refuses inputs that fit their fields, and yet cannot work in the flow's steps.

use std::cell::{Cell, LazyCell};
use std::collections::BTreeSet;

use serde_json::{Map, Value};

use crate::{Flow, InputError, Kind, Step, StepId, Target, Variable};

/// An input's name, and what is wrong with it.
type Fault = (String, String);

impl Flow {
    /// The inputs with their defaults, if a run can start on them.
    pub fn accept(&self, given: Value) -> Result<Map<String, Value>, InputError> {
        let inputs = self.inputs().accept(given)?;
        let workers = self.steps().iter().flat_map(Step::workers);
        let faults: BTreeSet<Fault> = negative_bounds(self, &inputs)
            .chain(workers.filter_map(|step| too_many_items(self, step, &inputs)))
            .collect();
        if faults.is_empty() {
            Ok(inputs)
        } else {
            Err(InputError { faults: Vec::from_iter(faults) })
        }
    }
}

fn negative_bounds(flow: &Flow, inputs: &Map<String, Value>) -> impl Iterator<Item = Fault> {
    let negative = inputs.iter().filter(|(_, value)| value.as_f64().is_some_and(|it| it < 0.0));
    let bounds = LazyCell::new(|| loop_bounds(flow));
    negative.filter(move |(name, _)| bounds.contains(name.as_str())).map(|(name, number)| {
        let fault =
            format!("input `{name}` is not valid: it bounds a loop, and {number} is below 0");
        (name.clone(), fault)
    })
}

/// The inputs that are a `max`, here or in a sub-flow that the flow has no way round.
fn loop_bounds(flow: &Flow) -> BTreeSet<&str> {
    let edges = flow.steps().iter().flat_map(|step| step.routing.edges());
    let mut bounds: BTreeSet<&str> =
        edges.filter_map(|(_, edge)| edge.limit.as_ref()?.max.input.as_deref()).collect();
    for step in flow.steps().iter().flat_map(Step::workers) {
        if let Kind::Flow(sub) = &step.kind
            && !can_end_without(flow, step.id)
        {
            bounds.extend(loop_bounds(&sub.flow).iter().filter_map(|it| sub.with.input_at(it)));
        }
    }
    bounds
}

/// Only where the list follows from the inputs alone, and the flow has no way round the step.
fn too_many_items(flow: &Flow, step: &Step, inputs: &Map<String, Value>) -> Option<Fault> {
    let Kind::Flow(sub) = &step.kind else { return None };
    let (list, most) = sub.for_each.as_ref()?;
    let (source, reads_the_run) = (Cell::new(None), Cell::new(false));
    let items = list.value(&|variable: &Variable| {
        let Variable::Input(name) = variable else {
            reads_the_run.set(true);
            return Value::Null;
        };
        source.set(Some(name.clone()));
        inputs.get(&**name).cloned().unwrap_or_default()
    });
    let (count, input) = (items.ok()?.as_array()?.len(), source.take()?);
    (count > *most as usize && !reads_the_run.get() && !can_end_without(flow, step.id)).then(|| {
        (input, format!("`{list}` has {count} items, and `max_items` of `{}` is {most}", step.name))
    })
}

/// Spent loops and alerts are left out, since they do not complete a run.
fn can_end_without(flow: &Flow, avoided: StepId) -> bool {
    let (mut seen, mut ahead) = (BTreeSet::from([avoided]), vec![Target::Step(StepId::START)]);
    while let Some(target) = ahead.pop() {
        let Target::Step(step) = target else { return true };
        if seen.insert(step) {
            let edges = flow.step(step).routing.edges();
            let usual = edges.filter(|(route, _)| route.is_none_or(|route| &**route != "alert"));
            ahead.extend(usual.map(|(_, edge)| edge.to));
        }
    }
    false
}
