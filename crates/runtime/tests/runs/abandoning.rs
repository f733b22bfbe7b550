//! Calls that a timeout, a cancel or a crash cuts short, and that may be billed all the same.

use std::sync::Arc;
use std::time::Duration;

use redraft_runtime::agents::{ModelError, Reply, Request, Sink, async_trait};
use redraft_runtime::{
    Budget, Event, Filter, Flow, Host, Model, Run, Runtime, Scripted, Start, Verdict, figures,
};
use tokio::sync::Notify;

use crate::{builder, ending, finish, inputs, load};

/// The writer's call is reserved at a little over 4,000 tokens.
const CAPPED: &str = "steps:
  writer: { role: writer, max_tokens: 4000, next: reviewer }
  reviewer: { role: reviewer, max_tokens: 100, routes: { proceed: end, retry: end } }";

/// Never answers its first call.
#[derive(Clone)]
struct Stalling {
    script: Scripted,
    stalled: Arc<Notify>,
}

#[async_trait]
impl Model for Stalling {
    async fn reply(&self, request: &Request, sink: Option<Sink<'_>>) -> Result<Reply, ModelError> {
        let reply = self.script.reply(request, sink).await;
        if self.script.requests().len() == 1 {
            self.stalled.notify_one();
            std::future::pending::<()>().await;
        }
        reply
    }
}

fn stalling(yaml: &str) -> (Runtime, Flow, Stalling) {
    let script = Scripted::new().step("writer", ["A"; 9]).otherwise(|_| Verdict::proceed());
    let model = Stalling { script, stalled: Arc::default() };
    let (runtime, flow) = load(builder().model(model.clone()), yaml);
    (runtime, flow, model)
}

fn limits(budget: &str) -> Budget {
    budget.parse().unwrap()
}

async fn until_stalled(start: Start<'_>, model: &Stalling) -> Run {
    let run = start.await.unwrap();
    model.stalled.notified().await;
    run
}

async fn cancel(start: Start<'_>, model: &Stalling) {
    let run = until_stalled(start, model).await;
    run.canceller().cancel();
    assert_eq!(run.result().await.unwrap().usage.abandoned_calls, 1);
}

/// A host that lets go of a run stores no more of it than a crash would.
async fn crash(start: Start<'_>, model: &Stalling) {
    let host = Host::new("host", 1);
    let run = until_stalled(start.on(&host), model).await;
    host.stop(Duration::ZERO);
    assert!(run.result().await.unwrap().interrupted);
}

#[tokio::test]
async fn an_abandoned_call_is_charged_its_reservation_once() {
    for way in ["timeout", "cancel", "crash"] {
        let timed = CAPPED.replace("next: reviewer", "timeout: 1s, next: reviewer");
        let (runtime, flow, model) = stalling(if way == "timeout" { &timed } else { CAPPED });
        let start = runtime.start(&flow, inputs(&flow), limits("calls=2,tokens=7000"));
        match way {
            "timeout" => assert_eq!(ending(&finish(start).await), "failed null in 0 calls"),
            "cancel" => cancel(start, &model).await,
            _ => crash(start, &model).await,
        }
        let result = finish(runtime.resume("last")).await;
        assert_eq!(ending(&result), r#"escalated/budget "A" in 1 calls"#, "{way}");
        assert!(model.script.requests()[1].max_tokens < Some(3000), "{way}");

        let result = finish(runtime.resume("last").budget(limits("calls=3"))).await;
        assert!(result.approved, "{way}");
        assert_eq!(figures::spending(&result.usage, Duration::ZERO)[0], "2 calls and 1 abandoned");
        assert_eq!(runtime.stats(Filter::default()).await.unwrap().usage, result.usage, "{way}");
        let history = runtime.journal().history("last").await.unwrap();
        assert_eq!((history.result, history.steps[0].usage.abandoned_calls), (result, 1));
        let is_charge =
            |event: &Event| matches!(event, Event::CallAbandoned { tokens: 4001.., .. });
        assert_eq!(history.events.iter().filter(|(_, event)| is_charge(event)).count(), 1);
    }
}

#[tokio::test]
async fn a_call_that_had_no_budget_does_not_swallow_a_later_one() {
    let (runtime, flow, model) = stalling(CAPPED);
    cancel(runtime.start(&flow, inputs(&flow), Budget::default()), &model).await;
    assert!(finish(runtime.resume("last").budget(limits("tokens=4000"))).await.approved);
}

#[tokio::test]
async fn a_call_that_was_only_queued_is_not_charged() {
    let (runtime, flow, model) = stalling(CAPPED);
    let host = Host::new("host", 1);
    let start = || runtime.start(&flow, inputs(&flow), limits("calls=2")).on(&host);
    let _at_work = until_stalled(start(), &model).await;
    let queued = start().await.unwrap();
    host.stop(Duration::ZERO);
    let id = queued.result().await.unwrap().id;
    let result = finish(runtime.resume(&id)).await;
    assert_eq!((result.approved, result.usage.abandoned_calls), (true, 0));
}

#[tokio::test]
async fn a_batch_is_charged_for_it_before_its_run_goes_on_and_not_again() {
    for is_crash in [false, true] {
        let (runtime, flow, model) = stalling(CAPPED);
        let open = async || runtime.batch("rows", &flow, limits("calls=5")).await.unwrap();
        let batch = open().await;
        let start = runtime.start(&flow, inputs(&flow), Budget::default()).within(&batch);
        if is_crash {
            crash(start, &model).await;
        } else {
            cancel(start, &model).await;
        }
        drop(batch);

        let batch = open().await;
        assert_eq!(batch.budget_left().calls, Some(4));
        assert!(finish(runtime.resume("last").within(&batch)).await.approved);
        drop(batch);
        assert_eq!(open().await.budget_left().calls, Some(2));
    }
}

#[tokio::test]
async fn a_call_that_finds_room_as_it_is_cancelled_is_not_charged() {
    let (runtime, flow, model) = stalling(CAPPED);
    let open = async || runtime.batch("rows", &flow, limits("tokens=7000")).await.unwrap();
    let batch = open().await;
    let start = || runtime.start(&flow, inputs(&flow), Budget::default()).within(&batch);
    let at_work = until_stalled(start(), &model).await;
    let waiting = start().await.unwrap();
    tokio::task::yield_now().await;
    at_work.canceller().cancel();
    waiting.canceller().cancel();
    assert_eq!(at_work.result().await.unwrap().usage.abandoned_calls, 1);
    assert_eq!(waiting.result().await.unwrap().usage.abandoned_calls, 0);
    assert_eq!(model.script.requests().len(), 1);
    drop(batch);
    assert!(open().await.budget_left().tokens > Some(1000));
}
