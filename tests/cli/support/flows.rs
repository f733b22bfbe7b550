//! Small flows, and the replies that take the shipped one from end to end.

use super::Reply;

pub(crate) const CONTENT_GENERATOR: &str = include_str!("../../../flows/content-generator.yaml");

pub(crate) const ONE_WRITER: &str = "
inputs: { request: string }
steps:
  writer: { role: writer, next: end }
";

/// Allows two drafts.
pub(crate) const REVIEW_LOOP: &str = "
inputs: { request: string }
steps:
  writer: { role: writer, next: reviewer }
  reviewer: { role: reviewer, routes: { proceed: end, retry: { to: writer, max: 1 } } }
";

/// Calls no model, and gives back its inputs.
pub(crate) const ECHO: &str = "
inputs:
  request: string
  words: { type: integer, default: 200 }
  note: { type: string, default: '' }
steps:
  only: { next: end }
result: '{{ [inputs.request, inputs.words, inputs.note] }}'
";

/// One round of [`CONTENT_GENERATOR`], ending in `# Final`.
pub(crate) fn one_round() -> [Reply; 6] {
    [
        Reply::choice("WRITER", "Write it warmly."),
        Reply::text("A first draft."),
        Reply::choice("REVIEWER", "Judge the tone."),
        Reply::verdict("proceed", 91, "Warm enough."),
        Reply::choice("FINISH", "Deliver it."),
        Reply::text("# Final"),
    ]
}
