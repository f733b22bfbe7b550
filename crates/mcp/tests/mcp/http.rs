//! Servers behind streamable HTTP.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::extract::{Path, State};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::{Json, Router};
use redraft_mcp::{Connection, ErrorKind};
use serde_json::{Value, json};

use crate::{at, eventually, names, refusal};

const TOKEN: &str = "tok-0123456789";

#[derive(Clone, Default)]
struct Heard(Arc<Mutex<Vec<String>>>);

impl Heard {
    fn has(&self, words: &str) -> bool {
        self.0.lock().expect("a lock").iter().any(|request| request.contains(words))
    }
}

async fn serve() -> (String, Heard) {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.expect("a port");
    let (url, heard) =
        (format!("http://{}", listener.local_addr().expect("a port")), Heard::default());
    let router = Router::new().route("/{mode}", axum::routing::any(answer));
    tokio::spawn(axum::serve(listener, router.with_state(heard.clone())).into_future());
    (url, heard)
}

async fn answer(
    State(heard): State<Heard>,
    Path(mode): Path<String>,
    (method, uri, headers): (Method, Uri, HeaderMap),
    body: String,
) -> Response {
    heard.0.lock().expect("a lock").push(format!("{method} {uri} {headers:?} {body}"));
    match &*mode {
        "moved" => return Redirect::temporary("/json").into_response(),
        "page" => return Html("<p>Welcome").into_response(),
        "locked" => return (StatusCode::UNAUTHORIZED, format!("{uri} {TOKEN}?")).into_response(),
        _ if method != Method::POST => return StatusCode::METHOD_NOT_ALLOWED.into_response(),
        _ => {}
    }
    let request: Value = serde_json::from_str(&body).expect("JSON");
    let text = |text: String| json!({ "content": [{ "type": "text", "text": text }] });
    let result = match request["params"]["name"].as_str().or(request["method"].as_str()) {
        Some("initialize") => json!({
            "protocolVersion": "2025-06-18",
            "capabilities": { "tools": {} },
            "serverInfo": { "name": "test", "version": "1" },
        }),
        Some("tools/list") => json!({ "tools": [{ "name": "whoami", "inputSchema": {} }] }),
        Some("whoami") => text(format!("You are {TOKEN} of marketing-site")),
        Some("huge") => text("a".repeat(17 << 20)),
        Some("hang") => std::future::pending().await,
        Some("crash") => return StatusCode::BAD_GATEWAY.into_response(),
        _ => return StatusCode::ACCEPTED.into_response(),
    };
    let reply = json!({ "jsonrpc": "2.0", "id": request["id"], "result": result });
    let session = [("mcp-session-id", "s1")];
    if mode == "events" {
        let kind = [("content-type", "text/event-stream")];
        return (session, kind, format!("data: {reply}\n\n")).into_response();
    }
    (session, Json(reply)).into_response()
}

#[tokio::test]
async fn calls_with_its_headers_and_ends_the_session() {
    for mode in ["json", "events"] {
        let (url, heard) = serve().await;
        let bearer = format!("Bearer {TOKEN}\n");
        let headers = [("Authorization", &*bearer), ("X-Project", "marketing-site")];
        let connection = Connection::open(&at(&format!("{url}/{mode}"), &headers)).await.unwrap();
        assert_eq!(names(&connection).await, ["whoami"]);
        let output = connection.call("whoami", json!({})).await.unwrap();
        assert_eq!(output.text, "You are [redacted] of marketing-site");
        connection.close().await;
        assert!(heard.has(&format!("Bearer {TOKEN}")) && heard.has("DELETE"));
    }
}

#[tokio::test]
async fn tells_a_large_result_from_a_hung_or_broken_server() {
    let (url, heard) = serve().await;
    let mut server = at(&format!("{url}/json"), &[]);
    let connection = Connection::open(&server).await.unwrap();
    assert!(connection.call("huge", json!({})).await.unwrap().is_error);
    let error = connection.call("crash", json!({})).await.unwrap_err();
    assert!(error.kind == ErrorKind::Lost && error.message.contains("502"), "{error}");

    server.call_timeout = Duration::from_millis(500);
    let connection = Connection::open(&server).await.unwrap();
    assert_eq!(connection.call("hang", json!({})).await.unwrap_err().kind, ErrorKind::Timeout);
    eventually("it is told", || heard.has("notifications/cancelled")).await;
}

#[tokio::test]
async fn a_wrong_address_is_explained_and_no_redirect_is_followed() {
    let (url, heard) = serve().await;
    let error = refusal(&at(&format!("{url}/moved"), &[])).await;
    assert!(error.message.contains("a redirect, which is not followed"), "{error}");
    assert!(!heard.has("POST /json"));
    let error = refusal(&at(&format!("{url}/page"), &[])).await;
    assert_eq!(error.message, "it answered with text/html; charset=utf-8, not MCP");
    let error = refusal(&at("files/mcp", &[])).await;
    assert_eq!(error.message, "its URL is not an http or https address");
    let error = refusal(&at(&url, &[("X-Key", "one\ntwo")])).await;
    assert_eq!(error.message, "the header `x-key` holds a character that HTTP does not allow");
}

#[tokio::test]
async fn errors_and_logs_hold_no_secret() {
    let log = tempfile::NamedTempFile::new().unwrap();
    let subscriber = tracing_subscriber::fmt().with_max_level(tracing::Level::DEBUG);
    let subscriber = subscriber.with_writer(Arc::new(log.reopen().unwrap())).finish();
    tracing::subscriber::set_global_default(subscriber).unwrap();

    let (url, _) = serve().await;
    let bearer = format!("Bearer {TOKEN}");
    let locked = at(&format!("{url}/locked?sig=hush%2Bhush"), &[("Authorization", &bearer)]);
    let expected = "it answered HTTP 401 Unauthorized: /locked?sig=[redacted] [redacted]?";
    assert_eq!(refusal(&locked).await.message, expected);

    // Bound but not listening, so the port is ours and refuses.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("http://me:hush@{}/hush?key=hush", socket.local_addr().unwrap());
    let error = refusal(&at(&url, &[])).await;
    assert!(error.message.starts_with("it cannot be reached: "), "{error}");

    let said = format!("{error}{}", std::fs::read_to_string(log.path()).unwrap());
    assert!(!said.contains("hush") && !said.contains(TOKEN), "{said}");
}
