//! How each failure is classed and worded.

use redraft_agents::ModelErrorKind::{Quota, Request, Setup, Unavailable};
use serde_json::json;
use tokio::net::TcpSocket;

use crate::client::{ask, catalog, listen, named, open, question};
use crate::server::{End, Server, error, status};

#[tokio::test]
async fn only_passing_trouble_is_retried() {
    let coded = |http, code| status(http, json!({ "error": { "message": "m", "code": code } }));
    let gemini =
        |code, message| status(code, json!([{ "error": { "code": code, "message": message } }]));
    let overflow = json!({ "error": { "code": 400, "type": "exceed_context_size_error" } });
    let detailed =
        |detail| status(429, json!([{ "error": { "message": "m", "details": [detail] } }]));
    let quota = |id| detailed(json!({ "violations": [{ "quotaId": id }] }));
    let looping = json!({ "message": { "content": "a a a" }, "finish_reason": "repetition" });
    for (response, kind, words) in [
        (quota("GenerateRequestsPerDayPerProjectPerModel"), Quota, "Add credit"),
        (quota("GenerateRequestsPerMinutePerProjectPerModel"), Unavailable, "requests_per_minute"),
        (coded(400, "billing_hard_limit_reached"), Quota, "spending limit"),
        (error(400, "You have reached your specified API usage limits."), Quota, "spending limit"),
        (gemini(400, "The count exceeds the maximum number of tokens allowed"), Request, "Shorten"),
        (status(200, json!({ "choices": [looping] })), Unavailable, "gave up on the answer"),
        (error(401, "bad key"), Setup, "OPENAI_API_KEY"),
        (gemini(400, "API key not valid."), Setup, "OPENAI_API_KEY"),
        (error(404, "no such model"), Setup, "model's name"),
        (error(402, "m"), Quota, "Add credit"),
        (error(400, "Your credit balance is too low"), Quota, "Add credit"),
        (status(429, json!({ "error": { "type": "insufficient_quota" } })), Quota, "Add credit"),
        (coded(429, "insufficient_quota").header("x-should-retry", "true"), Quota, "Add credit"),
        (coded(429, "credit_balance_exhausted"), Quota, "Add credit"),
        (coded(429, "organization_spend_limit_exceeded"), Quota, "Add credit"),
        (coded(429, "project_spend_limit_exceeded"), Quota, "Add credit"),
        (coded(429, "organization_usage_limit_exceeded"), Quota, "Add credit"),
        (status(400, overflow), Request, "Shorten"),
        (error(429, "Request too large for this model"), Request, "Shorten"),
        (status(400, json!({ "message": "old vLLM", "code": 400 })), Request, "400: old vLLM."),
        (status(400, json!({ "error": "a string" })), Request, "400: a string."),
        (coded(429, "rate_limit_exceeded"), Unavailable, "requests_per_minute"),
        (gemini(429, "You exceeded your current quota"), Unavailable, "429: You exceeded"),
        (status(429, "<h1>Slow down</h1>"), Unavailable, "Slow down"),
        (error(408, "m"), Unavailable, "408"),
        (error(409, "m"), Unavailable, "409"),
        (status(503, ""), Unavailable, "HTTP 503 (3 attempts)"),
        (error(200, "upstream died"), Unavailable, "upstream died"),
        (status(200, "{}"), Unavailable, "ended before"),
        (status(200, "{\"choices\": [").then(End::Cut), Unavailable, "connection broke"),
    ] {
        let server = Server::start(vec![response; 6]).await;
        let model = server.model("openai/m").await;
        for reply in [ask(&model).await, listen(&model, &question()).await.0] {
            let error = reply.unwrap_err();
            assert!(error.kind == kind && error.message.contains(words), "{error:?}");
        }
        assert_eq!(server.requests().len(), if kind == Unavailable { 6 } else { 2 }, "{words}");
    }
}

#[tokio::test]
async fn an_error_names_the_model_the_cause_and_the_cure() {
    let server = Server::start([error(401, "Incorrect API key.")]).await;
    assert_eq!(
        ask(&server.model("groq/m").await).await.unwrap_err().message,
        "groq/m: HTTP 401: Incorrect API key. Check that GROQ_API_KEY holds a key that may use \
         this model."
    );
}

#[tokio::test]
async fn a_providers_words_are_one_short_line_without_escapes() {
    let server = Server::start([error(400, &format!("a\n\u{1b}[2J{}", "é".repeat(9000)))]).await;
    let message = ask(&server.model("openai/m").await).await.unwrap_err().message;
    assert!(message.len() < 800 && !message.contains(char::is_control), "{message}");
}

#[tokio::test]
async fn a_server_that_is_down_is_named_without_its_login() {
    // Bound and not listening, so the port is this test's and refuses connections.
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let address = socket.local_addr().unwrap();
    let url = format!("http://me:hunter2@{address}/v1?key=hunter3");
    let catalog = catalog(&[("OLLAMA_BASE_URL", &url), ("REDRAFT_RETRY_WAIT", "1ms")]);
    let error = ask(&open(&catalog, "ollama", &named("m")).await.unwrap()).await.unwrap_err();
    assert_eq!(error.kind, Unavailable);
    assert!(error.message.contains(&format!("(7 attempts). Check that http://{address} is up")));
    assert!(!error.message.contains("hunter"), "{error}");
}
