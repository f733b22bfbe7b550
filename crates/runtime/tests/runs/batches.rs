//! Keys, batches, and the budget that a batch's runs share.

use std::time::Duration;

use futures_util::future::join_all;
use redraft_runtime::agents::{ModelError, ModelErrorKind, Reply, Request, Sink, async_trait};
use redraft_runtime::{
    Batch, Budget, Error, Filter, Flow, JournalError, Model, Reason, RunResult, Runtime, Scripted,
    Start, Verdict, json,
};

use crate::{GATED, builder, ending, finish, inputs, load, run};

/// Approves the first draft, and takes a moment over each reply so that calls overlap.
#[derive(Clone)]
struct Agreeable(Scripted);

#[async_trait]
impl Model for Agreeable {
    async fn reply(&self, request: &Request, sink: Option<Sink<'_>>) -> Result<Reply, ModelError> {
        tokio::time::sleep(Duration::from_millis(5)).await;
        self.0.reply(request, sink).await
    }
}

fn agreeable(yaml: &str) -> (Runtime, Flow, Scripted) {
    let model = Scripted::new()
        .step("writer", vec!["Draft"; 100])
        .step("reviewer", vec![Verdict::proceed(); 100]);
    let (runtime, flow) = load(builder().model(Agreeable(model.clone())), yaml);
    (runtime, flow, model)
}

async fn open(runtime: &Runtime, flow: &Flow, budget: &str) -> Batch {
    runtime.batch("rows", flow, budget.parse().unwrap()).await.unwrap()
}

async fn start_all(runtime: &Runtime, flow: &Flow, batch: &Batch, runs: usize) -> Vec<RunResult> {
    let start = |_| finish(runtime.start(flow, inputs(flow), Budget::default()).within(batch));
    join_all((0..runs).map(start)).await
}

async fn resume_all(runtime: &Runtime, batch: &Batch, results: &[RunResult]) -> Vec<RunResult> {
    join_all(results.iter().map(|result| finish(runtime.resume(&result.id).within(batch)))).await
}

#[tokio::test]
async fn of_many_starts_with_one_key_one_runs_and_the_rest_are_told_its_id() {
    let (runtime, flow, model) = agreeable(GATED);
    let start = |key| runtime.start(&flow, inputs(&flow), Budget::default()).key(key).into_future();
    let mut approved = Vec::new();
    for started in join_all(["a", "a", "b", "a"].map(start)).await {
        match started {
            Ok(run) => approved.push(run.result().await.unwrap().id),
            Err(Error::Journal(JournalError::Exists { id })) => {
                assert_eq!(*id, *Start::id_for("a"));
            }
            Err(error) => panic!("{error}"),
        }
    }
    assert_eq!(approved, ["a", "b"].map(Start::id_for));
    assert_eq!(model.requests().len(), 4);
}

#[tokio::test]
async fn a_run_without_events_has_only_its_result() {
    let (runtime, flow, _) = agreeable(GATED);
    let start = runtime.start(&flow, inputs(&flow), Budget::default());
    let mut run = start.without_events().await.unwrap();
    assert_eq!(run.next_event().await, None);
    assert!(run.result().await.unwrap().approved);
}

#[test]
fn a_version_follows_the_text_and_not_the_place() {
    let version = |name: &str, part: &str| {
        let folder = tempfile::tempdir().unwrap();
        let flow = "inputs: { request: string }
steps:
  inner: { flow: part.yaml, with: { request: Tea }, next: end }";
        std::fs::write(folder.path().join(name), flow).unwrap();
        std::fs::write(folder.path().join("part.yaml"), part).unwrap();
        builder().build().unwrap().load(folder.path().join(name)).unwrap().version().to_owned()
    };
    assert_eq!(version("a.yaml", GATED), version("z.yaml", GATED));
    assert_ne!(version("a.yaml", GATED), version("a.yaml", &GATED.replace("max: 2", "max: 3")));
}

