//! Steps that search a folder.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use redraft_runtime::agents::{
    Embeddings, ModelError, ModelErrorKind, Reply, Request, Sink, async_trait,
};
use redraft_runtime::{Budget, Event, Model, Scripted, Status, Verdict, json};
use tempfile::TempDir;

use crate::{begin, brief, builder, drafts, finish, load, reruns, run, watch};

const STEPS: &str = "inputs: { request: string }
steps:
  writer: { role: writer, knowledge: facts, next: reviewer }
  reviewer: { role: reviewer, routes: { proceed: end, retry: { to: writer, max: 9 } } }
";
const TEA: &str =
    "<passage from=\"tea.md, Brewing\">\nSteep green tea for two minutes.\n</passage>";

/// A folder, and the line of a flow that names it.
fn library(settings: &str) -> (TempDir, String) {
    let folder = tempfile::tempdir().unwrap();
    let files = [
        ("tea.md", "# Brewing\n\nSteep green tea for two minutes."),
        ("coffee.txt", "Grind coffee coarsely."),
        ("logo.png", "-"),
    ];
    for (name, text) in files {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    let line =
        format!("knowledge: {{ facts: {{ folder: {}, {settings} }} }}\n", json!(folder.path()));
    (folder, line)
}

fn agreeable() -> Scripted {
    Scripted::new().step("writer", drafts(500)).otherwise(|_| Verdict::proceed())
}

#[tokio::test]
async fn the_writer_and_its_reviewer_are_shown_the_passages_and_the_result_names_the_files() {
    let ((_folder, top), model) = (library(""), agreeable());
    let result = run(&(top + STEPS), &model).await;

    for request in model.requests() {
        assert!(brief(&request).contains(TEA), "{}", brief(&request));
        assert!(!brief(&request).contains("coffee"));
    }
    assert_eq!(json!(result.sources), json!(["tea.md"]));
    assert_eq!(
        result.skipped[0].to_string(),
        "logo.png in `facts`: it is not a Markdown, text, HTML or PDF file"
    );
}

#[tokio::test]
async fn passages_follow_a_draft_out_of_one_sub_flow_and_into_another() {
    let steps = "steps:
  write:
    flow: { steps: { writer: { role: writer, prompt: Tea, knowledge: facts, next: end } } }
    next: polish
  polish: { role: finalizer, next: judge }
  judge:
    flow: { inputs: { text: string }, steps: { reviewer: { role: reviewer, next: end } } }
    with: { text: '{{ draft }}' }
    next: end
";
    let ((_folder, top), model) = (library(""), agreeable().step("polish", ["Polished."]));
    let result = run(&(top + steps), &model).await;

    let shown: Vec<bool> = model.requests().iter().map(|it| brief(it).contains(TEA)).collect();
    assert_eq!(shown, [true, false, true]);
    assert_eq!(json!(result.sources), json!(["tea.md"]));
}

#[tokio::test]
async fn a_resume_keeps_the_passages_that_were_found() {
    let ((folder, top), model) = (library(""), agreeable());
    let (runtime, stopped) = begin(builder().model(model.clone()), &(top + STEPS), "calls=1").await;
    assert_eq!(stopped.status, Status::Escalated);
    std::fs::remove_file(folder.path().join("tea.md")).unwrap();

    assert!(finish(runtime.resume("last").budget("calls=2".parse().unwrap())).await.approved);
    assert!(brief(&model.requests()[1]).contains(TEA));
}

#[tokio::test]
async fn a_long_lived_runtime_and_its_reruns_come_to_see_a_changed_file() {
    let (folder, top) = library("");
    let yaml = top + STEPS;
    let (runtime, flow) = load(builder().model(agreeable()), &yaml);
    let ask = || finish(runtime.start(&flow, json!({ "request": "Tea" }), Budget::default()));
    ask().await;
    assert_eq!(reruns::brief(&runtime, &yaml).await, "approved, 2 + 0");

    std::fs::write(folder.path().join("more.md"), "Black tea takes four minutes.").unwrap();
    while ask().await.sources.len() < 2 {
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}

/// A folder, and a flow that embeds it at a dollar for a million tokens.
fn hybrid(settings: &str) -> (TempDir, String) {
    let (folder, top) = library("embedding: meaning");
    let models = format!(
        "models:
  default: {{ model: openai/free, price: {{ input: 0, output: 0 }} }}
  meaning: {{ model: openai/embedder, price: {{ input: 1, output: 0 }}, {settings} }}
"
    );
    (folder, format!("{top}{models}{}", STEPS.replace('9', "0")))
}

#[tokio::test]
async fn what_is_embedded_counts_in_the_usage_the_budget_and_the_bound() {
    let (_folder, yaml) = hybrid("max_input_tokens: 4000");
    let bound = load(builder(), &yaml).1.bound();
    let (result, events) = watch(&yaml, &agreeable()).await;

    assert_eq!((bound.calls, bound.usd), (7, Some(0.02)));
    // The passages take 17 tokens, and the query 4.
    assert_eq!((result.usage.calls, result.usage.usd), (3, Some(21e-6)));
    assert!(events.iter().any(|event| matches!(event, Event::Searched { embedded: 2, .. })));
    let (_, short) = begin(builder().model(agreeable()), &yaml, "calls=1").await;
    assert_eq!((short.status, short.path.len()), (Status::Escalated, 0));
}

#[tokio::test]
async fn a_folder_is_embedded_only_once_all_of_it_fits_the_budget_and_the_cap() {
    let (folder, yaml) = hybrid("");
    let long = format!("{:?}", (0..4_000).collect::<Vec<_>>());
    std::fs::write(folder.path().join("long.txt"), long).unwrap();

    let (runtime, short) = begin(builder().model(agreeable()), &yaml, "usd=0.02").await;
    assert_eq!((short.status, short.usage.calls), (Status::Escalated, 0));
    let result = finish(runtime.resume("last").budget("usd=0.03".parse().unwrap())).await;
    assert!(result.approved && result.usage.usd > Some(0.005), "{result:?}");

    let capped = yaml.replace("embedder,", "embedder, max_input_tokens: 9000,");
    let result = run(&capped, &agreeable()).await;
    assert!(result.error.unwrap().contains("one search embeds at most 9000"));
    assert_eq!(result.usage.calls, 0);
}

/// Embeds slowly, in as many dimensions as it is set to. At none it refuses a query.
#[derive(Clone)]
struct Fickle(Scripted, Arc<AtomicUsize>);

#[async_trait]
impl Model for Fickle {
    async fn reply(&self, request: &Request, sink: Option<Sink<'_>>) -> Result<Reply, ModelError> {
        self.0.reply(request, sink).await
    }

    async fn embed(&self, texts: &[&str]) -> Result<Embeddings, ModelError> {
        let width = self.1.load(Ordering::Relaxed);
        if width == 0 && texts.len() == 1 {
            return Err(ModelError::new(ModelErrorKind::Request, "not now"));
        }
        tokio::time::sleep(Duration::from_millis(200)).await;
        let vectors = vec![vec![1.0; width.max(1)]; texts.len()];
        Ok(Embeddings { vectors, ..self.0.embed(texts).await? })
    }
}

#[tokio::test]
async fn a_search_that_fails_is_charged_for_what_it_had_embedded_and_only_once() {
    let (_folder, yaml) = hybrid("");
    let (runtime, failed) =
        begin(builder().model(Fickle(agreeable(), Arc::default())), &yaml, "").await;

    for result in [failed, finish(runtime.resume("last")).await] {
        assert!(result.error.unwrap().contains("not now"));
        assert_eq!((result.usage.calls, result.usage.input_tokens), (1, Some(17)));
    }
}

#[tokio::test]
async fn a_new_file_is_seen_after_a_slow_embedding_and_new_vectors_after_a_resume() {
    let ((folder, yaml), width) = (hybrid(""), Arc::new(AtomicUsize::new(2)));
    let (runtime, flow) = load(builder().model(Fickle(agreeable(), width.clone())), &yaml);
    let ask = || finish(runtime.start(&flow, json!({ "request": "Tea" }), Budget::default()));
    assert_eq!(ask().await.sources.len(), 2);

    std::fs::write(folder.path().join("more.md"), "Black tea takes four minutes.").unwrap();
    tokio::time::sleep(Duration::from_secs(1)).await;
    assert_eq!(ask().await.sources.len(), 3);

    width.store(3, Ordering::Relaxed);
    assert!(ask().await.error.unwrap().contains("a resume embeds what is new"));
    assert!(finish(runtime.resume("last")).await.approved);
}
