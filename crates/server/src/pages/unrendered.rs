//! Finds what rendering Markdown would leave out, so that whoever approves a draft sees all of it.
//!
//! That is any source between two events that is more than markup: a link's address, title or
//! definition, the words after a code fence, or a cell beyond a table's last column.

use std::ops::Range;

use pulldown_cmark::{Event, Tag};

const MARKUP: &str = "#*_`~>-+=|:[]()<!.\\";

/// A place in the source, which follows the parser's events.
pub(super) struct Unrendered<'a> {
    source: &'a str,
    place: usize,
}

impl<'a> Unrendered<'a> {
    pub(super) fn new(source: &'a str) -> Self {
        Self { source, place: 0 }
    }

    /// What was passed over on the way to `event`, which stands at `range`.
    pub(super) fn before(&mut self, event: &Event<'_>, range: Range<usize>) -> Option<&'a str> {
        let (start, end) = match event {
            Event::Start(Tag::Item) => {
                let marker = self.number(&range).map_or(range.start, |number| number.end);
                (range.start, marker)
            }
            Event::Start(_) => (range.start, range.start),
            Event::End(_) => (range.end, range.end),
            _ => (range.start, range.end),
        };
        let passed = self.up_to(start);
        self.place = self.place.max(end);
        passed
    }

    /// What follows the last event.
    pub(super) fn rest(&self) -> Option<&'a str> {
        self.up_to(self.source.len())
    }

    /// Where the number of the list item at `item` is, if it has one.
    pub(super) fn number(&self, item: &Range<usize>) -> Option<Range<usize>> {
        let text = self.source.get(item.clone())?.trim_start();
        let start = item.end - text.len();
        let digits = text.bytes().take_while(u8::is_ascii_digit).count();
        (digits > 0).then_some(start..start + digits)
    }

    fn up_to(&self, end: usize) -> Option<&'a str> {
        let passed = self.source.get(self.place..end)?;
        let is_markup = passed.chars().all(|it| it.is_whitespace() || MARKUP.contains(it));
        let words = passed.trim().trim_start_matches([']', '`', '~', '|']).trim_end_matches('|');
        (!is_markup).then_some(words.trim())
    }
}
