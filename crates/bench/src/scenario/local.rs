//! The model in Redraft's process beside the same one on `llama-server`, each on one thread.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::{Bench, median};
use crate::prose::Prose;
use crate::table::Row;
use crate::trial::{FLOW_FILE, folder_with, isolate};

const MODELS: [(&str, &str); 2] = [
    ("llama-server", "openai/smollm2"),
    ("In process", "local/HuggingFaceTB/SmolLM2-135M-Instruct"),
];
const PROMPT_WORDS: [usize; 2] = [100, 1_000];
/// What the local model needs to find or fetch its weights.
const KEPT_VARIABLES: [&str; 4] = ["HOME", "XDG_CACHE_HOME", "REDRAFT_CACHE", "HF_ENDPOINT"];

/// In tokens a second.
struct Speeds {
    prompt: f64,
    reply: f64,
}

pub(super) fn measure(bench: &Bench) -> Result<Vec<Row>> {
    let Ok(server) = std::env::var("LLAMA_SERVER_URL") else {
        eprintln!("Skipped: it needs the server that `.ci/llama-server` starts.");
        return Ok(Vec::new());
    };
    let Some(binary) = bench.binary() else { return Ok(Vec::new()) };
    let (mut prose, mut rows) = (Prose::new(), Vec::new());
    for words in PROMPT_WORDS {
        let mut trials = MODELS.map(|_| Vec::new());
        for _ in 0..bench.repeat.get() {
            // New words each time, or the server would answer from its cache.
            let request = format!("{}\n\nWrite a long story about a harbour.", prose.words(words));
            for ((name, model), trials) in MODELS.iter().zip(&mut trials) {
                trials.push(trial(binary, &server, model, &request).context(*name)?);
            }
        }
        let row = |what: &str, figure: fn(&Speeds) -> f64| {
            let medians = trials.iter().map(|trials| median(trials.iter().map(figure).collect()));
            let figures = MODELS.iter().map(|(name, _)| *name).zip(medians).collect();
            Row { measure: format!("{what} {words} words, tokens a second"), decimals: 0, figures }
        };
        rows.extend([row("Prompt of", |it| it.prompt), row("Reply to", |it| it.reply)]);
    }
    Ok(rows)
}

fn trial(binary: &Path, server: &str, model: &str, request: &str) -> Result<Speeds> {
    let writer = json!({ "role": "writer", "system": "Write.", "max_tokens": 128, "next": "end" });
    let flow = json!({ "inputs": { "request": "string" }, "steps": { "writer": writer } });
    let (folder, mut command) = (folder_with(&flow)?, Command::new(binary));
    let mut run = isolate(&mut command, folder.path(), server)
        .envs(std::env::vars().filter(|(name, _)| KEPT_VARIABLES.contains(&name.as_str())))
        .env("REDRAFT_LOCAL_THREADS", "1")
        .args(["run", FLOW_FILE, request, "--events", "--model", model])
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()?;
    let mut events = Vec::new();
    for line in BufReader::new(run.stdout.take().context("there is no output")?).lines() {
        events.push((Instant::now(), serde_json::from_str::<Value>(&line?)?));
    }
    // A reply that reaches the cap fails its run, and is timed all the same.
    run.wait()?;
    let first = |kind: &str| {
        let found = events.iter().find(|(_, event)| event["type"] == kind);
        found.with_context(|| format!("the run had no `{kind}` event"))
    };
    let ((asked, _), (begun, _)) = (first("step_started")?, first("delta")?);
    let (ended, call) = first("call_finished")?;
    let tokens = |key: &str| call["usage"][key].as_f64().context("the tokens were not counted");
    let (input, output) = (tokens("input_tokens")?, tokens("output_tokens")?);
    ensure!(output > 1.0, "the reply is too short to time");
    Ok(Speeds {
        prompt: input / (*begun - *asked).as_secs_f64(),
        reply: (output - 1.0) / (*ended - *begun).as_secs_f64(),
    })
}
