//! The only way to standard output and standard error.
//!
//! Results are *printed* to the first, and everything else is *told* to the second. All text passes
//! through [`harmless`], apart from a result on its way to a pipe or a file.

mod line;
mod screen;

use std::borrow::Cow;
use std::fmt::Write as _;
use std::io::{self, IsTerminal, Write};

pub(crate) use line::{Line, Tone, wrap};
use redraft_graph::Problems;
pub(crate) use screen::Screen;
use serde::Serialize;

/// Spells out every character that a terminal would obey, apart from line breaks and tabs.
///
/// The spelling is JSON's, so JSON that passes through here keeps its meaning.
pub(crate) fn harmless(text: &str) -> Cow<'_, str> {
    if is_harmless(text) {
        return text.into();
    }
    let mut safe = String::with_capacity(text.len());
    for character in text.replace("\r\n", "\n").chars() {
        if is_obeyed(character) {
            let _ = write!(safe, "\\u{:04x}", u32::from(character));
        } else {
            safe.push(character);
        }
    }
    safe.into()
}

pub(crate) fn is_harmless(text: &str) -> bool {
    !text.contains(is_obeyed)
}

fn is_obeyed(character: char) -> bool {
    let overrides_direction = matches!(character, '\u{202d}' | '\u{202e}');
    overrides_direction || (character.is_control() && !matches!(character, '\n' | '\t'))
}

/// Who is at the other end of standard output.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reader {
    Present,
    /// The pipe is closed, as by `head`. That is no error.
    Gone,
}

#[derive(Debug, thiserror::Error)]
#[error("cannot write to standard output")]
pub(crate) struct WriteError(#[from] io::Error);

pub(crate) fn prints_to_terminal() -> bool {
    io::stdout().is_terminal()
}

/// Prints `text` and a newline.
pub(crate) fn print(text: &str) -> Result<Reader, WriteError> {
    let text = if prints_to_terminal() { harmless(text) } else { text.into() };
    write_out(&format!("{text}\n"))
}

/// Prints `value` as one line of JSON.
pub(crate) fn print_json(value: &impl Serialize) -> Result<Reader, WriteError> {
    print(&serde_json::to_string(value).map_err(io::Error::from)?)
}

pub(crate) fn print_lines(lines: &[Line]) -> Result<Reader, WriteError> {
    write_out(&render(lines, console::colors_enabled()))
}

/// The columns that printed lines may fill. A pipe or a file has no limit.
pub(crate) fn print_width() -> usize {
    let size = console::Term::stdout().size_checked();
    size.map_or(usize::MAX, |(_, columns)| usize::from(columns).saturating_sub(1))
}

/// The columns that told lines may fill.
pub(crate) fn tell_width() -> usize {
    Screen::open().map_or(usize::MAX, |screen| screen.width())
}

/// Tells `line`, and leaves the cursor after it.
pub(crate) fn prompt(line: &Line) {
    write_err(&line.render(console::colors_enabled_stderr()));
}

pub(crate) fn tell(lines: &[Line]) {
    write_err(&render(lines, console::colors_enabled_stderr()));
}

pub(crate) fn note(text: &str) {
    tell_as(Tone::Accent, "note", text);
}

/// Tells `label: text`, folded if it is for a terminal.
pub(crate) fn tell_as(tone: Tone, label: &str, text: &str) {
    tell(&Line::labelled(tone, label, text, tell_width()));
}

pub(crate) fn tell_problems(problems: &Problems) {
    for diagnostic in problems.diagnostics() {
        let plain = diagnostic.render(false);
        // Once it is coloured, the renderer's escapes cannot be told from the file's.
        let colored = console::colors_enabled_stderr() && is_harmless(&plain);
        let text = if colored { diagnostic.render(true).into() } else { harmless(&plain) };
        write_err(&format!("{text}\n\n"));
    }
}

fn render(lines: &[Line], colored: bool) -> String {
    lines.iter().map(|line| line.render(colored) + "\n").collect()
}

fn write_out(text: &str) -> Result<Reader, WriteError> {
    let mut out = io::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Ok(()) => Ok(Reader::Present),
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(Reader::Gone),
        Err(error) => Err(error.into()),
    }
}

fn write_err(text: &str) {
    // There is nowhere left to report a failure.
    let _ = io::stderr().write_all(text.as_bytes());
}
