//! What a person can do for a run that has stopped.

use maud::{Markup, html};
use redraft_runtime::figures::count;
use redraft_runtime::{Content, Event, History, Question, Reason, RunResult, Status, json};
use serde_json::Value;

use super::drafts::Drafts;
use crate::pages::content::content;
use crate::pages::form::{Field, form};
use crate::pages::parts::{dollars, segment, time, verdicts};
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
    html! { div.judged { div.page { (content(draft, None)) } (verdicts(given)) } }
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
                @if let Some(draft) = &question.draft {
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

/// The way on for a run that stopped short, if there is one.
fn onward(run: &History) -> Option<Markup> {
    let result = &run.result;
    let controls = match (result.status, result.reason) {
        (Status::Failed | Status::Cancelled, _) => resume(),
        (Status::Running, _) if result.interrupted => resume(),
        (Status::Escalated, Some(Reason::Budget)) => more_budget(result),
        (Status::Escalated | Status::Waiting, Some(Reason::LoopLimit | Reason::Stalled)) => {
            more_rounds(result)
        }
        _ => return None,
    };
    let stops = run.events.iter().filter(|(_, event)| matches!(event, Event::RunStopped { .. }));
    Some(html! {
        div.onward id={ "onward-" (result.id) "-" (stops.count()) } {
            (form(&address(result, RESUME), &json!({}), &controls))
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

fn more_budget(run: &RunResult) -> Markup {
    let usage = run.usage;
    let limits = [
        ("calls", "integer", "Calls", Some(count(usage.calls, "call"))),
        ("tokens", "integer", "Tokens", usage.tokens().map(|tokens| count(tokens, "token"))),
        ("usd", "number", "Dollars", usage.usd.map(|usd| dollars(Some(usd)))),
        ("time", "string", "Time, as 10m", Some(time(run.millis))),
    ];
    html! {
        p.hint { "Raise the limit that ran out. It covers the whole run, with what is spent so far." }
        div.row {
            @for (name, kind, title, spent) in limits {
                @let schema = json!({ "type": kind, "format": "limit", "title": title, "description": spent.map(|spent| format!("{spent} spent")) });
                (Field { form: &run.id, path: &["budget", name], schema: &schema, rows: 1 })
            }
            button.primary { "Raise budget" }
        }
    }
}

pub(super) fn cancel(run: &RunResult) -> Markup {
    form(&address(run, "cancel"), &json!({}), &html! { button.small { "Cancel run" } })
}
