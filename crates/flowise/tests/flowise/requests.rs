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

#[test]
fn a_body_that_is_not_json_keeps_the_flow_from_loading() {
    for (kind, body) in [("formData", pairs(&[("a", "b")])), ("json", "{ a".into())] {
        let import = request(
            json!({ "method": "POST", "url": "http://mock.test", "bodyType": kind, "body": body }),
        )
        .import();
        assert_told(&import, "Write it under `json`");
        assert!(problems(&import).is_some());
    }
}
