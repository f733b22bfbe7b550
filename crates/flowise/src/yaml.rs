//! Writes YAML as a person would: with comments, block text, and quotes only where they are needed.

use std::fmt::Write;
use std::sync::LazyLock;

use indexmap::IndexMap;
use regex::Regex;
use serde_json::Value;
use textwrap::core::Word;
use textwrap::{Options, WordSeparator, WordSplitter};

use crate::secrets::pattern;

const WIDTH: usize = 100;
/// What some reader takes for other than text.
const WORDS: [&str; 12] =
    ["true", "false", "null", "yes", "no", "on", "off", "y", "n", "nan", "inf", "infinity"];

#[derive(Clone)]
pub(crate) enum Yaml {
    Text(String),
    /// A number, a boolean or null.
    Bare(Value),
    List(Vec<Yaml>),
    Map(Map),
}

#[derive(Clone, Default)]
pub(crate) struct Map {
    entries: IndexMap<String, (Vec<String>, Yaml)>,
    layout: Layout,
    /// The comments after the last entry.
    pub footer: Vec<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Layout {
    /// On one line if it fits.
    #[default]
    Compact,
    Block,
    /// With a blank line between entries.
    Spaced,
}

impl Map {
    pub(crate) fn block() -> Self {
        Self { layout: Layout::Block, ..Self::default() }
    }

    pub(crate) fn spaced() -> Self {
        Self { layout: Layout::Spaced, ..Self::default() }
    }

    pub(crate) fn with(mut self, key: &str, value: impl Into<Yaml>) -> Self {
        self.put(key, value);
        self
    }

    pub(crate) fn put(&mut self, key: &str, value: impl Into<Yaml>) {
        self.put_under(Vec::new(), key, value);
    }

    pub(crate) fn put_some(&mut self, key: &str, value: Option<impl Into<Yaml>>) {
        if let Some(value) = value {
            self.put(key, value);
        }
    }

    /// Adds an entry below comments. A line of theirs that begins with a space is not folded.
    pub(crate) fn put_under(&mut self, comments: Vec<String>, key: &str, value: impl Into<Yaml>) {
        self.entries.insert(key.to_owned(), (comments, value.into()));
    }

    pub(crate) fn append(&mut self, other: Self) {
        self.entries.extend(other.entries);
        self.footer.extend(other.footer);
    }

    pub(crate) fn has(&self, key: &str) -> bool {
        self.entries.contains_key(key)
    }

    pub(crate) fn unless_empty(self) -> Option<Self> {
        (!self.entries.is_empty()).then_some(self)
    }

    pub(crate) fn depth(&self) -> usize {
        1 + self.entries.values().map(|(_, value)| value.depth()).max().unwrap_or(0)
    }

    /// Rewrites every key, text and comment.
    pub(crate) fn edit(&mut self, edit: &mut impl FnMut(&mut String)) {
        for (mut key, (mut comments, mut value)) in std::mem::take(&mut self.entries) {
            comments.iter_mut().chain([&mut key]).for_each(&mut *edit);
            value.edit(edit);
            self.entries.insert(key, (comments, value));
        }
        self.footer.iter_mut().for_each(edit);
    }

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
    fn depth(&self) -> usize {
        match self {
            Self::Text(_) | Self::Bare(_) => 0,
            Self::List(items) => 1 + items.iter().map(Self::depth).max().unwrap_or(0),
            Self::Map(map) => map.depth(),
        }
    }

    fn edit(&mut self, edit: &mut impl FnMut(&mut String)) {
        match self {
            Self::Text(text) => edit(text),
            Self::Bare(_) => {}
            Self::List(items) => items.iter_mut().for_each(|item| item.edit(edit)),
            Self::Map(map) => map.edit(edit),
        }
    }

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

/// Whether YAML or a terminal would act on it, rather than show it.
fn is_unprintable(character: char) -> bool {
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

impl From<Value> for Yaml {
    fn from(value: Value) -> Self {
        match value {
            Value::String(text) => Self::Text(text),
            Value::Array(items) => items.into(),
            Value::Object(entries) => Self::Map(entries.into_iter().collect()),
            bare => Self::Bare(bare),
        }
    }
}

impl<V: Into<Yaml>> FromIterator<(String, V)> for Map {
    fn from_iter<I: IntoIterator<Item = (String, V)>>(entries: I) -> Self {
        entries.into_iter().fold(Self::default(), |map, (key, value)| map.with(&key, value))
    }
}

impl<T: Into<Yaml>> From<Vec<T>> for Yaml {
    fn from(items: Vec<T>) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }
}

impl From<Map> for Yaml {
    fn from(map: Map) -> Self {
        Self::Map(map)
    }
}

impl From<String> for Yaml {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<&str> for Yaml {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<u32> for Yaml {
    fn from(number: u32) -> Self {
        Self::Bare(number.into())
    }
}
