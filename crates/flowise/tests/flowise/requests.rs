//! HTTP nodes.

use serde_json::{Value, json};

use crate::drawing::{Drawing, assert_told, pairs};
use crate::running::{counting, problems, run};

pub(crate) fn request(inputs: Value) -> Drawing {
    Drawing::new().node("send", "http", inputs).wired("start>send")
}

#[tokio::test]
async fn a_request_is_sent_with_its_values_as_data_and_its_reply_can_be_read() {
    let drawing = request(json!({
        "method": "PUT",
        "url": "{{ $flow.state.api }}/notes?v=1",
        "queryParams": pairs(&[("q", "a&b {{ question }}")]),
        "headers": pairs(&[("Accept", "text/plain"), ("", "")]),
        "bodyType": "json",
        "body": r#"<p>{"text": "Q: {{ question }}", "n": {{ loop_count }}, "tags": [{"a": null}]}</p>"#,
    }));
    let drawing = drawing.set("start", "startState", pairs(&[("api", "http://mock.test/v2")]));
    let drawing = drawing
        .reply("say", "{{ send.output.http.status }} {{ send.output.http.data.items[0].id }}");
    let ran =
        run(&drawing.wired("send>say").import(), counting(), json!({ "question": "\"x\"&y" }))
            .await;
    assert_eq!(ran.ending(), "completed 200 7");
    let sent = &ran.sent()[0];
    assert_eq!(
        [&sent.method, &sent.url],
        ["PUT", "http://mock.test/v2/notes?v=1&q=a%26b%20%22x%22%26y"]
    );
    assert!(sent.headers.contains(&("Accept".into(), "text/plain".into())));
    assert_eq!(sent.json, Some(json!({ "text": "Q: \"x\"&y", "n": 0, "tags": [{ "a": null }] })));
}

#[tokio::test]
async fn a_users_text_does_not_choose_the_host() {
    let drawing = request(json!({ "url": "https://{{ question }}/a" }));
    assert_told(&drawing.import(), "would choose the host");
    assert_eq!(drawing.run(counting()).await.sent().len(), 0);
}

pub(crate) fn post(kind: &str, body: impl Into<Value>) -> Drawing {
    let body = body.into();
    request(json!({ "method": "POST", "url": "http://mock.test", "bodyType": kind, "body": body }))
}

#[tokio::test]
async fn raw_and_form_bodies_are_sent() {
    let fields = pairs(&[("q", "<p>{{ question }}</p>"), ("tag", "a"), ("tag", "b")]);
    for (drawing, kind, body) in [
        (post("xWwwFormUrlencoded", fields.clone()), "urlencoded", "q=Tea%3F&tag=a&tag=b"),
        (post("xWwwFormUrlencoded", r#"{"page": 2}"#), "urlencoded", "page=2"),
        (post("formData", fields), "multipart", "name=\"q\"\r\n\r\nTea?\r\n"),
        (post("raw", "{% {{ question }}"), "urlencoded", "{% Tea?"),
    ] {
        let sent = &drawing.run(counting()).await.sent()[0];
        assert!(sent.body.as_ref().unwrap().contains(body), "{:?}", sent.body);
        assert!(sent.headers.iter().any(|it| it.0 == "Content-Type" && it.1.contains(kind)));
    }
}

#[tokio::test]
async fn a_variable_in_json_is_text_within_quotes_and_json_without() {
    let import = post("json", r#"{"a": {{ question }}, "b": "{{ $webhook.n }}"}"#).import();
    let ran = run(&import, counting(), json!({ "question": "[1]", "webhook": { "n": 7 } })).await;
    assert_eq!(ran.sent()[0].json, Some(json!({ "a": [1], "b": "7" })));
}

#[tokio::test]
async fn what_flowise_did_not_send_is_not_sent() {
    let blank = pairs(&[("q", "")]);
    let drawing = post("", "{}").set("send", "body", "[1]").set("send", "queryParams", blank);
    assert_told(&drawing.import(), "Not carried over: `body`");
    let sent = &drawing.run(counting()).await.sent()[0];
    assert_eq!((&*sent.url, &sent.json), ("http://mock.test/", &None));
}

#[test]
fn broken_json_keeps_the_flow_from_loading() {
    let import = post("json", "{ a").import();
    assert_told(&import, "Write it under `json`");
    assert!(problems(&import).is_some());
}
