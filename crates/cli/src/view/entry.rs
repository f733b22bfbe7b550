//! One thing that happened, in words but not yet laid out.

use std::sync::Arc;

use indexmap::IndexSet;
use redraft_graph::Turn;
use redraft_runtime::agents::Passage;
use redraft_runtime::{Action, Event, Judgement, Reason, ToolOutcome, ToolRun};

use super::figures::{count, millis};
use crate::output::{Line, Tone, wrap};

/// A plain line holds as much of a detail as fits in so many rows of this width.
const PLAIN_DETAIL_ROWS: usize = 3;
const PLAIN_DETAIL_WIDTH: usize = 120;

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
    Looked,
    Chose,
    Asked,
    SentBack,
    Trouble,
    Stopped,
}

impl Mark {
    pub(super) fn symbol(self) -> Line {
        match self {
            Self::Done => Line::new(Tone::Good, "✓"),
            Self::Looked => Line::new(Tone::Faint, "·"),
            Self::Chose => Line::new(Tone::Accent, "→"),
            Self::Asked => Line::new(Tone::Accent, "?"),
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

    pub(super) fn action(step: Arc<str>, action: Action) -> Self {
        let (mark, tone) = match action {
            Action::Proceed => (Mark::Done, Tone::Good),
            Action::Retry => (Mark::SentBack, Tone::Warning),
            Action::Alert => (Mark::Trouble, Tone::Bad),
        };
        Self { facts: vec![Line::new(tone, action.as_str())], ..Self::new(mark, step) }
    }

    pub(super) fn verdict(judgement: &Judgement) -> Self {
        let mut entry = Self::action(judgement.step.clone(), judgement.action);
        entry.facts.extend(judgement.score.map(|score| Line::plain(format!("score {score}"))));
        if !judgement.failed.is_empty() {
            entry.add(Tone::Plain, format!("broke {}", judgement.failed.join(" ")));
        }
        Self { detail: judgement.feedback.to_string(), ..entry }
    }

    /// A gate's latest verdict, which need not be about the draft that is in view.
    pub(super) fn standing_verdict(judgement: &Judgement, is_current: bool) -> Self {
        let mut entry = Self::verdict(judgement);
        if !is_current {
            entry.add(Tone::Plain, "on an earlier draft");
        }
        entry
    }

    pub(super) fn search(
        step: Arc<str>,
        knowledge: &str,
        found: &[Passage],
        embedded: usize,
    ) -> Self {
        let files: IndexSet<&str> = found.iter().map(|passage| &*passage.file).collect();
        let mut entry =
            Self { detail: Vec::from_iter(files).join(", "), ..Self::new(Mark::Looked, step) };
        let tone = if found.is_empty() { Tone::Warning } else { Tone::Plain };
        entry.add(tone, format!("{} from {knowledge}", count(found.len() as u64, "passage")));
        if embedded > 0 {
            entry.add(Tone::Plain, format!("embedded {}", count(embedded as u64, "new passage")));
        }
        entry
    }

    pub(super) fn tool_call(step: Arc<str>, call: &ToolRun) -> Self {
        let (tool, text) = (&call.tool, call.text.to_string());
        let mut entry = match call.outcome {
            ToolOutcome::Answered => Self {
                facts: vec![Line::plain("called ").and(Tone::Accent, tool)],
                detail: call.arguments.to_string(),
                ..Self::new(Mark::Looked, step)
            },
            ToolOutcome::Failed => Self::trouble(step, format!("{tool} failed"), text),
            ToolOutcome::Refused => Self::trouble(step, format!("{tool} was not run"), text),
        };
        entry.add(Tone::Faint, millis(call.millis));
        entry
    }

    /// The alerter ran, and `error` is why its message did not go out.
    pub(super) fn alert(error: Option<String>) -> Self {
        let step = "alerter".into();
        match error {
            Some(cause) => Self { mark: Mark::Stopped, ..Self::trouble(step, "not sent", cause) },
            None => Self { facts: vec![Line::plain("sent")], ..Self::new(Mark::Done, step) },
        }
    }

    /// For an event that says that a loop ran out, or what became of the draft then.
    pub(super) fn setback(event: &Event) -> Option<Self> {
        match event {
            Event::Routed { from, to, turn, spent: Some(reason), .. } => {
                let what = match (reason, turn) {
                    (Reason::Stalled, _) => "stalled on a repeated draft".to_owned(),
                    (_, Some(Turn { max, .. })) => {
                        format!("loop spent after {}", count(*max, "turn"))
                    }
                    (_, None) => "loop spent".to_owned(),
                };
                let mut entry = Self::trouble(from.clone(), what, String::new());
                entry.add(Tone::Plain, format!("on to {to}"));
                Some(entry)
            }
            Event::CallAbandoned { step, tokens: tokens @ 1.., .. } => {
                let charge =
                    format!("the budget is charged its {}", count(*tokens, "reserved token"));
                Some(Self::trouble(step.clone(), "call abandoned", charge))
            }
            Event::Restored { step, number } => {
                let what = format!("back to draft {number}, the best so far");
                Some(Self::trouble(step.clone(), what, String::new()))
            }
            _ => None,
        }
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
        let rows = wrap(&self.detail, PLAIN_DETAIL_WIDTH, PLAIN_DETAIL_ROWS);
        if rows.is_empty() {
            return self.heading();
        }
        self.heading().and(Tone::Faint, format!(" - {}", rows.join(" ")))
    }
}
