//! The most that a run may spend.

use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// Limits on one run. `None` is no limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Budget {
    /// Model replies, repairs included.
    pub calls: Option<u64>,
    /// Input and output tokens together.
    pub tokens: Option<u64>,
    /// Dollars.
    pub usd: Option<f64>,
    /// Time at work. Waiting is left out.
    pub time: Option<Duration>,
}

impl Budget {
    /// These limits, and `fallback`'s where these have none.
    #[must_use]
    pub fn or(self, fallback: Self) -> Self {
        Self {
            calls: self.calls.or(fallback.calls),
            tokens: self.tokens.or(fallback.tokens),
            usd: self.usd.or(fallback.usd),
            time: self.time.or(fallback.time),
        }
    }
}

/// A part of a budget that is not written as `NAME=LIMIT`.
#[derive(Debug, thiserror::Error)]
#[error("`{0}` is not a limit; write `calls=40`, `tokens=50000`, `usd=0.25` or `time=10m`")]
pub struct BudgetError(String);

/// Reads limits such as `calls=40,usd=0.25`.
impl FromStr for Budget {
    type Err = BudgetError;

    fn from_str(text: &str) -> Result<Self, BudgetError> {
        text.split(',').try_fold(Self::default(), |budget, part| {
            Ok(one_limit(part).ok_or_else(|| BudgetError(part.to_owned()))?.or(budget))
        })
    }
}

fn one_limit(text: &str) -> Option<Budget> {
    let (name, limit) = text.split_once('=')?;
    let (mut budget, limit) = (Budget::default(), limit.trim());
    match name.trim() {
        "calls" => budget.calls = Some(limit.parse().ok()?),
        "tokens" => budget.tokens = Some(limit.parse().ok()?),
        "usd" => budget.usd = Some(limit.parse().ok().filter(|usd| (0.0..f64::MAX).contains(usd))?),
        "time" => budget.time = Some(humantime::parse_duration(limit).ok()?),
        _ => return None,
    }
    Some(budget)
}
