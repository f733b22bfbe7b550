//! Runs on a host: its queue, its name, stopping it, and what a server needs besides.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use redraft_runtime::agents::{ModelError, Reply, Request, Sink};
use redraft_runtime::{
    Budget, Event, Filter, Flow, Host, Model, Run, Runtime, Scripted, Status, Verdict,
};
use tokio::time::{Instant, sleep};

use crate::{GATED, begin, builder, drafts, ending, finish, inputs, load, refusal};

const CALL: Duration = Duration::from_secs(10);
const WRITER: &str = "steps: { writer: { role: writer, timeout: 15s, next: end } }";

/// Takes ten seconds over each reply.
struct Slow(Scripted);

#[async_trait::async_trait]
impl Model for Slow {
    async fn reply(&self, request: &Request, sink: Option<Sink<'_>>) -> Result<Reply, ModelError> {
        let reply = self.0.reply(request, sink).await;
        sleep(CALL).await;
        reply
    }
}

fn agreeable() -> Scripted {
    Scripted::new().step("writer", drafts(3)).otherwise(|_| Verdict::proceed())
}

async fn start(runtime: &Runtime, flow: &Flow, host: &Host) -> Run {
    runtime.start(flow, inputs(flow), Budget::default()).on(host).await.unwrap()
}

fn of(host: &str) -> Filter {
    Filter { host: Some(host.to_owned()), ..Filter::default() }
}

