//! The [`Model`] trait: one request in, one reply out.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Text;

/// A chat model.
#[async_trait]
pub trait Model: Send + Sync + 'static {
    /// Answers `request`. Transport retries happen in here and nowhere above.
    ///
    /// With a `sink`, the answer is also reported as it is written: the [`Delta::Text`]s after the
    /// last [`Delta::Restart`] join to the reply's text. Dropping the future abandons the call.
    async fn reply(&self, request: &Request, sink: Option<Sink<'_>>) -> Result<Reply, ModelError>;
}

/// Receives an answer as it is written.
pub type Sink<'a> = &'a (dyn Fn(Delta<'_>) + Send + Sync);

/// Progress on an answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delta<'a> {
    /// The next piece of text.
    Text(&'a str),
    /// The attempt broke. The answer starts again from nothing.
    Restart {
        /// What broke it.
        cause: &'a str,
        /// The pause before the next attempt.
        wait: Duration,
    },
}

/// What a model is asked.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Request {
    /// The step that asks. It is not sent to providers.
    pub step: Arc<str>,
    /// One system message, then user and assistant turns in alternation, ending with the user's:
    /// the one shape that every provider accepts.
    pub messages: Vec<Message>,
    /// The shape of a structured answer. The messages describe it too.
    pub schema: Option<Arc<ReplySchema>>,
    /// The most tokens that the answer may take.
    pub max_tokens: Option<u32>,
    /// Sent only when set.
    pub temperature: Option<f64>,
    /// Sent only when set.
    pub reasoning_effort: Option<String>,
    /// Whether the sink wants only restarts, so that the answer need not be streamed.
    pub unwatched: bool,
}

/// One turn of a conversation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Message {
    /// Whose turn it is.
    pub role: Speaker,
    /// What they said.
    pub content: Text,
}

/// The author of a [`Message`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Speaker {
    /// The standing instructions.
    System,
    /// The one who asks.
    User,
    /// The model.
    Assistant,
}

/// The JSON Schema of a structured answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReplySchema {
    /// 1 to 64 letters, digits, `_` and `-`.
    pub name: String,
    /// A schema within OpenAI's strict subset, with its properties in the order to write them.
    pub strict: Value,
}

/// What a model answered.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reply {
    /// The answer as it came, or the words of a refusal.
    pub text: Arc<str>,
    /// Why it ended.
    pub finish: Finish,
    /// What it took, if the provider said.
    pub tokens: Option<Tokens>,
}

/// Why an answer ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Finish {
    /// The model was done.
    Complete,
    /// It ran into the token cap.
    CutOff,
    /// The model declined, or a content filter stopped it.
    Refused,
}

/// The tokens of one call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tokens {
    /// The prompt, cached parts included.
    pub input: u64,
    /// The answer, hidden reasoning included.
    pub output: u64,
    /// The part of `input` read from the provider's cache, if it said.
    pub cached: Option<u64>,
    /// The part of `input` written to the provider's cache, if it said.
    pub cache_written: Option<u64>,
}

/// Why a model gave no reply. The message holds no secret.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct ModelError {
    /// What a caller can do about it.
    pub kind: ModelErrorKind,
    /// The cause and, where there is one, the cure.
    pub message: String,
}

impl ModelError {
    /// An error of this kind.
    pub fn new(kind: ModelErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }
}

/// The kinds of [`ModelError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ModelErrorKind {
    /// The model cannot be used as it is set up: a missing or refused key, an unknown name.
    Setup,
    /// The account's quota or credit is spent.
    Quota,
    /// The provider denied access, without saying whether to this request or to every one.
    Forbidden,
    /// The prompt is over its `max_input_tokens`, or the reply was cut off at its `max_tokens`.
    Cap,
    /// The provider refused this request, and would refuse it again.
    Request,
    /// The provider stayed unreachable, overloaded or broken through every retry.
    Unavailable,
}
