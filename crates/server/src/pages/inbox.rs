//! The runs that need a person.

use maud::{Markup, html};
use redraft_runtime::{History, Status};

use super::parts::{moment, notice, run_title, segment, standing, status};
use super::run::{explanation, review};
use super::runs::Selection;

/// The statuses that put a run in the inbox, in the order that they are shown.
pub(super) const STATUSES: [Status; 3] = [Status::Waiting, Status::Escalated, Status::Failed];

/// Some of the runs with one status. Those that are `running` cannot be taken up.
pub(super) struct Tray {
    pub status: Status,
    pub total: usize,
    pub runs: Vec<History>,
}

pub(super) fn page(trays: &[Tray]) -> Markup {
    html! {
        header.heading.narrow { h1 { "Inbox" } p.lead { "Runs that cannot go on without a person." } }
        @if trays.iter().all(|tray| tray.runs.is_empty()) {
            (notice("Nothing needs you", &html! {
                "A run comes here when it asks a question, runs out of rounds or budget, or fails."
            }))
        }
        @for tray in trays.iter().filter(|tray| !tray.runs.is_empty()) {
                div.bar.tray id={ "tray-" (tray.status) } {
                    @let is_stuck = tray.status == Status::Running;
                    h2 { (if is_stuck { "Interrupted" } else { standing(tray.status, false).1 }) " " span.count { (tray.total) } }
                    @if tray.total > tray.runs.len() {
                        @let all = Selection { status: Some(tray.status), ..Selection::default() };
                        a href=(all.address()) { "Showing " (tray.runs.len()) ". See all" }
                    }
                }
                @for run in &tray.runs { (item(run)) }
        }
    }
}

fn item(run: &History) -> Markup {
    let result = &run.result;
    html! {
        article.card id={ (result.status) "-" (result.id) } {
            header.bar {
                div {
                    h3 { a href={ "runs/" (segment(&result.id)) } dir="auto" { (run_title(&result.id, &run.inputs)) } }
                    p.meta { span { (result.flow) } (moment(result.started)) }
                }
                (status(result))
            }
            @if result.questions.is_empty() { p.why { (explanation(result)) } }
            (review::with_drafts(run))
        }
    }
}
