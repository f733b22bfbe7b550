//! Untrusted Markdown as HTML, with its changes marked in the rendered text.

use std::collections::{HashSet, VecDeque};
use std::sync::LazyLock;

use ammonia::UrlRelative;
use maud::{Markup, PreEscaped, html};
use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd, html};
use redraft_runtime::changes::{Comparison, compare};

use super::unrendered::Unrendered;

/// An HTML parser's time grows with the square of the depth, so deeper tags are left out.
const MOST_DEPTH: usize = 24;

/// A rewritten text up to this long, such as a title, is shown beside the one that it replaced.
const MOST_REPLACED_BYTES: usize = 200;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Change {
    Kept,
    Removed,
    Added,
}

static SANITISER: LazyLock<ammonia::Builder<'static>> = LazyLock::new(|| {
    let mut sanitiser = ammonia::Builder::default();
    sanitiser
        .rm_tags(["img"])
        .add_tag_attributes("li", ["value"])
        .url_schemes(HashSet::from(["http", "https", "mailto"]))
        .url_relative(UrlRelative::Deny)
        .set_tag_attribute_value("a", "target", "_blank");
    sanitiser
});

/// `text`, with what differs from `before` in `ins` and `del`.
pub(super) fn prose(text: &str, before: Option<&str>) -> Markup {
    let events = parse(text);
    let Some(before) = before else { return render(events) };
    let (before, after) = (words(&parse(before)), words(&events));
    match compare(&before, &after) {
        Some(comparison) => render(mark(events, stretches(&comparison, &before, &after))),
        None if before.len() <= MOST_REPLACED_BYTES => render(mark(
            events,
            [(Change::Removed, before.trim_end()), (Change::Added, &*after)].into(),
        )),
        None => {
            html! { p.removed.rewritten { "Rewritten: too little is left to mark." } (render(events)) }
        }
    }
}

fn render(events: Vec<Event<'_>>) -> Markup {
    let mut rendered = String::new();
    html::push_html(&mut rendered, events.into_iter());
    PreEscaped(SANITISER.clean(&rendered).to_string())
}

fn parse(text: &str) -> Vec<Event<'_>> {
    let mut depth = 0;
    let mut is_shallow = |event: &Event<'_>| match event {
        Event::Start(_) => {
            depth += 1;
            depth <= MOST_DEPTH
        }
        Event::End(_) => {
            depth -= 1;
            depth < MOST_DEPTH
        }
        _ => true,
    };
    let (mut unrendered, mut events) = (Unrendered::new(text), Vec::new());
    for (event, range) in Parser::new_ext(text, Options::ENABLE_TABLES).into_offset_iter() {
        let passed = unrendered.before(&event, range.clone());
        let (before, after) = match (passed, &event) {
            (None, _) => (Vec::new(), Vec::new()),
            (Some(words), Event::End(TagEnd::Link | TagEnd::Image)) => {
                (Vec::new(), aside(format!(" {words}")))
            }
            (Some(words), Event::End(TagEnd::TableRow)) => {
                (within("<td>", Event::Text(words.into()), "</td>").into(), Vec::new())
            }
            (Some(words), _) => (aside(format!("{words}\n")), Vec::new()),
        };
        events.extend(before);
        if is_shallow(&event) {
            // A browser would count on from the first number, whatever the others are.
            if event == Event::Start(Tag::Item)
                && let Some(number) = unrendered.number(&range)
            {
                events.push(Event::Html(format!("<li value={}>", &text[number]).into()));
            } else {
                events.extend(tame(event));
            }
        }
        events.extend(after);
    }
    events.extend(unrendered.rest().into_iter().flat_map(|words| aside(format!("{words}\n"))));
    events
}

fn aside(words: String) -> Vec<Event<'static>> {
    within("<small>", Event::Text(words.into()), "</small>").into()
}

