//! Fetches what each page shows.

use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;
use axum::routing::get;
use maud::Markup;
use redraft_runtime::{Filter, History, Journal, JournalError, Status};

use super::inbox::{self, Tray};
use super::parts::{notice, run_title, sentence};
use super::runs::{Listed, Selection};
use super::shell::{Page, Section};
use super::{flows, run, runs, stats};
use crate::Service;
use crate::error::{ApiError, Code};
use crate::extract::{Named, Params};

const RECENT_RUNS: u32 = 8;
const RUNS_PER_PAGE: u32 = 30;
const RUNS_PER_TRAY: u32 = 20;

/// They sit behind the token with all the others.
pub(crate) fn routes() -> Router<Service> {
    Router::new()
        .route("/", get(all_flows))
        .route("/flows", get(all_flows))
        .route("/flows/{name}", get(one_flow))
        .route("/runs", get(all_runs))
        .route("/runs/{id}", get(one_run))
        .route("/inbox", get(waiting))
        .route("/stats", get(figures))
}

/// Sends a page, given as its title and its body, or one that says what went wrong.
async fn respond(
    service: &Service,
    section: Section,
    page: impl Future<Output = Result<(String, Markup), ApiError>>,
) -> Response {
    let (status, (title, body)) = match page.await {
        Ok(page) => (StatusCode::OK, page),
        Err(error) => {
            let (status, cause) = (error.code.status(), error.message);
            let title = if status == StatusCode::NOT_FOUND {
                "Not found"
            } else {
                "This page cannot be shown"
            };
            (status, (title.to_owned(), notice(title, &sentence(&cause))))
        }
    };
    let filter = Filter { statuses: inbox::STATUSES.into(), ..service.filter() };
    let inbox =
        service.runtime().journal().count(filter).await.unwrap_or(0) + service.stuck_runs().len();
    // Statistics read every run, which is too much to do every few seconds.
    Page { section, title, body, polls: section != Section::Stats }.respond(status, inbox)
}

pub(crate) async fn not_found(service: &Service) -> Response {
    let refusal = ApiError::new(Code::NotFound, "there is no page at this address");
    respond(service, Section::Flows, async { Err(refusal) }).await
}

async fn histories(journal: &Journal, filter: Filter) -> Result<Vec<History>, JournalError> {
    let mut histories = Vec::new();
    for result in journal.runs(filter).await? {
        histories.push(journal.history(&result.id).await?);
    }
    Ok(histories)
}

async fn listed(journal: &Journal, filter: Filter) -> Result<Vec<Listed>, JournalError> {
    let mut runs = Vec::new();
    for result in journal.runs(filter).await? {
        let title = run_title(&result.id, &journal.inputs(&result.id).await?);
        runs.push(Listed { title, result });
    }
    Ok(runs)
}

async fn all_flows(State(service): State<Service>) -> Response {
    let body = flows::list(&service.flows());
    respond(&service, Section::Flows, async { Ok(("Flows".to_owned(), body)) }).await
}

async fn one_flow(State(service): State<Service>, name: Result<Named, ApiError>) -> Response {
    let page = async {
        let Named(name) = name?;
        let flow = service.flow(&name)?;
        let filter =
            Filter { flow: Some(name.clone()), limit: Some(RECENT_RUNS), ..service.filter() };
        let recent = listed(service.runtime().journal(), filter).await?;
        Ok((name.clone(), flows::one(&flow, &recent)))
    };
    respond(&service, Section::Flows, page).await
}

async fn all_runs(
    State(service): State<Service>,
    selection: Result<Params<Selection>, ApiError>,
) -> Response {
    let page = async {
        let Params(selection) = selection?;
        let filter = Filter {
            flow: selection.flow.clone(),
            statuses: selection.status.into_iter().collect(),
            before: selection.before,
            limit: Some(RUNS_PER_PAGE + 1),
            ..service.filter()
        };
        let runs = listed(service.runtime().journal(), filter).await?;
        let (shown, older) = runs.split_at(runs.len().min(RUNS_PER_PAGE as usize));
        Ok(("Runs".to_owned(), runs::list(&selection, shown, !older.is_empty())))
    };
    respond(&service, Section::Runs, page).await
}

async fn one_run(State(service): State<Service>, id: Result<Named, ApiError>) -> Response {
    let page = async {
        let Named(id) = id?;
        let journal = service.runtime().journal();
        let history = service.history(&id).await?;
        let flow = service.runtime().graph(journal.flow_of(&history.result.id).await?).ok();
        Ok((run_title(&history.result.id, &history.inputs), run::page(&history, flow.as_ref())))
    };
    respond(&service, Section::Runs, page).await
}

async fn waiting(State(service): State<Service>) -> Response {
    let page = async {
        let (journal, mut trays) = (service.runtime().journal(), Vec::new());
        for status in inbox::STATUSES {
            let all = Filter { statuses: vec![status], ..service.filter() };
            let runs =
                histories(journal, Filter { limit: Some(RUNS_PER_TRAY), ..all.clone() }).await?;
            trays.push(Tray { status, total: journal.count(all).await?, runs });
        }
        let (stuck, mut runs) = (service.stuck_runs(), Vec::new());
        for id in stuck.iter().take(RUNS_PER_TRAY as usize) {
            // It may have been pruned, or be past reading.
            runs.extend(service.history(id).await.ok());
        }
        trays.push(Tray { status: Status::Running, total: stuck.len(), runs });
        Ok(("Inbox".to_owned(), inbox::page(&trays)))
    };
    respond(&service, Section::Inbox, page).await
}

async fn figures(
    State(service): State<Service>,
    selection: Result<Params<Selection>, ApiError>,
) -> Response {
    let page = async {
        let flows = service.flows();
        let names: Vec<&str> = flows.served.keys().map(|name| &**name).collect();
        let newest = Filter { limit: Some(1), ..service.filter() };
        let newest = service.runtime().journal().runs(newest).await?.pop();
        let usual = newest.as_ref().map(|run| &*run.flow).filter(|name| names.contains(name));
        let usual = usual.or(names.first().copied()).unwrap_or_default();
        let chosen = selection?.0.flow.unwrap_or_else(|| usual.to_owned());
        let filter = Filter { flow: Some(chosen.clone()), ..service.filter() };
        let figures = service.runtime().stats(filter).await?;
        Ok(("Statistics".to_owned(), stats::page(&names, &chosen, &figures)))
    };
    respond(&service, Section::Stats, page).await
}