#[tokio::test]
async fn a_shared_budget_is_kept_and_a_larger_one_goes_on_with_no_call_repeated() {
    let (runtime, flow, model) = agreeable(GATED);
    let batch = open(&runtime, &flow, "calls=13").await;
    let mut results = start_all(&runtime, &flow, &batch, 10).await;
    assert!(batch.is_spent());
    assert_eq!(results.iter().filter(|result| result.reason == Some(Reason::Budget)).count(), 7);
    drop(batch);

    for calls in [13, 15, 20] {
        let batch = open(&runtime, &flow, &format!("calls={calls}")).await;
        results = resume_all(&runtime, &batch, &results).await;
        assert_eq!(model.requests().len(), calls);
    }
    assert!(results.iter().all(|result| result.approved));
}

#[tokio::test]
async fn calls_that_overlap_never_spend_more_dollars_than_the_batch_has() {
    let priced = "models: { default: { model: openai/house, price: { input: 3, output: 15 } } }";
    let (runtime, flow, _) = agreeable(&format!("{priced}\n{GATED}"));
    let batch = open(&runtime, &flow, "usd=0.02").await;
    let results = start_all(&runtime, &flow, &batch, 50).await;
    let spent: f64 = results.iter().map(|result| result.usage.usd.unwrap()).sum();
    assert!(batch.is_spent() && (0.01..=0.02).contains(&spent), "{spent}");
}

#[tokio::test]
async fn a_budget_in_dollars_needs_prices_and_one_of_time_ends() {
    let (runtime, flow, _) = agreeable(GATED);
    let refused = runtime.batch("rows", &flow, "usd=1".parse().unwrap()).await.err().unwrap();
    assert!(refused.to_string().contains("is not known"), "{refused}");

    let batch = open(&runtime, &flow, "time=0s").await;
    let results = start_all(&runtime, &flow, &batch, 1).await;
    assert_eq!(ending(&results[0]), "escalated/budget null in 0 calls");
}

#[tokio::test]
async fn a_run_that_spent_its_own_budget_stays_as_it_was() {
    let (runtime, flow, _) = agreeable(&format!("budget: {{ calls: 1 }}\n{GATED}"));
    let batch = open(&runtime, &flow, "calls=100").await;
    let results = start_all(&runtime, &flow, &batch, 1).await;
    assert_eq!(ending(&results[0]), r#"escalated/budget "Draft" in 1 calls"#);
    let events = async || runtime.journal().history("last").await.unwrap().events;
    let before = events().await;

    assert_eq!(resume_all(&runtime, &batch, &results).await, results);
    assert_eq!((events().await, batch.is_spent()), (before, false));
}

#[tokio::test]
async fn a_batch_has_one_owner_and_remembers_its_flow_its_note_and_its_pruned_runs() {
    let (runtime, flow, _) = agreeable(GATED);
    let mut batch = open(&runtime, &flow, "calls=4").await;
    let second = runtime.batch("rows", &flow, Budget::default()).await.err().unwrap();
    assert!(second.to_string().contains(&format!("in process {}", std::process::id())));
    start_all(&runtime, &flow, &batch, 2).await;
    batch.set_note("Kept".to_owned()).await.unwrap();
    let id = batch.id().clone();
    drop(batch);
    runtime.journal().prune(Filter::default()).await.unwrap();

    let edited = runtime.load_str("test.yaml", &GATED.replace("max: 2", "max: 3")).unwrap();
    let mut batch = open(&runtime, &edited, "calls=4").await;
    assert_eq!((batch.id(), batch.flow_has_changed(), batch.pruned()), (&id, true, 2));
    assert!(!start_all(&runtime, &flow, &batch, 1).await[0].approved);

    batch.restart().await.unwrap();
    assert_ne!(batch.id(), &id);
    assert_eq!((batch.note(), batch.flow_has_changed(), batch.pruned()), ("Kept", false, 0));
    assert!(start_all(&runtime, &edited, &batch, 1).await[0].approved);
}

#[derive(Clone)]
struct OutOfCredit;

#[async_trait]
impl Model for OutOfCredit {
    async fn reply(&self, _: &Request, _: Option<Sink<'_>>) -> Result<Reply, ModelError> {
        Err(ModelError::new(ModelErrorKind::Quota, "no credit"))
    }
}

#[tokio::test]
async fn a_result_says_how_its_model_failed() {
    let result = run(GATED, &OutOfCredit).await;
    assert_eq!(json!(result)["error_kind"], "quota");
}
