//! A run that stops at any point goes on to the same ending, and pays for nothing twice.

use std::path::Path;

use fastrand::Rng;
use redraft_runtime::agents::Request;
use redraft_runtime::{
    Answer, Budget, Builder, Line, RunResult, Runtime, Scripted, Status, Verdict, json,
};
use rusqlite::Connection;

use crate::properties::{random_flow, random_reply};
use crate::sending::Recorder;
use crate::tools::{Product, price_of};
use crate::{CONTENT_GENERATOR, brief, finish, inputs, load};

pub(crate) fn builder() -> Builder {
    let builder = crate::builder().outside(Recorder::default());
    builder.tool("price", "A price.", async |product: Product| Ok(product.name.len()))
}

/// Every kind of step and of effect, a repair, and a loop that runs out.
pub(crate) const EVERYTHING: &str = "inputs: { request: string }
state: { rounds: 0 }
knowledge: { facts: ../../flows/researched-post/knowledge }
steps:
  plan: { role: agent, output: { angle: string }, next: research }
  research: { role: agent, prompt: Battery life, knowledge: facts, tools: price, max_tool_calls: 3, next: draw }
  draw: { role: illustrator, next: look }
  look: { role: reviewer, next: each }
  each:
    flow:
      inputs: { n: integer }
      steps: { note: { role: agent, next: end } }
    for_each: '[1, 2]'
    max_items: 2
    with: { n: '{{ item }}' }
    next: pause
  pause: { sleep: 1ms, next: writer }
  writer: { role: writer, context: transcript, set: { rounds: '{{ state.rounds + 1 }}' }, next: gates }
  gates:
    parallel:
      reviewer: { role: reviewer }
      length: { check: { rules: { L: { assert: draft | words > 3 } }, command: ['true'] } }
    routes: { proceed: fork, retry: { to: writer, max: 2, exhausted: fork } }
  fork: { next: [{ to: sign, when: state.rounds > 1 }, end] }
  sign: { human: 'Round {{ state.rounds }}?', routes: { proceed: post, retry: { to: writer, max: 1 } } }
  post: { http: { url: 'http://127.0.0.1/posts', json: '{{ draft }}' }, next: mail }
  mail: { email: { smtp: 'smtp://127.0.0.1', from: a@b.example, to: c@d.example, subject: Done, body: Yes }, next: end }
";

/// Answers from the request alone, as it must to answer a resumed run as it did the whole one.
pub(crate) fn reply(request: &Request) -> Line {
    let (shown, is_repair) = (brief(request), request.messages.len() > 2);
    let size = shown.len();
    match &*request.step {
        "plan" if !is_repair => "junk".into(),
        "plan" => json!({ "angle": "calm" }).into(),
        "research" if !request.forbids_calls && !is_repair => {
            Line::calls([("price", json!({ "name": "tea" })), ("unlisted", json!({}))])
        }
        "research" if !request.forbids_calls => price_of("gin"),
        "draw" => Line::image(3, 2, 0),
        "look" => Verdict::retry("Too dark.").into(),
        "supervisor" if shown.contains("reviewer said retry\nwriter") => Line::route("FINISH"),
        "supervisor" => Line::route("WRITER"),
        "reviewer" => {
            Verdict { score: u8::try_from(size % 100).unwrap(), ..Verdict::retry("Again.") }.into()
        }
        _ => format!("Draft {size}. {}", "Tea is good. ".repeat(10)).into(),
    }
}

/// Goes on until nothing is asked: the first question gets a rejection, and any other an edit.
pub(crate) async fn see_through(runtime: &Runtime, mut result: RunResult) -> RunResult {
    while let Some(question) = result.questions.first() {
        let is_first = !result.path.contains(&question.step);
        let answer =
            if is_first { Answer::Reject("No.".into()) } else { Answer::Edit("Mine.".into()) };
        result = finish(runtime.resume(&result.id).answer(&question.id, answer)).await;
    }
    result
}

