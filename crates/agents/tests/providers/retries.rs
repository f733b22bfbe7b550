//! Waits, timeouts and pacing. Clocks are checked from below only: nothing may come too early.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use futures_util::future::try_join_all;
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimePrinter;
use redraft_agents::provider::Settings;
use redraft_agents::{Delta, ModelErrorKind};
use serde_json::json;
use tokio::net::TcpListener;
use tokio::sync::Notify;

use crate::client::{ask, catalog, listen, named, open, question};
use crate::server::{End, Server, error, says, status};

const fn millis(count: u64) -> Duration {
    Duration::from_millis(count)
}

#[tokio::test]
async fn waits_double_with_jitter_and_each_is_reported() {
    let server = Server::start(vec![error(500, "oops"); 9]).await;
    let model = server.model_with("openai/m", &[("REDRAFT_RETRY_WAIT", "8ms")]).await;
    let mut first_waits = BTreeSet::new();
    for _ in 0..3 {
        let (_, heard) = listen(&model, &question()).await;
        let [(cause, first), (_, second)] = &heard.restarts[..] else { panic!("{heard:?}") };
        assert_eq!(cause, "HTTP 500: oops");
        assert!((millis(6)..=millis(8)).contains(first), "{heard:?}");
        assert!((millis(12)..=millis(16)).contains(second), "{heard:?}");
        first_waits.insert(*first);
    }
    assert!(first_waits.len() > 1);
    assert_eq!(server.requests().len(), 9);
}

#[tokio::test]
async fn the_wait_that_a_provider_asks_for_is_obeyed() {
    let busy = || error(503, "busy");
    let gemini = json!([{ "error": { "details": [{}, { "retryDelay": "0.150s" }] } }]);
    for (response, asked) in [
        (status(429, gemini), millis(150)),
        (busy().header("retry-after", "1"), millis(1000)),
        (busy().header("retry-after", "9999").header("retry-after-ms", "80.5"), millis(80)),
        (busy().header("retry-after", "Sun, 06 Nov 1994 08:49:37 GMT"), millis(0)),
        (busy().header("retry-after", "NaN").header("retry-after-ms", "-1"), millis(0)),
    ] {
        let server = Server::start([response, says("a")]).await;
        ask(&server.model("openai/m").await).await.unwrap();
        let seen = server.requests();
        assert!(seen[1].at - seen[0].at >= asked);
    }
}

#[tokio::test]
async fn an_absurd_wait_fails_at_once() {
    let later = Timestamp::now() + Duration::from_mins(150);
    let date = DateTimePrinter::new().timestamp_to_rfc9110_string(&later).unwrap();
    for (asked, shown) in [("3600", "wait of 1h:"), (&date, "wait of 2h"), ("1e300", "years")] {
        let server = Server::start([error(429, "m").header("retry-after", asked), says("a")]).await;
        let model = server.model("openai/m").await;
        let error = ask(&model).await.unwrap_err();
        assert_eq!(error.kind, ModelErrorKind::Unavailable);
        assert!(error.message.contains(shown), "{error}");
        assert!(error.message.contains("REDRAFT_MAX_RETRY_AFTER"), "{error}");
        assert!(ask(&model).await.is_ok(), "the next caller is not held back");
    }
}

#[tokio::test]
async fn the_provider_has_the_last_word_on_retrying() {
    let server = Server::start([
        error(400, "again").header("x-should-retry", "true"),
        error(500, "never").header("x-should-retry", "false"),
    ])
    .await;
    let error = ask(&server.model("openai/m").await).await.unwrap_err();
    assert!(error.message.contains("never (2 attempts)"), "{error}");
}

#[tokio::test]
async fn a_rate_limit_pauses_every_caller() {
    let limited = error(429, "slow down").header("retry-after-ms", "300");
    let server = Server::start([limited].into_iter().chain(vec![says("a"); 6])).await;
    let (model, request) = (server.model("openai/m").await, question());
    let paused = Notify::new();
    let sink = |_: Delta<'_>| paused.notify_one();
    let others = async {
        paused.notified().await;
        try_join_all((0..5).map(|_| ask(&model))).await
    };
    tokio::try_join!(model.reply(&request, Some(&sink)), others).unwrap();
    let seen = server.requests();
    assert_eq!(seen.len(), 7);
    assert!(seen[1..].iter().all(|later| later.at - seen[0].at >= millis(300)));
}

#[tokio::test]
async fn callers_and_their_retries_share_the_requests_per_minute() {
    let server = Server::start([error(500, "m")].into_iter().chain(vec![says("a"); 4])).await;
    let settings = Settings { requests_per_minute: Some(1200), ..named("m") };
    let model = open(&server.catalog("openai", &[]), "openai", &settings).await.unwrap();
    let start = Instant::now();
    try_join_all((0..4).map(|_| ask(&model))).await.unwrap();
    assert_eq!(server.requests().len(), 5);
    for (earlier, seen) in (0..).zip(server.requests()) {
        assert!(seen.at - start >= millis(50) * earlier);
    }
}

#[tokio::test]
async fn a_silent_server_times_out() {
    let server = Server::start(vec![status(200, "").then(End::Hang); 6]).await;
    let model = server.model_with("openai/m", &[("REDRAFT_REPLY_TIMEOUT", "50ms")]).await;
    for reply in [ask(&model).await, listen(&model, &question()).await.0] {
        assert_eq!(
            reply.unwrap_err().message,
            "openai/m: timed out after 50ms without an answer (3 attempts). If the model is only \
             slow, raise REDRAFT_REPLY_TIMEOUT."
        );
    }
}

#[tokio::test]
async fn a_handshake_that_never_ends_times_out() {
    let mute = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let catalog = catalog(&[
        ("OLLAMA_BASE_URL", &format!("https://{}", mute.local_addr().unwrap())),
        ("REDRAFT_CONNECT_TIMEOUT", "50ms"),
        ("REDRAFT_REPLY_TIMEOUT", "30s"),
        ("REDRAFT_RETRIES", "0"),
    ]);
    let error = ask(&open(&catalog, "ollama", &named("m")).await.unwrap()).await.unwrap_err();
    assert!(error.message.contains("cannot connect"), "{error}");
}
