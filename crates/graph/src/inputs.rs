//! Refuses inputs that fit their fields, and yet cannot work in the flow's steps.

use std::cell::Cell;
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
    let edges = flow.steps().iter().flat_map(|step| step.routing.edges());
    edges.filter_map(|(_, edge)| {
        let name = edge.limit.as_ref()?.max.input.as_ref()?;
        let number = inputs.get(name).filter(|number| number.as_f64() < Some(0.0))?;
        let fault =
            format!("input `{name}` is not valid: it bounds a loop, and {number} is below 0");
        Some((name.clone(), fault))
    })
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
