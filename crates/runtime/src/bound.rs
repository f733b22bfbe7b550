//! The most that a run can take.

use std::collections::BTreeSet;

use redraft_graph::Step;
use schemars::JsonSchema;
use serde::Serialize;

use crate::flow::Plan;
use crate::machine::most_calls;

/// The worst case of one run, whatever its models answer.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Bound {
    /// Steps that call a model.
    pub steps: u64,
    /// Model replies, with every repair and fallback.
    pub calls: u64,
    /// Dollars, with every prompt and answer at its cap. `None` where a price or a cap is unknown.
    pub usd: Option<f64>,
}

/// Dollars are weighed as whole numbers of this part.
const NANO: f64 = 1e9;

impl Bound {
    #[expect(
        clippy::cast_possible_truncation,
        clippy::cast_sign_loss,
        clippy::cast_precision_loss,
        reason = "rounded up, and far in range"
    )]
    pub(crate) fn of(plan: &Plan) -> Self {
        let flow = &plan.graph;
        let calls = |step: &Step| {
            plan.seat(step).and(step.role()).map_or(0, |role| u64::from(most_calls(role)))
        };
        let nanodollars = |step: &Step| {
            Some(
                calls(step)
                    .saturating_mul((dollars_per_call(plan, step).ok()? * NANO).ceil() as u64),
            )
        };
        let is_priced = flow.all_steps().all(|step| nanodollars(step).is_some());
        Self {
            steps: flow.worst_case(|step| plan.seat(step).is_some().into()),
            calls: flow.worst_case(calls),
            usd: is_priced
                .then(|| flow.worst_case(|step| nanodollars(step).unwrap_or(0)))
                .filter(|&total| total < u64::MAX)
                .map(|total| total as f64 / NANO),
        }
    }
}

/// What keeps a flow's cost from being known, each said once.
pub(crate) fn unknown_costs(plan: &Plan) -> BTreeSet<String> {
    plan.graph.all_steps().filter_map(|step| dollars_per_call(plan, step).err()).collect()
}

fn dollars_per_call(plan: &Plan, step: &Step) -> Result<f64, String> {
    let (Some(seat), Some(role)) = (plan.seat(step), step.role()) else { return Ok(0.0) };
    let terms = &seat.terms;
    let input = terms.max_input_tokens.or(terms.facts.max_input_tokens);
    let output = role.max_tokens.or(terms.max_tokens).or(terms.facts.max_output_tokens);
    match (terms.facts.price, input, output) {
        (Some(price), ..) if price.at_most(1, 1) == 0.0 => Ok(0.0),
        (Some(price), Some(input), Some(output)) => Ok(price.at_most(input.into(), output.into())),
        (price, ..) => {
            let unknown = [
                price.is_none().then_some("`price`"),
                input.is_none().then_some("`max_input_tokens`"),
                output.is_none().then_some("`max_tokens`"),
            ];
            let unknown: Vec<_> = unknown.into_iter().flatten().collect();
            Err(format!("{} has no known {}", terms.name, unknown.join(" or ")))
        }
    }
}
