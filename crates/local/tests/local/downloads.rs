//! Names, the hub and the cache.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use redraft_agents::ModelErrorKind;
use redraft_agents::provider::{Price, Provider, Settings};
use serde_json::json;
use tempfile::TempDir;

use crate::support::User;
use crate::support::hub::{Answer, Hub, serve};
use crate::support::tiny::{Habit, Tiny};

const QWEN: &str = "Qwen/Qwen3-0.6B";
const SMOL: &str = "HuggingFaceTB/SmolLM2-135M-Instruct";
const WEIGHTS: &str = "model.safetensors";

fn user(hub: &Hub, cache: &TempDir) -> User {
    let cache = cache.path().to_str().unwrap();
    User::new(&[("HF_ENDPOINT", &hub.url), ("HF_TOKEN", "hf_secret"), ("REDRAFT_CACHE", cache)])
}

fn cache() -> TempDir {
    TempDir::new().unwrap()
}

/// Serves `SMOL`, with `spoil` deciding what becomes of each request for its weights.
async fn spoiling(spoil: impl Fn(Vec<u8>) -> Answer + Send + Sync + 'static) -> Hub {
    let tiny = Tiny::llama(Habit::Letters);
    Hub::new(move |path| match serve(SMOL, &tiny, path) {
        Answer::File(file) if path.ends_with(WEIGHTS) => spoil(file),
        answer => answer,
    })
    .await
}

#[test]
fn every_model_is_free() {
    let facts = User::new(&[]).local.facts(&Settings::default());
    assert_eq!(facts.price, Some(Price::default()));
}

#[tokio::test]
async fn the_default_is_qwen3_and_is_downloaded_once() {
    let (hub, cache) = (Hub::with(QWEN, Tiny::qwen3(Habit::Letters)).await, cache());
    let first = user(&hub, &cache);
    assert_eq!(first.open("default").await.unwrap().name, QWEN);
    assert!(first.heard("notice").is_empty());
    assert_eq!(
        first.heard("downloaded: model-"),
        ["downloaded: model-0.safetensors", "downloaded: model-1.safetensors"]
    );

    let requests = hub.asked().len();
    let second = user(&hub, &cache);
    assert_eq!(second.open("default").await.unwrap().name, QWEN);
    assert_eq!(second.heard(""), [&format!("loading: {QWEN}"), "ready"]);
    assert_eq!(hub.asked().len(), requests);
}

#[tokio::test]
async fn a_refused_default_falls_back_with_one_notice_and_loads_once() {
    let (hub, cache) = (Hub::with(SMOL, Tiny::llama(Habit::Letters)).await, cache());
    let user = user(&hub, &cache);
    for name in ["default", "default", SMOL] {
        assert_eq!(user.open(name).await.unwrap().name, SMOL);
    }
    assert_eq!(
        user.heard("notice"),
        [format!("notice: The hub refused {QWEN} (403 Forbidden); using the smaller {SMOL}.")]
    );
    assert_eq!(user.heard("loading"), [format!("loading: {SMOL}")]);
}

#[tokio::test]
async fn a_named_model_is_never_swapped() {
    let (hub, cache) = (Hub::with(SMOL, Tiny::llama(Habit::Letters)).await, cache());
    let user = user(&hub, &cache);
    user.open("default").await.unwrap();
    let error = user.fail_to_open(QWEN).await;
    assert_eq!(error.kind, ModelErrorKind::Setup);
    assert!(error.message.starts_with(&format!("cannot download {QWEN}: the hub answered 403")));
}

#[tokio::test]
async fn without_the_hub_the_fallback_is_used_only_if_it_is_cached() {
    let (down, cache) = (Hub::new(|_| Answer::Broken(b"{}".into())).await, cache());
    let error = user(&down, &cache).fail_to_open("default").await;
    assert_eq!(error.kind, ModelErrorKind::Unavailable, "{error}");

    let up = Hub::with(SMOL, Tiny::llama(Habit::Letters)).await;
    user(&up, &cache).open(SMOL).await.unwrap();
    let offline = user(&down, &cache);
    assert_eq!(offline.open("default").await.unwrap().name, SMOL);
    assert_eq!(offline.heard("notice").len(), 1);
}

