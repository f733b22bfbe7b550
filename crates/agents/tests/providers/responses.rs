//! The Responses API, and when it is used.

use redraft_agents::{Finish, ModelErrorKind, Request, Tokens};
use serde_json::{Value, json};

use crate::client::{
    KEY, PIXEL, answering, calls, listen, question, showing_pixel, structured, with_tool,
};
use crate::server::{Response, Server, error, events, says, status};

const MODEL: &str = "azure/gpt-6.2-sol";

fn response(output: &[Value]) -> Value {
    let details = json!({ "cached_tokens": 6, "cache_write_tokens": 2 });
    let usage = json!({ "input_tokens": 9, "output_tokens": 4, "input_tokens_details": details });
    json!({ "object": "response", "status": "completed", "error": null, "output": output, "usage": usage })
}

fn message(text: &str, phase: &str) -> Value {
    let content = json!([{ "type": "output_text", "text": text }]);
    json!({ "type": "message", "id": "msg_1", "phase": phase, "content": content })
}

fn answers(text: &str) -> Response {
    status(200, response(&[message(text, "final_answer")]))
}

fn delta(kind: &str, text: &str) -> Value {
    json!({ "type": format!("response.{kind}.delta"), "delta": text })
}

fn completed(output: &[Value]) -> Value {
    json!({ "type": "response.completed", "response": response(output) })
}

fn endpoints(server: &Server) -> Vec<String> {
    server.requests().iter().map(|it| it.target.rsplit('/').next().unwrap_or("").into()).collect()
}

#[tokio::test]
async fn it_is_used_for_tools_from_gpt_5_4_on() {
    for (name, is_used) in [
        ("azure/gpt-5.4-mini", true),
        ("azure/gpt-5.10", true),
        ("azure/gpt-6-luna", true),
        ("azure/gpt-5.2", false),
        ("azure/gpt-4o", false),
        ("azure/gpt-35-turbo", false),
        // At another address, which may not have it.
        ("openai/gpt-6-luna", false),
    ] {
        let server =
            Server::start([says("A"), if is_used { answers("B") } else { says("B") }]).await;
        let model = server.model(name).await;
        model.reply(&question(), None).await.unwrap();
        assert_eq!(&*model.reply(&with_tool(question()), None).await.unwrap().text, "B");
        let second = if is_used { "responses" } else { "completions" };
        assert_eq!(endpoints(&server), ["completions", second], "{name}");
    }
}

#[tokio::test]
async fn a_server_that_asks_for_it_is_remembered() {
    let for_tools = "Function tools with reasoning_effort are not supported. Use /v1/responses.";
    let server =
        Server::start([error(400, for_tools), answers("A"), answers("B"), says("C")]).await;
    let model = server.model("openai/m").await;
    for request in [with_tool(question()), with_tool(question()), question()] {
        model.reply(&request, None).await.unwrap();
    }
    assert_eq!(endpoints(&server), ["completions", "responses", "responses", "completions"]);

    let always = error(404, "This model is only supported in v1/responses");
    let server = Server::start([always, answers("A")]).await;
    assert_eq!(&*server.model("openai/m").await.reply(&question(), None).await.unwrap().text, "A");
    let input = json!([{ "role": "user", "content": "Hello?" }]);
    assert_eq!(server.requests()[1].body, json!({ "model": "m", "input": input, "store": false }));
}

