//! Keys go to their own address, and come back in nothing.

use std::io;
use std::sync::{Arc, Mutex};

use redraft_agents::ModelErrorKind;
use redraft_agents::provider::Settings;
use serde_json::json;

use crate::client::{KEY, ask, listen, named, open, question};
use crate::server::{Server, error, events, says, status, streams};

#[tokio::test]
async fn the_key_is_a_bearer_token_except_at_azure() {
    let server = Server::start([says(""), says("")]).await;
    let padded = format!("{KEY}\r\n");
    ask(&server.model_with("gemini/m", &[("GEMINI_API_KEY", &padded)]).await).await.unwrap();
    ask(&server.model("azure/m").await).await.unwrap();
    let seen = server.requests();
    assert_eq!(seen[0].headers["authorization"], format!("Bearer {KEY}"));
    assert_eq!(seen[1].headers["api-key"], KEY);
    assert!(!seen[1].headers.contains_key("authorization"));
}

#[tokio::test]
async fn a_compatible_server_needs_no_key_and_learns_nothing_of_the_account() {
    let server = Server::start([says("")]).await;
    let variables = [
        ("OPENAI_API_KEY", ""),
        ("OPENAI_ADMIN_KEY", KEY),
        ("OPENAI_ORG_ID", "org"),
        ("OPENAI_PROJECT_ID", "project"),
    ];
    ask(&server.model_with("openai/m", &variables).await).await.unwrap();
    let names: Vec<_> = server.requests().remove(0).headers.into_keys().collect();
    assert_eq!(names, ["accept", "content-length", "content-type", "host", "user-agent"]);
}

#[tokio::test]
async fn a_flows_address_gets_only_the_key_that_the_flow_names() {
    let (usual, server) = (Server::start([]).await, Server::start(vec![says(""); 3]).await);
    let catalog = usual.catalog("openai", &[("MY_KEY", "mine")]);
    for key_env in [None, Some("MY_KEY"), Some("OPENAI_API_KEY")] {
        let (base_url, api_key_env) = (Some(server.url.clone()), key_env.map(Into::into));
        let settings = Settings { base_url, api_key_env, ..named("m") };
        ask(&open(&catalog, "openai", &settings).await.unwrap()).await.unwrap();
    }
    let keys = server.requests().into_iter().map(|mut seen| seen.headers.remove("authorization"));
    let expected = [None, Some("Bearer mine".into()), Some(format!("Bearer {KEY}"))];
    assert_eq!(keys.collect::<Vec<_>>(), expected);
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let elsewhere = Server::start([says("")]).await;
    let server =
        Server::start([302, 307].map(|it| status(it, "").header("location", &elsewhere.url))).await;
    for _ in 0..2 {
        let error = ask(&server.model("azure/m").await).await.unwrap_err();
        assert_eq!(error.kind, ModelErrorKind::Setup);
        assert!(error.message.contains("AZURE_OPENAI_ENDPOINT"), "{error}");
    }
    assert_eq!(elsewhere.connections(), 0);
}

#[derive(Clone, Default)]
struct Logs(Arc<Mutex<Vec<u8>>>);

impl io::Write for Logs {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().expect("no panic").write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[tokio::test]
async fn an_echoed_key_reaches_no_error_log_sink_or_reply() {
    let logs = Logs::default();
    let writer = logs.clone();
    let subscriber = tracing_subscriber::fmt().with_max_level(tracing::Level::TRACE);
    subscriber.with_writer(move || writer.clone()).init();

    let escaped = json!({ "detail": KEY }).to_string().replace('/', "\\/");
    let mut shown = Vec::new();
    for echo in [
        error(401, KEY),
        error(400, &format!("{}{KEY}", "x".repeat(570))),
        status(400, escaped),
        status(500, KEY),
        status(200, KEY),
        status(200, json!({ "choices": KEY })),
        status(200, format!("data: {KEY}\n\n")),
        events(&[json!({ "error": { "message": KEY } })]),
        status(
            400,
            json!({ "error": { "code": "json_validate_failed", "failed_generation": KEY } }),
        ),
        says(KEY),
    ] {
        let server = Server::start(vec![echo; 6]).await;
        let model = server.model("openai/m").await;
        let outcomes = format!("{:?}", (ask(&model).await, listen(&model, &question()).await));
        assert!(outcomes.contains("[redacted]"), "{outcomes}");
        shown.push(outcomes);
    }
    let logs = String::from_utf8(logs.0.lock().unwrap().clone()).unwrap();
    assert!(logs.contains("HTTP 500: [redacted]"));
    for text in shown.iter().chain([&logs]) {
        assert!(!text.contains("sk-test"), "{text}");
    }
}

#[tokio::test]
async fn a_key_split_between_pieces_is_masked_and_a_false_start_is_not() {
    let (head, tail) = KEY.split_at(9);
    let server = Server::start([streams(&["a ", head, tail, " é sk-", "x sk-t"])]).await;
    let (reply, _) = listen(&server.model("openai/m").await, &question()).await;
    assert_eq!(&*reply.unwrap().text, "a [redacted] é sk-x sk-t");
}

#[tokio::test]
async fn a_placeholder_key_does_not_spoil_answers() {
    let server = Server::start([says("Run ollama.")]).await;
    let model = server.model_with("openai/m", &[("OPENAI_API_KEY", "ollama")]).await;
    assert_eq!(&*ask(&model).await.unwrap().text, "Run ollama.");
}

#[tokio::test]
async fn credentials_in_an_address_are_sent_and_never_shown() {
    let server = Server::start([error(401, "p@ss, p%40ss, bWU6cEBzcw==, t0ken, 2024")]).await;
    let url = format!("{}?api-key=t0ken&version=2024", server.url.replace("//", "//me:p%40ss@"));
    let variables = [("OPENAI_BASE_URL", url.as_str()), ("OPENAI_API_KEY", "")];
    let error = ask(&server.model_with("openai/m", &variables).await).await.unwrap_err();
    assert_eq!(server.requests()[0].headers["authorization"], "Basic bWU6cEBzcw==");
    assert!(error.message.contains(&format!("401: {}2024", "[redacted], ".repeat(4))), "{error}");
}
