//! One run.

mod drafts;
pub(super) mod review;
mod timeline;

use maud::{Markup, html};
use redraft_runtime::figures::{grouped, millis, or_unknown, short_id};
use redraft_runtime::graph::{self, draw::Progress};
use redraft_runtime::{Event, History, Reason, RunResult, Status};

use super::content::text;
use super::flows::picture;
use super::parts::{cost, headline_figures, label, moment, run_title, segment, sentence, status};

/// `flow` is the run's own copy, unless that names roles that this server lacks.
pub(super) fn page(run: &History, flow: Option<&graph::Flow>) -> Markup {
    let (result, usage) = (&run.result, run.result.usage);
    let events = is_live(result).then(|| format!("v1/runs/{}/events", segment(&result.id)));
    html! {
        header.heading.split data-events=[events] {
            div {
                p.meta {
                    a href={ "flows/" (segment(&result.flow)) } { (result.flow) }
                    span { "run " code { (short_id(&result.id)) } }
                    (moment(result.started))
                }
                h1 dir="auto" { (run_title(&result.id, &run.inputs)) }
                p.standing role="status" { (status(result)) " " span.why { (explanation(result)) } }
            }
            (headline_figures(&[
                ("Calls", grouped(usage.calls)),
                ("Tokens", or_unknown(usage.tokens().map(grouped))),
                ("Cost", cost(&usage)),
                ("Time", millis(result.millis)),
            ]))
        }
        div.with-side #run {
            div.stack { (review::panel(run)) (drafts::all(run)) }
            div.stack {
                @if let Some(flow) = flow {
                    section.card { (picture("Path", flow, Some(&progress(run)))) }
                }
                (sources(result))
                section.card { h2 { "Time and money" } (timeline::of(run)) }
                details.card {
                    summary { h2 { "Inputs" } }
                    dl.fields {
                        @for (name, input) in &run.inputs {
                            dt { (label(name)) } dd.verbatim dir="auto" { (text(input)) }
                        }
                    }
                }
            }
        }
    }
}

fn sources(result: &RunResult) -> Markup {
    html! {
        @if !result.sources.is_empty() || !result.skipped.is_empty() {
            section.card #sources {
                h2 { "Sources" }
                ul.items { @for file in &result.sources { li dir="auto" { (file) } } }
                @for file in &result.skipped { p.hint { "Skipped " (file) "." } }
            }
        }
    }
}

fn is_live(result: &RunResult) -> bool {
    result.status == Status::Running && !result.interrupted
}

/// A sentence on why the run is, or is not, approved.
pub(super) fn explanation(result: &RunResult) -> Markup {
    let why = match result.status {
        Status::Running if result.interrupted => match &result.error {
            Some(cause) => format!("it cannot be taken up: {cause}"),
            None => "its process stopped before it finished".into(),
        },
        Status::Running => "nothing is approved until it finishes".into(),
        Status::Waiting => "a person must answer before it goes on".into(),
        Status::Cancelled => "it was stopped before it finished".into(),
        Status::Failed => result.error.clone().unwrap_or_default(),
        Status::Escalated => result.reason.map(Reason::explain).unwrap_or_default().into(),
        Status::Completed => match result.why_not_approved() {
            Some(why) => format!("it finished, but {why}"),
            // Only a person gives no score.
            None if result.gates.iter().any(|gate| gate.score.is_none()) => {
                "a person approved the very draft that is delivered".into()
            }
            None => "every gate passed the very draft that is delivered".into(),
        },
    };
    sentence(&why)
}

fn progress(run: &History) -> Progress<'_> {
    let mut progress = Progress::default();
    for (_, event) in &run.events {
        match event {
            Event::StepStarted { step, .. } => drop(progress.current.insert(step)),
            Event::StepFinished { step, .. } => {
                progress.current.remove(&**step);
                progress.finished.insert(step);
            }
            Event::Routed { from, to, spent, .. } => {
                progress.taken.insert((from, to, spent.is_some()));
            }
            _ => {}
        }
    }
    progress
}
