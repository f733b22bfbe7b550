//! The two chat endpoints.

use redraft_runtime::{Line, Scripted, Verdict};
use redraft_server::Settings;
use serde_json::{Value, json};

use crate::desk::{Answer, Desk, GATED, SIGNED, rejections, script};

const CHAT: &str = "/v1/flows/post/chat";
const COMPLETIONS: &str = "/v1/chat/completions";

type Script = fn() -> Scripted;

fn asking(stream: bool) -> Value {
    json!({ "model": "post", "stream": stream, "messages": [{ "role": "user", "content": "Tea" }] })
}

#[tokio::test]
async fn each_round_is_data_and_only_the_answer_is_text() {
    let model = script([Verdict::retry("Shorter.")]);
    // Held, since a run that is over before it is followed has no text left to stream.
    let desk = Desk::held(&[("post.yaml", GATED)], model, Settings::default()).await;
    let response = desk.send(CHAT, &[], Some(asking(true).to_string())).await;
    desk.release();
    let answer = Answer::of(response).await;
    assert_eq!(answer.headers["x-vercel-ai-ui-message-stream"], "v1");
    assert_eq!(answer.lines("data").last(), Some(&"[DONE]"));
    let drafts = answer.events("data-draft");
    assert_eq!(drafts[0]["data"]["done"], false);
    let last = json!({ "step": "writer", "round": 2, "text": "Draft 2", "done": true });
    assert_eq!(drafts.last().unwrap()["data"], last);
    let feedback = &answer.events("data-feedback")[0]["data"];
    assert_eq!((&feedback["round"], &feedback["feedback"]), (&json!(1), &json!("Shorter.")));
    assert_eq!(
        answer.events("text-delta"),
        [json!({ "type": "text-delta", "id": "answer", "delta": "Draft 2" })]
    );
}

#[tokio::test]
async fn work_that_has_not_passed_is_an_error_and_never_text() {
    let polished = GATED.replace("proceed: end", "proceed: polish")
        + "\n  polish: { set: { draft: Unseen }, next: end }";
    let cases: [(&str, Script, &str); 4] = [
        (GATED, || script(rejections()), "is escalated (loop_limit)"),
        (SIGNED, || script([]), "is waiting"),
        (GATED, || Scripted::new().step("writer", ["Draft 1"]), "failed: step `reviewer`"),
        (&polished, || script([]), "its gate has not passed"),
    ];
    for (yaml, model, why) in cases {
        let ui = Desk::open(yaml, model()).await.post(CHAT, asking(true)).await;
        assert!(ui.events("error")[0]["errorText"].as_str().unwrap().contains(why), "{}", ui.text);
        assert!(!ui.text.contains("text-start") && ui.events("finish").is_empty());

        let whole = Desk::open(yaml, model()).await.post(COMPLETIONS, asking(false)).await;
        assert_eq!(whole.refusal(), "422 not_completed");
        assert!(whole.json()["error"]["run"]["output"].is_string());

        let streamed = Desk::open(yaml, model()).await.post(COMPLETIONS, asking(true)).await;
        let [opening, error] = streamed.lines("data")[..] else { panic!("{}", streamed.text) };
        assert!(opening.contains(r#""content":"""#) && error.starts_with(r#"{"error""#));
    }
}

#[tokio::test]
async fn the_first_input_takes_the_last_message_and_messages_takes_them_all() {
    let messages = json!([
        { "role": "user", "content": "Tea" },
        { "role": "assistant", "parts": [{ "type": "data-draft" }, { "type": "text", "text": "Hot." }] },
        { "role": "user", "content": [{ "type": "text", "text": "Iced" }] },
    ]);
    for (inputs, result, expected) in [
        (
            "{ ask: string, messages: { type: array } }",
            "inputs.ask }} {{ inputs.messages[1].content",
            "Iced Hot.",
        ),
        ("{ messages: string }", "inputs.messages", "user: Tea\n\nassistant: Hot.\n\nuser: Iced"),
    ] {
        let yaml = format!(
            "inputs: {inputs}\nsteps: {{ only: {{ next: end }} }}\nresult: '{{{{ {result} }}}}'"
        );
        let desk = Desk::open(&yaml, script([])).await;
        let answer = desk.post(COMPLETIONS, json!({ "model": "post", "messages": messages })).await;
        assert_eq!(answer.is(200)["choices"][0]["message"]["content"], expected);
    }
}

#[tokio::test]
async fn a_conversation_that_a_flow_cannot_take_whole_is_refused() {
    let desk = Desk::open(GATED, script([])).await;
    let file = json!([{ "role": "user", "parts": [{ "type": "text", "text": "See" }, { "type": "file" }] }]);
    for (key, value, refusal) in [
        ("messages", json!([]), "422 invalid_field messages"),
        ("messages", file, "422 invalid_field messages"),
        (
            "messages",
            json!([{ "role": "user", "content": 1 }]),
            "422 invalid_field messages[0].content",
        ),
        ("inputs", json!({ "request": "Coffee" }), "422 invalid_field inputs.request"),
        ("model", json!("gpt-4o"), "404 not_found model"),
    ] {
        let mut body = asking(true);
        body[key] = value;
        assert_eq!(desk.post(COMPLETIONS, body).await.refusal(), refusal);
    }
}

#[tokio::test]
async fn a_flow_with_no_input_takes_no_message() {
    let flow = "inputs: {}\nsteps: { writer: { role: writer, prompt: Write., next: end } }";
    let desk = Desk::open(flow, script([])).await;
    for path in [CHAT, COMPLETIONS] {
        assert_eq!(desk.post(path, asking(false)).await.refusal(), "422 invalid_field messages");
    }
    assert_eq!(desk.model.requests().len(), 0);
}

#[tokio::test]
async fn an_image_is_a_file_part_or_markdown_and_has_an_address() {
    let yaml = "inputs: { request: string }\nsteps: { draw: { role: illustrator, next: end } }";
    let desk = Desk::open(yaml, Scripted::new().otherwise(|_| Line::image(3, 2, 0))).await;

    let chat = desk.post(CHAT, asking(true)).await;
    let completion = desk.post(COMPLETIONS, asking(false)).await.is(200);

    let url = chat.events("file")[0]["url"].as_str().unwrap().to_owned();
    assert!(url.starts_with("data:image/gif;base64,") && chat.events("text-delta").is_empty());
    assert_eq!(completion["choices"][0]["message"]["content"], format!("![3x2 image]({url})"));
    let run = &completion["run"];
    let [id, sha256] = [&run["id"], &run["output"]["sha256"]].map(|it| it.as_str().unwrap());
    let file = desk.send(&format!("/v1/runs/{id}/images/{sha256}"), &[], None).await;
    assert_eq!(file.headers()["content-type"], "image/gif");
    assert_eq!(file.headers()["x-content-type-options"], "nosniff");
    assert_eq!(desk.get(&format!("/v1/runs/{id}/images/0")).await.refusal(), "404 not_found");
}
