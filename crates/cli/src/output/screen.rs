//! A terminal on standard error, whose last rows are drawn again and again.

use std::fmt::Write;

use console::{Term, truncate_str};

use super::{Line, render, write_err};

const CLEAR_ROW: &str = "\x1b[K";
const CLEAR_BELOW: &str = "\x1b[J";
const WRAP_OFF: &str = "\x1b[?7l";
const WRAP_ON: &str = "\x1b[?7h";

/// Between paints the cursor rests on an empty row *above* the passing rows. So neither a resize
/// nor an echoed key can make the next paint miss them, and no mode is left to be restored.
pub(crate) struct Screen(Term);

impl Screen {
    /// `None` unless standard error is a terminal that can move its cursor.
    pub(crate) fn open() -> Option<Self> {
        let term = Term::stderr();
        (term.is_term() && !console::is_dumb()).then_some(Self(term))
    }

    /// The columns that can be filled. Terminals disagree about the last one.
    pub(crate) fn width(&self) -> usize {
        usize::from(self.0.size().1).saturating_sub(1)
    }

    /// The most passing rows that fit.
    pub(crate) fn height(&self) -> usize {
        usize::from(self.0.size().0).saturating_sub(2)
    }

    /// Adds the `lasting` lines for good, and shows the `passing` ones until the next paint.
    pub(crate) fn paint(&self, lasting: &[Line], passing: &[Line]) {
        let (colored, width) = (console::colors_enabled_stderr(), self.width());
        let mut frame = String::from("\r");
        if !lasting.is_empty() {
            frame += CLEAR_BELOW;
            frame += &render(lasting, colored);
        }
        let passing = &passing[..passing.len().min(self.height())];
        // Should a terminal draw an emoji wider than we measured it, the row still must not wrap.
        frame.extend([CLEAR_ROW, WRAP_OFF]);
        for line in passing {
            let _ =
                write!(frame, "\n{}{CLEAR_ROW}", truncate_str(&line.render(colored), width, "…"));
        }
        frame.extend([CLEAR_BELOW, WRAP_ON, "\r"]);
        if !passing.is_empty() {
            let _ = write!(frame, "\x1b[{}A", passing.len());
        }
        write_err(&frame);
    }
}

#[cfg(test)]
impl Screen {
    /// For laying rows out without painting them.
    pub(crate) fn unchecked() -> Self {
        Self(Term::stderr())
    }
}
