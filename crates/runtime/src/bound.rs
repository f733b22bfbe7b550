//! The most that a run can take.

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
            Some(calls(step).saturating_mul((dollars_per_call(plan, step)? * NANO).ceil() as u64))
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

fn dollars_per_call(plan: &Plan, step: &Step) -> Option<f64> {
    let Some(seat) = plan.seat(step) else { return Some(0.0) };
    let (terms, price) = (&seat.terms, seat.terms.facts.price?);
    if price.at_most(1, 1) == 0.0 {
        return Some(0.0);
    }
    let input = terms.max_input_tokens.or(terms.facts.max_input_tokens)?;
    let output = step.role()?.max_tokens.or(terms.max_tokens).or(terms.facts.max_output_tokens)?;
    Some(price.at_most(input.into(), output.into()))
}
