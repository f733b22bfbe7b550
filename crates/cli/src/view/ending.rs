//! How a run ended: what is wrong, if anything, and a line of totals.

use std::collections::BTreeSet;
use std::time::Duration;

use redraft_runtime::{Action, Content, Judgement, Reason, RunResult, Status};
use serde_json::Value;
use sha2::{Digest, Sha256};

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
    if let Some(error) = &result.error {
        say(Tone::Bad, "error", error);
    }
    let is_current = is_about(result.draft.as_ref().or(result.output.as_ref()));
    if result.status != Status::Completed && result.output.is_some() {
        say(Tone::Warning, "note", "the output is the draft so far, not finished work");
    }
    if let (Status::Escalated, Some(reason)) = (result.status, result.reason) {
        say(Tone::Warning, "needs a person", explain(reason));
        for gate in objections(result).take(MOST_OBJECTIONS) {
            lines.extend(objection(gate, is_current(gate), width));
        }
        let more = objections(result).skip(MOST_OBJECTIONS).count() as u64;
        lines
            .extend((more > 0).then(|| Line::plain(format!("  and {}", count(more, "more gate")))));
    }
    let elapsed = Duration::from_millis(result.millis);
    // Where one line is too short, the totals go to the next together.
    let mut facts = vec![standing::describe(result), approval(result, is_current)];
    facts.extend(Line::pack(&spending(&result.usage, elapsed).map(Line::plain), separator, width));
    lines.extend(Line::pack(&facts, separator, width));
    lines
}

/// Tells whether a verdict was given on this very draft, or on an item of it if a map made it.
pub(super) fn is_about(draft: Option<&Content>) -> impl Fn(&Judgement) -> bool {
    let mut hashes = BTreeSet::new();
    let mut parts = Vec::from_iter(draft.cloned());
    while let Some(part) = parts.pop() {
        hashes.insert(hex::encode(Sha256::digest(part.text().as_bytes())));
        let items = part.data().and_then(Value::as_array).into_iter().flatten();
        parts.extend(items.cloned().map(Content::from));
    }
    move |gate| gate.draft_sha256.as_ref().map_or(hashes.is_empty(), |it| hashes.contains(&**it))
}

fn objections(result: &RunResult) -> impl Iterator<Item = &Judgement> {
    result.gates.iter().filter(|gate| gate.action != Action::Proceed)
}

fn objection(gate: &Judgement, is_current: bool, width: usize) -> Vec<Line> {
    const MARGIN: &str = "    ";
    let mut entry = Entry::verdict(gate);
    if !is_current {
        entry.add(Tone::Plain, "on an earlier draft");
    }
    let feedback = wrap(&entry.detail, width.saturating_sub(MARGIN.len()), MOST_FEEDBACK_ROWS);
    let feedback = feedback.iter().map(|row| Line::plain(format!("{MARGIN}{row}")));
    std::iter::once(Line::plain("  ").then(&entry.heading())).chain(feedback).collect()
}

fn explain(reason: Reason) -> &'static str {
    match reason {
        Reason::LoopLimit => "a loop ran out before the draft passed",
        Reason::Stalled => "a writer repeated a draft that had not passed",
        Reason::Alert => "a gate raised an alert",
        Reason::Rejected => "the run ended on a draft that a gate had rejected",
        Reason::Budget => "the budget is spent",
        Reason::NoRoute => "every route of a supervisor was closed",
    }
}

fn approval(result: &RunResult, is_current: impl Fn(&Judgement) -> bool) -> Line {
    if result.approved {
        return Line::new(Tone::Good, "approved");
    }
    let line = Line::new(Tone::Warning, "not approved");
    let unjudged = result.gates.iter().find(|gate| !is_current(gate));
    let why = match (objections(result).find(|gate| is_current(gate)), unjudged) {
        _ if result.status != Status::Completed => return line,
        (Some(gate), _) => format!("{} said {}", gate.step, gate.action),
        (None, None) => "no gate ran".to_owned(),
        (None, Some(gate)) if result.gates.iter().any(&is_current) => {
            format!("{} did not judge the final draft", gate.step)
        }
        (None, Some(_)) => "no gate judged the final draft".to_owned(),
    };
    line.and(Tone::Plain, format!(" ({why})"))
}
