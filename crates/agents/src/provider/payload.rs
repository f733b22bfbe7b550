//! The body of a request, serialized straight from the borrowed [`Request`].

use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::http_model::HttpModel;
use super::quirks::{Format, Quirks};
use super::schemas::{Shape, function};
use super::turns::Turns;
use crate::Request;

/// A request in the form that a server with these quirks takes.
#[derive(Clone, Copy)]
pub(super) struct Payload<'a> {
    pub model: &'a HttpModel,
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
        let tools = quirks.tools(request);
        let body = Body {
            model: &model.name,
            messages: Turns(self),
            tools: tools
                .iter()
                .map(|it| json!({ "type": "function", "function": function(it, quirks) }))
                .collect(),
            tool_choice: (request.forbids_calls && !tools.is_empty()).then_some("none"),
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
            Shape::Unbounded(schema.strict())
        } else {
            Shape::Written(schema.json())
        };
        let json_schema = NamedSchema { name: schema.name(), strict: true, schema: shape };
        Some(ResponseFormat::JsonSchema { json_schema })
    }
}

#[derive(Serialize)]
struct Body<'a> {
    model: &'a str,
    messages: Turns<'a>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_choice: Option<&'a str>,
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
