//! How a server departs from plain Chat Completions: known beforehand, or learnt from a refusal.

use super::failure::Failure;
use crate::Request;

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(super) struct Quirks: u16 {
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

/// The words that blame one schema or prompt, and so say nothing about the next request.
const ONE_REQUEST_WORDS: &[&str] =
    &["invalid schema", "invalid json schema", ".schema", "recursi", "contain the word"];

impl Quirks {
    pub(super) fn format(self, request: &Request) -> Option<Format> {
        request.schema.as_ref()?;
        if !self.contains(Self::NO_SCHEMA) {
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
        !(self.contains(Self::NO_STREAM) || barred_by_json)
    }

    /// A quirk, not among these, that would explain why the request was refused.
    pub(super) fn explain(
        self,
        failure: &Failure,
        request: &Request,
        streamed: bool,
    ) -> Option<Self> {
        if !matches!(failure.status, Some(400 | 404 | 422)) {
            return None;
        }
        let format = self.format(request);
        let about_format = failure.mentions(FORMAT_WORDS);
        let about_stream =
            streamed && failure.mentions(&[" stream", "'stream'", "\"stream\"", "`stream`"]);
        let about_cap =
            request.max_tokens.is_some() && failure.mentions(&["max_completion_tokens"]);
        [
            (Self::MAX_COMPLETION_TOKENS, about_cap),
            (Self::NO_STREAM_OPTIONS, streamed && failure.mentions(&["stream_options"])),
            (Self::NO_STREAMED_JSON, about_stream && about_format && format.is_some()),
            (Self::NO_STREAM, about_stream),
            (Self::NO_SCHEMA, about_format && format == Some(Format::Schema)),
            (Self::NO_JSON_MODE, about_format && format == Some(Format::Object)),
        ]
        .into_iter()
        .find_map(|(quirk, fits)| (fits && !self.contains(quirk)).then_some(quirk))
    }
}

/// Whether the quirk behind this refusal will hold for other requests too.
pub(super) fn is_lasting(failure: &Failure) -> bool {
    !failure.mentions(ONE_REQUEST_WORDS)
}
