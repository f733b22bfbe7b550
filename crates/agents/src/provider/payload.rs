//! The body of a request, serialized straight from the borrowed [`Request`].

use serde::{Serialize, Serializer};
use serde_json::Value;

use super::quirks::{Format, Quirks};
use crate::{Message, Request, Speaker, Text};

/// A request in the form that a server with these quirks takes.
#[derive(Clone, Copy)]
pub(super) struct Payload<'a> {
    pub model: &'a str,
    pub request: &'a Request,
    pub quirks: Quirks,
    pub stream: bool,
}

impl Serialize for Payload<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { model, request, quirks, stream } = *self;
        let new_cap = quirks.contains(Quirks::MAX_COMPLETION_TOKENS);
        let routed = quirks.contains(Quirks::ROUTES_BY_PARAMETERS)
            && quirks.format(request) == Some(Format::Schema);
        let counted = stream && !quirks.contains(Quirks::NO_STREAM_OPTIONS);
        let body = Body {
            model,
            messages: Turns(&request.messages, quirks),
            response_format: self.response_format(),
            max_tokens: request.max_tokens.filter(|_| !new_cap),
            max_completion_tokens: request.max_tokens.filter(|_| new_cap),
            temperature: request.temperature,
            reasoning_effort: request.reasoning_effort.as_deref(),
            stream: stream.then_some(true),
            stream_options: counted.then_some(StreamOptions { include_usage: true }),
            provider: routed.then_some(Routing { require_parameters: true }),
        };
        body.serialize(serializer)
    }
}

impl Payload<'_> {
    fn response_format(&self) -> Option<ResponseFormat<'_>> {
        let schema = self.request.schema.as_ref()?;
        if self.quirks.format(self.request)? == Format::Object {
            return Some(ResponseFormat::JsonObject);
        }
        let shape = if self.quirks.contains(Quirks::NO_SCHEMA_BOUNDS) {
            Shape::Unbounded(&schema.strict)
        } else {
            Shape::Verbatim(&schema.strict)
        };
        let json_schema = NamedSchema { name: &schema.name, strict: true, schema: shape };
        Some(ResponseFormat::JsonSchema { json_schema })
    }
}

#[derive(Serialize)]
struct Body<'a> {
    model: &'a str,
    messages: Turns<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    response_format: Option<ResponseFormat<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_tokens: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_completion_tokens: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    temperature: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_effort: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    stream: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    stream_options: Option<StreamOptions>,
    #[serde(skip_serializing_if = "Option::is_none")]
    provider: Option<Routing>,
}

#[derive(Serialize)]
struct StreamOptions {
    include_usage: bool,
}

#[derive(Serialize)]
struct Routing {
    require_parameters: bool,
}

struct Turns<'a>(&'a [Message], Quirks);

impl Serialize for Turns<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let wants_reasoning = self.1.contains(Quirks::WANTS_PAST_REASONING);
        serializer.collect_seq(self.0.iter().map(|message| Turn {
            role: message.role,
            content: &message.content,
            reasoning_content:
                (wants_reasoning && message.role == Speaker::Assistant).then_some(""),
        }))
    }
}

#[derive(Serialize)]
struct Turn<'a> {
    role: Speaker,
    #[serde(serialize_with = "joined")]
    content: &'a Text,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_content: Option<&'a str>,
}

fn joined<S: Serializer>(text: &Text, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(text)
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum ResponseFormat<'a> {
    JsonSchema { json_schema: NamedSchema<'a> },
    JsonObject,
}

#[derive(Serialize)]
struct NamedSchema<'a> {
    name: &'a str,
    strict: bool,
    schema: Shape<'a>,
}

/// A part of a schema. Bounds that are left out are still checked when the reply is validated.
enum Shape<'a> {
    Verbatim(&'a Value),
    /// A schema, or a list of them, without its bounds.
    Unbounded(&'a Value),
    /// Such schemas by name. A property may well be called `minimum`.
    Named(&'a Value),
}

impl Serialize for Shape<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match *self {
            Self::Unbounded(Value::Object(schema)) => serializer.collect_map(
                schema.iter().filter_map(|(word, value)| Some((word, unbounded(word, value)?))),
            ),
            Self::Unbounded(Value::Array(schemas)) => {
                serializer.collect_seq(schemas.iter().map(Self::Unbounded))
            }
            Self::Named(Value::Object(schemas)) => serializer
                .collect_map(schemas.iter().map(|(name, schema)| (name, Self::Unbounded(schema)))),
            Self::Verbatim(value) | Self::Unbounded(value) | Self::Named(value) => {
                value.serialize(serializer)
            }
        }
    }
}

fn unbounded<'a>(keyword: &str, value: &'a Value) -> Option<Shape<'a>> {
    match keyword {
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf"
        | "minLength" | "maxLength" | "maxItems" => None,
        "minItems" if value.as_u64() > Some(1) => None,
        "properties" | "$defs" | "definitions" => Some(Shape::Named(value)),
        "items" | "anyOf" => Some(Shape::Unbounded(value)),
        _ => Some(Shape::Verbatim(value)),
    }
}
