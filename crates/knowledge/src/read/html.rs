//! HTML, as the text that a reader of the page sees.

use std::mem;

use scraper::node::Element;
use scraper::{Html, Node};

use super::Outline;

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

pub(super) fn read(source: &str, outline: &mut Outline) {
    let page = Html::parse_document(source);
    let mut reader =
        Reader { outline, text: String::new(), preformatted: 0, cells: 0, headings: 0 };
    // A stack rather than recursion, since a page may nest without end.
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
                self.write(" ")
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
