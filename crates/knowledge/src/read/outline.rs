//! Packs a document's headings and blocks into passages.

use std::mem;

use crate::Passage;

const PASSAGE_BYTES: usize = 1_200;
const HEADING_BYTES: usize = 200;
/// Where a block that is too long is cut, from the best place to the worst.
const BREAKS: [&[&str]; 4] =
    [&["\n\n"], &[". ", ".\n", "? ", "! ", "。", "！", "？"], &["\n"], &[" ", "，", "、"]];

/// A passage never spans two sections or pages, and holds whole blocks where they fit.
pub(super) struct Outline<'a> {
    file: &'a str,
    /// The headings in force, with their levels. The title's is 0.
    headings: Vec<(usize, String)>,
    /// Whether nothing has come under the last heading yet.
    is_bare: bool,
    page: Option<u32>,
    text: String,
    passages: Vec<Passage>,
}

impl<'a> Outline<'a> {
    pub(super) fn new(file: &'a str) -> Self {
        let (headings, text, passages) = Default::default();
        Self { file, headings, is_bare: false, page: None, text, passages }
    }

    pub(super) fn title(&mut self, title: &str) {
        if self.headings.is_empty() {
            self.heading(0, title);
            self.is_bare = false;
        }
    }

    pub(super) fn heading(&mut self, level: usize, heading: &str) {
        let heading = clean(heading).split_whitespace().collect::<Vec<_>>().join(" ");
        if heading.is_empty() {
            return;
        }
        if heading.len() > HEADING_BYTES {
            return self.block(&heading);
        }
        self.close(level);
        self.headings.push((level, heading));
        self.is_bare = true;
    }

    pub(super) fn page(&mut self, number: u32) {
        self.flush();
        self.page = Some(number);
    }

    /// Plain text, in which a blank line ends a block.
    pub(super) fn paragraphs(&mut self, text: &str) {
        let lines: Vec<_> = text.lines().map(str::trim_end).collect();
        for paragraph in lines.split(|line| line.is_empty()) {
            self.block(&paragraph.join("\n"));
        }
    }

    pub(super) fn block(&mut self, block: &str) {
        let block = clean(block);
        let mut rest = block.trim_start_matches('\n').trim_end();
        while !rest.is_empty() {
            let (piece, after) = rest.split_at(cut(rest));
            self.push(piece.trim_end());
            rest = after.trim_start();
        }
    }

    /// A table that takes several passages has its `head` in each, since rows mean little alone.
    pub(super) fn table<'r>(&mut self, head: &str, rows: impl Iterator<Item = &'r str>) {
        let repeated = if head.len() <= PASSAGE_BYTES / 3 { head } else { "" };
        let (mut part, mut has_rows) = (head.to_owned(), false);
        for row in rows {
            if has_rows && part.len() + 1 + row.len() > PASSAGE_BYTES {
                self.block(&mem::replace(&mut part, repeated.to_owned()));
            }
            part.extend(["\n", row]);
            has_rows = true;
        }
        self.block(&part);
    }

    pub(super) fn finish(mut self) -> Vec<Passage> {
        self.close(0);
        self.passages
    }

    /// Ends the sections at `level` and below.
    fn close(&mut self, level: usize) {
        // A heading with nothing under it would otherwise be in no passage.
        let last = self.headings.last().filter(|(last, _)| self.is_bare && *last >= level);
        if let Some((_, heading)) = last {
            self.text.clone_from(heading);
        }
        self.flush();
        self.headings.retain(|(above, _)| *above < level);
    }

    fn push(&mut self, piece: &str) {
        if piece.is_empty() {
            return;
        }
        if self.text.len() + 2 + piece.len() > PASSAGE_BYTES {
            self.flush();
        }
        if !self.text.is_empty() {
            self.text.push_str("\n\n");
        }
        self.text.push_str(piece);
        self.is_bare = false;
    }

    fn flush(&mut self) {
        if self.text.is_empty() {
            return;
        }
        let mut headings: Vec<_> = self.headings.iter().map(|(_, it)| it.as_str()).collect();
        // A page's first heading often repeats its title.
        headings.dedup();
        self.passages.push(Passage {
            file: self.file.to_owned(),
            heading: (!headings.is_empty()).then(|| headings.join(" > ")),
            page: self.page,
            text: mem::take(&mut self.text),
        });
    }
}

/// How much of `text` goes in one passage.
fn cut(text: &str) -> usize {
    if text.len() <= PASSAGE_BYTES {
        return text.len();
    }
    let window = &text[..text.floor_char_boundary(PASSAGE_BYTES)];
    let last = |marks: &&[&str]| {
        let ends = marks.iter().filter_map(|mark| Some(window.rfind(mark)? + mark.len()));
        ends.max().filter(|&end| end > PASSAGE_BYTES / 2)
    };
    BREAKS.iter().find_map(last).unwrap_or(window.len())
}

/// Drops what cannot be seen: control characters, soft hyphens and stray byte-order marks.
fn clean(text: &str) -> String {
    let visible = |letter: char| match letter {
        '\n' | '\t' => Some(letter),
        '\u{ad}' | '\u{feff}' => None,
        _ if letter.is_control() => letter.is_whitespace().then_some('\n'),
        _ => Some(letter),
    };
    text.chars().filter_map(visible).collect()
}
