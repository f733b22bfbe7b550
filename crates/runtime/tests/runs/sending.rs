//! `http`, `email`, `sleep` and the alerter, up to the point where they leave the process.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use redraft_runtime::agents::async_trait;
use redraft_runtime::{
    Budget, Email, HttpReply, HttpRequest, Outside, RunResult, Runtime, Scripted, Status, Verdict,
    json,
};
use serde_json::Value;

use crate::{GATED, begin, builder, drafts, ending, finish, load, refusal};

/// Keeps what it is sent, and answers with the statuses that it was given, then with 200.
#[derive(Clone, Default)]
pub(crate) struct Recorder(Arc<Mutex<(Vec<Value>, VecDeque<u16>)>>);

#[async_trait]
impl Outside for Recorder {
    async fn http(&self, request: HttpRequest) -> Result<HttpReply, String> {
        let (sent, statuses) = &mut *self.0.lock().unwrap();
        sent.push(json!(request));
        let echo = request.headers.iter().find(|(name, _)| name == "Authorization");
        Ok(HttpReply {
            status: statuses.pop_front().unwrap_or(200),
            body: json!({ "id": 7, "echo": echo }),
        })
    }

    async fn email(&self, email: Email) -> Result<(), String> {
        self.0.lock().unwrap().0.push(json!(email));
        Ok(())
    }
}

impl Recorder {
    fn answering(statuses: &[u16]) -> Self {
        Self(Arc::new(Mutex::new((Vec::new(), statuses.iter().copied().collect()))))
    }

    pub(crate) fn sent(&self) -> Vec<Value> {
        self.0.lock().unwrap().0.clone()
    }
}

/// Runs `step` with `text` as its input.
async fn send(step: &str, text: &str, outside: &Recorder) -> (Runtime, RunResult) {
    let env = |name: &str| {
        json!({ "API": "http://127.0.0.1/v1", "TOKEN": "hush", "TEAM": "a@b.example, c@d.example" })
            [name]
            .as_str()
            .map(str::to_owned)
    };
    let flow = format!(
        "inputs: {{ text: string }}\nsteps: {{ send: {{ {step}, next: [{{ to: send, when: inputs.text == 'twice' and visits.send < 2, max: 1 }}, end] }} }}"
    );
    let (runtime, flow) = load(builder().env(env).outside(outside.clone()), &flow);
    let result = finish(runtime.start(&flow, json!({ "text": text }), Budget::default())).await;
    (runtime, result)
}

const POST: &str = "http: { url: '{{ env.API }}/posts/{{ inputs.text }}?q={{ inputs.text }}', headers: { Authorization: 'Bearer {{ env.TOKEN }}' }, json: { size: '{{ inputs.text | length }}' } }";

#[tokio::test]
async fn a_value_stays_data_in_a_url_and_a_secret_stays_out_of_the_run() {
    let outside = Recorder::default();
    let (runtime, result) = send(POST, "../a b?&#", &outside).await;
    let sent = &outside.sent()[0];
    assert_eq!(sent["url"], "http://127.0.0.1/v1/posts/..%2Fa%20b%3F%26%23?q=..%2Fa%20b%3F%26%23");
    assert_eq!(
        (&sent["method"], &sent["json"], &sent["headers"][0][1]),
        (&json!("POST"), &json!({ "size": 9 }), &json!("Bearer hush"))
    );
    assert_eq!(
        json!(result.output),
        json!({ "status": 200, "body": { "id": 7, "echo": ["Authorization", "Bearer [redacted]"] } })
    );
    assert!(!json!(runtime.journal().history("last").await.unwrap()).to_string().contains("hush"));
}

