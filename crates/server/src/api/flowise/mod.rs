//! Flowise's prediction API, for the clients of imported flows.

mod reply;
mod request;
mod session;

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use redraft_runtime::{Flow, Status};
pub(crate) use reply::Failure;
pub(super) use reply::Prediction;
use reply::Turn;
pub(super) use request::PredictionRequest;
use request::{Decision, HISTORY};
use serde_json::{Value, json};
use session::Session;
use uuid::Uuid;

use crate::Service;
use crate::error::{ApiError, Code};
use crate::extract::{Body, Named};
use crate::service::{Continuation, Order};

/// What the paths of this API begin with.
pub(crate) const PREFIX: &str = "/api/v1/";

/// Flowise's SDK asks this before each prediction, with no token. It says nothing of any flow.
pub(super) async fn can_stream() -> Json<Value> {
    Json(json!({ "isStreaming": true }))
}

pub(super) async fn predict(
    State(service): State<Service>,
    name: Result<Named, ApiError>,
    request: Result<Body<PredictionRequest>, ApiError>,
) -> Result<Response, Failure> {
    let (flow, Body(request)) = (find(&service, &name?.0)?, request?);
    let (chat_id, session_id) = request.ids();
    let session = Session::new(&service, &flow, &session_id);
    let (run, seen) = match &request.human_input {
        Some(decision) => answer(&service, &session, &flow, decision).await?,
        None => (start(&service, &session, &flow, &request, [&chat_id, &session_id]).await?, 0),
    };
    let streams = request.streams();
    let turn = Turn { run, chat_id, session_id, question: request.question, form: request.form };
    if streams {
        return Ok(turn.stream(service, seen).await?);
    }
    Ok(Json(turn.prediction(&service).await?).into_response())
}

/// A flow by its name, or by the Flowise id in its file's name.
fn find(service: &Service, name: &str) -> Result<Flow, ApiError> {
    service.flow(name).or_else(|unknown| {
        if Uuid::try_parse(name).is_err() {
            return Err(unknown);
        }
        let flows = service.flows();
        let mut named = flows.in_files_named(name);
        match (named.next(), named.next()) {
            (Some(flow), None) => Ok(flow.clone()),
            (Some(_), Some(_)) => Err(ApiError::new(
                Code::Conflict,
                format!("two files have `{name}` in their names"),
            )),
            (None, _) => {
                let message =
                    format!("no flow has the id `{name}`; put it in the name of the flow's file");
                Err(ApiError::new(Code::NotFound, message))
            }
        }
    })
}

async fn start(
    service: &Service,
    session: &Session<'_>,
    flow: &Flow,
    request: &PredictionRequest,
    ids: [&str; 2],
) -> Result<Arc<str>, ApiError> {
    loop {
        let end = session.end().await?;
        let earlier = match session.latest(&end, Status::Completed).await? {
            Some(run) if request.history.is_none() => {
                let mut history = service.history(&run.id).await?;
                history.inputs.remove(HISTORY).map(|messages| (messages, run.to_string()))
            }
            _ => None,
        };
        let inputs = request.inputs(flow, earlier, ids)?;
        match service.start(flow, Order { inputs, key: session.key_at(&end), streams: false }).await
        {
            // Another request has taken this turn.
            Err(error) if error.code == Code::KeyReused => {}
            started => return started,
        }
    }
}

/// Answers the conversation's question. Returns the run, and how many events it had before.
async fn answer(
    service: &Service,
    session: &Session<'_>,
    flow: &Flow,
    decision: &Decision,
) -> Result<(Arc<str>, u64), ApiError> {
    let stale = |message: &str| ApiError::new(Code::StaleAnswer, message);
    let run = session.latest(&session.end().await?, Status::Waiting).await?;
    let run =
        run.ok_or_else(|| stale("no run of this `chatId` or `sessionId` is waiting for a person"))?;
    let step = decision.start_node_id.as_deref();
    // A client may still send the node's id in Flowise, which names no step.
    let is_step = flow.graph().all_steps().any(|it| Some(&*it.name) == step);
    let asked = run.questions.iter().find(|question| Some(&*question.step) == step);
    let asked = asked.or(run.questions.first().filter(|_| !is_step));
    let asked = asked.ok_or_else(|| stale("the step in `startNodeId` is not waiting"))?;

    let seen = service.history(&run.id).await?.events.len() as u64;
    let answer = Some((asked.id.clone(), decision.answer()));
    service.resume(&run.id, Continuation { answer, ..Continuation::default() }).await?;
    Ok((run.id, seen))
}