#[tokio::test]
async fn a_download_that_breaks_is_tried_again() {
    let has_broken = AtomicBool::new(false);
    let hub = spoiling(move |file| {
        if has_broken.swap(true, Ordering::Relaxed) {
            Answer::File(file)
        } else {
            Answer::Broken(file)
        }
    })
    .await;
    user(&hub, &cache()).open(SMOL).await.unwrap();
    assert_eq!(hub.count(WEIGHTS), 2);
}

#[tokio::test]
async fn an_interrupted_download_leaves_no_model_behind() {
    let (stalling, cache) = (spoiling(Answer::Stalled).await, cache());
    let impatient = user(&stalling, &cache);
    let half_way = async {
        while impatient.heard(&format!("downloading: {WEIGHTS}")).len() < 2 {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    tokio::select! {
        _ = impatient.open(SMOL) => panic!("the download should stall"),
        () = half_way => {}
    }

    let hub = spoiling(Answer::File).await;
    user(&hub, &cache).open(SMOL).await.unwrap();
    assert_eq!(hub.count(WEIGHTS), 1);
}

#[tokio::test]
async fn concurrent_first_uses_share_one_download() {
    let (hub, cache) = (spoiling(Answer::File).await, cache());
    let (one, other) = (user(&hub, &cache), user(&hub, &cache));
    tokio::try_join!(one.open(SMOL), other.open(SMOL)).unwrap();
    assert_eq!(hub.count(WEIGHTS), 1);
}

#[tokio::test]
async fn the_token_goes_to_the_hub_and_not_where_it_redirects() {
    let tiny = Tiny::llama(Habit::Letters);
    let storage = Hub::new(move |path| match path.strip_prefix("/moved") {
        Some(path) => serve(SMOL, &tiny, path),
        None => Answer::Redirect(format!("/moved{path}")),
    })
    .await;
    let address = storage.url.clone();
    let hub = Hub::new(move |path| Answer::Redirect(format!("{address}{path}"))).await;
    user(&hub, &cache()).open(SMOL).await.unwrap();
    for asked in hub.asked() {
        assert_eq!(asked.authorization.as_deref(), Some("Bearer hf_secret"));
    }
    assert_eq!(storage.count(WEIGHTS), 2);
    assert!(storage.asked().iter().all(|asked| asked.authorization.is_none()));
}

#[tokio::test]
async fn an_unsupported_model_is_refused_before_its_weights_are_fetched() {
    let tiny = Tiny::llama(Habit::Letters).with("config.json", "model_type", json!("gpt2"));
    let hub = Hub::with("some/model", tiny).await;
    let error = user(&hub, &cache()).fail_to_open("some/model").await;
    assert_eq!(
        error.message,
        "cannot download some/model: config.json: the architecture \"gpt2\" is not supported; \
         llama and qwen3 are"
    );
    assert_eq!(hub.asked().len(), 1);
}

#[tokio::test]
async fn names_cannot_lead_out_of_the_cache() {
    let index = json!({ "weight": "../outside" });
    let tiny =
        Tiny::qwen3(Habit::Letters).with("model.safetensors.index.json", "weight_map", index);
    let (hub, cache) = (Hub::with(QWEN, tiny).await, cache());
    let user = user(&hub, &cache);
    for name in ["", "nameless", "../missing", "a/b/c", "a/b?c", "./missing"] {
        let error = user.fail_to_open(name).await;
        assert!(error.message.contains("is not a local model"), "{error}");
    }
    assert!(hub.asked().is_empty());

    let error = user.fail_to_open(QWEN).await;
    assert!(error.message.ends_with("\"../outside\" is not a file name"), "{error}");
    assert_eq!(hub.count("outside"), 0);
}
