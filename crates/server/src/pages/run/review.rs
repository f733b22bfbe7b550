//! What a person can do for a run that has stopped.

use maud::{Markup, html};
use redraft_runtime::figures::{self, grouped, millis, or_unknown};
use redraft_runtime::{
    Budget, Content, Event, History, ImageDraft, Question, Reason, RunResult, Status, json,
};
use serde_json::Value;

use super::drafts::Drafts;
use crate::pages::content::content;
use crate::pages::form::{Field, form};
use crate::pages::parts::{cost, segment, verdicts};
use crate::pages::prose::prose;

const RESUME: &str = "resume?stream=true";

/// For the run's own page, where its drafts are already in view.
pub(super) fn panel(run: &History) -> Markup {
    let result = &run.result;
    let is_plain =
        matches!(&result.questions[..], [only] if only.draft.as_ref() == result.current_draft());
    let drafts = (!is_plain).then(|| Drafts::of(run));
    let onward = onward(run);
    html! {
        @if !result.questions.is_empty() || onward.is_some() {
            section.card.panel #review aria-label="What you can do" {
                @for asked in &result.questions { (question(result, asked, drafts.as_ref())) }
                (onward.unwrap_or_default())
            }
        }
    }
}

/// For the inbox, with each draft that there is to decide on.
pub(in crate::pages) fn with_drafts(run: &History) -> Markup {
    let (result, drafts) = (&run.result, Drafts::of(run));
    html! {
        @for asked in &result.questions { (question(result, asked, Some(&drafts))) }
        @if let Some(draft) = result.current_draft().filter(|_| result.questions.is_empty()) {
            (judged(draft, &drafts))
        }
        (onward(run).unwrap_or_default())
    }
}

fn judged(draft: &Content, drafts: &Drafts<'_>) -> Markup {
    let given = drafts.find(draft).into_iter().flat_map(|draft| draft.verdicts.iter().copied());
    html! { div.judged { div.page { (content(draft, None, drafts.1)) } (verdicts(given)) } }
}

fn address(run: &RunResult, verb: &str) -> String {
    format!("v1/runs/{}/{verb}", segment(&run.id))
}

fn question(run: &RunResult, question: &Question, drafts: Option<&Drafts<'_>>) -> Markup {
    let (id, address) = (&question.id, address(run, RESUME));
    let note = json!({ "type": "string", "title": "What should change?" });
    html! {
        section.question id={ "question-" (id) } {
            div {
                p.meta { (question.step) " asks" }
                div.prose.asks dir="auto" { (prose(&question.text, None)) }
            }
            @if let Some((draft, drafts)) = question.draft.as_ref().zip(drafts) { (judged(draft, drafts)) }
            div.choices {
                (form(&address, &json!({ "question": id, "approve": true }), &html! { button.primary { "Approve" } }))
                @if let Some(draft) = question.draft.as_ref().filter(|it| ImageDraft::within(it).is_empty()) {
                    details.edit name=(id) {
                        summary.button { "Edit" }
                        (form(&address, &json!({ "question": id, "approve": true, "edit": "" }), &editor(id, draft)))
                    }
                }
                details name=(id) {
                    summary.button { "Reject" }
                    (form(&address, &json!({ "question": id, "reject": "" }), &html! {
                        (Field { form: id, path: &["reject"], schema: &note, rows: 3 })
                        button.primary { "Send back" }
                    }))
                }
            }
        }
    }
}

/// A structured draft is edited a field at a time.
fn editor(form: &str, draft: &Content) -> Markup {
    let schema = |value: &Value| {
        let kind = match value {
            Value::String(_) => "string",
            Value::Bool(_) => "boolean",
            Value::Number(_) => "number",
            Value::Null | Value::Array(_) | Value::Object(_) => "object",
        };
        json!({ "type": kind, "default": value })
    };
    html! {
        @match draft.to_value() {
            Value::Object(fields) => @for (name, value) in &fields {
                (Field { form, path: &["edit", name], schema: &schema(value), rows: 1 })
            },
            whole => (Field { form, path: &["edit"], schema: &schema(&whole), rows: 12 }),
        }
        button.primary { "Approve with these edits" }
    }
}

/// The ways on, and out, for a run that stopped short.
fn onward(run: &History) -> Option<Markup> {
    let result = &run.result;
    let is_loop_spent = result.reason.is_some_and(Reason::is_spent_loop);
    let controls = match (result.status, result.spent_budget) {
        _ if result.flow_at_fault => None,
        (Status::Failed | Status::Cancelled, _) => Some(resume()),
        (Status::Running, _) if result.interrupted => Some(resume()),
        (Status::Escalated, Some(limits)) => Some(more_budget(result, limits, is_loop_spent)),
        (Status::Escalated | Status::Waiting, _) if is_loop_spent => Some(more_rounds(result)),
        _ => None,
    };
    let may_dismiss =
        matches!(result.status, Status::Escalated | Status::Failed) || result.interrupted;
    let stops = run.events.iter().filter(|(_, event)| matches!(event, Event::RunStopped { .. }));
    let calls = result.usage.calls_made();
    (controls.is_some() || may_dismiss).then(|| html! {
        div.onward id={ "onward-" (result.id) "-" (stops.count()) "-" (calls) } {
            @if let Some(controls) = &controls {
                (form(&address(result, RESUME), &json!({ "seen_calls": calls }), controls))
            }
            @if result.flow_at_fault {
                p.hint { "A run keeps its own copy of its flow. Change the flow or the inputs, and start a new run." }
            }
            @if may_dismiss {
                (form(&address(result, "cancel"), &json!({}), &html! { button.small { "Dismiss" } }))
            }
        }
    })
}

fn resume() -> Markup {
    html! { div.row { button.primary { "Resume" } p.hint { "No finished call is made again." } } }
}

fn more_rounds(run: &RunResult) -> Markup {
    let schema = json!({ "type": "integer", "title": "More rounds", "default": 2 });
    html! {
        div.row {
            (Field { form: &run.id, path: &["more"], schema: &schema, rows: 1 })
            button.primary[run.questions.is_empty()] { "Give more rounds" }
        }
    }
}

/// A field for each limit that the run has.
fn more_budget(run: &RunResult, limits: Budget, is_loop_spent: bool) -> Markup {
    let usage = run.usage;
    let tokens = or_unknown(usage.tokens().map(grouped));
    let fields = [
        ("calls", "integer", "Calls", grouped(usage.calls), limits.calls.map(grouped)),
        ("tokens", "integer", "Tokens", tokens, limits.tokens.map(grouped)),
        ("usd", "number", "Dollars", cost(&usage), limits.usd.map(figures::dollars)),
        ("time", "string", "Time, as 10m", millis(run.millis), limits.time.map(figures::time)),
    ];
    let rounds = json!({ "type": "integer", "title": "More rounds" });
    html! {
        p.hint { "Raise the limit that ran out. It covers the whole run, with what is spent so far." }
        div.row {
            @for (name, kind, title, spent, limit) in fields {
                @if let Some(limit) = limit {
                    @let schema = json!({ "type": kind, "format": "limit", "title": title, "description": format!("{spent} of {limit} spent") });
                    (Field { form: &run.id, path: &["budget", name], schema: &schema, rows: 1 })
                }
            }
            @if is_loop_spent { (Field { form: &run.id, path: &["more"], schema: &rounds, rows: 1 }) }
            button.primary { "Raise budget" }
        }
    }
}

pub(super) fn cancel(run: &RunResult) -> Markup {
    form(&address(run, "cancel"), &json!({}), &html! { button.small { "Cancel run" } })
}
