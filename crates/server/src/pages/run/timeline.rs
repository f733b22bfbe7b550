//! Where a run's time and money went, a visit to a row.

use maud::{Markup, html};
use redraft_runtime::{Event, History, Timestamp, ToolOutcome, ToolRun, Visit, figures};

use super::is_live;
use crate::pages::charts::{Span, share, track};
use crate::pages::content::content;
use crate::pages::parts::{action, dollars};

pub(super) fn of(run: &History) -> Markup {
    let (starts, total) = working_clock(run);
    let dearest = run.steps.iter().filter_map(|visit| visit.usage.usd).fold(0.0, f64::max);
    html! {
        ol.timeline {
            @for (visit, start) in run.steps.iter().zip(starts) {
                @let millis = visit.millis.unwrap_or(total - start);
                @let tone = visit.verdict.as_ref().map_or("busy", |verdict| action(verdict.action).0);
                @let cost = visit.usage.usd;
                li { details {
                    summary {
                        span.name { (visit.step) }
                        (track(&[Span { from: share(start, total), length: share(millis, total), tone }]))
                        span.number { (visit.millis.map_or_else(|| "…".to_owned(), figures::millis)) }
                        @if visit.usage.calls > 0 {
                            (track(cost.filter(|usd| *usd > 0.0).map(|usd| Span::new(usd / dearest, "plain")).as_slice()))
                            span.number { (dollars(cost)) }
                        }
                    }
                    (particulars(run, visit))
                } }
            }
        }
        p.hint { "Waiting for a person is left out. Open a step to see what it answered." }
    }
}

/// When each visit began and how long the run has worked, in milliseconds, without its stops.
fn working_clock(run: &History) -> (Vec<u64>, u64) {
    let between = |from: Timestamp, to: Timestamp| {
        u64::try_from(to.duration_since(from).as_millis()).unwrap_or(0)
    };
    let (mut starts, mut clock, mut last) = (Vec::new(), 0, run.result.started);
    for (at, event) in &run.events {
        if !matches!(event, Event::RunResumed { .. }) {
            clock += between(last, *at);
        }
        if matches!(event, Event::StepStarted { .. }) {
            starts.push(clock);
        }
        last = *at;
    }
    (starts, clock + if is_live(&run.result) { between(last, Timestamp::now()) } else { 0 })
}

fn particulars(run: &History, visit: &Visit) -> Markup {
    html! {
        div.particulars {
            p.meta {
                span { "visit " (visit.visit) }
                @if let Some(model) = visit.calls.iter().find_map(|call| call.model.as_ref()) { span { (model) } }
                @if let Some(number) = visit.draft_number { span { "wrote draft " (number) } }
                @if let Some(next) = &visit.next { span { "then " (next) } }
            }
            @for passage in &visit.passages {
                details { summary { "Read " (passage.source) } div.verbatim dir="auto" { (passage.text) } }
            }
            @for call in visit.calls.iter().flat_map(|call| &call.tool_calls) { (tool_call(call)) }
            @for fault in visit.calls.iter().filter_map(|call| call.fault.as_ref()) { p.fault { (fault) } }
            @if let Some(output) = visit.output.as_ref().filter(|_| visit.draft.is_none()) {
                (content(output, None, run))
            }
        }
    }
}

fn tool_call(call: &ToolRun) -> Markup {
    let trouble = match call.outcome {
        ToolOutcome::Answered => None,
        ToolOutcome::Failed => Some("failed"),
        ToolOutcome::Refused => Some("not run"),
    };
    html! {
        details {
            summary { "Called " code { (call.tool) } @if let Some(it) = trouble { " " span.fault { (it) } } }
            dl.fields {
                dt { "Arguments" } dd.verbatim dir="auto" { (call.arguments) }
                dt { "Result" } dd.verbatim dir="auto" { (call.text) }
            }
        }
    }
}
