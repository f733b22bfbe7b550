//! Why an attempt failed, and whether another could succeed.

use std::error::Error;
use std::fmt;
use std::time::Duration;

use async_openai::error::OpenAIError;
use http::{HeaderMap, StatusCode};
use serde_json::{Value, json};

use super::completion::parse_loosely;
use crate::net::{NetError, retry_after};
use crate::{Finish, ModelErrorKind};

const QUOTA_WORDS: &[&str] = &[
    "insufficient_quota",
    "credit_balance_exhausted",
    "spend_limit_exceeded",
    "organization_usage_limit_exceeded",
    "billing_hard_limit_reached",
    "credit balance is too low",
    "specified api usage limits",
];
const REFUSAL_CODES: &[&str] =
    &["content_filter", "contentFilter", "content_policy_violation", "moderation_blocked"];
const KEY_WORDS: &[&str] = &["invalid_api_key", "api key not valid", "valid api key"];
const LENGTH_WORDS: &[&str] = &[
    "context_length_exceeded",
    "exceed_context_size_error",
    "maximum context length",
    "maximum number of tokens allowed",
    "prompt is too long",
    "request too large",
];

/// A failed attempt. Its words are the provider's and may hold secrets, so `Debug` omits them.
pub(super) struct Failure {
    pub cause: Cause,
    /// The HTTP status, or the one given inside a reply.
    pub status: Option<u16>,
    pub message: String,
    /// The message with the error's type, code and parameter, in lower case.
    clues: String,
    should_retry: Option<bool>,
    pub retry_after: Option<Duration>,
}

#[derive(PartialEq, Eq)]
pub(super) enum Cause {
    Key,
    /// A 403 that may be about the key, or only about what this request says.
    Forbidden,
    Address,
    UnknownModel,
    Quota,
    RateLimit,
    PromptTooLong,
    ReplyTooLarge,
    BadRequest,
    /// A reply that was paid for and cannot be used. Another would be the same.
    Unusable,
    Unreachable,
    /// TLS refused the server.
    Untrusted,
    /// No word came within the time that this variable sets.
    Silence(&'static str),
    Broken,
    /// It broke once the answer had begun.
    BrokenOff,
    /// The provider wrapped an answer in an error status.
    Answered(String, Finish),
}

impl Failure {
    pub(super) fn broken(message: impl Into<String>) -> Self {
        Self::new(Cause::Broken, message.into())
    }

    pub(super) fn unusable(message: impl Into<String>) -> Self {
        Self::new(Cause::Unusable, message.into())
    }

    pub(super) fn silence(variable: &'static str, waited: Duration) -> Self {
        let waited = humantime::format_duration(waited);
        Self::new(Cause::Silence(variable), format!("timed out after {waited} without an answer"))
    }

    fn new(cause: Cause, message: String) -> Self {
        let clues = String::new();
        Self { cause, status: None, message, clues, should_retry: None, retry_after: None }
    }

    /// A response whose status is not a success.
    pub(super) fn from_response(status: StatusCode, headers: &HeaderMap, body: &[u8]) -> Self {
        let body = parse_loosely(body);
        // Gemini wraps the error in an array, and older vLLM does not wrap it at all.
        let body = body.get(0).unwrap_or(&body);
        let error = body.get("error").filter(|it| it.is_object() || body.get("message").is_none());
        let mut failure = Self::reported(Some(status.as_u16()), error.unwrap_or(body));
        failure.message = match failure.message.trim() {
            "" => format!("HTTP {}", status.as_u16()),
            message => format!("HTTP {}: {message}", status.as_u16()),
        };
        let header = |name: &str| headers.get(name)?.to_str().ok();
        failure.should_retry = header("x-should-retry").and_then(|it| it.parse().ok());
        failure.retry_after = retry_after(headers).or(failure.retry_after);
        failure
    }

    /// A successful response, or an event of one, that does not decode.
    pub(super) fn unreadable(json: &[u8]) -> Self {
        Self::unlike("a chat completion", json)
    }

    /// A successful response that is not what was `expected`.
    pub(super) fn unlike(expected: &str, json: &[u8]) -> Self {
        let body = parse_loosely(json);
        let unknown = json!({ "message": format!("not {expected}: {body}") });
        Self::in_band(body.pointer("/0/error").or(body.get("error")).unwrap_or(&unknown))
    }

    /// An error inside a successful response.
    pub(super) fn in_band(error: &Value) -> Self {
        let code = error["code"].as_u64().and_then(|code| u16::try_from(code).ok());
        let status = code.filter(|code| (400..600).contains(code));
        let is_invalid =
            error["type"] == "invalid_request_error" || error["code"] == "invalid_prompt";
        let implied = is_invalid.then_some(400);
        Self::reported(status.or(implied), error)
    }

