//! What the chat endpoints share: from messages to inputs, and from a result to an answer.

use redraft_runtime::{Flow, Image, ImageDraft, JournalError, RunResult, Status};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::Service;
use crate::error::{ApiError, Code};

/// The input that takes the whole conversation.
pub(super) const HISTORY: &str = "messages";

/// Other keys are allowed, and ignored.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Conversation {
    /// The last from the user is the flow's first input. An input named `messages` takes them all.
    pub messages: Vec<Message>,
    /// The flow's other inputs, by name.
    #[serde(default)]
    pub inputs: Map<String, Value>,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Message {
    role: String,
    /// As OpenAI's clients send it.
    content: Option<Words>,
    /// As the AI SDK sends it.
    #[serde(default)]
    parts: Vec<Part>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected text, or a list of parts")]
enum Words {
    Text(String),
    Parts(Vec<Part>),
}

#[derive(Deserialize, JsonSchema)]
struct Part {
    #[serde(rename = "type")]
    kind: String,
    text: Option<String>,
}

impl Message {
    fn parts(&self) -> &[Part] {
        if let Some(Words::Parts(parts)) = &self.content { parts } else { &self.parts }
    }

    fn text(&self) -> String {
        if let Some(Words::Text(text)) = &self.content {
            return text.clone();
        }
        let texts = self.parts().iter().filter(|part| part.kind == "text");
        texts.filter_map(|part| part.text.as_deref()).collect::<Vec<_>>().join("\n")
    }
}

impl Conversation {
    pub(super) fn into_inputs(self, flow: &Flow) -> Result<Map<String, Value>, ApiError> {
        let Self { messages, mut inputs } = self;
        let refusal = |message: String| ApiError::invalid("messages", message);
        let last = messages.iter().rfind(|message| message.role == "user");
        let last = last.ok_or_else(|| refusal("there is no message from the user".to_owned()))?;
        if let Some(part) = last.parts().iter().find(|part| part.kind != "text") {
            return Err(refusal(format!("a flow takes only text, and not a `{}` part", part.kind)));
        }
        let (fields, request) = (flow.graph().inputs(), last.text());
        if request.trim().is_empty() {
            return Err(refusal("the user's last message is empty".to_owned()));
        }
        if fields.iter().next().is_none() {
            let name = flow.graph().name();
            return Err(refusal(format!("the flow `{name}` has no input to take the message")));
        }
        let first = fields.iter().next().filter(|(name, _)| *name != HISTORY);
        let whole = fields.iter().find(|(name, _)| *name == HISTORY);
        let first = first.map(|(name, _)| (name, fields.convert(name, &request)));
        let turns = messages.iter().map(|message| (&*message.role, message.text()));
        let whole = whole.map(|(name, schema)| (name, history(turns, schema)));
        for (name, value) in first.into_iter().chain(whole) {
            if inputs.insert(name.to_owned(), value).is_some() {
                let message =
                    format!("input `{name}` comes from `messages`, and cannot be given too");
                return Err(ApiError::invalid(&format!("inputs.{name}"), message));
            }
        }
        Ok(inputs)
    }
}

/// A list of `{ role, content }`, or a transcript for an input that is text.
pub(super) fn history<'a>(turns: impl Iterator<Item = (&'a str, String)>, schema: &Value) -> Value {
    let turns = turns.filter(|(_, text)| !text.is_empty());
    if schema["type"] == "string" {
        turns.map(|(role, text)| format!("{role}: {text}")).collect::<Vec<_>>().join("\n\n").into()
    } else {
        turns.map(|(role, content)| json!({ "role": role, "content": content })).collect()
    }
}

/// The result, if a chat client may show its output as the answer. Such a client looks at no status,
/// so anything less is an error.
pub(super) fn answer(result: Result<RunResult, JournalError>) -> Result<RunResult, ApiError> {
    let result = result?;
    let why = match (result.status, result.reason, &result.error) {
        (Status::Completed, ..) if !result.ungated => return Ok(result),
        (Status::Completed, ..) => "ended with a draft that its gate has not passed".to_owned(),
        (Status::Running, _, Some(cause)) => format!("cannot be taken up: {cause}"),
        (Status::Running, ..) => "is not finished; it goes on when the server is back".to_owned(),
        (Status::Failed, _, Some(error)) => format!("failed: {error}"),
        (Status::Escalated, Some(reason), _) => {
            format!("is escalated ({reason}), and needs a person")
        }
        (status, ..) => format!("is {status}"),
    };
    let error = ApiError::new(Code::NotCompleted, format!("run {} {why}", result.id));
    Err(ApiError { run: Some(Box::new(result)), ..error })
}

/// An [`answer`] as a chat shows it.
pub(super) struct Said {
    pub result: RunResult,
    /// The output, unless that is one image.
    pub text: String,
    pub images: Vec<Image>,
}

impl Said {
    /// Waits for the run to stop.
    pub(super) async fn by(service: &Service, run: &str) -> Result<Self, ApiError> {
        let result = answer(service.wait(run).await)?;
        let images = service.runtime().journal().images(run, result.contents()).await?;
        let is_image =
            !images.is_empty() && result.output.as_ref().and_then(ImageDraft::of).is_some();
        Ok(Self { text: if is_image { String::new() } else { result.to_string() }, result, images })
    }

    /// For a client that takes only text.
    pub(super) fn markdown(&self) -> String {
        let images =
            self.images.iter().map(|it| format!("![{}]({})", ImageDraft::from(it), it.data_url()));
        let parts = [self.text.clone()].into_iter().chain(images).filter(|part| !part.is_empty());
        parts.collect::<Vec<_>>().join("\n\n")
    }
}
