//! A thousand runs at once, all waiting on a slow model.

use std::num::NonZeroUsize;
use std::time::Duration;

use anyhow::Result;

use super::{Bench, MIB};
use crate::child::Load;
use crate::supervised;
use crate::table::Row;

const ALL_AT_ONCE: Load = Load { runs: 1000, concurrency: 1000 };
const LATENCY: Duration = Duration::from_millis(500);

pub(super) fn measure(bench: &Bench) -> Result<Vec<Row>> {
    // A trial takes seconds, and its memory varies little.
    let trials = bench.trials(&supervised::workload(LATENCY), ALL_AT_ONCE, NonZeroUsize::MIN)?;
    Ok(vec![
        trials.row("1,000 runs at once, peak MiB", 0, |trial| trial.peak_bytes as f64 / MIB),
        trials.row("1,000 runs at once, s (4 at best)", 1, |trial| trial.wall.as_secs_f64()),
        trials.row("Most calls in flight", 0, |trial| trial.tally.most_in_flight as f64),
    ])
}
