//! What a run does to the world besides calling models.

#[cfg(feature = "email")]
mod email;
mod http;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use redraft_agents::net::{Patience, Pool};
use redraft_agents::provider::Env;
use redraft_agents::{Image, ImageDraft};
use serde::{Serialize, Serializer};
use serde_json::Value;

/// Sends a run's requests and emails, and waits out its pauses. The default uses the network and the
/// clock; a test puts its own in their place with [`Builder::outside`](crate::Builder::outside).
///
/// An error is a sentence. Secrets are taken out of it, and of a reply, before either goes further.
#[async_trait]
pub trait Outside: Send + Sync + 'static {
    /// Sends a request. Transport retries happen in here.
    async fn http(&self, request: HttpRequest) -> Result<HttpReply, String>;

    /// Sends an email. Transport retries happen in here.
    async fn email(&self, email: Email) -> Result<(), String>;

    /// Waits.
    async fn sleep(&self, pause: Duration) {
        tokio::time::sleep(pause).await;
    }
}

/// What an `http` step sends. It may hold secrets.
#[derive(Clone, Serialize)]
#[non_exhaustive]
pub struct HttpRequest {
    /// The step that sends it.
    pub step: Arc<str>,
    /// In capitals.
    pub method: String,
    /// The address.
    pub url: String,
    /// The step's headers, and an `Idempotency-Key`.
    pub headers: Vec<(String, String)>,
    /// The body, if it is JSON.
    pub json: Option<Value>,
    /// Any other body. Its `Content-Type` is among the headers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub body: Option<String>,
}

/// The answer to an [`HttpRequest`].
#[derive(Clone, Debug)]
pub struct HttpReply {
    /// Anything but 2xx fails the step.
    pub status: u16,
    /// JSON if it is JSON, and otherwise text.
    pub body: Value,
}

/// What an `email` step sends. It may hold secrets.
#[derive(Clone, Serialize)]
#[non_exhaustive]
pub struct Email {
    /// The step that sends it.
    pub step: Arc<str>,
    /// The server's URL.
    pub smtp: String,
    /// The sender.
    pub from: String,
    /// Each is an address, or a list of them that no value of the run had a part in.
    pub to: Vec<String>,
    /// One line.
    pub subject: String,
    /// Plain text.
    pub body: String,
    /// The images in the draft.
    #[serde(serialize_with = "described")]
    pub attachments: Vec<Image>,
    /// The same for every try at one visit. It goes into the `Message-ID`.
    pub key: String,
}

fn described<S: Serializer>(images: &[Image], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(images.iter().map(ImageDraft::from))
}

pub(crate) struct Network {
    pub env: Env,
    pub pool: Pool,
}

/// A try that failed.
enum Setback {
    /// Another may do, after the wait that the server asked for.
    Passing(String, Option<Duration>),
    Final(String),
}

async fn persist<T, F: Future<Output = Result<T, Setback>>>(
    patience: &Patience,
    attempt: impl Fn() -> F,
) -> Result<T, String> {
    let mut retried = 0;
    loop {
        let silence = || {
            Setback::Passing(
                format!("no answer in {}", humantime::format_duration(patience.idle)),
                None,
            )
        };
        match tokio::time::timeout(patience.idle, attempt())
            .await
            .unwrap_or_else(|_| Err(silence()))
        {
            Ok(value) => return Ok(value),
            Err(Setback::Passing(_, asked))
                if retried < patience.retries
                    && asked.is_none_or(|asked| asked <= patience.longest_wait) =>
            {
                tokio::time::sleep(patience.wait(retried, asked)).await;
                retried += 1;
            }
            Err(Setback::Passing(cause, _) | Setback::Final(cause)) => return Err(cause),
        }
    }
}

#[async_trait]
impl Outside for Network {
    async fn http(&self, request: HttpRequest) -> Result<HttpReply, String> {
        let patience = Patience::from_env(&self.env)?;
        persist(&patience, || http::attempt(&request, &self.pool, patience.connect)).await
    }

    #[cfg(feature = "email")]
    async fn email(&self, email: Email) -> Result<(), String> {
        let (patience, outgoing) = (Patience::from_env(&self.env)?, email::Outgoing::new(&email)?);
        persist(&patience, || outgoing.attempt()).await
    }

    #[cfg(not(feature = "email"))]
    async fn email(&self, _: Email) -> Result<(), String> {
        Err(NO_EMAIL.to_owned())
    }
}

pub(crate) const NO_EMAIL: &str =
    "this program cannot send email; build `redraft-runtime` with its `email` feature";
