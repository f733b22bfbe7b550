//! The list of runs.

use maud::{Markup, html};
use redraft_runtime::figures::millis;
use redraft_runtime::{RunResult, Status, Timestamp};
use serde::Deserialize;

use super::parts::{cost, moment, notice, segment, status, tabs};

const VIEWS: [(Option<Status>, &str); 7] = [
    (None, "All"),
    (Some(Status::Running), "Running"),
    (Some(Status::Waiting), "Waiting"),
    (Some(Status::Escalated), "Escalated"),
    (Some(Status::Failed), "Failed"),
    (Some(Status::Completed), "Completed"),
    (Some(Status::Cancelled), "Cancelled"),
];

/// A run as a list shows it.
pub(super) struct Listed {
    pub title: String,
    pub result: RunResult,
}

/// Which runs a page is about.
#[derive(Clone, Default, Deserialize)]
pub(super) struct Selection {
    pub flow: Option<String>,
    pub status: Option<Status>,
    pub before: Option<Timestamp>,
}

impl Selection {
    pub(super) fn address(&self) -> String {
        let pairs = [
            self.flow.as_deref().map(|flow| format!("flow={}", segment(flow))),
            self.status.map(|status| format!("status={status}")),
            self.before.map(|before| format!("before={before}")),
        ];
        let query = pairs.into_iter().flatten().collect::<Vec<_>>().join("&");
        format!("runs{}{query}", if query.is_empty() { "" } else { "?" })
    }
}

pub(super) fn list(selection: &Selection, runs: &[Listed], has_older: bool) -> Markup {
    let views = VIEWS.map(|(status, name)| {
        let view = Selection { status, before: None, ..selection.clone() };
        (view.address(), name, status == selection.status)
    });
    html! {
        header.heading { h1 { "Runs" @if let Some(flow) = &selection.flow { " of " (flow) } } }
        (tabs("Status", views))
        (table(runs))
        @if let Some(last) = runs.last().filter(|_| has_older) {
            @let older = Selection { before: Some(last.result.started), ..selection.clone() };
            p { a.button href=(older.address()) { "Older runs" } }
        }
    }
}

pub(super) fn table(runs: &[Listed]) -> Markup {
    if runs.is_empty() {
        return notice("No runs here", &html! { "A run appears as soon as it is started." });
    }
    html! {
        table.runs {
            thead { tr {
                th { "Run" } th { "Status" } th { "Flow" }
                th.number { "Cost" } th.number { "Time" } th.number { "Started" }
            } }
            tbody {
                @for Listed { title, result } in runs {
                    tr id={ "run-" (result.id) } {
                        td { a href={ "runs/" (segment(&result.id)) } dir="auto" { (title) } }
                        td { (status(result)) }
                        td { (result.flow) }
                        td.number.detail { (cost(&result.usage)) }
                        td.number.detail { (millis(result.millis)) }
                        td.number { (moment(result.started)) }
                    }
                }
            }
        }
    }
}
