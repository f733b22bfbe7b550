//! The endpoints. One table makes both the router and its description.

mod ai_sdk;
mod conversation;
pub(crate) mod flowise;
mod images;
mod openai;
mod openapi;
mod runs;
mod sse;
mod status;

use axum::Router;
use axum::http::Method;
use openapi::Endpoint;
use redraft_runtime::{Event, RunResult};
use serde_json::Value;

use crate::Service;
use crate::extract::{IDEMPOTENCY_KEY, LAST_EVENT_ID};

fn endpoints() -> Vec<Endpoint> {
    let (get, post) = (Method::GET, Method::POST);
    let run_once_stored = "The run so far, once this is stored";
    let same_run = "The same key and inputs give the same run";
    let completion = "A chat completion in OpenAI's format, or with `stream` its chunks";
    let prediction = "A prediction in Flowise's format, or with `streaming` its events";
    vec![
        Endpoint::new(&get, "/health", "health", status::health)
            .open()
            .json::<status::Health>(200, "The server takes runs"),
        Endpoint::new(&get, "/metrics", "metrics", status::metrics).reply::<String>(
            200,
            status::OPEN_METRICS,
            "Metrics for Prometheus",
        ),
        Endpoint::new(&get, "/openapi.json", "describe", openapi::describe)
            .json::<Value>(200, "This description"),
        Endpoint::new(&get, "/v1/flows", "listFlows", status::flows)
            .json::<status::FlowList>(200, "The served flows, and the files that do not load"),
        Endpoint::new(&post, START, "startRun", runs::start)
            .query::<runs::Manner>()
            .header(IDEMPOTENCY_KEY, same_run)
            .body::<runs::NewRun>()
            .json::<RunResult>(200, "With `wait`, the run once it has stopped")
            .json::<RunResult>(202, run_once_stored),
        Endpoint::new(&get, "/v1/runs", "listRuns", runs::list).query::<runs::Search>().json::<Vec<
            RunResult,
        >>(
            200,
            "The runs of this server, with the newest first",
        ),
        Endpoint::new(&get, "/v1/runs/{id}", "getRun", runs::show)
            .json::<RunResult>(200, "Where the run stands"),
        Endpoint::new(&get, "/v1/runs/{id}/events", "followRun", runs::events)
            .header(LAST_EVENT_ID, "Leaves out the events up to this one")
            .reply::<Event>(200, EVENT_STREAM, "An event in each `data`, until the run stops"),
        Endpoint::new(&get, "/v1/runs/{id}/images/{sha256}", "getImage", images::show)
            .reply::<String>(200, "image/*", "The file of an image that the run has made"),
        Endpoint::new(&post, "/v1/runs/{id}/resume", "resumeRun", runs::resume)
            .query::<runs::Manner>()
            .body::<runs::Resumption>()
            .json::<RunResult>(200, "With `wait`, the run once it has stopped again")
            .json::<RunResult>(202, run_once_stored),
        Endpoint::new(&post, "/v1/runs/{id}/cancel", "cancelRun", runs::cancel)
            .json::<RunResult>(200, "The cancelled run"),
        Endpoint::new(&post, "/v1/flows/{name}/chat", "chat", ai_sdk::chat)
            .header(IDEMPOTENCY_KEY, same_run)
            .body::<conversation::Conversation>()
            .reply::<Value>(200, EVENT_STREAM, "The AI SDK's UI message stream"),
        Endpoint::new(&post, "/v1/chat/completions", "complete", openai::complete)
            .header(IDEMPOTENCY_KEY, same_run)
            .body::<openai::CompletionRequest>()
            .reply::<Value>(200, EVENT_STREAM, completion)
            .json::<Value>(200, completion),
        Endpoint::new(&get, "/v1/models", "listModels", openai::models)
            .json::<Value>(200, "Each flow as a model, in OpenAI's format"),
        Endpoint::new(&get, "/v1/models/{name}", "getModel", openai::model)
            .json::<Value>(200, "The flow as a model, in OpenAI's format"),
        Endpoint::new(&post, "/api/v1/prediction/{name}", "predict", flowise::predict)
            .body::<flowise::PredictionRequest>()
            .reply::<Value>(200, EVENT_STREAM, prediction)
            .json::<flowise::Prediction>(200, prediction)
            .refusal::<flowise::Failure>(),
        Endpoint::new(&get, "/api/v1/chatflows-streaming/{name}", "canStream", flowise::can_stream)
            .open()
            .json::<Value>(200, "That any flow can stream, which Flowise's SDK asks with no token"),
    ]
}

const START: &str = "/v1/flows/{name}/runs";
const EVENT_STREAM: &str = "text/event-stream";

/// The routes that need the token.
pub(crate) fn guarded_routes() -> Router<Service> {
    routes(false)
}

pub(crate) fn open_routes() -> Router<Service> {
    routes(true)
}

fn routes(are_open: bool) -> Router<Service> {
    let chosen = endpoints().into_iter().filter(|endpoint| endpoint.is_open == are_open);
    chosen.fold(Router::new(), |router, endpoint| router.route(endpoint.path, endpoint.handler))
}
