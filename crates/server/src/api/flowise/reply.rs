//! A run as Flowise reports one: whole, as a stream, or as an error.

use std::sync::Arc;

use axum::Json;
use axum::response::{IntoResponse, Response};
use futures_util::{FutureExt, StreamExt, stream};
use redraft_runtime::{Event, Question, RunResult, Status, Visit};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::Service;
use crate::api::conversation::answer;
use crate::api::sse;
use crate::error::ApiError;

/// One request, and the run that answers it.
pub(super) struct Turn {
    pub run: Arc<str>,
    pub chat_id: String,
    pub session_id: String,
    pub question: Option<String>,
    pub form: Option<Map<String, Value>>,
}

/// A run that completed, or that waits for a person.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(in crate::api) struct Prediction {
    /// The output, or with `action` the question.
    text: String,
    #[serde(flatten)]
    metadata: Metadata,
    /// The run's id.
    execution_id: Arc<str>,
    /// Each visit to a step.
    agent_flow_executed_data: Vec<Value>,
    run: RunResult,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Metadata {
    #[serde(skip_serializing_if = "Option::is_none")]
    question: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    form: Option<Map<String, Value>>,
    chat_id: String,
    chat_message_id: String,
    session_id: String,
    /// Present while the run waits for `humanInput`.
    #[serde(skip_serializing_if = "Option::is_none")]
    action: Option<Value>,
}

/// A refusal in Flowise's shape.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Failure {
    status_code: u16,
    /// Always false.
    success: bool,
    /// Always empty.
    stack: Map<String, Value>,
    #[serde(flatten)]
    error: ApiError,
}

impl From<ApiError> for Failure {
    fn from(error: ApiError) -> Self {
        Self { status_code: error.code.status().as_u16(), success: false, stack: Map::new(), error }
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (self.error.head(), Json(self)).into_response()
    }
}

impl Turn {
    /// Waits for the run to stop.
    pub(super) async fn prediction(self, service: &Service) -> Result<Prediction, ApiError> {
        let run = match service.wait(&self.run).await {
            Ok(run) if run.status == Status::Waiting && !run.questions.is_empty() => run,
            stopped => answer(stopped)?,
        };
        let asked = run.questions.first();
        let visits = service.history(&self.run).await?.steps;
        let before = [None].into_iter().chain(visits.iter().map(Some));
        let metadata = Metadata {
            question: self.question,
            form: self.form,
            chat_id: self.chat_id,
            chat_message_id: uuid::Uuid::new_v4().to_string(),
            session_id: self.session_id,
            action: asked.map(action),
        };
        Ok(Prediction {
            text: asked.map_or_else(|| run.to_string(), |question| question.text.to_string()),
            metadata,
            execution_id: self.run,
            agent_flow_executed_data: visits.iter().zip(before).map(executed).collect(),
            run,
        })
    }

    /// Each step after the first `seen` events as it happens, and then the answer in one piece, since
    /// text cannot be taken back.
    pub(super) async fn stream(self, service: Service, seen: u64) -> Result<Response, ApiError> {
        let events = service.follow(&self.run, seen).await?;
        let steps = events.filter_map(|(_, event)| std::future::ready(progress(event)));
        let ending = async move { stream::iter(ending(self.prediction(&service).await)) };
        let frames = stream::iter([("agentFlowEvent", json!("INPROGRESS"))])
            .chain(steps)
            .chain(ending.flatten_stream())
            .chain(stream::iter([("end", json!("[DONE]"))]));
        Ok(sse::response(
            frames.map(|(event, data)| sse::data(&json!({ "event": event, "data": data }))),
        ))
    }
}

type Frame = (&'static str, Value);

fn node(step: &str, status: &str) -> Value {
    json!({ "nodeId": step, "nodeLabel": step, "status": status })
}

fn progress(event: Event) -> Option<Frame> {
    let (step, status) = match event {
        Event::StepStarted { step, .. } | Event::StepResumed { step, .. } => (step, "INPROGRESS"),
        Event::StepFinished { step, .. } => (step, "FINISHED"),
        Event::Asked { question } => (question.step, "STOPPED"),
        _ => return None,
    };
    Some(("nextAgentFlow", node(&step, status)))
}

fn ending(prediction: Result<Prediction, ApiError>) -> Vec<Frame> {
    let Prediction { text, metadata, agent_flow_executed_data, .. } = match prediction {
        Ok(prediction) => prediction,
        Err(error) => {
            let is_cancelled =
                error.run.as_ref().is_some_and(|run| run.status == Status::Cancelled);
            let status = if is_cancelled { "TERMINATED" } else { "ERROR" };
            // An error is only text, so the work goes in an event that Flowise's clients pass over.
            let work = error.run.map(|run| ("run", json!(run)));
            let end = [("agentFlowEvent", status.into()), ("error", error.message.into())];
            return work.into_iter().chain(end).collect();
        }
    };
    let status = if metadata.action.is_some() { "STOPPED" } else { "FINISHED" };
    let mut frames =
        vec![("token", text.into()), ("agentFlowExecutedData", agent_flow_executed_data.into())];
    frames.extend(metadata.action.clone().map(|action| ("action", action)));
    frames.extend([("agentFlowEvent", status.into()), ("metadata", json!(metadata))]);
    frames
}

fn action(question: &Question) -> Value {
    json!({
        "id": question.id,
        "mapping": { "approve": "Proceed", "reject": "Reject" },
        "elements": [
            { "type": "agentflowv2-approve-button", "label": "Proceed" },
            { "type": "agentflowv2-reject-button", "label": "Reject" },
        ],
        "data": {
            "nodeId": question.step,
            "nodeLabel": question.step,
            "input": { "description": question.text, "draft": question.draft },
        },
    })
}

fn executed((visit, before): (&Visit, Option<&Visit>)) -> Value {
    let mut item = node(&visit.step, if visit.millis.is_some() { "FINISHED" } else { "STOPPED" });
    let fields = visit.output.as_ref().and_then(|output| output.data()?.as_object().cloned());
    let mut output = Value::from(fields.unwrap_or_default());
    output["content"] = visit.output.as_ref().map_or("", |output| output.text()).into();
    item["previousNodeIds"] = before.map(|before| &*before.step).into_iter().collect();
    item["data"] = json!({ "id": visit.step, "output": output });
    item
}
