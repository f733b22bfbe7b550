//! One thing that happened, in words but not yet laid out.

use std::sync::Arc;

use redraft_runtime::{Action, Judgement};

use crate::output::{Line, Tone, wrap};

/// How much of a detail fits on a plain line.
const PLAIN_DETAIL_WIDTH: usize = 160;

pub(super) struct Entry {
    pub mark: Mark,
    pub step: Arc<str>,
    /// A few words each.
    pub facts: Vec<Line>,
    /// Feedback, instructions or a cause, of any length.
    pub detail: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mark {
    Done,
    Chose,
    SentBack,
    Trouble,
    Stopped,
}

impl Mark {
    pub(super) fn symbol(self) -> Line {
        match self {
            Self::Done => Line::new(Tone::Good, "✓"),
            Self::Chose => Line::new(Tone::Accent, "→"),
            Self::SentBack => Line::new(Tone::Warning, "↻"),
            Self::Trouble => Line::new(Tone::Warning, "!"),
            Self::Stopped => Line::new(Tone::Bad, "✗"),
        }
    }
}

impl Entry {
    pub(super) fn new(mark: Mark, step: Arc<str>) -> Self {
        Self { mark, step, facts: Vec::new(), detail: String::new() }
    }

    pub(super) fn trouble(step: Arc<str>, what: impl AsRef<str>, detail: String) -> Self {
        Self { mark: Mark::Trouble, step, facts: vec![Line::new(Tone::Warning, what)], detail }
    }

    pub(super) fn verdict(judgement: &Judgement) -> Self {
        let (mark, tone) = match judgement.action {
            Action::Proceed => (Mark::Done, Tone::Good),
            Action::Retry => (Mark::SentBack, Tone::Warning),
            Action::Alert => (Mark::Trouble, Tone::Bad),
        };
        let mut facts = vec![Line::new(tone, judgement.action.as_str())];
        facts.extend(judgement.score.map(|score| Line::plain(format!("score {score}"))));
        if !judgement.failed.is_empty() {
            facts.push(Line::plain(format!("broke {}", judgement.failed.join(" "))));
        }
        Self { mark, step: judgement.step.clone(), facts, detail: judgement.feedback.to_string() }
    }

    pub(super) fn add(&mut self, tone: Tone, fact: impl AsRef<str>) {
        self.facts.push(Line::new(tone, fact));
    }

    /// `step: fact, fact`.
    pub(super) fn heading(&self) -> Line {
        let facts = Line::join(&self.facts, ", ");
        Line::plain(format!("{}: ", self.step)).then(&facts)
    }

    pub(super) fn in_one_line(&self) -> Line {
        match wrap(&self.detail, PLAIN_DETAIL_WIDTH, 1).first() {
            Some(detail) => self.heading().and(Tone::Faint, format!(" - {detail}")),
            None => self.heading(),
        }
    }
}
