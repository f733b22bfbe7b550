//! `redraft serve` in a process of its own, and a client for it.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, ensure};
use reqwest::Response;
use serde_json::{Value, json};
use wait4::{ResourceUsage, Wait4};

use crate::trial::isolate;

pub(crate) const NAME: &str = "`redraft serve`";
const TOKEN: &str = "bench";

pub(crate) struct Served {
    pub client: Client,
    process: Child,
}

#[derive(Clone)]
pub(crate) struct Client {
    http: reqwest::Client,
    url: String,
}

impl Served {
    pub(crate) fn start(binary: &Path, folder: &Path, model: &str, places: usize) -> Result<Self> {
        let log = folder.join("log");
        let mut command = Command::new(binary);
        command.args(["serve", ".", "--port", "0", "--concurrency", &places.to_string()]);
        isolate(&mut command, folder, model).env("REDRAFT_TOKEN", TOKEN);
        let mut process = command.stdout(Stdio::piped()).stderr(File::create(&log)?).spawn()?;
        let output = BufReader::new(process.stdout.take().context("the server has no output")?);
        let url = output
            .lines()
            .next()
            .with_context(|| fs::read_to_string(log).unwrap_or_default())??;
        Ok(Self { client: Client { http: loopback_client()?, url }, process })
    }

    /// Ends the process, and returns what it took.
    pub(crate) fn stop(mut self) -> Result<ResourceUsage> {
        self.process.kill()?;
        Ok(self.process.wait4()?.rusage)
    }
}

pub(crate) fn loopback_client() -> Result<reqwest::Client> {
    Ok(reqwest::Client::builder().no_proxy().build()?)
}

impl Client {
    /// Sends a POST if there is a body, and else a GET.
    pub(crate) async fn send(&self, path: &str, body: Option<Value>) -> Result<Response> {
        let url = format!("{}{path}", self.url.trim_end_matches('/'));
        let request = match body {
            Some(body) => self.http.post(url).body(body.to_string()),
            None => self.http.get(url),
        };
        Ok(request.bearer_auth(TOKEN).send().await?.error_for_status()?)
    }

    /// Starts a run, and opens its event stream.
    pub(crate) async fn follow(&self, request: &str) -> Result<Response> {
        let body = json!({ "inputs": { "request": request } });
        let started =
            self.send("/v1/flows/flow/runs?stream=true", Some(body)).await?.text().await?;
        let run: Value = serde_json::from_str(&started)?;
        let id = run["id"].as_str().context(started)?;
        self.send(&format!("/v1/runs/{id}/events"), None).await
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
