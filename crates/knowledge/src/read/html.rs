//! HTML, as the text that a reader of the page sees.

use std::mem;

use html5ever::ParseOpts;
use html5ever::tendril::TendrilSink;
use scraper::node::Element;
use scraper::{Html, HtmlTreeSink, Node};

use super::Outline;
use crate::Reason;

const MOST_DEPTH: usize = 2_000;
const PIECE_BYTES: usize = 4_096;

/// What an element means for the text in it.
#[derive(Clone, Copy, PartialEq)]
enum Part {
    Unseen,
    Title,
    Heading(usize),
    Block,
    Preformatted,
    Line,
    Table,
    Cell,
    Inline,
}

impl Part {
    fn of(element: &Element) -> Self {
        let style = element.attr("style").unwrap_or_default().replace(' ', "");
        if element.attr("hidden").is_some()
            || element.attr("role") == Some("navigation")
            || style.contains("display:none")
        {
            return Self::Unseen;
        }
        match element.name() {
            "script" | "style" | "template" | "noscript" | "nav" | "svg" | "iframe" => Self::Unseen,
            "title" => Self::Title,
            name @ ("h1" | "h2" | "h3" | "h4" | "h5" | "h6") => {
                Self::Heading(usize::from(name.as_bytes()[1] - b'0'))
            }
            "p" | "div" | "ul" | "ol" | "dl" | "blockquote" | "section" | "article" | "aside"
            | "header" | "footer" | "main" | "figure" | "details" | "address" | "form" | "hr"
            | "body" => Self::Block,
            "pre" => Self::Preformatted,
            "br" | "li" | "dt" | "dd" | "tr" | "caption" | "figcaption" | "summary" | "option" => {
                Self::Line
            }
            "table" => Self::Table,
            "td" | "th" => Self::Cell,
            _ => Self::Inline,
        }
    }
}

pub(super) fn read(source: &str, outline: &mut Outline) -> Result<(), Reason> {
    let page = parse(source)?;
    let mut reader =
        Reader { outline, text: String::new(), preformatted: 0, cells: 0, headings: 0 };
    // Each element comes off the stack twice: on the way in, and on the way out.
    let mut pending = vec![(page.tree.root(), None)];
    while let Some((node, leaving)) = pending.pop() {
        match (node.value(), leaving) {
            (_, Some(part)) => reader.leave(part),
            (Node::Text(text), _) => reader.write(text),
            (Node::Element(element), _) => match Part::of(element) {
                Part::Unseen => continue,
                part => {
                    reader.enter(part, element);
                    pending.push((node, Some(part)));
                }
            },
            _ => {}
        }
        if leaving.is_none() {
            pending.extend(node.children().rev().map(|child| (child, None)));
        }
    }
    reader.end_block();
    Ok(())
}

/// Parses a piece at a time, to stop early at deep nesting, where each tag costs as much as its depth.
fn parse(mut source: &str) -> Result<Html, Reason> {
    let sink = HtmlTreeSink::new(Html::new_document());
    let mut parser = html5ever::parse_document(sink, ParseOpts::default());
    while !source.is_empty() {
        let (piece, rest) = source.split_at(source.floor_char_boundary(PIECE_BYTES));
        parser.process(piece.into());
        let page = parser.tokenizer.sink.sink.0.borrow();
        if page.tree.nodes().next_back().is_some_and(|last| last.ancestors().count() > MOST_DEPTH) {
            return Err(Reason::TooLarge(format!("{MOST_DEPTH} nested elements")));
        }
        source = rest;
    }
    Ok(parser.finish())
}

struct Reader<'a, 'f> {
    outline: &'a mut Outline<'f>,
    text: String,
    // How many elements of each sort are open.
    preformatted: usize,
    cells: usize,
    headings: usize,
}

impl Reader<'_, '_> {
    fn enter(&mut self, part: Part, element: &Element) {
        match part {
            Part::Title | Part::Heading(_) => {
                self.end_block();
                self.headings += 1;
            }
            Part::Preformatted => {
                self.separate(part);
                self.preformatted += 1;
            }
            Part::Cell => {
                self.write(" | ");
                self.cells += 1;
            }
            _ => self.separate(part),
        }
        match element.name() {
            "li" => self.write("- "),
            "img" => self.write(element.attr("alt").unwrap_or_default()),
            _ => {}
        }
    }

    fn leave(&mut self, part: Part) {
        match part {
            Part::Title => self.outline.title(&mem::take(&mut self.text)),
            Part::Heading(level) => {
                // Site generators end a heading with a link to itself.
                self.outline.heading(level, mem::take(&mut self.text).trim_end_matches('¶'));
            }
            Part::Table if self.cells == 0 => {
                let table = mem::take(&mut self.text);
                let mut rows = table.trim().lines();
                self.outline.table(rows.next().unwrap_or_default(), rows);
            }
            _ => self.separate(part),
        }
        match part {
            Part::Title | Part::Heading(_) => self.headings -= 1,
            Part::Preformatted => self.preformatted -= 1,
            Part::Cell => self.cells -= 1,
            _ => {}
        }
    }

    /// Sets what follows apart. A row, a heading and a bullet stay on their line.
    fn separate(&mut self, part: Part) {
        match part {
            Part::Inline | Part::Cell => {}
            _ if self.cells + self.headings > 0 || self.text.trim_start() == "- " => {
                self.write(" ");
            }
            Part::Line => {
                self.text.truncate(self.text.trim_end().len());
                self.text.push('\n');
            }
            _ => self.end_block(),
        }
    }

    fn write(&mut self, text: &str) {
        if self.preformatted > 0 {
            return self.text.push_str(text);
        }
        for letter in text.chars() {
            if !letter.is_whitespace() {
                self.text.push(letter);
            } else if self.text.ends_with(|last: char| !last.is_whitespace()) {
                self.text.push(' ');
            }
        }
    }

    fn end_block(&mut self) {
        self.outline.block(&mem::take(&mut self.text));
    }
}