fn essence(result: &RunResult) -> serde_json::Value {
    let mut result = json!(result);
    result
        .as_object_mut()
        .unwrap()
        .retain(|key, _| !["id", "started", "millis"].contains(&key.as_str()));
    // Work that runs at once may finish in either order.
    result["path"].as_array_mut().unwrap().sort_by_key(ToString::to_string);
    result
}

/// Copies the store as a crash would have left it after its first `records` records.
fn crashed_copy(whole: &Path, copy: &Path, records: u32) {
    Connection::open(whole).unwrap().execute("VACUUM INTO ?", [copy.to_str()]).unwrap();
    let cut = format!(
        "DELETE FROM records WHERE number >= {records}; UPDATE runs SET status = 'running', owner = '1-dead'"
    );
    Connection::open(copy).unwrap().execute_batch(&cut).unwrap();
}

async fn crash_at_every_record(
    yaml: &str,
    reply: impl Fn(&Request) -> Line + Clone + Send + 'static,
) {
    let folder = tempfile::tempdir().unwrap();
    let (store, model) = (folder.path().join("whole.db"), Scripted::new().otherwise(reply.clone()));
    let (runtime, first_stop) =
        crate::begin(builder().model(model.clone()).journal(&store), yaml, "").await;
    let (whole, requests) = (see_through(&runtime, first_stop).await, model.requests());
    let count: u32 = Connection::open(&store)
        .unwrap()
        .query_row("SELECT count(*) FROM records", [], |row| row.get(0))
        .unwrap();

    // A whole run that failed would get fresh repairs, so its last record is not a crash point.
    for records in 1..count + u32::from(whole.status != Status::Failed) {
        let (copy, model) =
            (folder.path().join(format!("{records}.db")), Scripted::new().otherwise(reply.clone()));
        crashed_copy(&store, &copy, records);
        let runtime = builder().model(model.clone()).journal(&copy).build().unwrap();
        let paid =
            usize::try_from(runtime.journal().result("last").await.unwrap().usage.calls).unwrap();
        let resumed = see_through(&runtime, finish(runtime.resume("last")).await).await;
        assert_eq!(essence(&resumed), essence(&whole), "after {records} records of\n{yaml}");
        assert_eq!(
            model.requests().len(),
            requests.len() - paid,
            "after {records} records of\n{yaml}"
        );
        assert!(model.requests().iter().all(|request| requests.contains(request)));
        assert_eq!(runtime.journal().result("last").await.unwrap(), resumed);
    }
}

#[tokio::test]
async fn a_crash_after_any_record_changes_nothing() {
    crash_at_every_record(EVERYTHING, reply).await;
    crash_at_every_record(CONTENT_GENERATOR, reply).await;
    for seed in 0..20 {
        crash_at_every_record(&random_flow(&mut Rng::with_seed(seed)), move |request| {
            random_reply(seed, request)
        })
        .await;
    }
}

#[tokio::test]
async fn a_cancel_after_any_event_changes_nothing() {
    let (runtime, first_stop) =
        crate::begin(builder().model(Scripted::new().otherwise(reply)), EVERYTHING, "").await;
    let (whole, mut cancelled) = (see_through(&runtime, first_stop).await, 0);
    for events in 0.. {
        let model = Scripted::new().otherwise(reply);
        let (runtime, flow) = load(builder().model(model.clone()), EVERYTHING);
        let mut run =
            runtime.start(&flow, inputs(&flow), Budget::default()).without_text().await.unwrap();
        for _ in 0..events {
            if run.next_event().await.is_none() {
                return assert!(cancelled > 0, "no run was caught at work");
            }
        }
        run.canceller().cancel();
        cancelled += usize::from(run.result().await.unwrap().status == Status::Cancelled);
        let resumed = see_through(&runtime, finish(runtime.resume("last")).await).await;
        assert_eq!(essence(&resumed), essence(&whole), "after {events} events");
        assert_eq!(model.requests().len() as u64, whole.usage.calls, "after {events} events");
    }
}
