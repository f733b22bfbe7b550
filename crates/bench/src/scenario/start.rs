//! One run in a new process, from its start to its exit.

use std::num::NonZeroUsize;
use std::time::Duration;

use anyhow::Result;

use super::Bench;
use crate::child::Load;
use crate::supervised;
use crate::table::Row;
use crate::trial::Trial;

pub(super) fn measure(bench: &Bench) -> Result<Vec<Row>> {
    let workload = supervised::workload(Duration::ZERO);
    // This brings the binaries into the page cache.
    bench.trials(&workload, Load::ONE, NonZeroUsize::MIN)?;
    let trials = bench.trials(&workload, Load::ONE, bench.repeat)?;
    let five_rounds = supervised::with_reviews(5, Duration::ZERO);
    let longer = bench.trials(&five_rounds, Load::ONE, NonZeroUsize::MIN)?;
    let prompt_bytes = |trial: &Trial| trial.tally.prompt_bytes as f64;
    Ok(vec![
        trials.row("Start and one run, ms", 1, |trial| trial.wall.as_secs_f64() * 1e3),
        trials.row("Start and one run, CPU ms", 1, |trial| trial.cpu.as_secs_f64() * 1e3),
        trials.row("Prompt bytes per run", 0, prompt_bytes),
        longer.row("The same, over five review rounds", 0, prompt_bytes),
    ])
}
