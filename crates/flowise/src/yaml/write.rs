//! Writes YAML as a person would: with comments, block text, and quotes only where they are needed.

use std::fmt::Write;
use std::sync::LazyLock;

use regex::Regex;
use textwrap::core::Word;
use textwrap::{Options, WordSeparator, WordSplitter};

use super::{Layout, Map, Yaml};
use crate::text::{is_unprintable, pattern, quoted, spelled_out};

const WIDTH: usize = 100;
/// What some reader takes for other than text.
const WORDS: [&str; 12] =
    ["true", "false", "null", "yes", "no", "on", "off", "y", "n", "nan", "inf", "infinity"];

impl Map {
    pub(crate) fn write(&self, out: &mut String, indent: usize) {
        for (index, (key, (comments, value))) in self.entries.iter().enumerate() {
            let is_gap = self.layout == Layout::Spaced && index > 0;
            // A flow's name and its description stand together.
            if is_gap && !(indent == 0 && key == "description") {
                out.push('\n');
            }
            write_comments(out, comments, indent);
            let head = format!("{:indent$}{}:", "", scalar(key, false));
            out.push_str(&head);
            value.write(out, indent + 2, head.len());
        }
        if !self.footer.is_empty() {
            out.push('\n');
            write_comments(out, &self.footer, indent);
        }
    }
}

impl Yaml {
    /// As it stands between brackets, unless it wants lines of its own.
    fn inline(&self) -> Option<String> {
        match self {
            Self::Text(text) => (!is_block(text)).then(|| scalar(text, true)),
            Self::Bare(value) => Some(value.to_string()),
            Self::List(items) => {
                let is_flat = !items.iter().any(|item| matches!(item, Self::Map(_)));
                let items: Option<Vec<_>> = items.iter().map(Self::inline).collect();
                Some(format!("[{}]", items.filter(|_| is_flat)?.join(", ")))
            }
            Self::Map(map) if map.entries.is_empty() => Some("{}".to_owned()),
            Self::Map(map) => {
                let entries = map.entries.iter().map(|(key, (comments, value))| {
                    let is_flat = !matches!(value, Self::Map(_));
                    let fits = map.layout == Layout::Compact && comments.is_empty() && is_flat;
                    Some(format!("{}: {}", scalar(key, true), fits.then(|| value.inline())??))
                });
                Some(format!("{{ {} }}", entries.collect::<Option<Vec<_>>>()?.join(", ")))
            }
        }
    }

    /// Goes on from a key or a dash that ends at `column`.
    fn write(&self, out: &mut String, indent: usize, column: usize) {
        let fits = |line: &String| line.len() <= 2 || column + line.chars().count() < WIDTH;
        match self {
            Self::Text(text) => write_text(out, text, indent, column),
            Self::Bare(value) => out.extend([" ", &value.to_string(), "\n"]),
            _ if let Some(line) = self.inline().filter(fits) => out.extend([" ", &line, "\n"]),
            Self::List(items) => {
                out.push('\n');
                for item in items {
                    let mut lines = String::new();
                    item.write(&mut lines, indent + 2, indent + 1);
                    let _ = write!(out, "{:indent$}- {}", "", lines.trim_start());
                }
            }
            Self::Map(map) => {
                out.push('\n');
                map.write(out, indent);
            }
        }
    }
}

fn write_text(out: &mut String, text: &str, indent: usize, column: usize) {
    let line = scalar(text, false);
    let is_long = column + line.chars().count() >= WIDTH;
    // Folding turns each break back into one space.
    let can_fold = text.contains(' ') && !text.contains("  ") && !text.contains(['\n', '\t']);
    let (style, lines): (_, Vec<String>) = if is_block(text) {
        ('|', text.lines().map(str::to_owned).collect())
    } else if is_long && can_fold && is_literal(text) {
        ('>', fold(text, indent))
    } else {
        return out.extend([" ", &line, "\n"]);
    };
    let _ = writeln!(out, " {style}-");
    for line in lines {
        let indent = if line.is_empty() { 0 } else { indent };
        let _ = writeln!(out, "{:indent$}{line}", "");
    }
}

fn write_comments(out: &mut String, comments: &[String], indent: usize) {
    for line in comments.iter().flat_map(|comment| comment.split('\n')) {
        let line = spelled_out(line.trim_end());
        let rows = if line.starts_with(' ') { vec![line] } else { fold(&line, indent + 2) };
        for row in rows {
            let _ = writeln!(out, "{}", format!("{:indent$}# {row}", "").trim_end());
        }
    }
}

fn fold(text: &str, indent: usize) -> Vec<String> {
    let options = Options::new(WIDTH.saturating_sub(indent).max(40))
        .break_words(false)
        .word_separator(WordSeparator::Custom(words))
        .word_splitter(WordSplitter::NoHyphenation);
    textwrap::wrap(text, options).into_iter().map(Into::into).collect()
}

/// Each with the spaces after it. An expression counts as one, so that it stays on one line.
fn words(line: &str) -> Box<dyn Iterator<Item = Word<'_>> + '_> {
    static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:\{\{[^{}]*\}\}|[^ ])+ *| +"));
    Box::new(WORD.find_iter(line).map(|word| Word::from(word.as_str())))
}

fn is_literal(text: &str) -> bool {
    text.trim() == text && !text.contains(is_unprintable)
}

fn is_block(text: &str) -> bool {
    text.contains('\n') && is_literal(text)
}

fn scalar(text: &str, is_in_brackets: bool) -> String {
    let is_one_line = is_literal(text) && !text.contains(['\n', '\t']);
    let is_cut_short = text.ends_with(':')
        || text.contains(": ")
        || text.contains(" #")
        || (is_in_brackets && text.contains([',', '[', ']', '{', '}', '?']));
    let is_plain = is_one_line
        && text.starts_with(|first: char| first.is_alphabetic() || first == '(')
        && !is_cut_short
        && !WORDS.iter().any(|word| word.eq_ignore_ascii_case(text));
    if is_plain {
        text.to_owned()
    } else if is_one_line && text.contains(['"', '\\']) {
        format!("'{}'", text.replace('\'', "''"))
    } else {
        quoted(text)
    }
}
