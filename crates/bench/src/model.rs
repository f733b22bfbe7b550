//! A scripted Chat Completions server, in a process of its own so that its work is not counted.
//!
//! The process reads its script from standard input and prints its address. When that input closes
//! it prints its tally and exits, so it cannot outlive the benchmark.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::Ipv4Addr;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result};
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{StatusCode, header::CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use axum::{Json, Router, routing::post};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// The characters in each event of a streamed answer.
const CHUNK: usize = 100;
const BACKLOG: u32 = 65_535;

#[derive(Serialize, Deserialize)]
pub(crate) struct Script {
    /// The first that matches gives the answer.
    pub rules: Vec<Rule>,
    pub latency: Duration,
    /// The further delay for each token of the answer.
    pub per_token: Duration,
}

impl Script {
    /// A model whose delay grows with its output, at 500 tokens a second.
    pub(crate) fn paced(rules: Vec<Rule>) -> Self {
        Self { rules, latency: Duration::from_millis(100), per_token: Duration::from_millis(2) }
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Rule {
    /// What a request's body must all contain.
    marks: Vec<String>,
    /// Given in turn, round and round.
    answers: Vec<Answer>,
    given: AtomicUsize,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Answer {
    Text(String),
    /// Of the tool with this name. It is never streamed.
    Call(String),
}

impl Rule {
    pub(crate) fn new(marks: &[&str], answer: impl Into<String>) -> Self {
        Self::in_turn(marks, [Answer::Text(answer.into())])
    }

    pub(crate) fn in_turn(marks: &[&str], answers: impl IntoIterator<Item = Answer>) -> Self {
        let marks = marks.iter().map(|&mark| mark.into()).collect();
        Self { marks, answers: answers.into_iter().collect(), given: AtomicUsize::new(0) }
    }
}

/// What the model saw.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Tally {
    /// By the number in each run's [`request`].
    pub calls: BTreeMap<usize, usize>,
    /// The text of all messages, without the JSON around it.
    pub prompt_bytes: usize,
    /// The output tokens of the last answer.
    pub last_answer_tokens: usize,
    pub most_in_flight: usize,
    in_flight: usize,
}

/// What a run is asked for. The number lets the model count each run's calls.
pub(crate) fn request(run: usize) -> String {
    format!("Write a blog post on what a team gains by working remotely (#{run})")
}

fn run_number(body: &str) -> Option<usize> {
    body.split_once("(#")?.1.split_once(')')?.0.parse().ok()
}

/// A running model.
pub(crate) struct Model {
    pub url: String,
    process: Child,
    output: BufReader<ChildStdout>,
}

impl Model {
    pub(crate) fn start(script: &Script) -> Result<Self> {
        let mut command = Command::new(std::env::current_exe()?);
        let mut process =
            command.arg("model").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let input = process.stdin.as_mut().context("the model has no input")?;
        writeln!(input, "{}", serde_json::to_string(script)?)?;
        let mut output = BufReader::new(process.stdout.take().context("the model has no output")?);
        let url = output.by_ref().lines().next().context("the model did not start")??;
        Ok(Self { url, process, output })
    }

    pub(crate) fn stop(mut self) -> Result<Tally> {
        drop(self.process.stdin.take());
        let tally = serde_json::from_reader(self.output).context("the model gave no tally");
        self.process.wait()?;
        tally
    }
}

struct Server {
    script: Script,
    tally: Mutex<Tally>,
}

#[derive(Deserialize)]
struct Request {
    messages: Vec<Message>,
    #[serde(default)]
    stream: bool,
}

#[derive(Deserialize)]
struct Message {
    #[serde(default)]
    content: Value,
}

impl Message {
    /// Its text is a string, or a list of parts.
    fn bytes(&self) -> usize {
        let parts = self.content.as_array().into_iter().flatten().map(|part| &part["text"]);
        parts.chain([&self.content]).filter_map(Value::as_str).map(str::len).sum()
    }
}

#[tokio::main(flavor = "current_thread")]
pub(crate) async fn serve() -> Result<()> {
    let script = io::stdin().lines().next().context("no script was given")??;
    let server =
        Arc::new(Server { script: serde_json::from_str(&script)?, tally: Mutex::default() });
    let socket = tokio::net::TcpSocket::new_v4()?;
    socket.bind((Ipv4Addr::LOCALHOST, 0).into())?;
    let listener = socket.listen(BACKLOG)?;
    println!("http://{}/v1", listener.local_addr()?);

    let listener = listener.tap_io(|connection| _ = connection.set_nodelay(true));
    let router = Router::new()
        .route("/v1/chat/completions", post(complete))
        .layer(DefaultBodyLimit::disable());
    let (mut input, mut sink) = (tokio::io::stdin(), tokio::io::sink());
    tokio::select! {
        stopped = axum::serve(listener, router.with_state(server.clone())) => stopped?,
        closed = tokio::io::copy(&mut input, &mut sink) => closed.map(drop)?,
    }
    println!("{}", serde_json::to_string(&*server.tally())?);
    Ok(())
}

async fn complete(State(server): State<Arc<Server>>, body: String) -> Response {
    server.answer(&body).await.unwrap_or_else(|error| {
        let error = json!({ "error": { "message": error.to_string() } });
        (StatusCode::BAD_REQUEST, Json(error)).into_response()
    })
}

impl Server {
    async fn answer(&self, body: &str) -> Result<Response> {
        let run = run_number(body).context("the prompt lacks the run's request")?;
        *self.tally().calls.entry(run).or_default() += 1;
        let request: Request = serde_json::from_str(body)?;
        let matches = |rule: &&Rule| rule.marks.iter().all(|mark| body.contains(mark));
        let rule = self.script.rules.iter().find(matches).context("no rule matches")?;
        let turn = rule.given.fetch_add(1, Relaxed);
        let answer = &rule.answers[turn % rule.answers.len()];
        let (Answer::Text(text) | Answer::Call(text)) = answer;
        let prompt_bytes: usize = request.messages.iter().map(Message::bytes).sum();
        let (input, output) = (prompt_bytes.div_ceil(4), text.len().div_ceil(4));
        {
            let mut tally = self.tally();
            tally.last_answer_tokens = output;
            tally.prompt_bytes += prompt_bytes;
            tally.in_flight += 1;
            tally.most_in_flight = tally.most_in_flight.max(tally.in_flight);
        }
        let delay = self.script.latency + self.script.per_token * u32::try_from(output)?;
        if !delay.is_zero() {
            tokio::time::sleep(delay).await;
        }
        self.tally().in_flight -= 1;

        let usage = json!({
            "prompt_tokens": input, "completion_tokens": output, "total_tokens": input + output,
        });
        Ok(match answer {
            Answer::Text(text) if request.stream => streamed(text, &usage),
            Answer::Text(text) => whole(&json!({ "role": "assistant", "content": text }), &usage),
            Answer::Call(tool) => {
                let function = json!({ "name": tool, "arguments": "{}" });
                let call =
                    json!({ "id": turn.to_string(), "type": "function", "function": function });
                whole(&json!({ "role": "assistant", "tool_calls": [call] }), &usage)
            }
        })
    }

    fn tally(&self) -> MutexGuard<'_, Tally> {
        self.tally.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn whole(message: &Value, usage: &Value) -> Response {
    let choice = json!({ "index": 0, "message": message, "finish_reason": "stop" });
    Json(envelope("chat.completion", &[choice], usage)).into_response()
}

fn streamed(answer: &str, usage: &Value) -> Response {
    let event = |choices: &[Value], usage: &Value| {
        format!("data: {}\n\n", envelope("chat.completion.chunk", choices, usage))
    };
    let characters: Vec<char> = answer.chars().collect();
    let pieces = characters.chunks(CHUNK).map(String::from_iter);
    let choices = pieces.map(|piece| json!({ "index": 0, "delta": { "content": piece } }));
    let last = json!({ "index": 0, "delta": {}, "finish_reason": "stop" });
    let events = choices.chain([last]).map(|choice| event(&[choice], &Value::Null));
    let body: String = events.chain([event(&[], usage), "data: [DONE]\n\n".into()]).collect();
    ([(CONTENT_TYPE, "text/event-stream")], body).into_response()
}

fn envelope(object: &str, choices: &[Value], usage: &Value) -> Value {
    json!({
        "id": "chatcmpl-0", "object": object, "created": 1_700_000_000, "model": "gpt-4o",
        "choices": choices, "usage": usage,
    })
}
