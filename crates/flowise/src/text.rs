//! Patterns, and text made safe to print.

use std::fmt::Write;

use regex::Regex;
use serde_json::Value;

#[expect(clippy::expect_used, reason = "every pattern is a literal")]
pub(crate) fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a valid pattern")
}

/// Whether YAML or a terminal would act on it, rather than show it.
pub(crate) fn is_unprintable(character: char) -> bool {
    let is_odd = matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
        || matches!(character, '\u{feff}' | '\u{fffe}' | '\u{ffff}');
    is_odd || (character.is_control() && !matches!(character, '\n' | '\t'))
}

/// The text with its unprintable characters as escapes.
pub(crate) fn spelled_out(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for character in text.chars() {
        if is_unprintable(character) {
            let _ = write!(out, "\\u{:04x}", u32::from(character));
        } else {
            out.push(character);
        }
    }
    out
}

/// In double quotes, which YAML and Jinja read alike.
pub(crate) fn quoted(text: &str) -> String {
    spelled_out(&Value::from(text).to_string())
}
