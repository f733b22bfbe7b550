//! Flowise's prediction API.

use axum::body::Body;
use axum::http::Request;
use redraft_runtime::Scripted;
use redraft_server::Settings;
use serde_json::{Value, json};
use tower::ServiceExt;

use crate::desk::{Answer, Desk, GATED, SIGNED, rejections, script};

const PREDICT: &str = "/api/v1/prediction/post";
const ID: &str = "6f1c0b52-7a0e-4d53-9c61-0d4a5b1e2f70";
const REMEMBERING: &str = "inputs: { question: string, messages: { type: string, default: '' } }
steps:
  writer: { role: agent, context: none, prompt: '{{ inputs.messages }}', next: end }";

fn last_prompt(desk: &Desk) -> String {
    desk.model.requests().last().unwrap().messages[1].content.to_string()
}

/// Each frame's event, with its data where that is text.
fn frames(answer: &Answer) -> Vec<String> {
    let frames = answer.lines("data").into_iter().map(|data| {
        let frame: Value = serde_json::from_str(data).unwrap();
        let data = &frame["data"];
        let words = [&frame["event"], data, &data["nodeId"], &data["status"]];
        words.into_iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" ")
    });
    frames.collect()
}

/// The message of a refusal in Flowise's shape.
#[track_caller]
fn failure(answer: Answer, status: u16) -> String {
    let body = answer.is(status);
    assert_eq!((&body["statusCode"], &body["success"]), (&json!(status), &json!(false)));
    assert_eq!(body.get("text"), None);
    body["message"].as_str().unwrap().to_owned()
}

#[tokio::test]
async fn a_question_gets_the_output_whole_or_streamed() {
    let desk = Desk::open(GATED, script([])).await;
    let reply = desk.post(PREDICT, json!({ "question": "Tea", "chatId": "c" })).await.is(200);
    let fields = ["text", "question", "chatId", "sessionId"].map(|field| &reply[field]);
    assert_eq!(fields, ["Draft 1", "Tea", "c", "c"]);
    let review = &reply["agentFlowExecutedData"][1];
    assert_eq!(review["previousNodeIds"], json!(["writer"]));
    assert_eq!(review["data"]["output"]["action"], "proceed");

    let streamed = desk.post(PREDICT, json!({ "question": "Tea", "streaming": "true" })).await;
    let expected = [
        "agentFlowEvent INPROGRESS",
        "nextAgentFlow writer INPROGRESS",
        "nextAgentFlow writer FINISHED",
        "nextAgentFlow reviewer INPROGRESS",
        "nextAgentFlow reviewer FINISHED",
        "token Draft 2",
        "agentFlowExecutedData",
        "agentFlowEvent FINISHED",
        "metadata",
        "end [DONE]",
    ];
    assert_eq!(frames(&streamed), expected);
}

#[tokio::test]
async fn a_form_gives_the_inputs_by_name() {
    let desk = Desk::open(GATED, script([])).await;
    let form = json!({ "request": "Tea", "words": "7" });
    assert_eq!(desk.post(PREDICT, json!({ "form": form })).await.is(200)["form"], form);
    assert!(last_prompt(&desk).contains("<words>\n7\n"));
}

#[tokio::test]
async fn a_run_that_did_not_complete_is_an_error_and_has_no_text() {
    let desk = Desk::open(GATED, script(rejections().into_iter().chain(rejections()))).await;
    let plain = desk.post(PREDICT, json!({ "question": "Tea" })).await;
    assert_eq!(plain.json()["run"]["output"], "Draft 2");
    assert!(failure(plain, 422).contains("escalated (loop_limit)"));

    let streamed = desk.post(PREDICT, json!({ "question": "Tea", "streaming": true })).await;
    let work = streamed.lines("data").into_iter().rev().nth(3).unwrap();
    assert_eq!(serde_json::from_str::<Value>(work).unwrap()["data"]["output"], "Draft 4");
    let streamed = frames(&streamed);
    let [.., status, error, end] = &streamed[..] else { panic!("{streamed:?}") };
    assert_eq!([status, end], ["agentFlowEvent ERROR", "end [DONE]"]);
    assert!(error.starts_with("error run "));
    assert!(!streamed.iter().any(|frame| frame.starts_with("token") || frame == "metadata"));
}

#[tokio::test]
async fn a_conversation_is_remembered_by_its_id() {
    let desk = Desk::open(REMEMBERING, script([])).await;
    let first = desk.post(PREDICT, json!({ "question": "Q1" })).await.is(200);
    let mut said = "user: Q1".to_owned();
    for turn in 2..=7 {
        let request = json!({ "question": format!("Q{turn}"), "chatId": first["chatId"] });
        desk.post(PREDICT, request).await.is(200);
        said = format!("{said}\n\nassistant: Draft {}\n\nuser: Q{turn}", turn - 1);
        assert_eq!(last_prompt(&desk), said);
    }
    let other = json!({ "question": "Hi", "chatId": first["chatId"], "overrideConfig": { "sessionId": "s" } });
    assert_eq!(desk.post(PREDICT, other).await.is(200)["sessionId"], "s");
    assert_eq!(last_prompt(&desk), "user: Hi");

    let history = json!([{ "role": "userMessage", "content": "A" }, { "type": "apiMessage", "message": "B" }]);
    desk.post(PREDICT, json!({ "question": "C", "chatId": "s", "history": history })).await.is(200);
    assert_eq!(last_prompt(&desk), "user: A\n\nassistant: B\n\nuser: C");
}

