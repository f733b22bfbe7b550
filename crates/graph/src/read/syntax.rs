//! Parses YAML within limits, and says what is wrong in the author's terms.

use serde_saphyr::budget::BudgetBreach;
use serde_saphyr::{Error, RenderOptions, SnippetMode, UserMessageFormatter};

use super::source::TOO_LARGE_HINT;
use super::yaml::Node;
use crate::{Code, Diagnostic, Location};

const MOST_LEVELS: usize = 48;
const MOST_VALUES: usize = 200_000;
/// Only aliases can make this much of a file that is within its limit.
const MOST_TEXT_BYTES: usize = 8 << 20;

const ALIAS_HINT: &str =
    "each `*alias` is a whole copy of its anchor; use fewer, and none within another anchor";

pub(super) fn parse(file: &Location) -> Result<Node, Box<Diagnostic>> {
    let options = serde_saphyr::options! {
        // `yes` and `no` are fine names for routes.
        strict_booleans: true,
        with_snippet: false,
        budget: serde_saphyr::budget! {
            max_depth: MOST_LEVELS,
            max_nodes: MOST_VALUES,
            max_total_scalar_bytes: MOST_TEXT_BYTES,
            // Many steps may well share one anchor, and its copies count against the limits above.
            enforce_alias_anchor_ratio: false,
        },
    };
    serde_saphyr::from_str_with_options(&file.text, options).map_err(|error| {
        let start = error.location().map_or(0, |at| {
            let chars = usize::try_from(at.span().offset()).unwrap_or(0);
            file.text.char_indices().nth(chars).map_or(file.text.len(), |(byte, _)| byte)
        });
        let location = file.at(start..start);
        let (message, hint) = excess(&error).unwrap_or_else(|| mistake(&error, &location));
        Box::new(Diagnostic::new(Code::Syntax, location, message, hint))
    })
}

/// The message and the hint for a file that is past a limit.
fn excess(error: &Error) -> Option<(String, &'static str)> {
    let Error::Budget { breach, .. } = error.original_error() else { return None };
    let amount = match breach {
        BudgetBreach::Depth { .. } => {
            let message = format!("the file is nested more than {MOST_LEVELS} levels deep");
            return Some((
                message,
                "look for an unclosed bracket, or move a sub-flow to its own file",
            ));
        }
        BudgetBreach::Nodes { .. } => format!("over {MOST_VALUES} values"),
        BudgetBreach::ScalarBytes { .. } => format!("over {} MiB of text", MOST_TEXT_BYTES >> 20),
        _ => {
            let message = "the file has too many anchors and aliases".to_owned();
            return Some((message, ALIAS_HINT));
        }
    };
    Some(match error {
        Error::AliasError { .. } => (format!("the file's aliases expand to {amount}"), ALIAS_HINT),
        _ => (format!("the file has {amount}"), TOO_LARGE_HINT),
    })
}

fn mistake(error: &Error, location: &Location) -> (String, &'static str) {
    let line = location.text.lines().nth(location.line() - 1).unwrap_or_default();
    let hint = if line.starts_with('\t') {
        "indent with spaces, not tabs"
    } else if line.contains("{{") || line.contains("{%") {
        "put quotes around a template: `key: \"{{ name }}\"`"
    } else {
        "check the indentation, and put quotes around text that holds `: ` or ` #`"
    };
    let mut options = RenderOptions::new(&UserMessageFormatter);
    options.snippets = SnippetMode::Off;
    let message = error.original_error().render_with_options(options);
    (message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause).to_owned(), hint)
}
