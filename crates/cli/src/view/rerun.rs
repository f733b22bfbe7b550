//! What a rerun found, in words.

use redraft_runtime::rerun::{Flip, HaltKind, Prepared, Report, Ruling, Totals};
use redraft_runtime::{Action, Bound};

use super::figures::{cost, count, dollars, grouped, short_id};
use crate::output::{Line, Tone};

const ARROW: &str = " → ";

pub(crate) fn worst_case(prepared: &Prepared, has_budget: bool) -> String {
    let Bound { calls, usd, .. } = prepared.bound();
    format!(
        "trying {}; if every request has changed, at most {} and {}{}",
        count(prepared.runs(), "run"),
        count(calls, "call"),
        usd.map_or_else(|| "an unknown cost".to_owned(), dollars),
        if has_budget { ", or what --budget allows" } else { "" },
    )
}

/// Among many runs, one that has nothing of its own to say gets no line.
pub(crate) fn lines(report: &Report, is_alone: bool) -> Vec<Line> {
    let mut details: Vec<Line> = report.flips.iter().map(flip).collect();
    let halt = report.halt.iter().filter(|halt| {
        is_alone || !details.is_empty() || !matches!(halt.kind, HaltKind::Budget | HaltKind::Model)
    });
    let halt: Vec<_> =
        halt.map(|halt| Line::new(Tone::Warning, format!("stopped: {}", halt.message))).collect();
    details.extend(halt);
    if details.is_empty() && !report.ending_changed() && !is_alone {
        return details;
    }
    let error = report.result.as_ref().and_then(|result| result.error.as_ref());
    details.extend(error.map(|error| Line::new(Tone::Bad, error)));
    details.extend(report.unrecorded.iter().map(|step| {
        Line::new(
            Tone::Faint,
            format!("`{step}` has no recorded reply, and was given an empty one"),
        )
    }));
    let head = Line::new(Tone::Strong, short_id(&report.run))
        .and(Tone::Plain, format!("  {}", report.before));
    let head = match report.after {
        Some(after) if after == report.before => head.and(Tone::Faint, ", as before"),
        Some(after) => {
            let tone = if after.approved { Tone::Good } else { Tone::Warning };
            head.and(Tone::Faint, ARROW).and(tone, after.to_string())
        }
        None => head.and(Tone::Faint, ARROW).and(Tone::Warning, "unknown"),
    };
    let details = details.iter().map(|line| Line::plain("  ").then(line));
    std::iter::once(head).chain(details).chain([Line::default()]).collect()
}

fn flip(flip: &Flip) -> Line {
    let before = flip.before.as_ref().map_or_else(|| Line::plain("no verdict"), ruling);
    Line::plain(format!("{}, round {}: ", flip.gate, flip.round))
        .then(&before)
        .and(Tone::Faint, ARROW)
        .then(&ruling(&flip.after))
}

fn ruling(Ruling { action, score, failed, .. }: &Ruling) -> Line {
    let tone = if *action == Action::Proceed { Tone::Good } else { Tone::Warning };
    let broke = (!failed.is_empty()).then(|| format!("broke {}", failed.join(" ")));
    let facts: Vec<_> =
        score.map(|score| format!("score {score}")).into_iter().chain(broke).collect();
    let facts = if facts.is_empty() { String::new() } else { format!(" ({})", facts.join(", ")) };
    Line::new(tone, action.as_str()).and(Tone::Plain, facts)
}

pub(crate) fn totals(totals: &Totals) -> Vec<Line> {
    let stopped =
        (totals.halted > 0).then(|| format!(", {} stopped short", grouped(totals.halted)));
    let changes = format!(
        "{}: {} flipped, {} and {} changed{}",
        count(totals.runs, "run"),
        count(totals.flips, "verdict"),
        count(totals.endings_changed, "ending"),
        count(totals.outputs_changed, "output"),
        stopped.unwrap_or_default(),
    );
    let cost = cost(&totals.paid).unwrap_or_else(|| "cost unknown".to_owned());
    let calls = format!(
        "{} reused, {} paid for, {cost}",
        count(totals.reused, "call"),
        grouped(totals.paid.calls)
    );
    vec![Line::new(Tone::Strong, changes), Line::plain(calls)]
}
