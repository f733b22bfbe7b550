//! Each flow as a model of OpenAI's Chat Completions API.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::response::sse::Event;
use axum::response::{IntoResponse, Response};
use futures_util::{FutureExt, StreamExt, stream};
use redraft_runtime::{Timestamp, Usage};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::conversation::{Conversation, Message, Said};
use super::sse;
use crate::Service;
use crate::error::{ApiError, Refusal};
use crate::extract::{Body, Key, Named};
use crate::service::Order;

/// Other keys, such as `temperature`, are ignored: the flow decides them.
#[derive(Deserialize, JsonSchema)]
pub(super) struct CompletionRequest {
    /// A flow's name.
    model: String,
    messages: Vec<Message>,
    /// The flow's other inputs, by name.
    #[serde(default)]
    inputs: Map<String, Value>,
    stream: Option<bool>,
    stream_options: Option<StreamOptions>,
}

#[derive(Deserialize, JsonSchema)]
struct StreamOptions {
    include_usage: Option<bool>,
}

pub(super) async fn complete(
    State(service): State<Service>,
    Key(key): Key,
    Body(request): Body<CompletionRequest>,
) -> Result<Response, ApiError> {
    let CompletionRequest { model, messages, inputs, stream, stream_options } = request;
    let flow = service.flow(&model).map_err(|error| error.at("model"))?;
    let inputs = Conversation { messages, inputs }.into_inputs(&flow)?;
    let order = Order { inputs, key, streams: false };
    let completion =
        Completion { run: service.start(&flow, order).await?, model, created: Timestamp::now() };
    if stream != Some(true) {
        return Ok(
            Json(completion.whole(&Said::by(&service, &completion.run).await?)).into_response()
        );
    }
    let with_usage = stream_options.is_some_and(|options| options.include_usage == Some(true));
    let opening =
        sse::data(&completion.chunk(&json!({ "role": "assistant", "content": "" }), None));
    // Text cannot be taken back, so none is sent before the gates have had their say.
    let rest = async move {
        stream::iter(match Said::by(&service, &completion.run).await {
            Ok(said) => completion.ending(&said, with_usage),
            Err(error) => vec![sse::data(&Refusal { error })],
        })
    };
    Ok(sse::response(stream::iter([opening]).chain(rest.flatten_stream())))
}

struct Completion {
    run: Arc<str>,
    model: String,
    created: Timestamp,
}

impl Completion {
    fn envelope(&self, object: &str, choice: Value) -> Value {
        json!({
            "id": format!("chatcmpl-{}", self.run),
            "object": object,
            "created": self.created.as_second(),
            "model": self.model,
            "choices": Value::Array(vec![choice]),
        })
    }

    fn whole(&self, said: &Said) -> Value {
        let result = &said.result;
        let message = json!({ "role": "assistant", "content": said.markdown(), "refusal": null });
        let choice =
            json!({ "index": 0, "message": message, "logprobs": null, "finish_reason": "stop" });
        let mut whole = self.envelope("chat.completion", choice);
        (whole["usage"], whole["run"]) = (usage(result.usage), json!(result));
        whole
    }

    fn chunk(&self, delta: &Value, finish_reason: Option<&str>) -> Value {
        let choice = json!({ "index": 0, "delta": delta, "finish_reason": finish_reason });
        self.envelope("chat.completion.chunk", choice)
    }

    fn ending(&self, said: &Said, with_usage: bool) -> Vec<Event> {
        let result = &said.result;
        let text = self.chunk(&json!({ "content": said.markdown() }), None);
        let mut finish = self.chunk(&json!({}), Some("stop"));
        let mut tally = finish.clone();
        finish["run"] = json!(result);
        (tally["choices"], tally["usage"]) = (json!([]), usage(result.usage));
        let chunks = [text, finish].into_iter().chain(with_usage.then_some(tally));
        chunks.map(|chunk| sse::data(&chunk)).chain([sse::done()]).collect()
    }
}

/// Null where a provider did not count.
fn usage(usage: Usage) -> Value {
    json!(usage.input_tokens.zip(usage.output_tokens).map(|(input, output)| json!({
        "prompt_tokens": input,
        "completion_tokens": output,
        "total_tokens": input.saturating_add(output),
    })))
}

fn as_model(name: &str) -> Value {
    json!({ "id": name, "object": "model", "created": 0, "owned_by": "redraft" })
}

pub(super) async fn models(State(service): State<Service>) -> Json<Value> {
    let models: Value = service.flows().served.keys().map(|name| as_model(name)).collect();
    Json(json!({ "object": "list", "data": models }))
}

pub(super) async fn model(
    State(service): State<Service>,
    Named(name): Named,
) -> Result<Json<Value>, ApiError> {
    service.flow(&name).map(|_| Json(as_model(&name)))
}
