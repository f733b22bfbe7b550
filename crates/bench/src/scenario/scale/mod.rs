//! Each feature through each interface, at a usual size and at ten times it.

mod cases;

use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use wait4::{ResourceUsage, Wait4};

use self::cases::{CASES, Case, Job};
use super::{Bench, MIB};
use crate::model::{self, Model};
use crate::served::{Client, Served};
use crate::table::Row;
use crate::trial::{ROWS_FILE, folder_with, isolate, write_rows};

/// The exit code of a run that waits for a person.
const WAITING: i32 = 4;

/// One use of an interface, by a process of its own.
#[derive(Clone, Copy)]
enum Probe {
    /// `redraft run`, with these further arguments.
    Run(&'static str),
    /// `redraft batch`, with every row at once.
    Batch,
    /// Another command, which calls no model.
    Command(&'static str),
    Embedded,
    /// Starts a run on `redraft serve`, and reads the answer to its end.
    Post(&'static str),
    /// `RUN` stands for the run that the last [`Probe::Post`] started.
    Get(&'static str),
}

pub(super) fn measure(bench: &Bench) -> Result<Vec<Row>> {
    let Some(binary) = bench.binary() else { return Ok(Vec::new()) };
    let mut rows = Vec::new();
    for case in CASES {
        let [usual, large] = [1, 10].map(|times| probe_all(binary, case, case.size * times));
        for ((probe, usual), large) in case.probes.iter().zip(usual?).zip(large?) {
            let cpu = |it: &ResourceUsage| (it.utime + it.stime).as_secs_f64() * 1e3;
            let peak = |it: &ResourceUsage| it.maxrss as f64 / MIB;
            let figures = vec![
                ("Usual, CPU ms", cpu(&usual)),
                ("Tenfold, CPU ms", cpu(&large)),
                ("Usual, peak MiB", peak(&usual)),
                ("Tenfold, peak MiB", peak(&large)),
            ];
            let measure = format!("{} {}: `{}`", case.size, case.name, probe.name());
            rows.push(Row { measure, decimals: 0, figures });
        }
    }
    Ok(rows)
}

/// The probes share a store, so each finds the runs of those before it.
fn probe_all(binary: &Path, case: &Case, size: usize) -> Result<Vec<ResourceUsage>> {
    let job = (case.job)(size);
    let folder = folder_with(&job.flow)?;
    write_rows(&folder.path().join(ROWS_FILE), job.runs)?;
    let take = |probe: &Probe| {
        let failure = || format!("`{}` on {size} {}", probe.name(), case.name);
        probe.take(binary, folder.path(), &job).with_context(failure)
    };
    case.probes.iter().map(take).collect()
}

impl Probe {
    fn name(self) -> String {
        match self {
            Self::Run(more) => format!("run {more}").trim_end().to_owned(),
            Self::Batch => "batch".to_owned(),
            Self::Command(line) => line.to_owned(),
            Self::Embedded => "Runtime::run".to_owned(),
            Self::Post(path) => format!("POST {path}"),
            Self::Get(path) => format!("GET {path}"),
        }
    }

    fn take(self, binary: &Path, folder: &Path, job: &Job) -> Result<ResourceUsage> {
        let model = Model::start(&job.script)?;
        let (this, runs) = (std::env::current_exe()?, job.runs);
        let execute = |program: &Path, line: &str| execute(program, line, folder, &model.url);
        let usage = match self {
            Self::Run(more) => execute(binary, &format!("run flow.yaml (#0) {more}")),
            Self::Batch => {
                execute(binary, &format!("batch flow.yaml {ROWS_FILE} --out out.csv -c {runs}"))
            }
            Self::Command(line) => execute(binary, line),
            Self::Embedded => execute(&this, &format!("embedded flow.yaml {runs} {runs}")),
            Self::Post(_) | Self::Get(_) => {
                let server = Served::start(binary, folder, &model.url, 1)?;
                let asked = self.ask(&server.client, folder);
                let usage = server.stop();
                asked.and(usage)
            }
        };
        let (calls, usage): (usize, _) = (model.stop()?.calls.values().sum(), usage?);
        let is_reading = matches!(self, Self::Command(_) | Self::Get(_));
        let expected = if is_reading { 0 } else { job.calls * runs };
        ensure!(calls == expected, "it made {calls} calls, not {expected}");
        Ok(usage)
    }

    #[tokio::main(flavor = "current_thread")]
    async fn ask(self, client: &Client, folder: &Path) -> Result<()> {
        let (request, last_run) = (model::request(0), folder.join("last-run"));
        let mut answer = match self {
            Self::Post(path) if path.contains("chat") => {
                let messages = json!([{ "role": "user", "content": request }]);
                let body = json!({ "model": "flow", "messages": messages, "stream": true });
                client.send(path, Some(body)).await?
            }
            Self::Post(path) => {
                let body = json!({ "inputs": { "request": request } });
                let answer = client.send(path, Some(body)).await?.bytes().await?;
                let run: Value = serde_json::from_slice(&answer)?;
                ensure!(run["status"] == "completed", "the run is {}", run["status"]);
                return Ok(fs::write(last_run, run["id"].as_str().context("it has no id")?)?);
            }
            Self::Get(path) => {
                let run = fs::read_to_string(last_run).unwrap_or_default();
                client.send(&path.replace("RUN", &run), None).await?
            }
            _ => return Ok(()),
        };
        // Nothing is kept, since a child's peak memory starts from its parent's.
        while answer.chunk().await?.is_some() {}
        Ok(())
    }
}

fn execute(program: &Path, line: &str, folder: &Path, model: &str) -> Result<ResourceUsage> {
    let (mut command, errors) = (Command::new(program), folder.join("errors"));
    isolate(&mut command, folder, model).args(line.split_whitespace());
    let ended = command.stdout(Stdio::null()).stderr(File::create(&errors)?).spawn()?.wait4()?;
    ensure!(matches!(ended.status.code(), Some(0 | WAITING)), "{}", fs::read_to_string(errors)?);
    Ok(ended.rusage)
}
