//! Handles, cancellation, and roles of one's own.

use std::time::Duration;

use redraft_runtime::agents::{ModelError, Reply, Request, Sink, async_trait};
use redraft_runtime::{
    Budget, Error, Event, Meaning, Method, Model, Outcome, Role, Scripted, Verdict, json,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;

use crate::{GATED, builder, ending, load, run};

/// Writes one draft, and never answers as a reviewer. Its channel closes when that call is dropped.
#[derive(Clone)]
pub(crate) struct Hangs(pub mpsc::UnboundedSender<mpsc::Receiver<()>>);

#[async_trait]
impl Model for Hangs {
    async fn reply(&self, request: &Request, sink: Option<Sink<'_>>) -> Result<Reply, ModelError> {
        if &*request.step == "writer" {
            return Scripted::new().step("writer", ["A"]).reply(request, sink).await;
        }
        let (_alive, call) = mpsc::channel(1);
        self.0.send(call).unwrap();
        std::future::pending().await
    }
}

#[tokio::test]
async fn cancelling_abandons_the_call_and_keeps_the_draft() {
    let (sender, mut calls) = mpsc::unbounded_channel();
    let (runtime, flow) = load(builder().model(Hangs(sender)), GATED);
    let run = runtime.start(&flow, json!({ "request": "Tea" }), Budget::default()).await.unwrap();
    let mut call = calls.recv().await.unwrap();
    run.canceller().cancel();
    let Err(Error::Cancelled(result)) = run.outcome().await else { panic!("not cancelled") };
    assert_eq!(ending(&result), r#"cancelled "A" in 1 calls"#);
    assert_eq!(call.recv().await, None);
}

#[tokio::test]
async fn dropping_the_future_cancels_the_run() {
    let (sender, mut calls) = mpsc::unbounded_channel();
    let (runtime, flow) = load(builder().model(Hangs(sender)), GATED);
    // `spawn` also shows that the future is `Send`.
    let task = tokio::spawn(async move { runtime.run(&flow, json!({ "request": "Tea" })).await });
    let mut call = calls.recv().await.unwrap();
    task.abort();
    assert_eq!(call.recv().await, None);
}

#[tokio::test]
async fn a_started_run_outlives_its_handle() {
    let (sender, mut calls) = mpsc::unbounded_channel();
    let (runtime, flow) = load(builder().model(Hangs(sender)), GATED);
    drop(runtime.start(&flow, json!({ "request": "Tea" }), Budget::default()).await.unwrap());
    drop((runtime, flow));
    assert!(calls.recv().await.is_some());
}

#[tokio::test(start_paused = true)]
async fn a_step_that_takes_too_long_fails() {
    let (sender, _calls) = mpsc::unbounded_channel();
    let result =
        run(&GATED.replace("role: reviewer", "role: reviewer, timeout: 30s"), &Hangs(sender)).await;
    assert_eq!(ending(&result), r#"failed "A" in 1 calls"#);
    assert_eq!(
        result.error.unwrap(),
        "step `reviewer` failed: it took longer than its `timeout` of 30s"
    );
    assert_eq!(Duration::from_millis(result.millis).as_secs(), 30);
}

#[tokio::test]
async fn bad_inputs_are_refused_before_any_call() {
    let model = Scripted::new();
    let (runtime, flow) = load(builder().model(model.clone()), GATED);
    assert!(matches!(runtime.run(&flow, json!({})).await, Err(Error::Inputs(_))));
    assert!(model.requests().is_empty());
}

struct WordLimit;

#[derive(Deserialize, JsonSchema)]
struct Limit {
    words: usize,
}

impl Role for WordLimit {
    type Output = Verdict;
    const MEANING: Meaning = Meaning::Verdict;

    fn method(self) -> Method<Verdict> {
        let judge = Method::rust(async |scene| {
            assert!(scene.draft_text() != "Boom", "a bug in the gate");
            let fits = scene.draft_text().split(' ').count() <= scene.settings::<Limit>()?.words;
            Ok(if fits { Verdict::proceed() } else { Verdict::retry("Shorter.") })
        });
        judge.settings::<Limit>()
    }
}

async fn limited(drafts: &[&str]) -> Result<Outcome, Error> {
    let model = Scripted::new().step("writer", drafts.iter().copied());
    let flow = GATED.replace("role: reviewer", "role: word_limit, with: { words: '{{ 1 + 1 }}' }");
    let (runtime, flow) = load(builder().model(model).role("word_limit", WordLimit), &flow);
    assert_eq!(flow.bound().steps, 3);
    runtime.run(&flow, json!({ "request": "Tea" })).await
}

#[tokio::test]
async fn a_gate_in_plain_rust_routes_without_a_call() {
    let Ok(Outcome::Approved(piece)) = limited(&["Far too long", "Short enough"]).await else {
        panic!("not approved")
    };
    assert_eq!(ending(&piece), r#"completed approved "Short enough" in 2 calls"#);
}

#[tokio::test]
async fn a_gate_that_panics_has_not_passed_and_loses_no_draft() {
    let Err(Error::Failed(result)) = limited(&["Boom"]).await else { panic!("not failed") };
    assert_eq!(ending(&result), r#"failed "Boom" in 1 calls"#);
    assert_eq!(result.error.unwrap(), "step `reviewer` failed: it panicked: a bug in the gate");
}

struct Sorter;

#[derive(Serialize, Deserialize, JsonSchema)]
struct Sorted {
    mood: Mood,
    contact: Option<std::net::Ipv4Addr>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
enum Mood {
    /// Pleased.
    Glad,
    Cross,
}

impl Role for Sorter {
    type Output = Sorted;
    const MEANING: Meaning = Meaning::Data;

    fn method(self) -> Method<Sorted> {
        Method::model("You sort mail.", |brief| brief)
    }
}

#[tokio::test]
async fn check_knows_the_fields_of_a_new_role() {
    let model = Scripted::new().step(
        "sort",
        [
            json!({ "mood": "Glad", "contact": "nowhere" }),
            json!({ "mood": "Glad", "contact": null }),
        ],
    );
    let yaml =
        "steps: { sort: { role: sorter, next: [{ to: end, when: output.mood == 'Glad' }, end] } }";
    let (runtime, flow) = load(builder().model(model).role("sorter", Sorter), yaml);
    assert!(
        runtime
            .load_str("f", &yaml.replace("Glad", "Happy"))
            .unwrap_err()
            .to_string()
            .contains("impossible-condition")
    );
    assert!(
        runtime
            .load_str("f", &yaml.replace("mood", "mode"))
            .unwrap_err()
            .to_string()
            .contains("did you mean `mood`?")
    );

    let mut run = runtime.start(&flow, json!({}), Budget::default()).await.unwrap();
    let mut faults = Vec::new();
    while let Some(event) = run.next_event().await {
        if let Event::CallFinished { fault, .. } = event {
            faults.push(fault.is_some());
        }
    }
    assert_eq!(faults, [true, false]);
}

#[test]
fn a_role_whose_output_cannot_carry_its_meaning_is_refused() {
    struct Vague;
    impl Role for Vague {
        type Output = String;
        const MEANING: Meaning = Meaning::Verdict;
        fn method(self) -> Method<String> {
            Method::model("Judge.", |brief| brief.draft())
        }
    }
    let error = builder().role("vague", Vague).build().err().unwrap();
    assert_eq!(
        error.to_string(),
        "the role `vague` cannot be registered: its `Output` needs a `feedback` field to mean Verdict"
    );
}
