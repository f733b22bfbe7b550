//! The CPU time of each further run, once the process has started.

use std::time::Duration;

use anyhow::Result;

use super::Bench;
use crate::child::Load;
use crate::supervised;
use crate::table::Row;

const MANY: Load = Load { runs: 500, concurrency: 64 };

pub(super) fn measure(bench: &Bench) -> Result<Vec<Row>> {
    let workload = supervised::workload(Duration::ZERO);
    let cpu = |load| -> Result<Row> {
        let trials = bench.trials(&workload, load, bench.repeat)?;
        Ok(trials.row("CPU per run, ms", 2, |trial| trial.cpu.as_secs_f64() * 1e3))
    };
    let (mut row, first_run) = (cpu(MANY)?, cpu(Load::ONE)?);
    for (name, total) in &mut row.figures {
        let first = first_run.figures.iter().find(|(other, _)| other == name);
        *total = (*total - first.map_or(0.0, |(_, first)| *first)) / (MANY.runs - 1) as f64;
    }
    Ok(vec![row])
}
