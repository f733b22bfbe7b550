//! Figures on many runs, worked out from the journal's events.
//!
//! Rates run from 0 to 1. What is unknown is `None`, never zero.
#![expect(clippy::cast_precision_loss, reason = "counts are far below 2^52")]

mod gates;
mod spread;
mod tally;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Ending, Filter, JournalError, Runtime, Usage};

/// What a set of runs came to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Stats {
    /// The [versions](crate::Flow::version) that the runs were of, the last one run first.
    pub versions: Vec<String>,
    /// How many runs there are.
    pub runs: u64,
    /// When the first one started.
    pub first: Option<Timestamp>,
    /// When the last one started.
    pub last: Option<Timestamp>,
    /// How they ended, the commonest ending first.
    pub outcomes: Vec<OutcomeStats>,
    /// What all of them spent.
    pub usage: Usage,
    /// How many are approved.
    pub approved: u64,
    /// What one approved run took.
    pub per_approved: Costs,
    /// The dollars of all runs, approved or not, divided by the approved runs.
    pub spend_per_approved: Option<f64>,
    /// Each gate that gave a verdict.
    pub gates: Vec<GateStats>,
    /// Each step that began.
    pub steps: Vec<StepStats>,
}

/// The runs that ended one way.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct OutcomeStats {
    /// The way.
    #[serde(flatten)]
    pub ending: Ending,
    /// How many.
    pub runs: u64,
    /// Their share of all runs.
    pub rate: f64,
}

/// One gate. A piece is one run of the flow that holds it, so each item of a map is its own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct GateStats {
    /// Its name, with no item numbers: `each/gate` for `each[3]/gate`.
    pub step: String,
    /// Passing is `proceed`.
    #[serde(flatten)]
    pub rates: Rates,
    /// Its verdicts that were `alert`.
    pub alerts: u64,
    /// Its first verdicts, its second ones, and so on.
    pub rounds: Vec<RoundStats>,
    /// Its rules, the one that fails most first drafts first.
    pub rules: Vec<RuleStats>,
    /// What to do, if it sends back most first drafts.
    pub advice: Option<String>,
}

/// One rule of a gate, over the versions of the flow that have it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RuleStats {
    /// Its id.
    pub id: String,
    /// Passing is not being listed as broken, and a retry counts only if it lists this rule.
    #[serde(flatten)]
    pub rates: Rates,
    /// The verdicts that listed it as broken.
    pub failures: u64,
}

/// How often a gate or a rule is passed.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Rates {
    /// The pieces judged.
    pub pieces: u64,
    /// Those that passed in their first verdict.
    pub first_passes: u64,
    /// `first_passes / pieces`.
    pub first_pass_rate: f64,
    /// The verdicts given. A rejection repeated for the same bytes is not one.
    pub verdicts: u64,
    /// Those that were `retry`.
    pub retries: u64,
    /// `retries / verdicts`.
    pub retry_rate: f64,
}

/// The same verdict, by its number, on every piece that got so far.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RoundStats {
    /// From 1.
    pub round: usize,
    /// The pieces that got so far.
    pub pieces: u64,
    /// The share of them that passed.
    pub pass_rate: f64,
    /// Their mean score.
    pub score: Option<f64>,
    /// The mean of each one's score less its score in the round before.
    pub gain: Option<f64>,
}

/// One step.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct StepStats {
    /// Its name, with no item numbers.
    pub step: String,
    /// Its finished visits.
    pub visits: u64,
    /// What its own calls took, those of unfinished visits included.
    pub usage: Usage,
    /// What one finished visit took.
    pub per_visit: Costs,
}

/// What one of something takes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Costs {
    /// Dollars, to a billionth. `None` if no cost is known.
    pub usd: Option<Spread<f64>>,
    /// How many are left out of `usd`, because their cost is unknown.
    pub unpriced: u64,
    /// Time. `None` if there is nothing to time.
    pub millis: Option<Spread<u64>>,
}

/// Percentiles by nearest rank, so each is a value that was seen.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Spread<T> {
    /// The least value that half are at or below.
    pub median: T,
    /// The least value that 95% are at or below.
    pub p95: T,
}

impl Runtime {
    /// The figures of the runs that match, which should be those of one flow.
    pub async fn stats(&self, filter: Filter) -> Result<Stats, JournalError> {
        let tallies = self.journal().outline(filter, tally::Tallies::new(self, false)).await?;
        Ok(tallies.finish().pop().unwrap_or_else(tally::none))
    }

    /// The same for each version of the flow, the last one run first.
    pub async fn stats_by_version(&self, filter: Filter) -> Result<Vec<Stats>, JournalError> {
        Ok(self.journal().outline(filter, tally::Tallies::new(self, true)).await?.finish())
    }
}

fn share(part: u64, whole: u64) -> f64 {
    part as f64 / whole as f64
}

/// The value under `name`. Unlike `entry`, it copies the name only the first time.
fn named<'a, T: Default>(map: &'a mut indexmap::IndexMap<String, T>, name: &str) -> &'a mut T {
    let index = map.get_index_of(name);
    let index = index.unwrap_or_else(|| map.insert_full(name.to_owned(), T::default()).0);
    &mut map[index]
}
