//! Runs through the embedding API. Each test is a story: this flow, these replies, this ending.

#![allow(clippy::unwrap_used, reason = "test helpers fail by panicking")]

mod abandoning;
mod batches;
mod budgets;
mod checks;
mod composition;
mod context;
mod crashes;
mod edits;
mod embedding;
mod endings;
mod events;
mod fuzzing;
mod hosts;
mod images;
mod knowledge;
mod models;
mod people;
mod properties;
mod replies;
mod reruns;
mod resuming;
mod routing;
mod samples;
mod sending;
mod starting;
mod statistics;
mod store;
mod tools;

use redraft_runtime::agents::Request;
use redraft_runtime::{
    Budget, Builder, Error, Event, Flow, Model, Run, RunResult, Runtime, Verdict, json,
};

const CONTENT_GENERATOR: &str = include_str!("../../../../flows/content-generator.yaml");

/// A writer behind one gate, with three drafts at most.
const GATED: &str = "inputs: { request: string }
steps:
  writer: { role: writer, next: reviewer }
  reviewer: { role: reviewer, routes: { proceed: end, retry: { to: writer, max: 2 } } }
";

/// A runtime that sees none of the machine's variables.
fn builder() -> Builder {
    Runtime::builder().env(|_| None).journal_in_memory()
}

fn load(builder: Builder, yaml: &str) -> (Runtime, Flow) {
    let runtime = builder.build().unwrap();
    let flow = runtime.load_str("test.yaml", yaml).unwrap();
    (runtime, flow)
}

async fn watch(yaml: &str, model: &(impl Model + Clone)) -> (RunResult, Vec<Event>) {
    watch_on(builder().model(model.clone()), yaml).await
}

async fn watch_on(builder: Builder, yaml: &str) -> (RunResult, Vec<Event>) {
    let (runtime, flow) = load(builder, yaml);
    let mut run = runtime.start(&flow, inputs(&flow), Budget::default()).await.unwrap();
    let mut events = Vec::new();
    while let Some(event) = run.next_event().await {
        events.push(event);
    }
    (run.result().await.unwrap(), events)
}

async fn run(yaml: &str, model: &(impl Model + Clone)) -> RunResult {
    watch(yaml, model).await.0
}

/// A result in one line: `status[/reason] [approved] "output" in N calls`.
fn ending(result: &RunResult) -> String {
    let reason = result.reason.map(|reason| format!("/{reason}")).unwrap_or_default();
    let approved = if result.approved { " approved" } else { "" };
    format!(
        "{}{reason}{approved} {} in {} calls",
        result.status,
        json!(result.output),
        result.usage.calls
    )
}

fn scored(score: u8, verdict: Verdict) -> Verdict {
    Verdict { score, ..verdict }
}

fn system(request: &Request) -> String {
    request.messages[0].content.to_string()
}

fn brief(request: &Request) -> String {
    request.messages[1].content.to_string()
}

/// Drafts that never repeat: `Draft 1`, `Draft 2` and so on.
fn drafts(count: usize) -> impl Iterator<Item = String> {
    (1..=count).map(|number| format!("Draft {number}"))
}

fn inputs(flow: &Flow) -> serde_json::Value {
    let takes_request = flow.graph().inputs().iter().any(|(name, _)| name == "request");
    if takes_request { json!({ "request": "Write about tea." }) } else { json!({}) }
}

/// Runs a flow until it stops, and keeps the runtime to go on with.
async fn begin(builder: Builder, yaml: &str, budget: &str) -> (Runtime, RunResult) {
    let (runtime, flow) = load(builder, yaml);
    let budget = if budget.is_empty() { Budget::default() } else { budget.parse().unwrap() };
    let result = finish(runtime.start(&flow, inputs(&flow), budget)).await;
    (runtime, result)
}

async fn finish(run: impl IntoFuture<Output = Result<Run, Error>>) -> RunResult {
    run.await.unwrap().result().await.unwrap()
}

async fn refusal(run: impl IntoFuture<Output = Result<Run, Error>>) -> String {
    run.await.unwrap_err().to_string()
}
