//! Which runs the server takes in hand, and when.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures_util::FutureExt;
use redraft_runtime::Runtime;
use redraft_server::{Service, Settings, Token};
use serde_json::json;

use crate::desk::{Desk, GATED, SIGNED, eventually, script, tea};

const START: &str = "/v1/flows/post/runs";

async fn with_room_for_one() -> Desk {
    let settings = Settings { concurrency: 1, queue: 0, ..Settings::default() };
    let asks = "steps: { sign: { human: 'Go?', routes: { proceed: end, retry: end } } }";
    Desk::held(&[("post.yaml", GATED), ("asks.yaml", asks)], script([]), settings).await
}

#[tokio::test]
async fn a_client_that_hangs_up_still_takes_its_room() {
    let desk = with_room_for_one().await;
    let hang_up_on = async |path: &str, body, calls| {
        assert!(desk.post(path, body).now_or_never().is_none());
        eventually(async || desk.model.requests().len() == calls).await;
        assert_eq!(desk.post(START, tea()).await.refusal(), "429 queue_full");
    };
    hang_up_on(START, tea(), 1).await;
    let runs = desk.get("/v1/runs").await.json();
    let run = format!("/v1/runs/{}", runs[0]["id"].as_str().unwrap());
    desk.post(&format!("{run}/cancel"), json!({})).await.is(200);
    hang_up_on(&format!("{run}/resume"), json!({}), 2).await;
}

#[tokio::test]
async fn a_full_queue_takes_an_answer() {
    let desk = with_room_for_one().await;
    let asked = desk.post("/v1/flows/asks/runs?wait=true", json!({})).await.is(200);
    desk.start("").await;
    assert_eq!(desk.post(START, tea()).await.refusal(), "429 queue_full");
    let resume = format!("/v1/runs/{}/resume", asked["id"].as_str().unwrap());
    let answer = json!({ "question": asked["questions"][0]["id"], "approve": true });
    assert_eq!(desk.post(&resume, answer).await.is(202)["status"], "completed");
}

#[tokio::test]
async fn a_run_that_cannot_be_taken_up_says_why_and_is_tried_again() {
    // The run waits for a person before its last step, so nothing is ever sent.
    let flow = SIGNED.replace("proceed: end", "proceed: tell")
        + "\n  tell: { http: { url: 'http://127.0.0.1:1/{{ env.HOOK }}' }, next: end }";
    let mut desk = Desk::open(&flow, script([])).await;
    let is_set = Arc::new(AtomicBool::new(true));
    let seen = is_set.clone();
    let env = move |name: &str| (name == "HOOK" && seen.load(Ordering::SeqCst)).then(|| "x".into());
    let builder = Runtime::builder().env(env).journal_in_memory();
    let runtime = builder.model(script([])).build().unwrap();

    let name = desk.folder.path().canonicalize().unwrap().display().to_string();
    let stopped = redraft_runtime::Host::new(name, 1);
    stopped.stop(Duration::ZERO);
    let flow = runtime.load(desk.folder.path().join("post.yaml")).unwrap();
    let start = runtime.start(&flow, tea()["inputs"].take(), redraft_runtime::Budget::default());
    let left = start.on(&stopped).await.unwrap().result().await.unwrap();

    is_set.store(false, Ordering::SeqCst);
    desk.service = Service::open(runtime, &desk.folder, Settings::default()).await.unwrap();
    desk.router = desk.service.router(Token::new("secret").unwrap());
    let run = format!("/v1/runs/{}", left.id);
    for path in [&run, "/v1/runs", &run[3..], "/inbox"] {
        eventually(async || desk.get(path).await.text.contains("HOOK is not set")).await;
    }
    is_set.store(true, Ordering::SeqCst);
    eventually(async || desk.get(&run).await.json()["status"] == "waiting").await;
}
