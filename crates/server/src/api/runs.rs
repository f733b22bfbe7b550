//! Starting, reading, following, resuming and cancelling runs.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;
use futures_util::StreamExt;
use redraft_runtime::{Answer, Content, Filter, Reason, RunResult, Status, Timestamp};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::sse;
use crate::Service;
use crate::error::{ApiError, Code};
use crate::extract::{Body, IDEMPOTENCY_KEY, Key, LastEventId, Named, Params};
use crate::service::{Continuation, Order};

const USUAL_LIMIT: u32 = 50;
const HIGHEST_LIMIT: u32 = 1_000;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Manner {
    /// Answer when the run stops, rather than when it is stored.
    wait: bool,
    /// Have models stream from the first call, for a caller who is about to follow the events.
    stream: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct NewRun {
    /// The flow's inputs, by name.
    #[serde(default)]
    inputs: Map<String, Value>,
}

pub(super) async fn start(
    State(service): State<Service>,
    Named(flow): Named,
    Params(manner): Params<Manner>,
    Key(key): Key,
    Body(NewRun { inputs }): Body<NewRun>,
) -> Result<(StatusCode, Json<RunResult>), ApiError> {
    let order = Order { inputs, key, streams: manner.stream };
    let id = service.start(&service.flow(&flow)?, order).await?;
    manner.report(&service, &id).await
}

impl Manner {
    async fn report(
        &self,
        service: &Service,
        id: &str,
    ) -> Result<(StatusCode, Json<RunResult>), ApiError> {
        let result = if self.wait { service.wait(id).await? } else { service.result(id).await? };
        let has_stopped = self.wait && result.status != Status::Running;
        Ok((if has_stopped { StatusCode::OK } else { StatusCode::ACCEPTED }, Json(result)))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Search {
    /// A flow's name.
    flow: Option<String>,
    status: Option<Status>,
    reason: Option<Reason>,
    approved: Option<bool>,
    /// Runs that started at or after this time.
    #[schemars(with = "Option<String>")]
    since: Option<Timestamp>,
    /// Runs that started before this time. The last run's `started` gives the next page.
    #[schemars(with = "Option<String>")]
    before: Option<Timestamp>,
    /// 50 unless given.
    #[schemars(range(max = HIGHEST_LIMIT))]
    limit: Option<u32>,
}

pub(super) async fn list(
    State(service): State<Service>,
    Params(search): Params<Search>,
) -> Result<Json<Vec<RunResult>>, ApiError> {
    let Search { flow, status, reason, approved, since, before, limit } = search;
    if limit > Some(HIGHEST_LIMIT) {
        return Err(ApiError::invalid("limit", format!("`limit` is at most {HIGHEST_LIMIT}")));
    }
    let (statuses, limit) = (status.into_iter().collect(), limit.or(Some(USUAL_LIMIT)));
    let filter =
        Filter { flow, statuses, reason, approved, since, before, limit, ..service.filter() };
    Ok(Json(service.runs(filter).await?))
}

pub(super) async fn show(
    State(service): State<Service>,
    Named(id): Named,
) -> Result<Json<RunResult>, ApiError> {
    Ok(Json(service.result(&id).await?))
}

pub(super) async fn events(
    State(service): State<Service>,
    Named(id): Named,
    LastEventId(after): LastEventId,
) -> Result<Response, ApiError> {
    let events = service.follow(&id, after).await?;
    Ok(sse::response(events.map(|(number, event)| match number {
        Some(number) => sse::data(&event).id(number.to_string()),
        None => sse::data(&event),
    })))
}

/// With nothing in it, a failed or cancelled run goes on from where it stopped.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Resumption {
    /// The run's `usage.calls` plus any `usage.abandoned_calls`, as you saw them. If it has made a
    /// call since, the resume is refused.
    seen_calls: Option<u64>,
    /// The id of the question that `approve`, `edit` or `reject` answers.
    question: Option<String>,
    /// The draft may proceed.
    approve: bool,
    /// This corrected draft may proceed.
    #[schemars(with = "Option<Value>")]
    edit: Option<Content>,
    /// The draft goes back, with this feedback.
    reject: Option<String>,
    /// Rounds to add to the loop that ran out. It needs `seen_calls`.
    more: u32,
    /// New limits, such as `calls=40,usd=0.25`.
    budget: Option<String>,
}

impl Resumption {
    fn into_continuation(self, streams: bool) -> Result<Continuation, ApiError> {
        let answer = match (self.approve, self.edit, self.reject) {
            (false, None, None) => None,
            (true, None, None) => Some(Answer::Approve),
            (_, Some(edit), None) => Some(Answer::Edit(edit)),
            (false, None, Some(words)) => Some(Answer::Reject(words)),
            _ => {
                return Err(ApiError::invalid(
                    "reject",
                    "`reject` cannot go with `approve` or `edit`",
                ));
            }
        };
        if answer.is_some() != self.question.is_some() {
            let message = "an answer is a `question` with one of `approve`, `edit` and `reject`";
            return Err(ApiError::invalid("question", message));
        }
        if self.more > 0 && self.seen_calls.is_none() {
            let message = "`more` needs `seen_calls`, the run's `usage.calls` plus any \
                           `usage.abandoned_calls`, so that a repeat is not paid for";
            return Err(ApiError::invalid("seen_calls", message));
        }
        let budget =
            self.budget.map(|limits| limits.parse::<redraft_runtime::Budget>()).transpose();
        let budget = budget.map_err(|error| ApiError::invalid("budget", error.to_string()))?;
        let (answer, budget) = (self.question.zip(answer), budget.unwrap_or_default());
        Ok(Continuation { answer, seen_calls: self.seen_calls, more: self.more, budget, streams })
    }
}

pub(super) async fn resume(
    State(service): State<Service>,
    Named(id): Named,
    Params(manner): Params<Manner>,
    Key(key): Key,
    Body(resumption): Body<Resumption>,
) -> Result<(StatusCode, Json<RunResult>), ApiError> {
    if key.is_some() {
        let message = "a resume takes no Idempotency-Key; so that a repeat is not paid for, send \
                       the run's `usage.calls` plus any `usage.abandoned_calls` as `seen_calls`";
        return Err(ApiError::new(Code::BadRequest, message).at(IDEMPOTENCY_KEY));
    }
    let field = if resumption.reject.is_some() { "reject" } else { "edit" };
    let resumed = service.resume(&id, resumption.into_continuation(manner.stream)?).await;
    resumed.map_err(|error| match error.code {
        Code::InvalidField => error.at(field),
        _ => error,
    })?;
    manner.report(&service, &id).await
}

pub(super) async fn cancel(
    State(service): State<Service>,
    Named(id): Named,
) -> Result<Json<RunResult>, ApiError> {
    Ok(Json(service.cancel(&id).await?))
}
