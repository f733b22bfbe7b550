//! What each provider is sent.

use redraft_agents::{Message, ModelErrorKind, Request, Speaker, Text};
use serde_json::json;

use crate::client::{ask, asking_for, listen, question, structured};
use crate::server::{Server, error, says, status, streams};

fn capped() -> Request {
    Request { max_tokens: Some(9), ..question() }
}

#[tokio::test]
async fn nothing_is_sent_that_was_not_set() {
    let server = Server::start([says(""), says("")]).await;
    let model = server.model("openai/m").await;
    let mut content = Text::from("Say \"");
    content.push("hi\"\n");
    let mut request = question();
    request.messages[0].content = content;
    model.reply(&request, None).await.unwrap();
    (request.temperature, request.reasoning_effort) = (Some(0.5), Some("low".into()));
    model.reply(&request, None).await.unwrap();

    let messages = json!([{ "role": "user", "content": "Say \"hi\"\n" }]);
    let tuned = json!({ "model": "m", "messages": messages, "temperature": 0.5, "reasoning_effort": "low" });
    assert_eq!(server.sent(""), json!([{ "model": "m", "messages": messages }, tuned]));
    assert_eq!(server.requests()[0].headers["content-type"], "application/json");
}

#[tokio::test]
async fn each_provider_has_its_path_and_its_name_for_the_token_cap() {
    for (name, path, cap) in [
        ("openai/gpt-5.2", "", "max_completion_tokens"),
        ("openai/compatible", "", "max_tokens"),
        ("azure/deployment", "/openai/v1", "max_completion_tokens"),
        ("gemini/m", "/v1beta/openai", "max_tokens"),
        ("anthropic/m", "/v1", "max_tokens"),
        ("openrouter/owner/m", "/api/v1", "max_tokens"),
        ("groq/openai/gpt-oss-20b", "/openai/v1", "max_completion_tokens"),
        ("deepseek/m", "", "max_tokens"),
        ("ollama/m", "/v1", "max_tokens"),
    ] {
        let server = Server::start([says("")]).await;
        server.model(name).await.reply(&capped(), None).await.unwrap();
        let seen = &server.requests()[0];
        let (model, messages) = (name.split_once('/').unwrap().1, &seen.body["messages"]);
        assert_eq!(seen.target, format!("{path}/chat/completions"));
        assert_eq!(seen.body, json!({ "model": model, "messages": messages, cap: 9 }));
    }
}

#[tokio::test]
async fn an_address_keeps_its_query_and_loses_its_last_slash() {
    let server = Server::start([says("")]).await;
    let url = format!("{}/v2/?api-version=1", server.url);
    ask(&server.model_with("openai/m", &[("OPENAI_BASE_URL", &url)]).await).await.unwrap();
    assert_eq!(server.requests()[0].target, "/v2/chat/completions?api-version=1");
}

#[tokio::test]
async fn a_gateway_that_needs_the_newer_cap_gets_it() {
    let refusal = "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.";
    let server = Server::start([error(400, refusal), says("")]).await;
    server.model("openai/alias").await.reply(&capped(), None).await.unwrap();
    assert_eq!(server.sent("/max_tokens"), json!([9, null]));
    assert_eq!(server.sent("/max_completion_tokens"), json!([null, 9]));
}

#[tokio::test]
async fn a_schema_is_sent_strict_and_in_order() {
    let server = Server::start([says("{}")]).await;
    let request = asking_for(json!({ "properties": { "why": { "minimum": 1 }, "action": {} } }));
    server.model("openai/m").await.reply(&request, None).await.unwrap();
    assert_eq!(
        server.sent("/response_format")[0].to_string(),
        r#"{"type":"json_schema","json_schema":{"name":"verdict","strict":true,"schema":{"properties":{"why":{"minimum":1},"action":{}}}}}"#
    );
}

#[tokio::test]
async fn anthropic_gets_a_schema_without_bounds() {
    let server = Server::start([says("{}")]).await;
    let request = asking_for(json!({ "properties": {
        "minimum": { "anyOf": [{ "type": "integer", "minimum": 0, "maximum": 9 }] },
        "tags": { "minItems": 2, "maxItems": 3, "items": { "type": "string", "maxLength": 5 } },
        "some": { "minItems": 1, "enum": [{ "minimum": 1 }] },
    }}));
    server.model("anthropic/m").await.reply(&request, None).await.unwrap();
    let expected = json!([{
        "minimum": { "anyOf": [{ "type": "integer" }] },
        "tags": { "items": { "type": "string" } },
        "some": { "minItems": 1, "enum": [{ "minimum": 1 }] },
    }]);
    assert_eq!(server.sent("/response_format/json_schema/schema/properties"), expected);
}

