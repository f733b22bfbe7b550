//! A conversation, as Chat Completions takes it.

use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::calls::{Carried, presentable};
use super::payload::Payload;
use super::quirks::Quirks;
use crate::{Attachment, Message, Speaker, Text, ToolCalls};

/// Gemini's stand-in for the signature of a call that another model made.
const UNSIGNED: &str = "skip_thought_signature_validator";

pub(super) struct Turns<'a>(pub &'a Payload<'a>);

impl Serialize for Turns<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.request.messages.iter().map(|message| self.turn(message)))
    }
}

/// Text alone, the common case, is written without a copy.
#[derive(Serialize)]
#[serde(untagged)]
enum Turn<'a> {
    Plain {
        role: Speaker,
        #[serde(serialize_with = "joined")]
        content: &'a Text,
        #[serde(skip_serializing_if = "Option::is_none")]
        reasoning_content: Option<&'a str>,
    },
    Rich(Value),
}

fn joined<S: Serializer>(text: &Text, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(text)
}

impl Turns<'_> {
    fn turn<'m>(&self, message: &'m Message) -> Turn<'m> {
        let Message { role, content, attachment } = message;
        let blank_reasoning = (self.0.quirks.contains(Quirks::WANTS_PAST_REASONING)
            && *role == Speaker::Assistant)
            .then_some("");
        let Some(attachment) = attachment else {
            return Turn::Plain { role: *role, content, reasoning_content: blank_reasoning };
        };
        let text = content.to_string();
        Turn::Rich(match attachment {
            Attachment::Images(images) => {
                let mut parts = vec![json!({ "type": "text", "text": text })];
                parts.extend(images.iter().map(
                    |it| json!({ "type": "image_url", "image_url": { "url": it.data_url() } }),
                ));
                json!({ "role": role, "content": parts })
            }
            Attachment::ResultOf(id) => {
                json!({ "role": role, "tool_call_id": id, "content": text })
            }
            Attachment::Calls(calls) => self.calling(&text, calls, blank_reasoning),
        })
    }

    fn calling(&self, text: &str, calls: &ToolCalls, blank_reasoning: Option<&str>) -> Value {
        let mut carried = Carried::of(calls, &self.0.model.label);
        if let Some(first) = calls.calls.first()
            && self.0.quirks.contains(Quirks::WANTS_SIGNATURES)
            && carried.extra_content.is_empty()
        {
            let unsigned = json!({ "google": { "thought_signature": UNSIGNED } });
            carried.extra_content.insert(first.id.to_string(), unsigned);
        }
        let calls = calls.calls.iter().map(|call| {
            let (name, arguments) = presentable(call);
            let function = json!({ "name": name, "arguments": arguments });
            let mut sent = json!({ "id": call.id, "type": "function", "function": function });
            if let Some(extra) = carried.extra_content.remove(&*call.id) {
                sent["extra_content"] = extra;
            }
            sent
        });
        let (content, calls) =
            (Some(text).filter(|it| !it.trim().is_empty()), calls.collect::<Value>());
        let mut turn = json!({ "role": "assistant", "content": content, "tool_calls": calls });
        if let Some(reasoning) = carried.reasoning_content.as_deref().or(blank_reasoning) {
            turn["reasoning_content"] = reasoning.into();
        }
        if !carried.reasoning_details.is_empty() {
            turn["reasoning_details"] = carried.reasoning_details.into();
        }
        turn
    }
}
