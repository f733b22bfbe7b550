//! Lays out long texts under headings.

use redraft_runtime::{Content, ImageDraft};

use super::changes::changes;
use super::entry::Entry;
use crate::output::{Line, Tone};

pub(super) const SEPARATOR: &str = " · ";
/// Longer rows are hard to read, however wide the terminal.
pub(super) const MOST_COLUMNS: usize = 100;

const INDENT: &str = "  ";

pub(super) struct Page {
    pub lines: Vec<Line>,
    pub width: usize,
}

/// Text as it is, JSON on several lines, and an image in a few words.
pub(crate) fn readable(content: &Content) -> String {
    if let Some(image) = ImageDraft::of(content) {
        return format!("{image} ({}, SHA-256 {})", image.media_type, image.sha256);
    }
    content.data().map_or_else(|| content.text().to_string(), |data| format!("{data:#}"))
}

pub(super) fn rule(title: &str, width: usize) -> Line {
    let start = Line::new(Tone::Faint, "── ").and(Tone::Strong, title).and(Tone::Plain, " ");
    let rest = width.min(MOST_COLUMNS).saturating_sub(start.width());
    start.and(Tone::Faint, "─".repeat(rest))
}

impl Page {
    /// With a `width` of `usize::MAX`, nothing is folded.
    pub(super) fn new(width: usize) -> Self {
        let width = if width == usize::MAX { width } else { width.min(MOST_COLUMNS) };
        Self { lines: Vec::new(), width }
    }

    pub(super) fn gap(&mut self) {
        self.lines.push(Line::default());
    }

    pub(super) fn section(&mut self, title: &str) {
        self.gap();
        self.lines.push(rule(title, self.width));
    }

    /// An entry's mark, step and facts, without its detail.
    pub(super) fn heading(&mut self, entry: &Entry) {
        let head = entry.mark.symbol().and(Tone::Plain, " ").and(Tone::Strong, &entry.step);
        self.facts(head.and(Tone::Plain, INDENT), &entry.facts);
    }

    /// Names the quotation that follows.
    pub(super) fn label(&mut self, name: &str, facts: &[Line]) {
        let name = [Line::new(Tone::Accent, name)];
        self.facts(Line::plain(INDENT), &[&name, facts].concat());
    }

    pub(super) fn facts(&mut self, mut head: Line, facts: &[Line]) {
        let indent = Line::default().padded(head.width());
        for row in Line::pack(facts, SEPARATOR, self.width.saturating_sub(head.width())) {
            self.lines.push(std::mem::replace(&mut head, indent.clone()).then(&row));
        }
    }

    pub(super) fn quote(&mut self, text: &str) {
        self.quote_lines(
            text.trim_end().lines().map(|line| Line::plain(line.replace('\t', INDENT))),
        );
    }

    /// What became of `old`, or else the whole of a text that has little in common with it.
    pub(super) fn compare(&mut self, name: &str, old: &str, new: &str) {
        if let Some(lines) = changes(old, new) {
            let key = Line::new(Tone::Bad, "[-removed-]").and(Tone::Good, " {+added+}");
            self.label(name, &[key]);
            self.quote_lines(lines);
        } else {
            self.label(name, &[Line::new(Tone::Faint, "rewritten, and now reads")]);
            self.quote(new);
        }
    }

    /// The margin keeps stored words from passing for ours.
    fn quote_lines(&mut self, lines: impl IntoIterator<Item = Line>) {
        let margin = Line::plain(INDENT).and(Tone::Faint, "│ ");
        let width = self.width.saturating_sub(margin.width());
        let rows = lines.into_iter().flat_map(|line| line.fold(width));
        self.lines.extend(rows.map(|row| margin.clone().then(&row)));
    }
}