#[tokio::test]
async fn deepseek_gets_json_mode_and_past_reasoning() {
    let server = Server::start([says("{}")]).await;
    let mut request = structured();
    let turns = [Speaker::Assistant, Speaker::User];
    request.messages.extend(turns.map(|role| Message::new(role, "x")));
    server.model("deepseek/m").await.reply(&request, None).await.unwrap();
    assert_eq!(server.sent("/response_format"), json!([{ "type": "json_object" }]));
    assert_eq!(server.sent("/messages/1/reasoning_content"), json!([""]));
    assert_eq!(server.sent("/messages/2"), json!([{ "role": "user", "content": "x" }]));
}

#[tokio::test]
async fn a_refused_format_is_given_up_and_remembered() {
    let server = Server::start([
        error(400, "This model does not support response format `json_schema`"),
        status(400, json!({ "error": { "message": "Not supported", "param": "response_format" } })),
        says("{}"),
        says("{}"),
    ])
    .await;
    let model = server.model_with("openai/m", &[("REDRAFT_RETRIES", "0")]).await;
    model.reply(&structured(), None).await.unwrap();
    model.reply(&structured(), None).await.unwrap();
    let formats = json!(["json_schema", "json_object", null, null]);
    assert_eq!(server.sent("/response_format/type"), formats);
}

#[tokio::test]
async fn one_bad_schema_is_not_held_against_the_model() {
    let refusal = error(400, "Invalid schema for response_format 'verdict'");
    let server = Server::start([refusal, says("{}"), says("{}")]).await;
    let model = server.model("openai/m").await;
    model.reply(&structured(), None).await.unwrap();
    model.reply(&structured(), None).await.unwrap();
    let formats = json!(["json_schema", "json_object", "json_schema"]);
    assert_eq!(server.sent("/response_format/type"), formats);
}

#[tokio::test]
async fn a_fallback_that_does_not_help_ends_and_is_forgotten() {
    let refusals = vec![error(400, "bad grammar"); 3];
    let server = Server::start(refusals.into_iter().chain([says("{}")])).await;
    let model = server.model("openai/m").await;
    assert_eq!(model.reply(&structured(), None).await.unwrap_err().kind, ModelErrorKind::Request);
    model.reply(&structured(), None).await.unwrap();
    let formats = json!(["json_schema", "json_object", null, "json_schema"]);
    assert_eq!(server.sent("/response_format/type"), formats);
}

#[tokio::test]
async fn openrouter_routes_a_schema_to_hosts_that_take_it() {
    let no_host = error(404, "No endpoints found that can handle the requested parameters.");
    let server = Server::start([no_host, says("{}")]).await;
    server.model("openrouter/a/b").await.reply(&structured(), None).await.unwrap();
    assert_eq!(server.sent("/provider"), json!([{ "require_parameters": true }, null]));
    assert_eq!(server.sent("/response_format/type"), json!(["json_schema", "json_object"]));
}

#[tokio::test]
async fn groq_streams_text_but_not_structured_output() {
    let server = Server::start([streams(&["a"]), says("{}")]).await;
    let model = server.model("groq/m").await;
    listen(&model, &question()).await.0.unwrap();
    assert_eq!(listen(&model, &structured()).await.1.pieces, ["{}"]);
    assert_eq!(server.sent("/stream"), json!([true, null]));
    assert_eq!(server.sent("/stream_options"), json!([{ "include_usage": true }, null]));
}

#[tokio::test]
async fn a_server_that_refuses_streaming_is_asked_without() {
    let server = Server::start([
        status(422, json!({ "detail": [{ "loc": ["body", "stream_options"], "msg": "extra" }] })),
        error(400, "Your organization must be verified to stream this model."),
        says("whole"),
    ])
    .await;
    let (_, heard) = listen(&server.model("openai/m").await, &question()).await;
    assert_eq!((heard.pieces.concat().as_str(), heard.restarts.len()), ("whole", 2));
    assert_eq!(server.sent("/stream"), json!([true, true, null]));
    assert_eq!(server.sent("/stream_options/include_usage"), json!([true, null, null]));
}
