//! Fits a flow's words into a picture.

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// Text is wrapped at this many columns, and cut short after this many lines.
const COLUMNS: usize = 28;
const MOST_LINES: usize = 3;

/// Drops what a terminal would obey, or XML cannot hold.
pub(super) fn one_line(text: &str) -> String {
    let is_gap = |c: char| c.is_whitespace() || c.is_control() || "\u{fffe}\u{ffff}".contains(c);
    text.split(is_gap).filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

pub(super) fn wrap(mut text: &str) -> Vec<String> {
    let mut lines = Vec::new();
    while text.width() > COLUMNS {
        let (line, rest) = text.split_at(line_end(text));
        if lines.len() + 1 == MOST_LINES {
            lines.push(format!("{line}…"));
            return lines;
        }
        lines.push(line.to_owned());
        text = rest.trim_start();
    }
    lines.extend((!text.is_empty()).then(|| text.to_owned()));
    lines
}

/// Where to break text that is too wide: between clauses if possible, or else between words.
fn line_end(text: &str) -> usize {
    let mut columns = 0;
    let overflow = text.char_indices().find(|(_, c)| {
        columns += c.width().unwrap_or(0);
        columns > COLUMNS
    });
    let limit = overflow.map_or(text.len(), |(at, _)| at);
    let spaces = || text.match_indices(' ').map(|(at, _)| at).take_while(|at| *at <= limit);
    let ends_clause = |at: &usize| [" and ", " or "].iter().any(|it| text[*at..].starts_with(it));
    spaces().filter(ends_clause).last().or_else(|| spaces().last()).unwrap_or(limit)
}