#[tokio::test(start_paused = true)]
async fn queued_runs_are_stored_take_turns_and_are_not_charged_for_the_wait() {
    let yaml = format!("budget: {{ time: 25s }}\n{GATED}");
    let (runtime, flow) = load(builder().model(Slow(agreeable())), &yaml);
    let (host, began) = (Host::new("desk", 1), Instant::now());
    let mut runs = Vec::new();
    for _ in 0..3 {
        runs.push(start(&runtime, &flow, &host).await);
    }
    assert_eq!(runtime.journal().count(of("desk")).await.unwrap(), 3);

    for (run, number) in runs.into_iter().zip(1..) {
        let result = run.result().await.unwrap();
        assert_eq!(ending(&result), format!(r#"completed approved "Draft {number}" in 2 calls"#));
        assert!((20_000..25_000).contains(&result.millis), "{}", result.millis);
        // A replay comes to the same time.
        assert_eq!(finish(runtime.resume(&result.id)).await.millis, result.millis);
    }
    assert!(began.elapsed() >= CALL * 6);
}

#[tokio::test(start_paused = true)]
async fn a_queued_run_is_cancelled_without_a_call() {
    let model = agreeable();
    let (runtime, flow) = load(builder().model(model.clone()), WRITER);
    let host = Host::new("desk", 0);
    let run = start(&runtime, &flow, &host).await;
    sleep(CALL * 9).await;
    assert_eq!(host.queued(), 1);

    run.canceller().cancel();
    let result = run.result().await.unwrap();
    assert_eq!((result.status, result.millis), (Status::Cancelled, 0));
    assert_eq!((host.queued(), model.requests().len()), (0, 0));
}

#[tokio::test]
async fn a_sleeping_run_holds_neither_a_place_nor_a_stop() {
    let (runtime, writer) = load(builder().model(agreeable()), WRITER);
    let yaml = "steps: { writer: { role: writer, next: nap }, nap: { sleep: 9h, next: end } }";
    let host = Host::new("desk", 1);
    let sleeper = start(&runtime, &runtime.load_str("nap.yaml", yaml).unwrap(), &host).await;

    let other = start(&runtime, &writer, &host).await.result().await.unwrap();
    assert_eq!(other.status, Status::Completed);
    host.stop(Duration::from_hours(1));
    assert!(sleeper.result().await.unwrap().interrupted);
}

#[tokio::test]
async fn a_stop_keeps_calls_that_finish_within_the_grace_and_cancels_nothing() {
    for (grace, kept) in [(CALL * 2, 1), (Duration::ZERO, 0)] {
        let model = agreeable();
        let (runtime, flow) = load(builder().model(Slow(model.clone())), GATED);
        let host = Host::new("desk", 1);
        let runs = [start(&runtime, &flow, &host).await, start(&runtime, &flow, &host).await];
        let ids = runs.each_ref().map(|run| run.id().to_owned());
        while model.requests().is_empty() {
            tokio::task::yield_now().await;
        }
        host.stop(grace);
        tokio::time::pause();

        for (run, calls) in runs.into_iter().zip([kept, 0]) {
            let result = run.result().await.unwrap();
            assert_eq!((result.status, result.interrupted), (Status::Running, true));
            assert_eq!(runtime.journal().result(&result.id).await.unwrap().usage.calls, calls);
        }
        assert_eq!(model.requests().len(), 1);
        let interrupted = runtime.journal().interrupted(of("desk")).await.unwrap();
        assert_eq!(interrupted.iter().map(|run| &*run.id).collect::<Vec<_>>(), ids);
        assert!(runtime.journal().interrupted(of("other")).await.unwrap().is_empty());
        assert!(finish(runtime.resume(&ids[0])).await.approved);
        assert_eq!(model.requests().len() as u64, 3 - kept);
        tokio::time::resume();
    }
}

#[tokio::test]
async fn only_a_run_that_is_waiting_or_interrupted_is_cancelled_in_the_journal() {
    let yaml = "steps: { sign: { human: 'Go?', next: end } }";
    let (runtime, waiting) = begin(builder(), yaml, "").await;
    assert_eq!(runtime.cancel(&waiting.id).await.unwrap().status, Status::Cancelled);
    assert_eq!(runtime.journal().result(&waiting.id).await.unwrap().status, Status::Cancelled);
    assert_eq!(finish(runtime.resume(&waiting.id)).await.status, Status::Waiting);

    let (runtime, done) = begin(builder().model(agreeable()), GATED, "").await;
    assert_eq!(runtime.cancel(&done.id).await.unwrap(), done);

    let (flow, host) = (runtime.load_str("w.yaml", WRITER).unwrap(), Host::new("desk", 0));
    let queued = start(&runtime, &flow, &host).await;
    let id = queued.id().to_owned();
    assert!(refusal(runtime.resume(&id)).await.contains("is at work"));
    assert!(runtime.cancel(&id).await.is_err());
    host.stop(Duration::ZERO);
    queued.result().await.unwrap();
    assert_eq!(runtime.cancel(&id).await.unwrap().status, Status::Cancelled);
}

#[tokio::test]
async fn an_events_number_is_its_place_in_the_history_across_resumptions() {
    let model = Scripted::new().step("writer", drafts(4)).otherwise(|_| Verdict::retry("No."));
    let (runtime, flow) = load(builder().model(model), GATED);
    let mut run = runtime.start(&flow, inputs(&flow), Budget::default()).await.unwrap();
    let mut numbered = Vec::new();
    for stint in 0..2 {
        if stint > 0 {
            run = runtime.resume("last").more(1).await.unwrap();
        }
        while let Some((number, event)) = run.next_numbered().await {
            assert_eq!(number.is_none(), matches!(event, Event::Delta { .. }));
            numbered.extend(number.map(|number| (number, std::mem::discriminant(&event))));
        }
    }
    let stored = runtime.journal().history("last").await.unwrap().events;
    let kinds = stored.iter().map(|(_, event)| std::mem::discriminant(event));
    assert_eq!(numbered, (1..).zip(kinds).collect::<Vec<_>>());
}

#[tokio::test]
async fn only_calls_that_begin_while_text_is_wanted_stream() {
    let model = agreeable();
    let (runtime, flow) = load(builder().model(model.clone()), GATED);
    let is_wanted = Arc::new(AtomicBool::new(false));
    let start = runtime.start(&flow, inputs(&flow), Budget::default());
    let mut run = start.text_while(move || is_wanted.swap(true, Ordering::Relaxed)).await.unwrap();
    while run.next_event().await.is_some() {}
    let unwatched: Vec<bool> = model.requests().iter().map(|request| request.unwatched).collect();
    assert_eq!(unwatched, [true, false]);
}

#[tokio::test]
async fn a_draft_written_after_a_routing_gate_is_ungated_and_after_an_adviser_is_not() {
    for (exit, ungated) in
        [("routes: { proceed: polish, retry: end }", true), ("next: polish", false)]
    {
        let yaml = format!(
            "steps:
  writer: {{ role: writer, next: reviewer }}
  reviewer: {{ role: reviewer, {exit} }}
  polish: {{ set: {{ draft: Polished }}, next: end }}"
        );
        let (_, result) = begin(builder().model(agreeable()), &yaml, "").await;
        assert_eq!((result.status, result.ungated), (Status::Completed, ungated));
    }
}
