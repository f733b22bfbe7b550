//! Runs through the embedding API. Each test is a story: this flow, these replies, this ending.

#![allow(clippy::unwrap_used, reason = "test helpers fail by panicking")]

mod context;
mod embedding;
mod endings;
mod events;
mod models;
mod properties;
mod replies;
mod routing;

use redraft_runtime::agents::Request;
use redraft_runtime::{Budget, Builder, Event, Flow, Model, RunResult, Runtime, Verdict, json};

const CONTENT_GENERATOR: &str = include_str!("../../../../flows/content-generator.yaml");

/// A writer behind one gate, with three drafts at most.
const GATED: &str = "inputs: { request: string }
steps:
  writer: { role: writer, next: reviewer }
  reviewer: { role: reviewer, routes: { proceed: end, retry: { to: writer, max: 2 } } }
";

/// A runtime that sees none of the machine's variables.
fn builder() -> Builder {
    Runtime::builder().env(|_| None)
}

fn load(builder: Builder, yaml: &str) -> (Runtime, Flow) {
    let runtime = builder.build().unwrap();
    let flow = runtime.load_str("test.yaml", yaml).unwrap();
    (runtime, flow)
}

async fn watch(yaml: &str, model: &(impl Model + Clone)) -> (RunResult, Vec<Event>) {
    let (runtime, flow) = load(builder().model(model.clone()), yaml);
    let inputs = if yaml.contains("request:") {
        json!({ "request": "Write about tea." })
    } else {
        json!({})
    };
    let mut run = runtime.start(&flow, inputs, Budget::default()).await.unwrap();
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
