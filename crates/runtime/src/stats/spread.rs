//! Exact percentiles, in memory that grows with the distinct values and not with the runs.

use std::collections::BTreeMap;

use super::{Costs, Spread};

/// Dollars are counted as whole numbers of this part.
const NANO: f64 = 1e9;

#[derive(Default)]
pub(super) struct CostTally {
    nanodollars: Histogram,
    unpriced: u64,
    millis: Histogram,
}

impl CostTally {
    #[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "far in range")]
    pub(super) fn add(&mut self, usd: Option<f64>, millis: u64) {
        match usd {
            Some(usd) => self.nanodollars.add((usd * NANO).round() as u64),
            None => self.unpriced += 1,
        }
        self.millis.add(millis);
    }

    pub(super) fn count(&self) -> u64 {
        self.millis.count()
    }

    pub(super) fn finish(&self) -> Costs {
        Costs {
            usd: self.nanodollars.spread(|value| value as f64 / NANO),
            unpriced: self.unpriced,
            millis: self.millis.spread(|value| value),
        }
    }
}

/// How often each value was seen.
#[derive(Default)]
struct Histogram(BTreeMap<u64, u64>);

impl Histogram {
    fn add(&mut self, value: u64) {
        *self.0.entry(value).or_default() += 1;
    }

    fn count(&self) -> u64 {
        self.0.values().sum()
    }

    fn percentile(&self, percent: u64) -> Option<u64> {
        let (rank, mut seen) = ((self.count() * percent).div_ceil(100), 0);
        self.0.iter().find_map(|(value, times)| {
            seen += times;
            (seen >= rank).then_some(*value)
        })
    }

    fn spread<T>(&self, unit: impl Fn(u64) -> T) -> Option<Spread<T>> {
        Some(Spread { median: unit(self.percentile(50)?), p95: unit(self.percentile(95)?) })
    }
}
