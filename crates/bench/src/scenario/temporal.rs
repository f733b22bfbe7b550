//! A batch of the supervisor workload on a Temporal server, which is done by two workers.

use std::fs::{self, File};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use wait4::Wait4;

use super::{Bench, MIB, median};
use crate::model::Model;
use crate::supervised;
use crate::table::Row;
use crate::trial::{FLOW_FILE, RESULTS_FILE, ROWS_FILE, common_output, isolate, write_rows};

const RUNS: usize = 200;
const CONCURRENCY: &str = "50";
const WORKERS: usize = 2;
const FIGURES: [(&str, usize); 4] = [
    ("Runs a second", 1),
    ("Workers' CPU ms per run", 0),
    ("Node's CPU ms per run", 0),
    ("A worker's peak MiB", 0),
];

pub(super) fn measure(bench: &Bench) -> Result<Vec<Row>> {
    let Some(address) = &bench.temporal else {
        eprintln!("Skipped: it needs a server, at `--temporal ADDRESS`.");
        return Ok(Vec::new());
    };
    let Some(binary) = bench.binary() else { return Ok(Vec::new()) };
    let redraft = || {
        let mut command = Command::new(binary);
        command.args(["--temporal", address]);
        command
    };
    let trials: Vec<_> = (0..bench.repeat.get()).map(|_| trial(&redraft)).collect::<Result<_>>()?;
    let rows = FIGURES.iter().enumerate().map(|(index, &(measure, decimals))| {
        let figure = median(trials.iter().map(|trial| trial[index]).collect());
        Row { measure: measure.to_owned(), decimals, figures: vec![("On Temporal", figure)] }
    });
    Ok(rows.collect())
}

fn trial(redraft: &impl Fn() -> Command) -> Result<[f64; FIGURES.len()]> {
    let (folder, workload) = (tempfile::tempdir()?, supervised::workload(Duration::ZERO));
    let (folder, model) = (folder.path(), Model::start(&workload.script)?);
    fs::write(folder.join(FLOW_FILE), format!("{:#}", workload.flow))?;
    write_rows(&folder.join(ROWS_FILE), RUNS)?;
    let start = |arguments: &[&str], errors: Stdio| {
        let mut command = redraft();
        isolate(&mut command, folder, &model.url).args(arguments).stderr(errors);
        command.envs(std::env::vars().filter(|(name, _)| name.starts_with("TEMPORAL_")));
        // A queue of its own keeps the trial apart from real runs, and from real workers.
        command.env("REDRAFT_TASK_QUEUE", format!("redraft-bench-{}", folder.display())).spawn()
    };
    let workers = (0..WORKERS).map(|_| start(&["worker"], Stdio::null()));
    let mut workers = Workers(workers.collect::<Result<_, _>>()?);

    let batch = ["batch", FLOW_FILE, ROWS_FILE, "--out", RESULTS_FILE, "-c", CONCURRENCY];
    let started = Instant::now();
    let node = start(&batch, File::create(folder.join("errors"))?.into())?.wait4()?;
    let wall = started.elapsed();
    ensure!(node.status.success(), "{}", fs::read_to_string(folder.join("errors"))?);

    let (mut cpu, mut peak) = (Duration::ZERO, 0);
    while let Some(mut worker) = workers.0.pop() {
        worker.kill()?;
        let usage = worker.wait4()?.rusage;
        (cpu, peak) = (cpu + usage.utime + usage.stime, peak.max(usage.maxrss));
    }
    workload.verify(RUNS, &model.stop()?, &common_output(&folder.join(RESULTS_FILE), RUNS)?)?;
    let per_run = |cpu: Duration| cpu.as_secs_f64() * 1e3 / RUNS as f64;
    let node = per_run(node.rusage.utime + node.rusage.stime);
    Ok([RUNS as f64 / wall.as_secs_f64(), per_run(cpu), node, peak as f64 / MIB])
}

/// Ends those that a failed trial leaves.
struct Workers(Vec<Child>);

impl Drop for Workers {
    fn drop(&mut self) {
        for worker in &mut self.0 {
            let _ = worker.kill().and_then(|()| worker.wait());
        }
    }
}
