//! What calls to models took.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What replies took. A figure that is unknown for any of them is `None`, never a sum that is too low.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Usage {
    /// Model replies, repairs included.
    pub calls: u64,
    /// Prompt tokens, cached ones included.
    pub input_tokens: Option<u64>,
    /// Answer tokens, hidden reasoning included.
    pub output_tokens: Option<u64>,
    /// The prompt tokens that a provider read from its cache.
    pub cached_tokens: Option<u64>,
    /// Dollars.
    pub usd: Option<f64>,
    /// Where `usd` is unknown, the dollars of the calls whose cost is known, if there are any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub usd_at_least: Option<f64>,
    /// Calls that were cut short, and may be billed. They leave `usd` unknown, and are in none of
    /// the counts.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub abandoned_calls: u64,
}

#[expect(clippy::trivially_copy_pass_by_ref, reason = "serde passes a reference")]
fn is_zero(count: &u64) -> bool {
    *count == 0
}

impl Usage {
    pub(crate) fn abandoned() -> Self {
        Self { abandoned_calls: 1, usd: None, ..Self::default() }
    }

    /// Replies and abandoned calls together, as budgets and
    /// [`seen_calls`](crate::Resume::seen_calls) count them.
    pub fn calls_made(&self) -> u64 {
        self.calls + self.abandoned_calls
    }

    /// Input and output tokens together.
    pub fn tokens(&self) -> Option<u64> {
        Some(self.input_tokens?.saturating_add(self.output_tokens?))
    }
}

impl Default for Usage {
    fn default() -> Self {
        Self {
            calls: 0,
            input_tokens: Some(0),
            output_tokens: Some(0),
            cached_tokens: Some(0),
            usd: Some(0.0),
            usd_at_least: None,
            abandoned_calls: 0,
        }
    }
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        let sum = |a: Option<u64>, b: Option<u64>| Some(a?.saturating_add(b?));
        self.calls += other.calls;
        self.abandoned_calls += other.abandoned_calls;
        self.input_tokens = sum(self.input_tokens, other.input_tokens);
        self.output_tokens = sum(self.output_tokens, other.output_tokens);
        self.cached_tokens = sum(self.cached_tokens, other.cached_tokens);
        let known = |usage: &Self| usage.usd.or(usage.usd_at_least).unwrap_or(0.0);
        let usd = known(self) + known(&other);
        self.usd = self.usd.and(other.usd).and(Some(usd));
        self.usd_at_least = (self.usd.is_none() && usd > 0.0).then_some(usd);
    }
}
