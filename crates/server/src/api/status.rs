//! What the server has, and how it is doing.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use redraft_runtime::Bound;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use crate::Service;
use crate::error::ApiError;

pub(super) const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

#[derive(Serialize, JsonSchema)]
pub(super) struct Health {
    ok: bool,
}

pub(super) async fn health(State(service): State<Service>) -> Result<Json<Health>, ApiError> {
    service.takes_runs().map(|()| Json(Health { ok: true }))
}

pub(super) async fn metrics(State(service): State<Service>) -> impl IntoResponse {
    ([(CONTENT_TYPE, OPEN_METRICS)], service.render_metrics())
}

#[derive(Serialize, JsonSchema)]
pub(super) struct FlowList {
    flows: Vec<ServedFlow>,
    /// What is wrong with each file that does not load. Its last good version is still served.
    problems: BTreeMap<String, String>,
}

#[derive(Serialize, JsonSchema)]
struct ServedFlow {
    name: Arc<str>,
    description: Option<String>,
    /// The SHA-256 of its text, and of the files that it reads.
    version: String,
    /// The JSON Schema of its inputs.
    inputs: Value,
    bound: Bound,
}

pub(super) async fn flows(State(service): State<Service>) -> Json<FlowList> {
    let all = service.flows();
    let flows = all.served.iter().map(|(name, flow)| ServedFlow {
        name: name.clone(),
        description: flow.graph().description().map(str::to_owned),
        version: flow.version().to_owned(),
        inputs: flow.graph().inputs().schema(),
        bound: flow.bound(),
    });
    Json(FlowList { flows: flows.collect(), problems: all.problems.clone() })
}
