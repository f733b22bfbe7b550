//! The filters that flows have beside Jinja's. Each reads a value as a template would print it.

use std::sync::LazyLock;

use minijinja::{Error, ErrorKind, Value};
use regex::Regex;

use super::engine::as_text;

/// Markdown's marks, each with what is left of it. A parser would also change the spaces and the
/// line breaks, which a comparison may rest on.
const MARKS: [(&str, &str); 15] = [
    // Rules, bullets and underlined headings.
    (r"(?m)^ {0,3}(?:[-*_][ \t]*){3,}(?:\n+|$)", ""),
    (r"(?m)^([ \t]*)(?:[-*+]|[0-9]+\.)\s+", "$1"),
    (r"\n={2,}", "\n"),
    // Fences, tags, links and images.
    (r"(?s)```[^\n`]*\n\s*(.*?)\s*```", "$1"),
    (r"~~~.*\n", ""),
    (r"<[^>]*>", ""),
    (r"!?\[([^\[\]]*)\](?:\([^)\n]*\)|\[[^\]\n]*\])", "$1"),
    // Quotations and headings.
    (r"(?m)^ {0,3}> ?", ""),
    (r"(?m)^[ \t]*#{1,6}(?:[ \t]+(.*?)(?: +#+)?)?$", "$1"),
    // Emphasis. An underscore within a word is none.
    (r"\*\*(\S.*?)\*\*", "$1"),
    (r"\*([^\s*](?:.*?\S)??)\*", "$1"),
    (r"\b_+([^\s_](?:.*?[^\s_])??)_+\b", "$1"),
    (r"~~|~([^~\n]*)~", "$1"),
    // Code.
    (r"```(.*?)```", "$1"),
    (r"`(.+?)`", "$1"),
];

#[expect(clippy::expect_used, reason = "every pattern is a literal")]
fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a valid pattern")
}

fn invalid(cause: String) -> Error {
    Error::new(ErrorKind::InvalidOperation, cause)
}

/// Markdown's `#`, `-` and `|` stand between spaces too, but are not words.
pub(super) fn words(value: &Value) -> usize {
    as_text(value).split_whitespace().filter(|word| word.contains(char::is_alphanumeric)).count()
}

pub(super) fn matches(value: &Value, pattern: &str) -> Result<bool, Error> {
    let pattern = Regex::new(pattern).map_err(|error| invalid(error.to_string()))?;
    Ok(pattern.is_match(&as_text(value)))
}

/// The text without its Markdown.
pub(super) fn plain(value: &Value) -> String {
    static RULES: LazyLock<[(Regex, &str); MARKS.len()]> =
        LazyLock::new(|| MARKS.map(|(mark, left)| (pattern(mark), left)));
    let text = as_text(value).to_string();
    RULES.iter().fold(text, |text, (mark, left)| mark.replace_all(&text, *left).into_owned())
}

/// The number that the text begins with, or else 0.
pub(super) fn number(value: &Value) -> f64 {
    static LEADING: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"));
    let text = as_text(value);
    LEADING.find(text.trim_start()).and_then(|found| found.as_str().parse().ok()).unwrap_or(0.0)
}

/// Text read as JSON. Any other value is data already.
pub(super) fn fromjson(value: &Value) -> Result<Value, Error> {
    let Some(text) = value.as_str() else { return Ok(value.clone()) };
    serde_json::from_str(text).map_err(|error| invalid(format!("the text is not JSON: {error}")))
}
