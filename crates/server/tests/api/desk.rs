//! A served folder with a scripted model, and requests to it.

use std::sync::Arc;

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::http::{HeaderMap, Request};
use axum::response::Response;
use redraft_runtime::agents::{ModelError, Reply, Sink};
use redraft_runtime::{Model, Runtime, Scripted, Verdict, agents};
use redraft_server::{Service, Settings, Token};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::sync::Semaphore;
use tower::ServiceExt;

/// Allows two drafts.
pub(crate) const GATED: &str = "inputs: { request: string, words: { type: integer, default: 50 } }
steps:
  writer: { role: writer, next: reviewer }
  reviewer: { role: reviewer, routes: { proceed: end, retry: { to: writer, max: 1 } } }";

pub(crate) const SIGNED: &str = "inputs: { request: string }
steps:
  writer: { role: writer, next: sign }
  sign: { human: 'Send it?', routes: { proceed: end, retry: { to: writer, max: 2 } } }";

/// Writes `Draft 1`, `Draft 2` and so on, and gives these verdicts and then `proceed`.
pub(crate) fn script(verdicts: impl IntoIterator<Item = Verdict>) -> Scripted {
    let drafts = (1..20).map(|number| format!("Draft {number}"));
    Scripted::new()
        .step("writer", drafts)
        .step("reviewer", verdicts)
        .otherwise(|_| Verdict::proceed())
}

pub(crate) fn rejections() -> [Verdict; 2] {
    [Verdict::retry("Shorter."), Verdict::retry("Warmer.")]
}

pub(crate) fn tea() -> Value {
    json!({ "inputs": { "request": "Tea" } })
}

/// Streams each reply, and then holds it back until it is let through.
struct Held(Scripted, Arc<Semaphore>);

#[async_trait::async_trait]
impl Model for Held {
    async fn reply(
        &self,
        request: &agents::Request,
        sink: Option<Sink<'_>>,
    ) -> Result<Reply, ModelError> {
        let reply = self.0.reply(request, sink).await;
        drop(self.1.acquire().await);
        reply
    }
}

pub(crate) struct Desk {
    pub folder: TempDir,
    pub runtime: Runtime,
    pub service: Service,
    pub model: Scripted,
    pub router: Router,
    gate: Arc<Semaphore>,
}

pub(crate) struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl Desk {
    /// Serves `yaml` as the flow `post`.
    pub(crate) async fn open(yaml: &str, model: Scripted) -> Self {
        let desk = Self::held(&[("post.yaml", yaml)], model, Settings::default()).await;
        desk.release();
        desk
    }

    /// No call finishes until [`release`](Self::release).
    pub(crate) async fn held(files: &[(&str, &str)], model: Scripted, settings: Settings) -> Self {
        let (folder, gate) = (TempDir::new().unwrap(), Arc::new(Semaphore::new(0)));
        for (name, text) in files {
            std::fs::write(folder.path().join(name), text).unwrap();
        }
        let builder = Runtime::builder().env(|_| None).journal_in_memory();
        let runtime = builder.model(Held(model.clone(), gate.clone())).build().unwrap();
        let service = Service::open(runtime.clone(), &folder, settings).await.unwrap();
        let router = service.router(Token::new("secret").unwrap());
        Self { folder, runtime, service, model, router, gate }
    }

    pub(crate) fn release(&self) {
        self.gate.close();
    }

    /// A POST if there is a body. The answer's own body is left unread.
    pub(crate) async fn send(
        &self,
        path: &str,
        headers: &[(&str, &str)],
        body: Option<String>,
    ) -> Response {
        let mut request =
            Request::builder().uri(path).method(body.as_ref().map_or("GET", |_| "POST"));
        for (name, value) in [("authorization", "Bearer secret")].iter().chain(headers) {
            request = request.header(*name, *value);
        }
        let request = request.body(Body::from(body.unwrap_or_default())).unwrap();
        self.router.clone().oneshot(request).await.unwrap()
    }

    pub(crate) async fn get(&self, path: &str) -> Answer {
        Answer::of(self.send(path, &[], None).await).await
    }

    pub(crate) async fn post(&self, path: &str, body: Value) -> Answer {
        Answer::of(self.send(path, &[], Some(body.to_string())).await).await
    }

    /// Starts a run of `post`, and returns its path.
    pub(crate) async fn start(&self, query: &str) -> String {
        let run = self.post(&format!("/v1/flows/post/runs{query}"), tea()).await.json();
        format!("/v1/runs/{}", run["id"].as_str().unwrap())
    }
}

impl Answer {
    pub(crate) async fn of(response: Response) -> Self {
        let (head, body) = response.into_parts();
        let text = String::from_utf8(to_bytes(body, usize::MAX).await.unwrap().into()).unwrap();
        Self { status: head.status.as_u16(), headers: head.headers, text }
    }

    #[track_caller]
    pub(crate) fn is(self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text);
        self.json()
    }

    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.text).unwrap()
    }

    /// `status code field…`.
    pub(crate) fn refusal(&self) -> String {
        let error = &self.json()["error"];
        let fields = error["fields"].as_array().into_iter().flatten().map(|fault| &fault["field"]);
        let words = [&error["code"]].into_iter().chain(fields).map(|word| word.as_str().unwrap());
        format!("{} {}", self.status, words.collect::<Vec<_>>().join(" "))
    }

    /// One field of each server-sent event that has it.
    pub(crate) fn lines(&self, field: &str) -> Vec<&str> {
        self.text.lines().filter_map(|line| line.strip_prefix(field)?.strip_prefix(": ")).collect()
    }

    /// The events of this `type`.
    pub(crate) fn events(&self, kind: &str) -> Vec<Value> {
        let all = self.lines("data").into_iter().filter_map(|data| serde_json::from_str(data).ok());
        all.filter(|event: &Value| event["type"] == kind).collect()
    }
}

/// Waits for something that must happen. The limit only keeps a broken test from hanging.
pub(crate) async fn eventually(holds: impl AsyncFn() -> bool) {
    let wait = async {
        while !holds().await {
            tokio::time::sleep(std::time::Duration::from_millis(5)).await;
        }
    };
    tokio::time::timeout(std::time::Duration::from_mins(1), wait).await.unwrap();
}
