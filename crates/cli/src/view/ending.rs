//! How a run ended: what is wrong, if anything, and a line of totals.

use std::time::Duration;

use redraft_runtime::{Action, Judgement, Reason, RunResult, Status};

use super::entry::Entry;
use super::figures::{count, spending};
use crate::output::{Line, Tone, wrap};
use crate::standing;

/// Each item of a map has gates of its own.
const MOST_OBJECTIONS: usize = 8;
const MOST_FEEDBACK_ROWS: usize = 12;

/// What the output is.
pub(super) fn title(result: &RunResult) -> &'static str {
    if result.status == Status::Completed { "result" } else { "draft so far" }
}

pub(super) fn lines(result: &RunResult, separator: &str, width: usize) -> Vec<Line> {
    let mut lines = Vec::new();
    let mut say = |tone, label: &str, text: &str| {
        lines.extend(Line::labelled(tone, label, text, width));
    };
    if !result.sources.is_empty() {
        say(Tone::Accent, "sources", &result.sources.join(", "));
    }
    for file in &result.skipped {
        say(Tone::Warning, "skipped", &file.to_string());
    }
    if let Some(error) = &result.error {
        say(Tone::Bad, "error", error);
    }
    let is_current = Judgement::is_about(result.current_draft());
    if result.status != Status::Completed && result.output.is_some() {
        say(Tone::Warning, "note", "the output is the draft so far, not finished work");
    }
    if let (Status::Escalated, Some(reason)) = (result.status, result.reason) {
        say(Tone::Warning, "needs a person", reason.explain());
        if result.spent_budget.is_some() && reason != Reason::Budget {
            say(Tone::Warning, "also", Reason::Budget.explain());
        }
        for gate in objections(result).take(MOST_OBJECTIONS) {
            lines.extend(objection(gate, is_current(gate), width));
        }
        let more = objections(result).skip(MOST_OBJECTIONS).count() as u64;
        lines
            .extend((more > 0).then(|| Line::plain(format!("  and {}", count(more, "more gate")))));
    }
    let elapsed = Duration::from_millis(result.millis);
    // Where one line is too short, the totals go to the next together.
    let mut facts = vec![standing::describe(result), approval(result)];
    facts.extend(Line::pack(&spending(&result.usage, elapsed).map(Line::plain), separator, width));
    lines.extend(Line::pack(&facts, separator, width));
    lines
}

fn objections(result: &RunResult) -> impl Iterator<Item = &Judgement> {
    result.gates.iter().filter(|gate| gate.action != Action::Proceed)
}

fn objection(gate: &Judgement, is_current: bool, width: usize) -> Vec<Line> {
    const MARGIN: &str = "    ";
    let entry = Entry::standing_verdict(gate, is_current);
    let feedback = wrap(&entry.detail, width.saturating_sub(MARGIN.len()), MOST_FEEDBACK_ROWS);
    let feedback = feedback.iter().map(|row| Line::plain(format!("{MARGIN}{row}")));
    std::iter::once(Line::plain("  ").then(&entry.heading())).chain(feedback).collect()
}

fn approval(result: &RunResult) -> Line {
    if result.approved {
        return Line::new(Tone::Good, "approved");
    }
    let line = Line::new(Tone::Warning, "not approved");
    match result.why_not_approved() {
        Some(why) => line.and(Tone::Plain, format!(" ({why})")),
        None => line,
    }
}
