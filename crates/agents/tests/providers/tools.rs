//! Calls to tools over Chat Completions.

use redraft_agents::{Finish, ModelErrorKind, Request};
use serde_json::{Value, json};

use crate::client::{KEY, answering, calls, listen, offering, question, structured, with_tool};
use crate::server::{End, Response, Server, error, events, finish, says, status};

fn call(id: &str, name: &str, arguments: impl Into<Value>) -> Value {
    json!({ "id": id, "type": "function", "function": { "name": name, "arguments": arguments.into() } })
}

fn whole(message: &Value) -> Response {
    status(200, json!({ "choices": [{ "message": message, "finish_reason": "tool_calls" }] }))
}

fn delta(delta: &Value) -> Value {
    json!({ "choices": [{ "delta": delta }] })
}

fn part(index: usize, mut call: Value) -> Value {
    call["index"] = index.into();
    delta(&json!({ "tool_calls": [call] }))
}

#[tokio::test]
async fn a_call_and_its_result_make_the_round_trip() {
    let turn = json!({
        "role": "assistant", "content": null, "tool_calls": [call("a", "search", r#"{"q":1}"#)],
    });
    let server = Server::start([whole(&turn), says("Done")]).await;
    let (model, request) = (server.model("openai/m").await, with_tool(question()));
    let reply = model.reply(&request, None).await.unwrap();
    assert_eq!(
        (calls(&reply), reply.finish),
        (vec![["a", "search", r#"{"q":1}"#]], Finish::Complete)
    );

    let last = Request { forbids_calls: true, ..answering(request, &reply) };
    let reply = model.reply(&last, None).await.unwrap();
    assert_eq!((&*reply.text, reply.attachment), ("Done", None));
    let parameters = json!({ "type": "object", "properties": {} });
    let function = json!({ "name": "search", "description": "Finds.", "parameters": parameters });
    let result = json!({ "role": "tool", "tool_call_id": "a", "content": "Found." });
    assert_eq!(
        server.requests()[1].body,
        json!({
            "model": "m",
            "messages": [{ "role": "user", "content": "Hello?" }, turn, result],
            "tools": [{ "type": "function", "function": function }],
            "tool_choice": "none",
        })
    );
    assert_eq!(server.sent("/tool_choice")[0], Value::Null);
}

#[tokio::test]
async fn streamed_calls_are_joined_by_index_and_a_broken_attempt_leaves_none() {
    let more = |text: &str| json!({ "function": { "arguments": text } });
    let broken = events(&[part(0, call("x", "search", "{"))]).then(End::Cut);
    let sound = events(&[
        part(0, call("a", "search", "")),
        part(1, json!({ "id": "b" })),
        part(0, more(r#"{"q":"#)),
        part(1, call("", "read", "{")),
        part(0, call("a", "search", "{}")),
        part(1, more("}")),
        part(0, more("}")),
        finish("tool_calls"),
    ]);
    let server = Server::start([broken, sound]).await;
    let (reply, _) = listen(&server.model("openai/m").await, &with_tool(question())).await;
    assert_eq!(calls(&reply.unwrap()), [["a", "search", r#"{"q":{}}"#], ["b", "read", "{}"]]);
}

#[tokio::test]
async fn gemini_gets_its_signature_back_and_nobody_else_does() {
    let signature = json!({ "google": { "thought_signature": "c2ln" } });
    let mut signed = call("", "search", r#"{"q":1}"#);
    signed["extra_content"] = signature.clone();
    let pieces =
        [signed, call("", "search", r#"{"q":2}"#)].map(|it| delta(&json!({ "tool_calls": [it] })));
    let stream = events(&[&pieces[..], &[finish("stop")]].concat());
    let server = Server::start([stream, says("A"), says("B"), says("C")]).await;
    let request = with_tool(question());
    let reply = listen(&server.model("gemini/m").await, &request).await.0.unwrap();
    let expected = [["call_1_0", "search", r#"{"q":1}"#], ["call_1_1", "search", r#"{"q":2}"#]];
    assert_eq!(calls(&reply), expected);

    let next = answering(request, &reply);
    for name in ["gemini/m", "groq/m", "gemini/other"] {
        server.model(name).await.reply(&next, None).await.unwrap();
    }
    let unsigned = json!({ "google": { "thought_signature": "skip_thought_signature_validator" } });
    let sent = server.sent("/messages/1/tool_calls/0/extra_content");
    assert_eq!(sent, json!([null, signature, null, unsigned]));
}

#[tokio::test]
async fn reasoning_is_sent_back_whole() {
    let detail = |text: &str, signature: Option<&str>| json!([{ "type": "reasoning.text", "index": 0, "text": text, "signature": signature }]);
    for (name, field, pieces, joined) in [
        ("deepseek/m", "reasoning_content", [json!("I "), json!("see")], json!("I see")),
        (
            "openrouter/m",
            "reasoning_details",
            [detail("I ", None), detail("see", Some("c2ln"))],
            detail("I see", Some("c2ln")),
        ),
    ] {
        let [one, two] = pieces.map(|piece| delta(&json!({ field: piece })));
        let stream = events(&[one, two, part(0, call("a", "search", "{}")), finish("tool_calls")]);
        let server = Server::start([stream, says("Done")]).await;
        let (model, request) = (server.model(name).await, with_tool(question()));
        let reply = listen(&model, &request).await.0.unwrap();
        model.reply(&answering(request, &reply), None).await.unwrap();
        assert_eq!(server.sent(&format!("/messages/1/{field}"))[1], joined);
    }
}

#[tokio::test]
async fn malformed_calls_reach_the_caller_as_they_are_and_the_server_mended() {
    let made = [call("a", "tools.search", r#"{"q":"#), call("a", "search", json!({ "key": KEY }))];
    let message = json!({ "tool_calls": made, "reasoning_content": KEY });
    let server = Server::start([whole(&message), says("Done")]).await;
    let (model, request) = (server.model("openai/m").await, with_tool(question()));
    let reply = model.reply(&request, None).await.unwrap();
    let expected =
        [["a", "tools.search", r#"{"q":"#], ["call_1_1", "search", r#"{"key":"[redacted]"}"#]];
    assert_eq!(calls(&reply), expected);
    assert!(!format!("{reply:?}").contains(KEY));

    model.reply(&answering(request, &reply), None).await.unwrap();
    assert_eq!(server.sent("/messages/1/tool_calls/0")[1], call("a", "tools_search", "{}"));
}

#[tokio::test]
async fn a_call_that_the_server_found_garbled_is_asked_for_again() {
    let groq = status(400, json!({ "error": { "code": "tool_use_failed", "message": "Failed" } }));
    let gemini = events(&[finish("function_call_filter: MALFORMED_FUNCTION_CALL")]);
    let server = Server::start([groq, gemini, says("Done")]).await;
    let (reply, heard) = listen(&server.model("groq/m").await, &with_tool(question())).await;
    assert_eq!((&*reply.unwrap().text, heard.restarts.len()), ("Done", 2));
}

#[tokio::test]
async fn a_flood_of_calls_is_refused() {
    let message = json!({ "tool_calls": vec![call("", "search", "{}"); 1_001] });
    let server = Server::start([whole(&message)]).await;
    let error =
        server.model("openai/m").await.reply(&with_tool(question()), None).await.unwrap_err();
    assert_eq!(error.kind, ModelErrorKind::Request);
    assert!(error.message.contains("over 1000 tool calls"), "{error}");
}

#[tokio::test]
async fn a_format_goes_with_tools_only_where_both_work() {
    for (name, format) in [
        ("openai/gpt-4o", json!("json_schema")),
        ("openai/qwen3", Value::Null),
        ("groq/m", Value::Null),
        ("ollama/m", Value::Null),
    ] {
        let server = Server::start([says("{}")]).await;
        server.model(name).await.reply(&with_tool(structured()), None).await.unwrap();
        assert_eq!(server.sent("/response_format/type"), json!([format]), "{name}");
    }
}

#[tokio::test]
async fn what_a_server_refuses_with_tools_is_still_used_without_them() {
    let server = Server::start([
        error(400, "Cannot use tools with stream"),
        error(400, "response_format cannot be combined with tool calling"),
        says("{}"),
        says("{}"),
        says("{}"),
    ])
    .await;
    let model = server.model("openai/gpt-4o").await;
    for request in [with_tool(structured()), with_tool(structured()), structured()] {
        listen(&model, &request).await.0.unwrap();
    }
    assert_eq!(server.sent("/stream"), json!([true, null, null, null, true]));
    let schema = "json_schema";
    assert_eq!(server.sent("/response_format/type"), json!([schema, schema, null, null, schema]));
}

#[tokio::test]
async fn ollama_is_kept_from_calling_by_being_offered_nothing() {
    let server = Server::start([says("Done")]).await;
    let request = Request { forbids_calls: true, ..with_tool(question()) };
    server.model("ollama/m").await.reply(&request, None).await.unwrap();
    assert_eq!(
        [server.sent("/tools"), server.sent("/tool_choice")],
        [json!([null]), json!([null])]
    );
}

#[tokio::test]
async fn a_tools_schema_is_mended_and_simplified_only_if_it_is_refused() {
    let refusal = "Unknown name \"const\" at 'tools[0].function_declarations[0].parameters'";
    let server = Server::start([error(400, refusal), says("Done")]).await;
    let schema = json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "oneOf": [
            { "properties": { "by": { "const": "id" }, "ids": { "type": ["array", "null"] } } },
            { "properties": { "by": { "const": "day" }, "format": { "type": "string", "minLength": 1 } } },
        ],
    });
    server.model("gemini/m").await.reply(&offering(schema, question()), None).await.unwrap();
    assert_eq!(
        server.sent("/tools/0/function/parameters"),
        json!([
            { "type": "object", "properties": {
                "by": { "anyOf": [{ "const": "id" }, { "const": "day" }] },
                "ids": { "type": ["array", "null"], "items": {} },
                "format": { "type": "string", "minLength": 1 },
            } },
            { "type": "object", "properties": {
                "by": { "anyOf": [{ "enum": ["id"] }, { "enum": ["day"] }] },
                "ids": { "type": "array", "items": {} },
                "format": { "type": "string" },
            } },
        ])
    );
}
