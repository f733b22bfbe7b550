//! Small flows, and the replies that take the shipped one from end to end.

use serde_json::json;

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

/// A person signs off each draft, and may send it back twice.
pub(crate) const SIGNED: &str = "
inputs: { request: string }
steps:
  writer: { role: writer, next: sign }
  sign: { human: 'Send it?', routes: { proceed: end, retry: { to: writer, max: 2 } } }
";

/// Three items, each of which waits for a person.
pub(crate) const EACH_SIGNED: &str = "
inputs: { request: string }
steps:
  each:
    for_each: \"['cup', 'mug', 'jar']\"
    max_items: 3
    with: { thing: '{{ item }}' }
    flow:
      inputs: { thing: string }
      steps:
        writer: { role: writer, next: sign }
        sign: { human: 'Send the {{ inputs.thing }}?', routes: { proceed: end, retry: end } }
    next: end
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

/// Both rounds of [`REVIEW_LOOP`], ending in an approved `Draft two.`
pub(crate) fn two_rounds() -> [Reply; 4] {
    [
        Reply::text("Draft one."),
        Reply::verdict("retry", 60, "Name the price."),
        Reply::text("Draft two."),
        Reply::verdict("proceed", 90, "Good."),
    ]
}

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

/// The path of a flow in `flows/`.
pub(crate) fn shipped(name: &str) -> String {
    format!("{}/flows/{name}.yaml", env!("CARGO_MANIFEST_DIR"))
}

pub(crate) fn cms_brief() -> Reply {
    let brief =
        json!({ "type": "blog_post", "audience": "Leads", "seo_keywords": [], "constraints": [] });
    Reply::Text(brief.to_string())
}

/// Content that the schema gate passes, unless `alt` is empty.
pub(crate) fn cms_content(title: &str, alt: &str) -> Reply {
    let content = json!({
        "title": title, "slug": "a-post", "meta_description": "A post.", "body": "word ".repeat(60),
        "images": [{ "subject": "A desk", "alt": alt }],
    });
    Reply::Text(content.to_string())
}

/// A PNG of 3 by 2 pixels, in base64.
pub(crate) const PICTURE: &str =
    "iVBORw0KGgoAAAANSUhEUgAAAAMAAAACAQAAAAC1D1u3AAAADElEQVR42mNYxbAKAAKsAVW9iSAHAAAAAElFTkSuQmCC";
