//! How a server departs from plain Chat Completions: known beforehand, or learnt from a refusal.

use super::failure::Failure;
use crate::{Request, ToolDefinition};

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(super) struct Quirks: u32 {
        /// Takes the token cap as `max_completion_tokens`.
        const MAX_COMPLETION_TOKENS = 1;
        /// Does not offer `json_schema`.
        const NO_SCHEMA = 1 << 1;
        /// Does not offer `json_object`.
        const NO_JSON_MODE = 1 << 2;
        /// Refuses bounds on numbers, strings and arrays in a schema.
        const NO_SCHEMA_BOUNDS = 1 << 3;
        const NO_STREAM = 1 << 4;
        const NO_STREAMED_JSON = 1 << 5;
        const NO_STREAM_OPTIONS = 1 << 6;
        /// Would pick a host that ignores the schema, unless told not to.
        const ROUTES_BY_PARAMETERS = 1 << 7;
        /// Wants `reasoning_content` on earlier assistant turns.
        const WANTS_PAST_REASONING = 1 << 8;
        /// Can still call tools when it is held to a format. Most servers then never do, in silence.
        const FORMAT_WITH_TOOLS = 1 << 9;
        /// Has refused that after all.
        const NO_FORMAT_WITH_TOOLS = 1 << 10;
        const NO_STREAMED_TOOLS = 1 << 11;
        /// Ignores or refuses `tool_choice`, so calls are forbidden by offering no tools.
        const NO_TOOL_CHOICE = 1 << 12;
        /// Takes only the most common keywords in a tool's schema.
        const PLAIN_TOOL_SCHEMAS = 1 << 13;
        /// Wants a thought signature on earlier calls.
        const WANTS_SIGNATURES = 1 << 14;
        const RESPONSES_FOR_TOOLS = 1 << 15;
        const RESPONSES_ONLY = 1 << 16;
        /// Refuses `response_format` for images, and sends base64 anyway.
        const NO_IMAGE_FORMAT = 1 << 17;
    }
}

/// How the server is asked for JSON.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Format {
    Schema,
    Object,
}

/// The words with which servers refuse a `response_format`.
const FORMAT_WORDS: &[&str] = &[
    "response_format",
    "response format",
    "output_format",
    "schema",
    "json_object",
    "json mode",
    "structured output",
    "grammar",
    "the requested parameters",
];

/// The words with which servers refuse a tool's schema.
const TOOL_SCHEMA_WORDS: &[&str] = &[
    "function_declarations",
    "invalid_function_parameters",
    "schema for function",
    "input_schema",
];

/// The words that blame one schema or prompt, and so say nothing about the next request.
const ONE_REQUEST_WORDS: &[&str] =
    &["invalid schema", "invalid json schema", ".schema", "recursi", "contain the word"];

impl Quirks {
    pub(super) fn format(self, request: &Request) -> Option<Format> {
        request.schema.as_ref()?;
        let mixes =
            self.contains(Self::FORMAT_WITH_TOOLS) && !self.contains(Self::NO_FORMAT_WITH_TOOLS);
        if !mixes && !self.tools(request).is_empty() {
            None
        } else if !self.contains(Self::NO_SCHEMA) {
            Some(Format::Schema)
        } else if !self.contains(Self::NO_JSON_MODE) {
            Some(Format::Object)
        } else {
            None
        }
    }

    pub(super) fn can_stream(self, request: &Request) -> bool {
        let barred_by_json =
            self.contains(Self::NO_STREAMED_JSON) && self.format(request).is_some();
        let barred_by_tools =
            self.contains(Self::NO_STREAMED_TOOLS) && !self.tools(request).is_empty();
        !(self.contains(Self::NO_STREAM) || barred_by_json || barred_by_tools)
    }

    /// The tools to send.
    pub(super) fn tools(self, request: &Request) -> &[ToolDefinition] {
        if request.forbids_calls && self.contains(Self::NO_TOOL_CHOICE) {
            &[]
        } else {
            &request.tools
        }
    }

    pub(super) fn uses_responses(self, request: &Request) -> bool {
        self.contains(Self::RESPONSES_ONLY)
            || self.contains(Self::RESPONSES_FOR_TOOLS) && !request.tools.is_empty()
    }

    /// A quirk, not among these, that would explain why the request was refused.
    pub(super) fn explain(
        self,
        failure: &Failure,
        request: &Request,
        streamed: bool,
    ) -> Option<Self> {
        let format = self.format(request);
        let has_tools = !self.tools(request).is_empty();
        let about_tools = has_tools && failure.mentions(&["tool", "function"]);
        let about_tool_schema = has_tools && failure.mentions(TOOL_SCHEMA_WORDS);
        let about_format = failure.mentions(FORMAT_WORDS) && !about_tool_schema;
        let about_responses =
            !self.uses_responses(request) && failure.mentions(&["/responses", "responses api"]);
        let about_stream =
            streamed && failure.mentions(&[" stream", "'stream'", "\"stream\"", "`stream`"]);
        let about_cap =
            request.max_tokens.is_some() && failure.mentions(&["max_completion_tokens"]);
        [
            (Self::RESPONSES_FOR_TOOLS, about_responses && about_tools),
            (Self::RESPONSES_ONLY, about_responses),
            (Self::MAX_COMPLETION_TOKENS, about_cap),
            (Self::PLAIN_TOOL_SCHEMAS, about_tool_schema),
            (Self::NO_TOOL_CHOICE, request.forbids_calls && failure.mentions(&["tool_choice"])),
            (Self::NO_STREAM_OPTIONS, streamed && failure.mentions(&["stream_options"])),
            (Self::NO_STREAMED_TOOLS, about_stream && about_tools),
            (Self::NO_FORMAT_WITH_TOOLS, about_format && about_tools && format.is_some()),
            (Self::NO_STREAMED_JSON, about_stream && about_format && format.is_some()),
            (Self::NO_STREAM, about_stream),
            (Self::NO_SCHEMA, about_format && format == Some(Format::Schema)),
            (Self::NO_JSON_MODE, about_format && format == Some(Format::Object)),
        ]
        .into_iter()
        .find_map(|(quirk, fits)| (fits && !self.contains(quirk)).then_some(quirk))
    }
}

/// From gpt-5.4 on, Chat Completions refuses tools to a model that reasons.
pub(super) fn needs_responses_for_tools(name: &str) -> bool {
    let version = name.strip_prefix("gpt-").and_then(|rest| rest.split('-').next());
    let mut numbers = version.unwrap_or_default().split('.').map(|it| it.parse().unwrap_or(0));
    let version: (u32, u32) = (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0));
    // Azure writes gpt-3.5 as gpt-35.
    version >= (5, 4) && version.0 != 35
}

/// Whether the quirk behind this refusal will hold for other requests too.
pub(super) fn is_lasting(failure: &Failure) -> bool {
    !failure.mentions(ONE_REQUEST_WORDS)
}
