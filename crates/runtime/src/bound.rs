//! The most that a run can take.

use std::collections::BTreeSet;

use redraft_graph::Step;
use schemars::JsonSchema;
use serde::Serialize;

use crate::flow::Plan;
use crate::machine::{MOST_QUERY_BYTES, most_calls};
use crate::models::Terms;

/// The worst case of one run, whatever its models answer.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Bound {
    /// Steps that call a model.
    pub steps: u64,
    /// Model replies, with every repair, fallback, round of tools and hybrid search.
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
        let calls = |step: &Step| charges(plan, step).map(|charge| charge.calls).sum();
        let nanodollars = |step: &Step| {
            charges(plan, step).try_fold(0_u64, |sum, Charge { calls, dollars_each }| {
                let each = (dollars_each.ok()? * NANO).ceil() as u64;
                Some(sum.saturating_add(calls.saturating_mul(each)))
            })
        };
        let is_priced = !plan.leaves_models_to_workers()
            && flow.all_steps().all(|step| nanodollars(step).is_some());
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
    if plan.leaves_models_to_workers() {
        return ["the workers choose the models".to_owned()].into();
    }
    let charges = plan.graph.all_steps().flat_map(|step| charges(plan, step));
    charges.filter_map(|charge| charge.dollars_each.err()).collect()
}

/// The most that one visit to a step takes of one model.
struct Charge {
    calls: u64,
    dollars_each: Result<f64, String>,
}

fn charges(plan: &Plan, step: &Step) -> impl Iterator<Item = Charge> {
    let answers = plan.seat(step).zip(step.role()).map(|(seat, role)| {
        let terms = &seat.terms;
        let input = terms.max_input_tokens.or(terms.facts.max_input_tokens);
        let output = role.max_tokens.or(terms.max_tokens).or(terms.facts.max_output_tokens);
        Charge { calls: most_calls(role).into(), dollars_each: dollars(terms, input, output) }
    });
    let embedders = plan.part(step).into_iter().flat_map(|part| &part.knowledge);
    let searches = embedders.filter_map(|(_, seat)| *seat).map(|seat| {
        let terms = &plan.seat_at(seat).terms;
        let input = terms.most_embedded().saturating_add(MOST_QUERY_BYTES.into());
        Charge { calls: 1, dollars_each: dollars(terms, Some(input), Some(0)) }
    });
    answers.into_iter().chain(searches)
}

fn dollars(terms: &Terms, input: Option<u32>, output: Option<u32>) -> Result<f64, String> {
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
