//! `redraft serve` in a process of its own, and a client for it.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, ensure};
use reqwest::Response;
use serde_json::{Value, json};
use tempfile::TempDir;
use wait4::Wait4;

use crate::trial::isolate;

pub(crate) const NAME: &str = "`redraft serve`";
const TOKEN: &str = "bench";

pub(crate) struct Served {
    pub client: Client,
    process: Child,
    _folder: TempDir,
}

#[derive(Clone)]
pub(crate) struct Client {
    http: reqwest::Client,
    url: String,
}

impl Served {
    pub(crate) fn start(binary: &Path, flow: &Value, model: &str, places: usize) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let log = folder.path().join("log");
        fs::write(folder.path().join("flow.yaml"), format!("{flow:#}"))?;
        let mut command = Command::new(binary);
        command.args(["serve", ".", "--port", "0", "--concurrency", &places.to_string()]);
        isolate(&mut command, folder.path(), model).env("REDRAFT_TOKEN", TOKEN);
        let mut process = command.stdout(Stdio::piped()).stderr(File::create(&log)?).spawn()?;
        let output = BufReader::new(process.stdout.take().context("the server has no output")?);
        let url = output
            .lines()
            .next()
            .with_context(|| fs::read_to_string(log).unwrap_or_default())??;
        Ok(Self { client: Client { http: loopback_client()?, url }, process, _folder: folder })
    }

    /// Ends the process, and returns its peak memory in bytes.
    pub(crate) fn stop(mut self) -> Result<u64> {
        self.process.kill()?;
        Ok(self.process.wait4()?.rusage.maxrss)
    }
}

pub(crate) fn loopback_client() -> Result<reqwest::Client> {
    Ok(reqwest::Client::builder().no_proxy().build()?)
}

impl Client {
    /// Starts a run, and opens its event stream.
    pub(crate) async fn follow(&self, request: &str) -> Result<Response> {
        let start = self.http.post(format!("{}v1/flows/flow/runs?stream=true", self.url));
        let body = json!({ "inputs": { "request": request } }).to_string();
        let started = start.bearer_auth(TOKEN).body(body).send().await?.text().await?;
        let run: Value = serde_json::from_str(&started)?;
        let id = run["id"].as_str().context(started)?;
        let events = self.http.get(format!("{}v1/runs/{id}/events", self.url));
        Ok(events.bearer_auth(TOKEN).send().await?.error_for_status()?)
    }
}

/// Gives `take` the JSON of each server-sent event, and fails if a numbered one is missing.
pub(crate) async fn read_events(mut stream: Response, mut take: impl FnMut(Value)) -> Result<()> {
    let (mut pending, mut number) = (Vec::new(), 0);
    while let Some(chunk) = stream.chunk().await? {
        pending.extend_from_slice(&chunk);
        let whole = pending.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1);
        for line in std::str::from_utf8(&pending[..whole])?.lines() {
            match line.split_once(": ") {
                Some(("data", json)) => take(serde_json::from_str(json)?),
                Some(("id", id)) => {
                    number += 1;
                    ensure!(id.parse() == Ok(number), "event {id} came in place of {number}");
                }
                _ => {}
            }
        }
        pending.drain(..whole);
    }
    Ok(())
}
