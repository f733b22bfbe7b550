//! The editor saved text as HTML, which Flowise turned into Markdown before using it.

use std::sync::LazyLock;

use htmd::HtmlToMarkdown;
use htmd::options::{BulletListMarker, NestingDepthLimit, Options};
use regex::Regex;

use crate::text::pattern;

const MOST_BYTES: usize = 1 << 20;
const MOST_TAGS: usize = 5_000;
const DEEPEST: usize = 64;
/// Stands for the text's own backslashes, so that those the converter adds can be told from them.
const BACKSLASH: &str = "\u{fdd0}";

static HTML: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)^\s*<(p|div|h[1-6]|ul|ol|blockquote|pre|table)[\s/>]"));
static ITEM: LazyLock<Regex> = LazyLock::new(|| pattern(r"^ *([-*]|\d+\.) "));
static ESCAPE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\\([[:punct:]])"));

/// The text that a model was sent. What does not begin with a block's tag is not HTML.
pub(super) fn to_text(saved: &str) -> Result<String, String> {
    if saved.len() > MOST_BYTES {
        return Err(format!("is over the limit of {} MiB", MOST_BYTES >> 20));
    }
    if !HTML.is_match(saved) {
        return Ok(saved.replace("\r\n", "\n"));
    }
    if saved.matches('<').count() > MOST_TAGS {
        return Err(format!("is over the limit of {MOST_TAGS} HTML tags"));
    }
    let options = Options {
        bullet_list_marker: BulletListMarker::Dash,
        ul_bullet_spacing: 1,
        ol_number_spacing: 1,
        pad_table_cells: false,
        nesting_depth_limit: NestingDepthLimit::Error(DEEPEST),
        ..Options::default()
    };
    let converter = HtmlToMarkdown::builder().options(options).build();
    let markdown = converter
        .convert(saved.replace('\\', BACKSLASH).as_str())
        .map_err(|_| format!("has HTML nested more than {DEEPEST} deep"))?;
    let text = ESCAPE.replace_all(&markdown, "$1").replace(BACKSLASH, "\\");
    Ok(tidied(text.trim()))
}

/// Without spaces at the ends of lines, or the gap that the editor leaves between a list's items.
fn tidied(text: &str) -> String {
    let (mut lines, mut is_code) = (Vec::new(), false);
    for line in text.lines().map(str::trim_end) {
        is_code ^= line.trim_start().starts_with("```");
        if !is_code
            && matches!(lines[..], [.., item, ""] if ITEM.is_match(item) && ITEM.is_match(line))
        {
            lines.pop();
        }
        lines.push(line);
    }
    lines.join("\n")
}