#[tokio::test]
async fn a_failed_turn_is_not_remembered_and_two_at_once_both_run() {
    let desk =
        Desk::open(REMEMBERING, Scripted::new().step("writer", ["A1", "", "", "", "A", "A"])).await;
    let ask = |question: &str| desk.post(PREDICT, json!({ "question": question, "chatId": "c" }));
    ask("Q1").await.is(200);
    failure(ask("lost").await, 422);
    let (one, other) = tokio::join!(ask("Q2"), ask("Q3"));
    assert_ne!(one.is(200)["executionId"], other.is(200)["executionId"]);
    assert!(last_prompt(&desk).starts_with("user: Q1\n\nassistant: A1\n\nuser: Q"));
}

#[tokio::test]
async fn human_input_answers_the_conversations_question() {
    let desk = Desk::open(SIGNED, script([])).await;
    let decide = |input: Value| desk.post(PREDICT, json!({ "chatId": "c", "humanInput": input }));
    let asked = desk.post(PREDICT, json!({ "question": "Tea", "chatId": "c" })).await.is(200);
    assert_eq!([&asked["text"], &asked["action"]["data"]["nodeId"]], ["Send it?", "sign"]);

    let reject =
        json!({ "type": "reject", "feedback": "Warmer.", "startNodeId": "humanInputAgentflow_0" });
    let again =
        desk.post(PREDICT, json!({ "chatId": "c", "humanInput": reject, "streaming": true })).await;
    let again = frames(&again);
    assert_eq!(again.iter().filter(|frame| *frame == "nextAgentFlow writer FINISHED").count(), 1);
    assert!(again.ends_with(
        &["action", "agentFlowEvent STOPPED", "metadata", "end [DONE]"].map(String::from)
    ));
    assert!(last_prompt(&desk).contains("Warmer."));

    failure(decide(json!({ "type": "proceed", "startNodeId": "writer" })).await, 409);
    let done = decide(json!({ "type": "proceed", "feedback": "Thanks." })).await.is(200);
    let verdict = &done["agentFlowExecutedData"].as_array().unwrap().last().unwrap()["data"];
    assert_eq!(verdict["output"]["feedback"], "Thanks.");
    assert_eq!((&done["text"], done.get("action")), (&json!("Draft 2"), None));
    failure(decide(json!({ "type": "proceed" })).await, 409);
}

#[tokio::test]
async fn a_flow_answers_to_the_id_in_its_files_name() {
    let (file, yaml) = (format!("post.{ID}.yaml"), format!("name: post\n{GATED}"));
    let desk = Desk::held(&[(&file, &yaml)], script([]), Settings::default()).await;
    desk.release();
    let ask = async |id: &str| {
        desk.post(&format!("/api/v1/prediction/{id}"), json!({ "question": "Tea" })).await
    };
    assert_eq!(ask(ID).await.is(200)["text"], "Draft 1");
    assert!(failure(ask(&ID.replace('6', "7")).await, 404).contains("name of the flow's file"));
    failure(ask(&ID[..8]).await, 404);
}

#[tokio::test]
async fn every_refusal_has_flowises_shape() {
    let desk = Desk::open(REMEMBERING, script([])).await;
    for (body, status, why) in [
        ("{", 400, "not JSON"),
        ("{}", 422, "send a `question`"),
        (r#"{"question": 5}"#, 422, "`question`"),
        (r#"{"question": "a", "form": {"b": 1}}"#, 422, "not both"),
        (r#"{"form": {"questoin": "a"}}"#, 422, "no input `questoin`"),
        (r#"{"question": "a", "uploads": [{}]}"#, 422, "`uploads`"),
        (r#"{"question": "a", "history": [{"role": "x"}]}"#, 422, "`history`"),
    ] {
        let answer = Answer::of(desk.send(PREDICT, &[], Some(body.to_owned())).await).await;
        assert!(failure(answer, status).contains(why), "{body}");
    }
    let without_token = async |request: Request<Body>| {
        Answer::of(desk.router.clone().oneshot(request).await.unwrap()).await
    };
    let request = Request::post(PREDICT).body(Body::from(r#"{"question": "a"}"#)).unwrap();
    failure(without_token(request).await, 401);
    assert_eq!(desk.model.requests().len(), 0);

    let request = Request::get("/api/v1/chatflows-streaming/any").body(Body::empty()).unwrap();
    assert_eq!(without_token(request).await.is(200), json!({ "isStreaming": true }));
}

#[tokio::test]
async fn its_replies_fit_the_apis_description() {
    let desk = Desk::open(SIGNED, script([])).await;
    let description = desk.get("/openapi.json").await.is(200);
    let responses = &description["paths"]["/api/v1/prediction/{name}"]["post"]["responses"];
    for (status, request) in [("200", json!({ "question": "Tea" })), ("default", json!({}))] {
        let mut schema = responses[status]["content"]["application/json"]["schema"].clone();
        schema["components"] = description["components"].clone();
        jsonschema::validate(&schema, &desk.post(PREDICT, request).await.json()).unwrap();
        assert!(!jsonschema::is_valid(&schema, &json!({})));
    }
}
