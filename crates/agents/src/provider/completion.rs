//! What servers send back. Every field is optional, because each is left out by some server.

use serde::Deserialize;
use serde_json::{Value, json};

use super::calls::CallPiece;
use crate::Tokens;

/// The most bytes in a body, in one event of a stream, or in an answer's text.
pub(super) const REPLY_LIMIT: usize = 16 << 20;

/// A whole reply, or one event of a streamed one.
#[derive(Deserialize)]
pub(super) struct Completion {
    pub choices: Option<Vec<Choice>>,
    pub error: Option<Box<Value>>,
    usage: Option<Usage>,
    x_groq: Option<GroqExtras>,
}

#[derive(Deserialize)]
pub(super) struct Choice {
    pub message: Option<Words>,
    pub delta: Option<Words>,
    pub finish_reason: Option<String>,
    pub error: Option<Box<Value>>,
}

#[derive(Deserialize)]
pub(super) struct Words {
    pub content: Option<Content>,
    pub refusal: Option<String>,
    pub tool_calls: Option<Vec<CallPiece>>,
    /// Kept only to be sent back with calls.
    pub reasoning_content: Option<Box<Value>>,
    /// The same from OpenRouter.
    pub reasoning_details: Option<Box<Value>>,
}

#[derive(Deserialize)]
#[serde(untagged)]
pub(super) enum Content {
    Text(String),
    Parts(Vec<Part>),
}

#[derive(Deserialize)]
pub(super) struct Part {
    r#type: Option<String>,
    text: Option<String>,
}

#[derive(Deserialize)]
struct GroqExtras {
    usage: Option<Usage>,
}

#[derive(Deserialize)]
struct Usage {
    prompt_tokens: Option<u64>,
    completion_tokens: Option<u64>,
    total_tokens: Option<u64>,
    prompt_tokens_details: Option<PromptDetails>,
    prompt_cache_hit_tokens: Option<u64>,
}

/// As the Responses API and the images endpoint count. Some servers send both sets of names.
#[derive(Deserialize)]
pub(super) struct NewerUsage {
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    input_tokens_details: Option<PromptDetails>,
}

#[derive(Deserialize)]
struct PromptDetails {
    cached_tokens: Option<u64>,
    cache_write_tokens: Option<u64>,
}

impl Completion {
    pub(super) fn tokens(&self) -> Option<Tokens> {
        let usage = self.usage.as_ref().or_else(|| self.x_groq.as_ref()?.usage.as_ref())?;
        // No prompt is empty: zero comes from a server that does not count.
        let input = usage.prompt_tokens.filter(|&count| count > 0)?;
        // Gemini counts hidden reasoning in the total only.
        let rest = usage.total_tokens.and_then(|total| total.checked_sub(input));
        let details = usage.prompt_tokens_details.as_ref();
        Some(Tokens {
            input,
            output: usage.completion_tokens.max(rest)?,
            cached: details.and_then(|it| it.cached_tokens).or(usage.prompt_cache_hit_tokens),
            cache_written: details.and_then(|it| it.cache_write_tokens),
        })
    }
}

impl NewerUsage {
    pub(super) fn tokens(self) -> Option<Tokens> {
        let details = self.input_tokens_details.as_ref();
        Some(Tokens {
            input: self.input_tokens.filter(|&count| count > 0)?,
            output: self.output_tokens?,
            cached: details.and_then(|it| it.cached_tokens),
            cache_written: details.and_then(|it| it.cache_write_tokens),
        })
    }
}

impl Content {
    pub(super) fn into_text(self) -> String {
        match self {
            Self::Text(text) => text,
            Self::Parts(parts) => parts
                .into_iter()
                .filter(|part| part.r#type.as_deref() == Some("text"))
                .filter_map(|part| part.text)
                .collect(),
        }
    }
}

/// The error for a reply beyond the limits, in the shape that servers give theirs.
pub(super) fn too_large() -> Value {
    let message = "the reply is larger than Redraft takes (16 MiB, or 256 MiB of stream events)";
    json!({ "code": 413, "type": "reply_too_large", "message": message })
}

/// A body as JSON, or else as a string. Parsing undoes escapes that would hide an echoed key.
pub(super) fn parse_loosely(body: &[u8]) -> Value {
    serde_json::from_slice(body).unwrap_or_else(|_| String::from_utf8_lossy(body).into())
}
