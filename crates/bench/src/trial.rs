//! One contender doing some runs in a new process, measured and then checked.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use wait4::Wait4;

use crate::child::Load;
use crate::model::{self, Model, Script, Tally};

const FLOW_FILE: &str = "flow.yaml";

/// A flow, the model's side of it, and what each run must come to.
pub(crate) struct Workload {
    pub flow: Value,
    pub script: Script,
    pub calls: usize,
    pub result: String,
}

/// A way to do the runs.
pub(crate) enum Contender {
    Floor,
    Embedded,
    /// The `run` command of this binary, which does a single run.
    Command(PathBuf),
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
            Self::Floor => "Floor",
            Self::Embedded => "Embedded",
            Self::Command(_) => "Command",
        }
    }

    pub(crate) fn can_take(&self, load: Load) -> bool {
        load.runs == 1 || !matches!(self, Self::Command(_))
    }

    pub(crate) fn trial(&self, workload: &Workload, load: Load) -> Result<Trial> {
        let folder = tempfile::tempdir()?;
        let [output, errors] = ["output", "errors"].map(|name| folder.path().join(name));
        // JSON is YAML.
        fs::write(folder.path().join(FLOW_FILE), format!("{:#}", workload.flow))?;
        let model = Model::start(&workload.script)?;
        let mut command = self.command(load)?;
        // The caller's keys, proxies, settings and stored runs stay out of it.
        command.env_clear().current_dir(&folder).env("REDRAFT_HOME", folder.path().join("home"));
        command.env("OPENAI_BASE_URL", &model.url).env("OPENAI_API_KEY", "none");
        command.env("REDRAFT_MODEL", "openai/gpt-4o");
        command.stdin(Stdio::null()).stdout(File::create(&output)?).stderr(File::create(&errors)?);

        let started = Instant::now();
        let ended = command.spawn().and_then(Wait4::wait4);
        let wall = started.elapsed();
        let tally = model.stop()?;
        let wait4::ResUse { status, rusage } = ended.context("it could not be started")?;

        ensure!(status.success(), "{status}\n{}", fs::read_to_string(errors)?);
        workload.verify(load.runs, &tally, &fs::read_to_string(output)?)?;
        Ok(Trial { wall, cpu: rusage.utime + rusage.stime, peak_bytes: rusage.maxrss, tally })
    }

    fn command(&self, load: Load) -> Result<Command> {
        let load = [load.runs, load.concurrency].map(|number| number.to_string());
        let mut command = Command::new(match self {
            Self::Command(binary) => binary.clone(),
            Self::Floor | Self::Embedded => std::env::current_exe()?,
        });
        match self {
            Self::Floor => command.arg("floor").args(load),
            Self::Embedded => command.args(["embedded", FLOW_FILE]).args(load),
            Self::Command(_) => command.args(["run", FLOW_FILE, &model::request(0)]),
        };
        Ok(command)
    }
}

impl Workload {
    fn verify(&self, runs: usize, tally: &Tally, output: &str) -> Result<()> {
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
