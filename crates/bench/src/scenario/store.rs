//! The commands that look back, on a store of 100,000 runs.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;
use std::{fs, io};

use anyhow::{Context, Result, ensure};
use redraft_runtime::{Filter, Line, Runtime, Scripted, Verdict, json};
use tokio::task::JoinSet;
use wait4::Wait4;

use super::{Bench, median};
use crate::supervised::prose;
use crate::table::Row;
use crate::trial::Contender;

const RUNS: usize = 100_000;
/// Runs that start together share their commits.
const WAVE: usize = 1_000;
const FLOW: &str = "
inputs: { request: string }
models: { default: openai/gpt-4o }
steps:
  writer: { role: writer, next: reviewer }
  reviewer: { role: reviewer, routes: { proceed: end, retry: { to: writer, max: 2 } } }
";

pub(super) fn measure(bench: &Bench) -> Result<Vec<Row>> {
    let Some(binary) = bench.binary() else { return Ok(Vec::new()) };
    let contender = Contender::Command(binary.to_owned());
    let (home, began) = (tempfile::tempdir()?, Instant::now());
    let file = home.path().join("runs.db");
    // In another process, since a child's peak memory starts from its parent's.
    let filled = Command::new(std::env::current_exe()?).arg("fill-store").arg(&file).output()?;
    ensure!(filled.status.success(), "{}", String::from_utf8_lossy(&filled.stderr));
    let oldest = String::from_utf8(filled.stdout)?;
    fs::write(home.path().join("usual.yaml"), FLOW)?;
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
    // These read every run that they are given, so each comes at two sizes.
    let scans = [
        ("stats rare", "1,000 runs"),
        ("stats usual", "99,000 runs"),
        ("rerun --all usual.yaml -n 2000", "8,000 calls reused, 0 paid"),
        ("rerun --all usual.yaml -n 20000", "44,000 calls reused, 0 paid"),
    ];
    let medians = |line: &str, expected| -> Result<_> {
        let mut command = Command::new(binary);
        command.args(line.replace("OLDEST", oldest.trim()).split(' ')).current_dir(&home);
        command.env_clear().env("REDRAFT_HOME", home.path());
        let trials = (0..bench.repeat.get()).map(|_| trial(&mut command, expected));
        let (times, peaks) = trials.collect::<Result<(_, _)>>().context(line.to_owned())?;
        Ok((median(times), median(peaks)))
    };
    let row =
        |measure, figure| Row { measure, decimals: 1, figures: vec![(contender.name(), figure)] };
    let mut rows = Vec::new();
    for (line, expected) in commands {
        rows.push(row(format!("`{line}`, ms (goal: 50)"), medians(line, expected)?.0));
    }
    for (line, expected) in scans {
        let (millis, peak) = medians(line, expected)?;
        rows.extend([
            row(format!("`{line}`, ms"), millis),
            row(format!("`{line}`, peak MiB"), peak),
        ]);
    }
    Ok(rows)
}

/// The wall time in milliseconds, and the peak memory in MiB.
fn trial(command: &mut Command, expected: &str) -> Result<(f64, f64)> {
    let (reader, writer) = io::pipe()?;
    let began = Instant::now();
    let child = command.stdout(writer.try_clone()?).stderr(writer).spawn()?;
    // The command holds the pipe open until it is given something else.
    command.stdout(Stdio::null()).stderr(Stdio::null());
    let output = io::read_to_string(reader)?;
    let wait4::ResUse { status, rusage } = child.wait4()?;
    let took = began.elapsed();
    ensure!(status.success(), "{output}");
    ensure!(output.contains(expected), "it lacks `{expected}`");
    Ok((took.as_secs_f64() * 1e3, rusage.maxrss as f64 / f64::from(1 << 20)))
}

/// Prints the start of the oldest run's id. The runs that get listed and shown, the oldest and the
/// newest, are long. Those between are short, or filling would take many minutes.
#[tokio::main]
pub(crate) async fn fill(file: &Path) -> Result<()> {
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
            drop(outcome??);
        }
        if first == 0 {
            let runs = runtime.journal().runs(Filter::default()).await?;
            println!("{}", &runs.last().context("no run was stored")?.id[..12]);
        }
    }
    Ok(())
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