    fn reported(status: Option<u16>, error: &Value) -> Self {
        let plain = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let mut message = plain(error.get("message").unwrap_or(error));
        // OpenRouter keeps the upstream host's own words apart.
        if let Some(upstream) = error.pointer("/metadata/raw") {
            message = format!("{message}: {}", plain(upstream));
        }
        let clues = format!("{message} {} {} {}", error["type"], error["code"], error["param"]);
        let mut failure = Self { status, clues: clues.to_lowercase(), ..Self::broken(message) };
        (failure.cause, failure.retry_after) = (failure.diagnose(error), retry_delay(error));
        failure
    }

    fn diagnose(&self, error: &Value) -> Cause {
        let refusal = || Cause::Answered(self.message.clone(), Finish::Refused);
        match self.status {
            _ if error["code"] == "json_validate_failed" => {
                let text = error["failed_generation"].as_str().unwrap_or_default();
                Cause::Answered(text.to_owned(), Finish::Complete)
            }
            // Groq's word for a call that the model garbled. It may do better next time.
            _ if error["code"] == "tool_use_failed" => Cause::Broken,
            _ if REFUSAL_CODES.iter().any(|code| error["code"] == *code) => refusal(),
            _ if error["type"] == "reply_too_large" => Cause::ReplyTooLarge,
            _ if self.mentions(QUOTA_WORDS) || is_daily_quota(error) => Cause::Quota,
            _ if self.mentions(LENGTH_WORDS) => Cause::PromptTooLong,
            Some(403) if self.mentions(&["moderation"]) => refusal(),
            Some(300..400 | 405) => Cause::Address,
            Some(400) if self.mentions(KEY_WORDS) => Cause::Key,
            Some(403) if !self.mentions(&["api key", "api_key"]) => Cause::Forbidden,
            Some(401 | 403) => Cause::Key,
            Some(402) => Cause::Quota,
            Some(404) => Cause::UnknownModel,
            Some(413) => Cause::PromptTooLong,
            Some(429) => Cause::RateLimit,
            None if self.mentions(&["rate_limit", "slow_down"]) => Cause::RateLimit,
            Some(408 | 409 | 500..) | None => Cause::Broken,
            Some(_) => Cause::BadRequest,
        }
    }

    pub(super) fn mentions(&self, words: &[&str]) -> bool {
        words.iter().any(|word| self.clues.contains(word))
    }

    pub(super) fn may_be_billed(&self) -> bool {
        matches!(self.cause, Cause::Silence(_) | Cause::BrokenOff)
    }

    pub(super) fn is_retryable(&self) -> bool {
        let kind = self.kind();
        kind != ModelErrorKind::Quota
            && self.should_retry.unwrap_or(kind == ModelErrorKind::Unavailable)
    }

    pub(super) fn kind(&self) -> ModelErrorKind {
        match self.cause {
            Cause::Key | Cause::Address | Cause::Untrusted | Cause::UnknownModel => {
                ModelErrorKind::Setup
            }
            Cause::Forbidden => ModelErrorKind::Forbidden,
            Cause::Quota => ModelErrorKind::Quota,
            Cause::RateLimit
            | Cause::Unreachable
            | Cause::Silence(_)
            | Cause::Broken
            | Cause::BrokenOff => ModelErrorKind::Unavailable,
            Cause::PromptTooLong
            | Cause::ReplyTooLarge
            | Cause::BadRequest
            | Cause::Unusable
            | Cause::Answered(..) => ModelErrorKind::Request,
        }
    }
}

/// The items of a list, if it is one.
fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// Gemini sends no `Retry-After`, and gives the wait among an error's details.
fn retry_delay(error: &Value) -> Option<Duration> {
    let delay = items(&error["details"]).find_map(|detail| detail["retryDelay"].as_str())?;
    Duration::try_from_secs_f64(delay.strip_suffix('s')?.parse().ok()?).ok()
}

/// Gemini words a spent day's quota just as it does a minute's.
fn is_daily_quota(error: &Value) -> bool {
    let mut violations = items(&error["details"]).flat_map(|detail| items(&detail["violations"]));
    violations.any(|it| it["quotaId"].as_str().is_some_and(|quota| quota.contains("PerDay")))
}

impl From<NetError> for Failure {
    fn from(error: NetError) -> Self {
        let cause = match error {
            NetError::Untrusted(_) => Cause::Untrusted,
            NetError::Unreachable(_) => Cause::Unreachable,
            NetError::Broken(_) => Cause::Broken,
        };
        Self::new(cause, error.to_string())
    }
}

impl From<OpenAIError> for Failure {
    fn from(error: OpenAIError) -> Self {
        match error {
            OpenAIError::Boxed(error) => {
                error.downcast().map_or_else(|other| Self::broken(other.to_string()), |own| *own)
            }
            other => Self::broken(other.to_string()),
        }
    }
}

impl fmt::Debug for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Failure").field("status", &self.status).finish_non_exhaustive()
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the request failed")
    }
}

impl Error for Failure {}
