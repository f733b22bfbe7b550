//! Gathers a reply's calls to tools, and what must be sent back with them.

use std::sync::Arc;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::completion::{REPLY_LIMIT, Words, too_large};
use super::failure::Failure;
use super::payload::Payload;
use crate::net::Secrets;
use crate::{Attachment, ToolCall, ToolCalls};

const MOST_CALLS: usize = 1_000;

/// A whole call, or a piece of a streamed one.
#[derive(Default, Deserialize)]
pub(super) struct CallPiece {
    pub index: Option<u64>,
    pub id: Option<String>,
    pub function: Option<Function>,
    /// Holds Gemini's thought signature.
    pub extra_content: Option<Value>,
}

#[derive(Default, Deserialize)]
pub(super) struct Function {
    pub name: Option<String>,
    /// JSON as text, though some servers send it as an object.
    pub arguments: Option<Value>,
}

/// The form of [`ToolCalls::carried`].
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Carried {
    /// The model that wrote it. Another would refuse its signatures.
    model: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning_content: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reasoning_details: Vec<Value>,
    /// By the id of the call.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub extra_content: Map<String, Value>,
    /// The items of a response, other than its calls.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub items: Vec<Value>,
}

impl Carried {
    /// What the model with this label may be sent.
    pub(super) fn of(calls: &ToolCalls, label: &str) -> Self {
        Self::deserialize(&calls.carried).ok().filter(|it| it.model == label).unwrap_or_default()
    }

    /// OpenRouter streams a block of reasoning in pieces, and wants it back whole.
    fn add_detail(&mut self, mut detail: Value) {
        let field = if detail["type"] == "reasoning.summary" { "summary" } else { "text" };
        if let Some(Value::Object(last)) = self.reasoning_details.last_mut()
            && ["type", "index"].iter().all(|key| last.get(*key) == detail.get(key))
            && let Some(Value::String(text)) = last.get_mut(field)
            && let Some(fields) = detail.as_object_mut()
        {
            text.push_str(fields.remove(field).as_ref().and_then(Value::as_str).unwrap_or(""));
            let rest = std::mem::take(fields).into_iter();
            last.extend(rest.filter(|(_, value)| !value.is_null() && value != ""));
        } else {
            self.reasoning_details.push(detail);
        }
    }
}

pub(super) struct Calls {
    drafts: Vec<Draft>,
    pub carried: Carried,
    bytes: usize,
    /// The place of this turn in its conversation, which keeps made-up ids apart.
    turn: usize,
}

#[derive(Default)]
struct Draft {
    index: Option<u64>,
    id: String,
    name: String,
    arguments: String,
    extra_content: Option<Value>,
}

impl Calls {
    pub(super) fn new(payload: &Payload<'_>) -> Self {
        let carried = Carried { model: payload.model.label.clone(), ..Carried::default() };
        Self { drafts: Vec::new(), carried, bytes: 0, turn: payload.request.messages.len() }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.drafts.is_empty()
    }

    pub(super) fn absorb(&mut self, words: &mut Words, is_whole: bool) -> Result<(), Failure> {
        if let Some(text) = words.reasoning_content.as_ref().and_then(|it| it.as_str()) {
            self.count(text.len())?;
            self.carried.reasoning_content.get_or_insert_default().push_str(text);
        }
        if let Some(Value::Array(details)) = words.reasoning_details.take().map(|it| *it) {
            for detail in details {
                self.count(detail.to_string().len())?;
                self.carried.add_detail(detail);
            }
        }
        words.tool_calls.take().into_iter().flatten().try_for_each(|it| self.add(it, is_whole))
    }

    pub(super) fn add(&mut self, piece: CallPiece, is_whole: bool) -> Result<(), Failure> {
        let Function { name, arguments } = piece.function.unwrap_or_default();
        let arguments = match arguments {
            Some(Value::String(text)) => text,
            other => other.map(|it| it.to_string()).unwrap_or_default(),
        };
        let (id, name) = (piece.id.unwrap_or_default(), name.unwrap_or_default());
        let piece =
            Draft { index: piece.index, id, name, arguments, extra_content: piece.extra_content };
        let extra_bytes = piece.extra_content.as_ref().map_or(0, |it| it.to_string().len());
        self.count(piece.id.len() + piece.name.len() + piece.arguments.len() + extra_bytes)?;
        let open =
            self.drafts.iter_mut().rfind(|it| piece.index.is_none() || it.index == piece.index);
        match open.filter(|open| !is_whole && !open.is_followed_by(&piece)) {
            Some(open) => open.extend(piece),
            None => self.drafts.push(piece),
        }
        if self.drafts.len() > MOST_CALLS {
            return Err(Failure::unusable(format!("the reply makes over {MOST_CALLS} tool calls")));
        }
        Ok(())
    }

    fn count(&mut self, bytes: usize) -> Result<(), Failure> {
        self.bytes += bytes;
        if self.bytes > REPLY_LIMIT { Err(Failure::in_band(&too_large())) } else { Ok(()) }
    }

    pub(super) fn seal(mut self, secrets: &Secrets) -> Option<Attachment> {
        let mut calls: Vec<ToolCall> = Vec::new();
        for Draft { mut id, mut name, mut arguments, extra_content, .. } in self.drafts {
            for text in [&mut id, &mut name, &mut arguments] {
                secrets.mask(text, 0);
            }
            if id.is_empty() || calls.iter().any(|call| *call.id == id) {
                id = format!("call_{}_{}", self.turn, calls.len());
            }
            self.carried.extra_content.extend(extra_content.map(|extra| (id.clone(), extra)));
            calls.push(ToolCall { id: id.into(), name: name.into(), arguments: arguments.into() });
        }
        if calls.is_empty() {
            return None;
        }
        let mut carried = serde_json::to_value(self.carried).unwrap_or_default();
        secrets.mask_json(&mut carried);
        Some(Attachment::Calls(Arc::new(ToolCalls { calls, carried })))
    }
}

impl Draft {
    /// Gemini gives no index, and other servers give every call the same one.
    fn is_followed_by(&self, piece: &Self) -> bool {
        let has_new_id = !self.id.is_empty() && !piece.id.is_empty() && self.id != piece.id;
        let starts_over = || piece.arguments.starts_with('{') && is_object(&self.arguments);
        let are_named = !self.name.is_empty() && !piece.name.is_empty();
        are_named && (has_new_id || self.name != piece.name || starts_over())
    }

    fn extend(&mut self, piece: Self) {
        for (known, given) in [(&mut self.id, piece.id), (&mut self.name, piece.name)] {
            if known.is_empty() {
                *known = given;
            }
        }
        self.arguments.push_str(&piece.arguments);
        self.extra_content = piece.extra_content.or(self.extra_content.take());
    }
}

fn is_object(text: &str) -> bool {
    let text = text.trim();
    text.starts_with('{') && text.ends_with('}') && serde_json::from_str::<IgnoredAny>(text).is_ok()
}

/// The name and arguments of an earlier call. Servers refuse to be reminded of malformed ones.
pub(super) fn presentable(call: &ToolCall) -> (String, &str) {
    let allowed = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
    let name: String = call.name.chars().take(64).map(allowed).collect();
    let arguments = if is_object(&call.arguments) { &call.arguments } else { "{}" };
    (if name.is_empty() { "_".into() } else { name }, arguments)
}