#[tokio::test]
async fn a_value_stays_one_field_of_a_form_and_text_is_sent_as_it_is() {
    let text = "a&b=\r\n--c";
    let sent = async |body: &str| {
        let outside = Recorder::default();
        send(&format!("http: {{ url: '{{{{ env.API }}}}', {body} }}"), text, &outside).await;
        let sent = &outside.sent()[0];
        assert_eq!(sent["method"], "POST");
        let headers = sent["headers"].as_array().unwrap();
        let types: Vec<_> = headers.iter().filter(|it| it[0] == "Content-Type").collect();
        assert_eq!(types.len(), 1);
        [&types[0][1], &sent["body"]].map(|it| it.as_str().unwrap().to_owned())
    };
    assert_eq!(
        sent("form: { a b: ['{{ inputs.text }}', x] }").await,
        ["application/x-www-form-urlencoded", "a+b=a%26b%3D%0D%0A--c&a+b=x"]
    );
    assert_eq!(sent("body: '{{ inputs.text }}'").await, ["text/plain; charset=utf-8", text]);
    assert_eq!(sent("body: a, headers: { Content-Type: text/csv }").await, ["text/csv", "a"]);

    let [kind, body] =
        sent(r#"multipart: { 'q"': '{{ inputs.text }}' }, headers: { Content-Type: a/b }"#).await;
    let boundary = kind.strip_prefix("multipart/form-data; boundary=").unwrap();
    let head = "Content-Disposition: form-data; name=\"q%22\"";
    assert_eq!(body, format!("--{boundary}\r\n{head}\r\n\r\n{text}\r\n--{boundary}--\r\n"));
}

#[tokio::test]
async fn a_value_cannot_change_a_path_a_host_a_header_or_a_recipient() {
    let email = "email: { smtp: 'smtp://127.0.0.1', from: me@b.example, to: '{{ inputs.text }}', subject: Hi, body: Hello }";
    let cases = [
        (POST, "..", "would change its path"),
        (POST, "", "would change its path"),
        ("http: { url: 'http://127.0.0.1{{ inputs.text }}/x' }", "1", "would choose its host"),
        (
            "http: { url: '{{ env.API }}', headers: { X-Name: '{{ inputs.text }}' } }",
            "a\r\nX-Admin: yes",
            "line break",
        ),
        (email, "a@b.example, c@d.example", "is not one address"),
        (email, "a@b.example\nBcc: c@d.example", "is not one address"),
    ];
    for (step, text, complaint) in cases {
        let outside = Recorder::default();
        let error = send(step, text, &outside).await.1.error.unwrap();
        assert!(error.contains(complaint) && outside.sent().is_empty(), "{error}");
    }
}

#[tokio::test]
async fn an_email_has_one_subject_line_and_may_take_a_list_from_the_environment() {
    let outside = Recorder::default();
    let step = "email: { smtp: 'smtp://127.0.0.1', from: me@b.example, to: '{{ env.TEAM }}', subject: 'On {{ inputs.text }}', body: '{{ inputs.text }}' }";
    send(step, "tea\r\nBcc: e@f.example", &outside).await;
    assert_eq!(
        (&outside.sent()[0]["subject"], &outside.sent()[0]["to"]),
        (&json!("On tea Bcc: e@f.example"), &json!(["a@b.example, c@d.example"]))
    );
}

#[tokio::test]
async fn an_idempotency_key_is_new_on_each_visit_and_the_same_after_a_resume() {
    let outside = Recorder::answering(&[404]);
    let (runtime, result) = send(POST, "twice", &outside).await;
    insta::assert_snapshot!(result.error.unwrap(), @r#"step `send` failed: POST {{ env.API }}/posts/{{ inputs.text }}?q={{ inputs.text }}: HTTP 404 {"id":7,"echo":["Authorization","Bearer [redacted]"]}"#);
    assert_eq!(finish(runtime.resume("last")).await.status, Status::Completed);
    let keys: Vec<Value> =
        outside.sent().iter().map(|request| request["headers"][1][1].clone()).collect();
    assert!(keys[0] == keys[1] && keys[1] != keys[2], "{keys:?}");
}

#[tokio::test]
async fn every_missing_variable_is_named_before_the_first_call() {
    let post = "  post: { http: { url: '{{ env.API }}', json: ['{{ env.TOKEN }}', \"{{ env.TAG | default('x') }}\"] }, next: end }";
    let (runtime, flow) = load(
        builder().model(Scripted::new()),
        &(GATED.replace("proceed: end", "proceed: post") + post),
    );
    assert_eq!(
        refusal(runtime.start(&flow, crate::inputs(&flow), Budget::default())).await,
        "the flow cannot run here: the environment variable API is not set; the environment variable TOKEN is not set"
    );
}

const ALERTER: &str = "alerter: { http: { url: 'http://127.0.0.1/alerts', json: ['{{ run.reason }}', '{{ run.error is not none }}', '{{ draft }}'] } }\n";

#[tokio::test]
async fn the_alerter_runs_once_for_each_bad_ending_and_sees_the_best_draft() {
    let outside = Recorder::default();
    let verdicts = [crate::scored(60, Verdict::retry("Close.")), Verdict::retry("Worse.")];
    let model = Scripted::new().step("writer", drafts(2)).step("reviewer", verdicts);
    let (runtime, result) = begin(
        builder().model(model.clone()).outside(outside.clone()),
        &format!("{ALERTER}{GATED}"),
        "calls=4",
    )
    .await;
    assert_eq!(finish(runtime.resume("last")).await, result);
    assert_eq!(
        finish(runtime.resume("last").budget("calls=9".parse().unwrap())).await.status,
        Status::Failed
    );
    drop(model.step("writer", ["Last"]).step("reviewer", [Verdict::proceed()]));
    assert!(finish(runtime.resume("last")).await.approved);
    let alerts: Vec<Value> = outside.sent().iter().map(|request| request["json"].clone()).collect();
    assert_eq!(json!(alerts), json!([["budget", false, "Draft 1"], [null, true, "Draft 2"]]));
}

#[tokio::test]
async fn cancelling_an_escalated_run_sends_no_second_alert() {
    let outside = Recorder::default();
    let model =
        Scripted::new().step("writer", drafts(1)).step("reviewer", [Verdict::alert("Help.")]);
    let builder = builder().model(model).outside(outside.clone());
    let (runtime, result) = begin(builder, &format!("{ALERTER}{GATED}"), "").await;
    assert_eq!(result.status, Status::Escalated);
    assert_eq!(runtime.cancel("last").await.unwrap().status, Status::Cancelled);
    assert_eq!(outside.sent().len(), 1);
}

#[tokio::test]
async fn an_alerter_that_fails_says_so_and_can_be_tried_again() {
    let model =
        Scripted::new().step("writer", drafts(1)).step("reviewer", [Verdict::alert("Help.")]);
    let (runtime, result) = begin(
        builder().model(model).outside(Recorder::answering(&[403])),
        &format!("{ALERTER}{GATED}"),
        "",
    )
    .await;
    assert_eq!(ending(&result), r#"escalated/alert "Draft 1" in 2 calls"#);
    assert!(
        result
            .error
            .unwrap()
            .starts_with("the alerter failed: POST http://127.0.0.1/alerts: HTTP 403")
    );
    let result = finish(runtime.resume("last")).await;
    assert_eq!((result.status, result.error), (Status::Escalated, None));
}

/// Says how long each pause is, and never ends one.
struct Insomniac(tokio::sync::mpsc::UnboundedSender<Duration>);

#[async_trait]
impl Outside for Insomniac {
    async fn http(&self, _: HttpRequest) -> Result<HttpReply, String> {
        Err("no request was expected".to_owned())
    }

    async fn email(&self, _: Email) -> Result<(), String> {
        Err("no email was expected".to_owned())
    }

    async fn sleep(&self, pause: Duration) {
        self.0.send(pause).unwrap();
        std::future::pending::<()>().await;
    }
}

#[tokio::test]
async fn a_sleep_keeps_its_deadline_across_a_restart_and_spends_no_time_budget() {
    let (sender, mut pauses) = tokio::sync::mpsc::unbounded_channel();
    let (runtime, flow) = load(
        builder().outside(Insomniac(sender)),
        "steps: { nap: { sleep: '{{ 1 }}h', next: end } }",
    );
    let run = runtime.start(&flow, json!({}), "time=1ms".parse().unwrap()).await.unwrap();
    assert_eq!(pauses.recv().await, Some(Duration::from_hours(1)));
    tokio::time::sleep(Duration::from_millis(20)).await;
    run.canceller().cancel();
    assert_eq!(run.result().await.unwrap().millis, 0);
    let _run = runtime.resume("last").await.unwrap();
    assert!(pauses.recv().await.unwrap() <= Duration::from_millis(3_600_000 - 20));
}

#[tokio::test]
async fn an_address_from_the_environment_is_checked_first_and_may_end_in_a_slash() {
    let (yaml, outside) = (
        "steps: { get: { http: { url: '{{ env.API }}/posts' }, next: end } }",
        Recorder::default(),
    );
    let with = |api: &'static str| {
        load(
            builder()
                .env(move |name| (name == "API").then(|| api.to_owned()))
                .outside(outside.clone()),
            yaml,
        )
    };
    let (runtime, flow) = with("127.0.0.1:80");
    assert!(
        refusal(runtime.start(&flow, json!({}), Budget::default()))
            .await
            .contains("API is not an http://")
    );
    let (runtime, flow) = with("http://127.0.0.1/v1/");
    finish(runtime.start(&flow, json!({}), Budget::default())).await;
    assert_eq!(outside.sent()[0]["url"], "http://127.0.0.1/v1/posts");
}
