//! The commands that look back, on a store of 100,000 runs.

use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use redraft_runtime::{Filter, Line, Runtime, Scripted, Verdict, json};
use tokio::task::JoinSet;

use super::{Bench, median};
use crate::supervised::prose;
use crate::table::Row;
use crate::trial::Contender;

const RUNS: usize = 100_000;
/// Runs that start together share their commits.
const WAVE: usize = 1_000;
const FLOW: &str = "
inputs: { request: string }
steps:
  writer: { role: writer, next: reviewer }
  reviewer: { role: reviewer, routes: { proceed: end, retry: { to: writer, max: 2 } } }
";

pub(super) fn measure(bench: &Bench) -> Result<Vec<Row>> {
    let command = bench.contenders.iter().find(|it| matches!(it, Contender::Command(_)));
    let Some(contender @ Contender::Command(binary)) = command else {
        eprintln!("Skipped: it times the command, so it needs `--redraft PATH`.");
        return Ok(Vec::new());
    };
    let (home, began) = (tempfile::tempdir()?, Instant::now());
    let file = home.path().join("runs.db");
    let oldest = fill(&file)?;
    let megabytes = file.metadata()?.len() / 1_000_000;
    eprintln!("Stored {RUNS} runs, {megabytes} MB, in {:.0?}.", began.elapsed());

    // Each with what its output must hold.
    let commands = [
        ("runs", "loop_limit"),
        ("runs --flow rare", "rare"),
        ("runs --status escalated --since 1d", "loop_limit"),
        ("runs --approved", "approved"),
        // No index serves it and nothing matches, so every run is looked at.
        ("runs --reason budget --json", "[]"),
        ("show last", "changes from draft 2"),
        ("show OLDEST", "changes from draft 2"),
    ];
    let row = |(line, expected): (&str, &str)| {
        let mut command = Command::new(binary);
        command.args(line.replace("OLDEST", &oldest).split(' ')).current_dir(&home);
        command.env_clear().env("REDRAFT_HOME", home.path());
        let times = (0..bench.repeat.get()).map(|_| millis(&mut command, expected));
        let figure = median(times.collect::<Result<_>>().context(line.to_owned())?);
        let measure = format!("`{line}`, ms (goal: 50)");
        Ok(Row { measure, decimals: 1, figures: vec![(contender.name(), figure)] })
    };
    commands.into_iter().map(row).collect()
}

fn millis(command: &mut Command, expected: &str) -> Result<f64> {
    let began = Instant::now();
    let output = command.output()?;
    let took = began.elapsed();
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    ensure!(String::from_utf8_lossy(&output.stdout).contains(expected), "it lacks `{expected}`");
    Ok(took.as_secs_f64() * 1e3)
}

/// Returns the start of the oldest run's id. The runs that get listed and shown, the oldest and the
/// newest, are long. Those between are short, or filling would take many minutes.
#[tokio::main]
async fn fill(file: &Path) -> Result<String> {
    let mut oldest = String::new();
    for first in (0..RUNS).step_by(WAVE) {
        let is_long = first == 0 || first + WAVE == RUNS;
        // A scripted model keeps every request, so each wave has its own.
        let runtime = Runtime::builder().model(model(is_long)).journal(file).build()?;
        let flow = runtime.load_str(if first == 0 { "rare.yaml" } else { "usual.yaml" }, FLOW)?;
        let mut wave = JoinSet::new();
        for number in first..first + WAVE {
            let (runtime, flow) = (runtime.clone(), flow.clone());
            let inputs = json!({ "request": format!("Post {number}") });
            wave.spawn(async move { runtime.run(&flow, inputs).await });
        }
        while let Some(outcome) = wave.join_next().await {
            outcome??;
        }
        if first == 0 {
            let runs = runtime.journal().runs(Filter::default()).await?;
            oldest = runs.last().context("no run was stored")?.id[..12].to_owned();
        }
    }
    Ok(oldest)
}

/// A long run has three drafts of 4 KB, and runs out. A short one has one small draft, approved.
fn model(is_long: bool) -> Scripted {
    let mut drafts = 0;
    Scripted::new().otherwise(move |request| match (&*request.step, is_long) {
        ("writer", _) => {
            drafts += 1;
            Line::from(prose(&format!("Draft {drafts}"), if is_long { 4000 } else { 200 }))
        }
        (_, true) => Verdict::retry(prose("Review", 1000)).into(),
        (_, false) => json!({ "feedback": "Good.", "score": 90, "action": "proceed" }).into(),
    })
}
