//! The small pieces that several pages share.

use maud::{Markup, html};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use redraft_runtime::figures::{self, or_unknown};
use redraft_runtime::{Action, Judgement, RunResult, Status, Timestamp, Usage};
use serde_json::{Map, Value};

use super::prose::prose;

const MOST_TITLE_CHARACTERS: usize = 110;

/// What a colour means. The style sheet has a class for each.
pub(super) type Tone = &'static str;

/// `text` as one segment of a path, or one value of a query.
pub(super) fn segment(text: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');
    utf8_percent_encode(text, RESERVED).to_string()
}

/// `tone_of_voice` as `Tone of voice`.
pub(super) fn label(name: &str) -> String {
    capitalised(&name.replace('_', " "))
}

pub(super) fn sentence(clause: &str) -> Markup {
    message(&(capitalised(clause.trim_end_matches('.')) + "."))
}

/// One of Redraft's own messages, whose names are in backticks.
pub(super) fn message(text: &str) -> Markup {
    html! {
        @for (place, part) in text.split('`').enumerate() {
            @if place % 2 == 0 { (part) } @else { code { (part) } }
        }
    }
}

fn capitalised(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// A run is known by the opening of its first text input.
pub(super) fn run_title(id: &str, inputs: &Map<String, Value>) -> String {
    let mut lines = inputs.values().filter_map(|input| input.as_str()?.trim().lines().next());
    match lines.next() {
        None => format!("Run {}", figures::short_id(id)),
        Some(line) => match line.char_indices().nth(MOST_TITLE_CHARACTERS) {
            Some((end, _)) => format!("{}…", &line[..end]),
            None => line.to_owned(),
        },
    }
}

pub(super) fn standing(status: Status, approved: bool) -> (Tone, &'static str) {
    match status {
        Status::Completed if approved => ("good", "Approved"),
        Status::Completed => ("plain", "Not approved"),
        Status::Running => ("busy", "Running"),
        Status::Waiting => ("ask", "Waiting"),
        Status::Escalated => ("warn", "Escalated"),
        Status::Failed => ("bad", "Failed"),
        Status::Cancelled => ("plain", "Cancelled"),
    }
}

pub(super) fn status(run: &RunResult) -> Markup {
    let (tone, word) =
        if run.interrupted { ("warn", "Interrupted") } else { standing(run.status, run.approved) };
    html! { span.pill.(tone) { (word) } }
}

pub(super) fn action(action: Action) -> (Tone, &'static str) {
    match action {
        Action::Proceed => ("good", "Passed"),
        Action::Retry => ("warn", "Sent back"),
        Action::Alert => ("bad", "Alert"),
    }
}

pub(super) fn verdicts<'a>(verdicts: impl IntoIterator<Item = &'a Judgement>) -> Markup {
    html! {
        ul.verdicts aria-label="Verdicts" {
            @for verdict in verdicts {
                @let (tone, word) = action(verdict.action);
                li.(tone) {
                    p.verdict {
                        b { (verdict.step) } " " span.toned { (word) } " "
                        @if let Some(score) = verdict.score { span.score { (score) small { "/100" } } }
                    }
                    @if !verdict.failed.is_empty() {
                        p.rules { "Broke " @for rule in &verdict.failed { code { (rule) } " " } }
                    }
                    div.prose dir="auto" { (prose(&verdict.feedback, None)) }
                }
            }
        }
    }
}

/// The script rewrites it in the reader's time zone.
pub(super) fn moment(at: Timestamp) -> Markup {
    html! { time datetime=(at) { (at.strftime("%Y-%m-%d %H:%M UTC")) } }
}

pub(super) fn dollars(usd: Option<f64>) -> String {
    or_unknown(usd.map(figures::dollars))
}

pub(super) fn cost(usage: &Usage) -> String {
    or_unknown(figures::cost(usage))
}

/// A row of large figures, each under its name.
pub(super) fn headline_figures(figures: &[(&str, String)]) -> Markup {
    html! { dl.figures { @for (name, figure) in figures { div { dt { (name) } dd { (figure) } } } } }
}

/// What stands where there is nothing to show.
pub(super) fn notice(title: &str, advice: &Markup) -> Markup {
    html! { div.notice { h2 { (title) } p { (advice) } } }
}

/// Links to the views of one page, as `(address, name, is it this one)`.
pub(super) fn tabs<'a>(
    name: &str,
    tabs: impl IntoIterator<Item = (String, &'a str, bool)>,
) -> Markup {
    html! {
        nav.tabs aria-label=(name) {
            @for (address, name, is_current) in tabs {
                a href=(address) aria-current=[is_current.then_some("page")] { (name) }
            }
        }
    }
}
