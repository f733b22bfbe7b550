//! The [`Model`] trait: one request in, one reply out.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{Image, ImageOrder, ReplySchema, Text, ToolCalls, ToolDefinition};

/// A model that chats, draws or embeds.
#[async_trait]
pub trait Model: Send + Sync + 'static {
    /// Answers `request`. Transport retries happen in here and nowhere above.
    ///
    /// With a `sink`, the answer is also reported as it is written: the [`Delta::Text`]s after the
    /// last [`Delta::Restart`] join to the reply's text. Dropping the future abandons the call.
    async fn reply(&self, request: &Request, sink: Option<Sink<'_>>) -> Result<Reply, ModelError>;

    /// One vector for each of `texts`, in their order. No text is empty. The provider splits them
    /// into as many requests as its server needs.
    async fn embed(&self, _texts: &[&str]) -> Result<Embeddings, ModelError> {
        Err(ModelError::new(ModelErrorKind::Setup, "this model cannot embed text"))
    }
}

/// What [`Model::embed`] gives.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Embeddings {
    /// All of one length.
    pub vectors: Vec<Vec<f32>>,
    /// What they took together, if the provider said.
    pub tokens: Option<u64>,
}

/// Something beyond text that a model may be asked to do. It displays as a verb.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Ability {
    /// See [`Request::tools`].
    CallTools,
    /// See [`Attachment::Images`].
    SeeImages,
    /// See [`Request::image`].
    MakeImages,
    /// See [`Model::embed`].
    Embed,
}

impl std::fmt::Display for Ability {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::CallTools => "call tools",
            Self::SeeImages => "see images",
            Self::MakeImages => "make images",
            Self::Embed => "embed text",
        })
    }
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
    /// the one shape that every provider accepts. An assistant turn that calls tools is followed by
    /// one [`Speaker::Tool`] turn for each call, in order, in place of the user's.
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
    /// Whether a budget has room for only one bill. An attempt that breaks and may be billed is then
    /// not made again, and the error is [`ModelErrorKind::CutShort`].
    #[serde(default)]
    pub billed_once: bool,
    /// The tools on offer. With a `schema` too, the model may call tools or give the structured
    /// answer; where a server cannot do both at once, the schema is left to the messages.
    #[serde(default)]
    pub tools: Arc<[ToolDefinition]>,
    /// Whether the model must now answer without calling a tool: `tool_choice: "none"`. The tools
    /// are still sent, since earlier turns refer to them.
    #[serde(default)]
    pub forbids_calls: bool,
    /// Asks for one image in place of text, through the images endpoint. The prompt is the text of
    /// the messages, joined by blank lines, and no other field is sent. The reply has the image
    /// attached, and any revised prompt as its text; nothing goes to a sink but restarts. A prompt
    /// that moderation blocks is a reply that is [`Finish::Refused`].
    #[serde(default)]
    pub image: Option<ImageOrder>,
}

impl Request {
    /// The bytes of all that a model reads in it, but for its schema and its images.
    pub fn text_bytes(&self) -> usize {
        let turns = self.messages.iter().map(|message| {
            let calls = message.attachment.as_ref().and_then(Attachment::calls);
            message.content.len() + calls.map_or(0, |calls| json!(calls).to_string().len())
        });
        turns.chain(self.tools.iter().map(|tool| json!(tool).to_string().len())).sum()
    }

    /// What it takes beyond text. A model that lacks any of it refuses the request.
    pub fn needs(&self) -> impl Iterator<Item = Ability> {
        let shows_image = self.messages.iter().any(|message| !message.images().is_empty());
        let needs = [
            (Ability::CallTools, !self.tools.is_empty()),
            (Ability::SeeImages, shows_image),
            (Ability::MakeImages, self.image.is_some()),
        ];
        needs.into_iter().filter_map(|(ability, is_needed)| is_needed.then_some(ability))
    }
}

/// One turn of a conversation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Message {
    /// Whose turn it is.
    pub role: Speaker,
    /// What they said. It is empty only in an assistant turn that calls tools.
    pub content: Text,
    /// What the turn holds besides text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub attachment: Option<Attachment>,
}

impl Message {
    /// A turn of text alone.
    pub fn new(role: Speaker, content: impl Into<Text>) -> Self {
        Self { role, content: content.into(), attachment: None }
    }

    /// The images that it shows.
    pub fn images(&self) -> &[Image] {
        self.attachment.as_ref().map_or(&[], Attachment::images)
    }
}

/// What a [`Message`] or a [`Reply`] holds besides text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Attachment {
    /// In a user turn, images that are shown after the text. In a reply, the one that was ordered.
    Images(Arc<[Image]>),
    /// In a reply, or in the assistant turn that repeats it, the model's calls to tools. Such a reply
    /// is [`Finish::Complete`] unless it was cut off or refused.
    Calls(Arc<ToolCalls>),
    /// In a tool turn, the id of the call that it answers.
    ResultOf(Arc<str>),
}

impl Attachment {
    /// The images, if it is those.
    pub fn images(&self) -> &[Image] {
        if let Self::Images(images) = self { images } else { &[] }
    }

    /// The calls, if it is those.
    pub fn calls(&self) -> Option<&Arc<ToolCalls>> {
        if let Self::Calls(calls) = self { Some(calls) } else { None }
    }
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
    /// A tool, with the result of a call or its error.
    Tool,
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
    /// Its calls to tools, or its image.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub attachment: Option<Attachment>,
}

impl Reply {
    /// Its calls to tools, if it makes any.
    pub fn calls(&self) -> Option<&Arc<ToolCalls>> {
        self.attachment.as_ref()?.calls().filter(|it| !it.calls.is_empty())
    }

    /// The image that was ordered, if one was.
    pub fn images(&self) -> &[Image] {
        self.attachment.as_ref().map_or(&[], Attachment::images)
    }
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
    /// The provider fell silent or broke off its answer. See [`Request::billed_once`].
    CutShort,
}
