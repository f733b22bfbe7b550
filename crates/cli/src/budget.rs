//! `--budget`, and the figure to suggest for it once a budget is spent.

use std::time::Duration;

use redraft_runtime::{Budget, RunResult};

// Twice a tiny limit would stop the run again before its next call.
const LEAST_CALLS: u64 = 4;
const LEAST_TOKENS: u64 = 20_000;
const LEAST_USD: f64 = 0.1;
const LEAST_SECONDS: u64 = 60;

#[derive(clap::Args)]
pub(crate) struct Limits {
    /// Limit the whole run, such as calls=40,tokens=50000,usd=0.25,time=10m; may be repeated
    #[arg(long = "budget", value_name = "LIMITS")]
    budgets: Vec<Budget>,
}

impl Limits {
    /// Of two figures for one limit, the later wins.
    pub(crate) fn budget(&self) -> Budget {
        self.budgets.iter().fold(Budget::default(), |earlier, later| later.or(earlier))
    }
}

/// A value for `--budget` that doubles those of the run's `limits` that stopped it.
pub(crate) fn raised(limits: Budget, result: &RunResult) -> String {
    let (usage, worked) = (result.usage, Duration::from_millis(result.millis));
    let no_calls = limits.calls.is_some_and(|limit| usage.calls_made() >= limit);
    let no_time = limits.time.is_some_and(|limit| worked >= limit);
    // Tokens and dollars are reserved ahead, so the usage cannot show that they ran out.
    let no_room = !(no_calls || no_time);

    let raise = |limit: u64, is_spent: bool, least: u64| {
        if is_spent { limit.saturating_mul(2).max(least) } else { limit }
    };
    let parts = [
        limits.calls.map(|calls| format!("calls={}", raise(calls, no_calls, LEAST_CALLS))),
        limits.tokens.map(|tokens| format!("tokens={}", raise(tokens, no_room, LEAST_TOKENS))),
        limits.usd.map(|usd| {
            let usd =
                if no_room { (usd * 200.0).round().max(LEAST_USD * 100.0) / 100.0 } else { usd };
            format!("usd={usd}")
        }),
        limits.time.map(|time| {
            let doubled = Duration::from_secs(raise(time.as_secs(), true, LEAST_SECONDS));
            let time = humantime::format_duration(if no_time { doubled } else { time });
            format!("time={time}").replace(' ', "")
        }),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(",")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_may_have_run_out_is_doubled_and_the_rest_is_repeated() {
        let result = serde_json::from_value(serde_json::json!({
            "id": "a", "flow": "f", "status": "escalated", "approved": false,
            "gates": [], "questions": [], "path": [], "started": "2030-01-01T00:00:00Z",
            "usage": { "calls": 6, "input_tokens": 30_000, "output_tokens": 5_000, "usd": 0.123 },
            "millis": 45_000,
        }));
        let result: RunResult = result.unwrap();
        for (known, expected) in [
            ("calls=6,usd=5", "calls=12,usd=5"),
            ("calls=40,tokens=36000", "calls=40,tokens=72000"),
            ("usd=0.14,time=1h", "usd=0.28,time=1h"),
            ("time=45s", "time=1m30s"),
        ] {
            assert_eq!(raised(known.parse().unwrap(), &result), expected);
            assert!(expected.parse::<Budget>().is_ok());
        }
    }
}
