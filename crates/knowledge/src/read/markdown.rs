//! Markdown, whose blocks are kept as they were written.

use pulldown_cmark::{Event, Options, Parser, Tag};

use super::Outline;
use crate::Reason;

pub(super) fn read(source: &str, outline: &mut Outline) -> Result<(), Reason> {
    let options = Options::ENABLE_TABLES
        | Options::ENABLE_FOOTNOTES
        | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS;
    let mut events = Parser::new_ext(source, options).into_offset_iter();
    while let Some((event, range)) = events.next() {
        let Event::Start(tag) = event else { continue };
        let words = words_within(events.by_ref().map(|(event, _)| event));
        let block = &source[range];
        match tag {
            Tag::Heading { level, .. } => outline.heading(level as usize, &words),
            Tag::MetadataBlock(_) => front_matter(&words, outline),
            Tag::HtmlBlock => super::html::read(block, outline)?,
            Tag::Table(_) => {
                let mut lines = block.lines();
                let head: Vec<_> = lines.by_ref().take(2).collect();
                outline.table(&head.join("\n"), lines);
            }
            _ => outline.block(block),
        }
    }
    Ok(())
}

/// Takes the events up to the end of the block that has just started, and gives their text.
fn words_within<'a>(events: impl Iterator<Item = Event<'a>>) -> String {
    let (mut words, mut depth) = (String::new(), 0_usize);
    for event in events {
        match event {
            Event::Start(_) => depth += 1,
            Event::End(_) if depth == 0 => break,
            Event::End(_) => depth -= 1,
            Event::Text(text) | Event::Code(text) => words.push_str(&text),
            Event::SoftBreak | Event::HardBreak => words.push(' '),
            _ => {}
        }
    }
    words
}

fn front_matter(fields: &str, outline: &mut Outline) {
    let mut others = Vec::new();
    for line in fields.lines() {
        match line.strip_prefix("title:") {
            Some(title) => outline.title(title.trim().trim_matches(['"', '\''])),
            None => others.push(line),
        }
    }
    outline.block(&others.join("\n"));
}