/// Whoever approves a draft must see all of it, so HTML is shown as text and an image as a link.
fn tame(event: Event<'_>) -> Vec<Event<'_>> {
    let tamed = match event {
        Event::Html(text) | Event::InlineHtml(text) => Event::Text(text),
        Event::Start(Tag::HtmlBlock) => Event::Start(Tag::Paragraph),
        Event::End(TagEnd::HtmlBlock) => Event::End(TagEnd::Paragraph),
        Event::Start(Tag::Image { link_type, dest_url, title, id }) => {
            let link = Event::Start(Tag::Link { link_type, dest_url, title, id });
            return [tame(link), vec![Event::Text("Image: ".into())]].concat();
        }
        Event::End(TagEnd::Image) => Event::End(TagEnd::Link),
        Event::Start(Tag::Link { link_type, dest_url, id, .. }) => {
            Event::Start(Tag::Link { link_type, title: dest_url.clone(), dest_url, id })
        }
        Event::Start(Tag::Heading { level, id, classes, attrs }) => {
            Event::Start(Tag::Heading { level: below_the_page(level), id, classes, attrs })
        }
        Event::End(TagEnd::Heading(level)) => Event::End(TagEnd::Heading(below_the_page(level))),
        // As text, so that changes within it are marked.
        Event::Code(code) => return within("<code>", Event::Text(code), "</code>").into(),
        Event::SoftBreak => Event::HardBreak,
        other => other,
    };
    vec![tamed]
}

fn below_the_page(level: HeadingLevel) -> HeadingLevel {
    HeadingLevel::try_from(level as usize + 3).unwrap_or(HeadingLevel::H6)
}

fn within<'a>(open: &'static str, event: Event<'a>, close: &'static str) -> [Event<'a>; 3] {
    [Event::InlineHtml(open.into()), event, Event::InlineHtml(close.into())]
}

/// What an event adds to the text that a reader sees.
fn reading<'a>(event: &'a Event<'_>) -> &'a str {
    match event {
        Event::Text(text) => text,
        Event::End(TagEnd::Emphasis | TagEnd::Strong | TagEnd::Link) => "",
        Event::End(_) | Event::HardBreak => "\n",
        _ => "",
    }
}

fn words(events: &[Event<'_>]) -> String {
    events.iter().map(reading).collect()
}

/// The texts in reading order. What is kept and added joins to `after`.
fn stretches<'a>(
    comparison: &Comparison<'_>,
    before: &'a str,
    after: &'a str,
) -> VecDeque<(Change, &'a str)> {
    let offsets = |words: &[&str]| {
        words.iter().fold(vec![0], |mut offsets, word| {
            offsets.push(offsets[offsets.len() - 1] + word.len());
            offsets
        })
    };
    let (old, new) = (offsets(&comparison.old), offsets(&comparison.new));
    let (mut stretches, mut shown) = (VecDeque::new(), 0);
    for (removed, added) in &comparison.changes {
        stretches.extend([
            (Change::Kept, &after[shown..new[added.start]]),
            (Change::Removed, &before[old[removed.start]..old[removed.end]]),
            (Change::Added, &after[new[added.start]..new[added.end]]),
        ]);
        shown = new[added.end];
    }
    stretches.push_back((Change::Kept, &after[shown..]));
    stretches
}

/// Deals the changes out to the events that hold their text, so no mark crosses a tag.
fn mark<'a>(events: Vec<Event<'a>>, mut pending: VecDeque<(Change, &str)>) -> Vec<Event<'a>> {
    let mut marked = Vec::new();
    for event in events {
        let (mut left, is_text) = (reading(&event).len(), matches!(event, Event::Text(_)));
        while left > 0
            && let Some((change, text)) = pending.pop_front()
        {
            let length = if change == Change::Removed { text.len() } else { left.min(text.len()) };
            let (here, later) = text.split_at(length);
            if !later.is_empty() {
                pending.push_front((change, later));
            }
            if change != Change::Removed {
                left -= length;
            }
            if is_text || change == Change::Removed {
                put(&mut marked, change, here);
            }
        }
        if !is_text {
            marked.push(event);
        }
    }
    for (change, text) in pending {
        put(&mut marked, change, text);
    }
    marked
}

fn put(events: &mut Vec<Event<'_>>, change: Change, text: &str) {
    let plain = |text: &str| Event::Text(text.to_owned().into());
    let words = text.trim_end();
    let opens = matches!(events.last(), Some(Event::Start(Tag::Paragraph | Tag::Heading { .. })));
    match change {
        _ if text.is_empty() => {}
        Change::Kept => events.push(plain(text)),
        Change::Added => {
            events.extend(
                within("<ins>", plain(words), "</ins>").into_iter().filter(|_| !words.is_empty()),
            );
            events.push(plain(&text[words.len()..]));
        }
        Change::Removed if words.is_empty() => {}
        // Whole lines go before the block that follows them, and do not take on its look.
        Change::Removed if words.trim_start().contains('\n') || (opens && text.ends_with('\n')) => {
            let opening = events.pop_if(|_| opens);
            let lines = html! { del { @for line in words.lines().filter(|line| !line.is_empty()) { (line) br; } } };
            events.push(Event::InlineHtml(lines.into_string().into()));
            events.extend(opening);
        }
        Change::Removed => events.extend(within("<del>", plain(words), "</del>")),
    }
}
