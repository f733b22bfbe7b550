//! One contender doing some runs in a new process, measured and then checked.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tempfile::TempDir;
use wait4::Wait4;

use crate::child::Load;
use crate::model::{self, Model, Script, Tally};

pub(crate) const FLOW_FILE: &str = "flow.yaml";
pub(crate) const ROWS_FILE: &str = "rows.csv";
pub(crate) const RESULTS_FILE: &str = "results.jsonl";

/// A flow, the model's side of it, and what each run must come to.
pub(crate) struct Workload {
    pub flow: Value,
    pub script: Script,
    pub calls: usize,
    pub result: String,
}

/// A way to do the runs.
pub(crate) enum Contender {
    /// The program in `graph-flow/`.
    GraphFlow(PathBuf),
    Floor,
    Embedded,
    /// The `run` command of this binary, which does a single run.
    Command(PathBuf),
    /// The `batch` command of this binary, with a row for each run.
    Batch(PathBuf),
}

/// What one process took.
pub(crate) struct Trial {
    pub wall: Duration,
    /// User and system time.
    pub cpu: Duration,
    pub peak_bytes: u64,
    pub tally: Tally,
}

impl Contender {
    pub(crate) fn name(&self) -> &'static str {
        match self {
            Self::GraphFlow(_) => "graph-flow",
            Self::Floor => "Floor",
            Self::Embedded => "Embedded",
            Self::Command(_) => "Command",
            Self::Batch(_) => "Batch",
        }
    }

    pub(crate) fn can_take(&self, load: Load) -> bool {
        load.runs == 1 || !matches!(self, Self::Command(_))
    }

    pub(crate) fn trial(&self, workload: &Workload, load: Load) -> Result<Trial> {
        let folder = folder_with(&workload.flow)?;
        let [output, errors] = ["output", "errors"].map(|name| folder.path().join(name));
        write_rows(&folder.path().join(ROWS_FILE), load.runs)?;
        let model = Model::start(&workload.script)?;
        let mut command = self.command(load)?;
        isolate(&mut command, folder.path(), &model.url)
            .stdout(File::create(&output)?)
            .stderr(File::create(&errors)?);

        let started = Instant::now();
        let ended = command.spawn().and_then(Wait4::wait4);
        let wall = started.elapsed();
        let tally = model.stop()?;
        let wait4::ResUse { status, rusage } = ended.context("it could not be started")?;

        ensure!(status.success(), "{status}\n{}", fs::read_to_string(errors)?);
        let output = match self {
            Self::Batch(_) => common_output(&folder.path().join(RESULTS_FILE), load.runs)?,
            _ => fs::read_to_string(output)?,
        };
        workload.verify(load.runs, &tally, &output)?;
        Ok(Trial { wall, cpu: rusage.utime + rusage.stime, peak_bytes: rusage.maxrss, tally })
    }

    fn command(&self, load: Load) -> Result<Command> {
        let load = [load.runs, load.concurrency].map(|number| number.to_string());
        let mut command = Command::new(match self {
            Self::GraphFlow(binary) | Self::Command(binary) | Self::Batch(binary) => binary.clone(),
            Self::Floor | Self::Embedded => std::env::current_exe()?,
        });
        match self {
            Self::GraphFlow(_) => command.args([FLOW_FILE, ROWS_FILE, &load[1]]),
            Self::Floor => command.arg("floor").args(load),
            Self::Embedded => command.args(["embedded", FLOW_FILE]).args(load),
            Self::Command(_) => command.args(["run", FLOW_FILE, &model::request(0)]),
            Self::Batch(_) => command.args([
                "batch",
                FLOW_FILE,
                ROWS_FILE,
                "--out",
                RESULTS_FILE,
                "--concurrency",
                &load[1],
            ]),
        };
        Ok(command)
    }
}

pub(crate) fn folder_with(flow: &Value) -> Result<TempDir> {
    let folder = tempfile::tempdir()?;
    // JSON is YAML.
    fs::write(folder.path().join(FLOW_FILE), format!("{flow:#}"))?;
    Ok(folder)
}

pub(crate) fn write_rows(path: &Path, runs: usize) -> Result<()> {
    let mut rows = BufWriter::new(File::create(path)?);
    writeln!(rows, "request")?;
    (0..runs).try_for_each(|run| writeln!(rows, "{}", model::request(run)))?;
    Ok(rows.flush()?)
}

/// The text that every row of a batch ended with, if they are all there and in order.
pub(crate) fn common_output(results: &Path, runs: usize) -> Result<String> {
    let (mut first, mut rows) = (None, 0);
    for line in BufReader::new(File::open(results)?).lines() {
        let result: Value = serde_json::from_str(&line?)?;
        ensure!(result["inputs"]["request"] == model::request(rows), "the rows are out of order");
        let output = result["output"].as_str().unwrap_or_default();
        ensure!(output == first.get_or_insert_with(|| output.to_owned()), "the results differ");
        rows += 1;
    }
    ensure!(rows == runs, "there are {rows} results, not {runs}");
    first.context("there were no runs")
}

/// Keeps the caller's keys, proxies, settings and stored runs out of a command.
pub(crate) fn isolate<'a>(command: &'a mut Command, folder: &Path, model: &str) -> &'a mut Command {
    command.env_clear().current_dir(folder).env("REDRAFT_HOME", folder.join("home"));
    command.env("OPENAI_BASE_URL", model).env("OPENAI_API_KEY", "none");
    command.env("REDRAFT_MODEL", "openai/gpt-4o").stdin(Stdio::null())
}

impl Workload {
    pub(crate) fn verify(&self, runs: usize, tally: &Tally, output: &str) -> Result<()> {
        for run in 0..runs {
            let calls = tally.calls.get(&run).copied().unwrap_or(0);
            ensure!(calls == self.calls, "run {run} made {calls} calls, not {}", self.calls);
        }
        ensure!(output.trim_end() == self.result, "the runs did not end with the final text");
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_trial_counts_only_if_every_run_made_its_calls_and_ended_well() {
        let workload = crate::supervised::workload(Duration::ZERO);
        let verify = |calls: &[usize], output: &str| {
            let mut tally = Tally::default();
            tally.calls.extend(calls.iter().copied().enumerate());
            workload.verify(2, &tally, output).map_err(|error| error.to_string())
        };
        assert_eq!(verify(&[8, 8], &workload.result), Ok(()));
        assert_eq!(verify(&[7, 9], &workload.result).unwrap_err(), "run 0 made 7 calls, not 8");
        assert_eq!(verify(&[8], &workload.result).unwrap_err(), "run 1 made 0 calls, not 8");
        assert!(verify(&[8, 8], "FINAL").unwrap_err().contains("final text"));
    }
}
