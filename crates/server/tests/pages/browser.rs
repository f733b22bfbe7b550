//! Serves the pages under a prefix, for `tests/clients/pages.test.mjs` to drive in Chromium.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use axum::Router;
use axum::routing::post;
use redraft_runtime::agents::{Delta, ModelError, ModelErrorKind, Reply, Request, Sink};
use redraft_runtime::{Line, Model, Scripted, Verdict, json};
use tokio::net::TcpListener;
use tokio::process::Command;
use tokio::sync::Semaphore;

use crate::site::{EACH, REVIEWED, SIGNED, STRUCTURED, Site, TOKEN};

/// Obeys words in the request. With `held-back`, a writer begins and then waits to be released.
struct Puppet {
    script: Scripted,
    release: Arc<Semaphore>,
}

fn says(request: &Request, word: &str) -> bool {
    request.messages.iter().any(|message| message.content.to_string().contains(word))
}

fn script() -> Scripted {
    let (drafts, failures) = (AtomicU32::new(1), AtomicU32::new(0));
    Scripted::new().otherwise(move |request| -> Line {
        match &*request.step {
            "review" if says(request, "hopeless") => Verdict::retry("<b>No.</b>").into(),
            "review" => Verdict::proceed().into(),
            _ if request.image.is_some() => Line::image(30, 20, 0),
            "compose" => json!({ "title": "Tides", "words": 7, "tags": ["sea"] }).into(),
            _ if says(request, "flaky") && failures.fetch_add(1, Ordering::Relaxed) == 0 => {
                ModelError::new(ModelErrorKind::Request, "the model is away").into()
            }
            _ => format!(
                "Take {} <img src=x onerror=alert(1)> ![chart](/a.png)",
                drafts.fetch_add(1, Ordering::Relaxed)
            )
            .into(),
        }
    })
}

#[async_trait::async_trait]
impl Model for Puppet {
    async fn reply(&self, request: &Request, sink: Option<Sink<'_>>) -> Result<Reply, ModelError> {
        if let Some(sink) = sink.filter(|_| &*request.step == "write" && says(request, "held-back"))
        {
            sink(Delta::Text("The <b>first</b> words "));
            self.release.acquire().await.unwrap().forget();
        }
        self.script.reply(request, None).await
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Node.js, Chromium, and `npm ci` in tests/clients"]
async fn the_pages_work_in_chromium() {
    let release = Arc::new(Semaphore::new(0));
    let thrifty = format!("budget: {{ calls: 1 }}{REVIEWED}");
    let drawn = SIGNED.replace("writer", "illustrator");
    let flows = [
        ("reviewed", REVIEWED),
        ("signed", SIGNED),
        ("each", EACH),
        ("structured", STRUCTURED),
        ("thrifty", &thrifty),
        ("drawn", &drawn),
    ];
    let site = Site::new(&flows, Puppet { script: script(), release: release.clone() }).await;
    let app = Router::new()
        .nest("/tools/redraft", site.router.clone())
        .route("/release", post(async move || release.add_permits(1)));
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/tools/redraft", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, app).into_future());

    let node = Command::new("node")
        .args(["--test-reporter=spec", "pages.test.mjs"])
        .current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/clients"))
        .envs([("REDRAFT_URL", &*url), ("REDRAFT_TOKEN", TOKEN)])
        .status();
    assert!(node.await.unwrap().success());
}
