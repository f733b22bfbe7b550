//! A batch, and one ten times its size. Neither memory nor the time per row should grow.

use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use super::{Bench, MIB};
use crate::child::Load;
use crate::model::{Rule, Script};
use crate::table::Row;
use crate::trial::{Contender, Trial, Workload};

const SIZES: [(&str, usize); 2] = [("10,000", 10_000), ("100,000", 100_000)];
const CONCURRENCY: usize = 64;

/// A figure, from a trial and its number of rows.
type Figure = fn(&Trial, f64) -> f64;

const FIGURES: [(&str, usize, Figure); 3] = [
    ("peak MiB", 1, |trial, _| trial.peak_bytes as f64 / MIB),
    ("ms per row", 3, |trial, rows| trial.wall.as_secs_f64() * 1e3 / rows),
    ("CPU ms per row", 3, |trial, rows| trial.cpu.as_secs_f64() * 1e3 / rows),
];

pub(super) fn measure(bench: &Bench) -> Result<Vec<Row>> {
    let Some(batch) = bench.contenders.iter().find(|it| matches!(it, Contender::Batch(_))) else {
        eprintln!("It is left out: only `--redraft PATH` can run a batch.");
        return Ok(Vec::new());
    };
    let [small, large] =
        SIZES.map(|(_, runs)| batch.trial(&workload(), Load { runs, concurrency: CONCURRENCY }));
    let (trials, mut rows) = ([small?, large?], Vec::new());
    for (unit, decimals, figure) in FIGURES {
        let [small, large] = [0, 1].map(|size| figure(&trials[size], SIZES[size].1 as f64));
        let row = |measure, decimals, figure| Row {
            measure,
            decimals,
            figures: vec![(batch.name(), figure)],
        };
        rows.push(row(format!("{} rows, {unit}", SIZES[0].0), decimals, small));
        rows.push(row(format!("{} rows, {unit}", SIZES[1].0), decimals, large));
        rows.push(row(format!("Their ratio in {unit}"), 2, large / small));
    }
    Ok(rows)
}

/// One short call a row, so that the batch's own work is as large a share as it can be.
fn workload() -> Workload {
    let flow = json!({
        "inputs": { "request": "string" },
        "steps": { "writer": { "role": "writer", "next": "end" } },
    });
    let result = ["Remote work gives people back their mornings."; 20].join(" ");
    let script = Script {
        rules: vec![Rule::new(&[], &result)],
        latency: Duration::ZERO,
        per_token: Duration::ZERO,
    };
    Workload { flow, script, calls: 1, result }
}