#[tokio::test]
async fn each_request_holds_the_whole_conversation_and_its_reasoning() {
    let reasoning =
        json!({ "type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "ZW5j" });
    let unusable = json!({ "type": "reasoning", "id": "rs_2", "summary": [] });
    let call =
        json!({ "type": "function_call", "call_id": "a", "name": "search", "arguments": "{}" });
    let output = [reasoning.clone(), unusable, message("Looking.", "commentary"), call.clone()];
    let server = Server::start([status(200, response(&output)), answers("{}")]).await;
    let model = server.model(MODEL).await;
    let request = Request {
        max_tokens: Some(50),
        reasoning_effort: Some("low".into()),
        ..showing_pixel(with_tool(structured()))
    };
    let reply = model.reply(&request, None).await.unwrap();
    assert_eq!((calls(&reply), &*reply.text), (vec![["a", "search", "{}"]], ""));
    let tokens = Tokens { input: 9, output: 4, cached: Some(6), cache_written: Some(2) };
    assert_eq!(reply.tokens, Some(tokens));

    let last = Request { forbids_calls: true, ..answering(request, &reply) };
    model.reply(&last, None).await.unwrap();
    let sent = &server.requests()[1];
    assert_eq!((&*sent.target, &*sent.headers["api-key"]), ("/openai/v1/responses", KEY));
    let pixel = format!("data:image/png;base64,{PIXEL}");
    assert_eq!(
        sent.body,
        json!({
            "model": "gpt-6.2-sol",
            "store": false,
            "include": ["reasoning.encrypted_content"],
            "input": [
                { "role": "user", "content": [
                    { "type": "input_text", "text": "Hello?" },
                    { "type": "input_image", "image_url": pixel, "detail": "auto" },
                ] },
                reasoning,
                { "role": "assistant", "content": "Looking.", "phase": "commentary" },
                call,
                { "type": "function_call_output", "call_id": "a", "output": "Found." },
            ],
            "tools": [{
                "type": "function", "name": "search", "description": "Finds.", "strict": false,
                "parameters": { "type": "object", "properties": {} },
            }],
            "tool_choice": "none",
            "text": { "format": {
                "type": "json_schema", "name": "verdict", "strict": true,
                "schema": { "type": "object" },
            } },
            "max_output_tokens": 50,
            "reasoning": { "effort": "low" },
        })
    );
}

#[tokio::test]
async fn a_stream_gives_the_answer_without_commentary_and_starts_again_if_it_breaks() {
    let output = [message("Let me see.", "commentary"), message("One, two.", "final_answer")];
    let added = |item: &Value| json!({ "type": "response.output_item.added", "item": item });
    let sound = events(&[
        added(&output[0]),
        delta("output_text", "Let me see."),
        added(&output[1]),
        delta("output_text", "One, "),
        delta("output_text", "two."),
        completed(&output),
    ]);
    let failed = json!({ "status": "failed", "error": { "code": "server_error", "message": KEY } });
    let failed = events(&[json!({ "type": "response.failed", "response": failed })]);
    let server = Server::start([events(&[delta("output_text", "Half")]), failed, sound]).await;
    let (reply, heard) = listen(&server.model(MODEL).await, &with_tool(question())).await;
    assert_eq!(heard.pieces, ["One, ", "two."]);
    assert_eq!(heard.restarts[1].0, "[redacted]");
    assert_eq!(reply.unwrap().tokens.unwrap().output, 4);
}

#[tokio::test]
async fn refusals_and_incomplete_replies_say_so() {
    let refusal = json!({ "type": "message", "content": [{ "type": "refusal", "refusal": "No" }] });
    let incomplete = |reason: &str| {
        let mut response = response(&[message("No", "final_answer")]);
        response["status"] = "incomplete".into();
        response["incomplete_details"] = json!({ "reason": reason });
        events(&[json!({ "type": "response.incomplete", "response": response })])
    };
    let refusal = [refusal];
    for (response, finish) in [
        (status(200, response(&refusal)), Finish::Refused),
        (events(&[delta("refusal", "No"), completed(&refusal)]), Finish::Refused),
        (incomplete("content_filter"), Finish::Refused),
        (incomplete("max_output_tokens"), Finish::CutOff),
    ] {
        let server = Server::start([response]).await;
        let reply = listen(&server.model(MODEL).await, &with_tool(question())).await.0.unwrap();
        assert_eq!((&*reply.text, reply.finish), ("No", finish));
    }
}

#[tokio::test]
async fn an_error_event_is_classed_like_any_other_error() {
    let quota = json!({ "type": "error", "code": "insufficient_quota", "message": "Spent" });
    let long = json!({ "type": "error", "error": { "code": "context_length_exceeded", "message": "Long" } });
    for (event, kind) in [(quota, ModelErrorKind::Quota), (long, ModelErrorKind::Request)] {
        let server = Server::start([events(&[event])]).await;
        let (reply, _) = listen(&server.model(MODEL).await, &with_tool(question())).await;
        assert_eq!((reply.unwrap_err().kind, server.requests().len()), (kind, 1));
    }
}
