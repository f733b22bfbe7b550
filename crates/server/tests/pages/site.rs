//! A server with one folder of flows, asked through its router.

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::http::{HeaderMap, Request, StatusCode};
use redraft_runtime::{Model, Runtime};
use redraft_server::{Service, Settings, Token};
use scraper::{Html, Selector};
use serde_json::{Value, json};
use tempfile::TempDir;
use tower::ServiceExt;

pub(crate) const TOKEN: &str = "a-token-for-tests";

pub(crate) const REVIEWED: &str = "
inputs:
  request: string
  rounds: { type: integer, default: 1, minimum: 1, maximum: 3 }
steps:
  write: { role: writer, next: review }
  review:
    role: reviewer
    rules: { plain: Use plain words. }
    routes: { proceed: end, retry: { to: write, max: inputs.rounds } }
";

pub(crate) const SIGNED: &str = "
inputs: { request: string }
steps:
  write: { role: writer, next: sign }
  sign:
    human: 'Is this right for {{ inputs.request }}?'
    routes: { proceed: end, retry: { to: write, max: 2 } }
";

/// Asks two questions at once.
pub(crate) const EACH: &str = r#"
inputs: { request: string }
steps:
  each:
    flow: signed.yaml
    for_each: "['one', 'two']"
    max_items: 2
    with: { request: "{{ item }}" }
    next: end
"#;

pub(crate) const STRUCTURED: &str = "
inputs: { request: string }
steps:
  compose: { role: writer, output: { title: string, words: integer, tags: { type: array, items: { type: string } } }, next: sign }
  sign: { human: Good?, routes: { proceed: end, retry: { to: compose, max: 2 } } }
";

pub(crate) struct Site {
    pub router: Router,
    _folder: TempDir,
}

pub(crate) struct Page {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub source: String,
}

impl Site {
    pub(crate) async fn new(flows: &[(&str, &str)], model: impl Model) -> Self {
        let folder = tempfile::tempdir().unwrap();
        for (name, yaml) in flows {
            std::fs::write(folder.path().join(format!("{name}.yaml")), yaml).unwrap();
        }
        let runtime = Runtime::builder().env(|_| None).journal_in_memory().model(model);
        let service = Service::open(runtime.build().unwrap(), &folder, Settings::default());
        Self { router: service.await.unwrap().router(Token::new(TOKEN).unwrap()), _folder: folder }
    }

    async fn ask(&self, request: axum::http::request::Builder, token: &str, body: Body) -> Page {
        let request = request.header("authorization", format!("Bearer {token}"));
        let response = self.router.clone().oneshot(request.body(body).unwrap()).await.unwrap();
        let (head, body) = response.into_parts();
        let source = String::from_utf8(to_bytes(body, usize::MAX).await.unwrap().into()).unwrap();
        Page { status: head.status, headers: head.headers, source }
    }

    pub(crate) async fn page_with(&self, token: &str, path: &str) -> Page {
        self.ask(Request::get(path).header("accept", "text/html"), token, Body::empty()).await
    }

    pub(crate) async fn page(&self, path: &str) -> Page {
        self.page_with(TOKEN, path).await
    }

    /// Runs a flow until it stops, and returns the path of its page.
    pub(crate) async fn run(&self, flow: &str, request: &str) -> String {
        let post = Request::post(format!("/v1/flows/{flow}/runs?wait=true"));
        let body = json!({ "inputs": { "request": request } }).to_string();
        let answer = self.ask(post, TOKEN, body.into()).await;
        assert_eq!(answer.status, StatusCode::OK, "{}", answer.source);
        let result: Value = serde_json::from_str(&answer.source).unwrap();
        format!("/runs/{}", result["id"].as_str().unwrap())
    }
}

impl Page {
    /// The text of each element that matches.
    pub(crate) fn texts(&self, selector: &str) -> Vec<String> {
        self.each(selector, |element| element.text().collect::<String>().trim().to_owned())
    }

    pub(crate) fn attributes(&self, selector: &str, name: &str) -> Vec<String> {
        self.each(selector, |element| element.attr(name).unwrap().to_owned())
    }

    fn each(
        &self,
        selector: &str,
        read: impl Fn(scraper::ElementRef<'_>) -> String,
    ) -> Vec<String> {
        let selector = Selector::parse(selector).unwrap();
        Html::parse_document(&self.source).select(&selector).map(read).collect()
    }
}
