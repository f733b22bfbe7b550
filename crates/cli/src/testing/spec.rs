//! A test file as it is written.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

/// What each step is given, in order.
pub(super) type ByStep<T> = IndexMap<String, Vec<T>>;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct TestSpec {
    pub flow: Option<String>,
    #[serde(default)]
    pub inputs: Map<String, Value>,
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    #[serde(default)]
    pub impossible: Vec<String>,
    pub cases: IndexMap<String, CaseSpec>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct CaseSpec {
    #[serde(default)]
    pub inputs: Map<String, Value>,
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    #[serde(default)]
    pub replies: ByStep<Value>,
    #[serde(default)]
    pub answers: ByStep<AnswerSpec>,
    #[serde(default)]
    pub http: ByStep<HttpReplySpec>,
    #[serde(default)]
    #[schemars(with = "Expected")]
    pub expect: Map<String, Value>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
pub(super) enum AnswerSpec {
    Approve(#[schemars(extend("enum" = ["approve"]))] String),
    Other(OtherAnswer),
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct OtherAnswer {
    pub reject: Option<String>,
    pub edit: Option<Value>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct HttpReplySpec {
    #[schemars(range(min = 100, max = 599))]
    pub status: Option<u16>,
    #[serde(default)]
    pub body: Value,
}

#[derive(JsonSchema)]
#[serde(deny_unknown_fields)]
#[expect(dead_code, reason = "only its schema is used: expectations are compared as JSON")]
struct Expected {
    path: Option<Vec<String>>,
    #[schemars(extend("enum" = ["completed", "failed", "escalated", "waiting"]))]
    status: Option<String>,
    #[schemars(extend("enum" = ["loop_limit", "stalled", "alert", "rejected", "budget", "no_route"]))]
    reason: Option<String>,
    approved: Option<bool>,
    error: Option<Value>,
    output: Option<Value>,
    draft: Option<Value>,
    sources: Option<Vec<String>>,
    tool_calls: Option<Vec<ExpectedToolCall>>,
    gates: Option<BTreeMap<String, ExpectedGate>>,
    requests: Option<Vec<ExpectedRequest>>,
    emails: Option<Vec<ExpectedEmail>>,
}

#[derive(JsonSchema)]
#[serde(deny_unknown_fields)]
#[expect(dead_code, reason = "as above")]
struct ExpectedGate {
    action: Option<String>,
    score: Option<u8>,
    failed: Option<Vec<String>>,
    feedback: Option<Value>,
}

#[derive(JsonSchema)]
#[serde(deny_unknown_fields)]
#[expect(dead_code, reason = "as above")]
struct ExpectedRequest {
    step: Option<String>,
    method: Option<String>,
    url: Option<Value>,
    headers: Option<Map<String, Value>>,
    json: Option<Value>,
}

#[derive(JsonSchema)]
#[serde(deny_unknown_fields)]
#[expect(dead_code, reason = "as above")]
struct ExpectedEmail {
    step: Option<String>,
    from: Option<Value>,
    to: Option<Vec<Value>>,
    subject: Option<Value>,
    body: Option<Value>,
    attachments: Option<Vec<Value>>,
}

#[derive(JsonSchema)]
#[serde(deny_unknown_fields)]
#[expect(dead_code, reason = "as above")]
struct ExpectedToolCall {
    step: Option<String>,
    tool: Option<String>,
    arguments: Option<Value>,
}
