//! Trying an edited flow on past runs.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use futures_util::TryStreamExt;
use redraft_runtime::agents::{ModelError, ModelErrorKind};
use redraft_runtime::graph::Source;
use redraft_runtime::rerun::{HaltKind, Report};
use redraft_runtime::{
    Answer, Email, HttpReply, HttpRequest, Line, Outside, Runtime, Scripted, Verdict, json,
};

use crate::{GATED, begin, builder, drafts, finish};

async fn rerun(runtime: &Runtime, yaml: &str) -> Report {
    let prepared = runtime.rerun("last").flow(Source::new("test.yaml", yaml)).await.unwrap();
    let mut reports: Vec<Report> = prepared.reports().try_collect().await.unwrap();
    assert!(prepared.paid().calls + reports[0].reused <= prepared.bound().calls);
    reports.remove(0)
}

/// `ending, reused + paid`.
pub(crate) async fn brief(runtime: &Runtime, yaml: &str) -> String {
    let Report { after, halt, reused, paid, .. } = rerun(runtime, yaml).await;
    let end = halt.map_or_else(|| after.unwrap().to_string(), |halt| format!("{:?}", halt.kind));
    format!("{end}, {reused} + {}", paid.calls)
}

fn agreeable() -> Scripted {
    let line = |step: &str| {
        if step == "reviewer" { Verdict::proceed().into() } else { Line::from("Tea.") }
    };
    Scripted::new().otherwise(move |request| line(&request.step))
}

#[tokio::test]
async fn only_a_request_that_changed_is_paid_for() {
    let (runtime, _) = begin(builder().model(agreeable()), GATED, "").await;
    assert_eq!(brief(&runtime, GATED).await, "approved, 2 + 0");
    for change in [
        "temperature: 0.2",
        "max_tokens: 50",
        "reasoning_effort: low",
        "prompt: Be brief.",
        "model: fast",
    ] {
        let yaml = GATED.replace("role: writer", &format!("role: writer, {change}"));
        // The same draft comes back, so its review is reused.
        assert_eq!(brief(&runtime, &yaml).await, "approved, 1 + 1", "{change}");
    }
    let lowered_caps = format!("budget: {{ tokens: 3000 }}\n{GATED}");
    assert_eq!(brief(&runtime, &lowered_caps).await, "approved, 2 + 0");
}

#[tokio::test]
async fn a_request_made_twice_gets_its_replies_in_order_and_a_third_is_paid_for() {
    let yaml = "steps:
  w: { role: writer, context: none, prompt: Go., next: [{ when: visits.w < 2, to: w, max: 9 }, end] }";
    let (runtime, _) = begin(builder().model(Scripted::new().step("w", drafts(3))), yaml, "").await;
    for (rounds, paid) in [(1, 0), (2, 0), (3, 1)] {
        let report = rerun(&runtime, &yaml.replace("< 2", &format!("< {rounds}"))).await;
        assert_eq!(
            (report.result.unwrap().to_string(), report.paid.calls),
            (format!("Draft {rounds}"), paid)
        );
        assert_eq!(report.output_changed, Some(rounds != 2));
    }
}

#[tokio::test]
async fn a_new_gate_that_objects_is_a_flip() {
    let (runtime, _) = begin(builder().model(agreeable()), GATED, "").await;
    let gate = "  long: { check: { rules: { words: { assert: draft | words > 5 } } }, routes: { proceed: end, retry: end } }";
    let report = rerun(&runtime, &(GATED.replace("proceed: end", "proceed: long") + gate)).await;
    let after = json!({ "action": "retry", "score": 0, "failed": ["words"] });
    assert_eq!(
        json!(report.flips),
        json!([{ "gate": "long", "round": 1, "before": null, "after": after }])
    );
    assert_eq!(report.after.unwrap().to_string(), "escalated (rejected)");
}

#[tokio::test]
async fn what_a_run_was_granted_and_what_stopped_it_are_repeated_for_nothing() {
    let outage = || Line::from(ModelError::new(ModelErrorKind::Unavailable, "down"));
    let model = Scripted::new()
        .step("writer", [outage()])
        .step("writer", drafts(4))
        .step("reviewer", [0; 3].map(|_| Verdict::retry("No.")))
        .step("reviewer", [Verdict::proceed()]);
    let (runtime, _) = begin(builder().model(model), GATED, "calls=2").await;
    assert_eq!(brief(&runtime, GATED).await, "failed, 0 + 0");
    finish(runtime.resume("last")).await;
    assert_eq!(brief(&runtime, GATED).await, "escalated (budget), 2 + 0");
    finish(runtime.resume("last").budget("calls=20".parse().unwrap())).await;
    assert_eq!(brief(&runtime, GATED).await, "escalated (loop_limit), 6 + 0");
    finish(runtime.resume("last").more(1)).await;
    assert_eq!(brief(&runtime, GATED).await, "approved, 8 + 0");
}

#[tokio::test]
async fn a_reply_that_the_budget_cut_off_is_asked_again_only_under_another_budget() {
    let model = agreeable().step("writer", ["word ".repeat(4000)]);
    let tight = format!("budget: {{ tokens: 1500 }}\n{GATED}");
    let (runtime, _) = begin(builder().model(model), &tight, "").await;
    assert_eq!(brief(&runtime, &tight).await, "escalated (budget), 1 + 0");
    assert_eq!(brief(&runtime, GATED).await, "approved, 0 + 2");
}

#[tokio::test]
async fn an_answer_is_reused_only_for_the_same_draft_and_question() {
    let yaml = "steps:
  write: { set: { draft: 'Try {{ visits.write }}' }, next: editor }
  editor: { human: Good?, routes: { proceed: end, retry: { to: write, max: 3 } } }";
    let (runtime, mut result) = begin(builder(), yaml, "").await;
    assert_eq!(brief(&runtime, yaml).await, "waiting, 0 + 0");
    for answer in [Answer::Reject("No.".into()), Answer::Edit("Mine.".into())] {
        result = finish(runtime.resume("last").answer(&result.questions[0].id, answer)).await;
    }
    let same = rerun(&runtime, yaml).await;
    assert_eq!((same.after, same.output_changed), (Some(same.before), Some(false)));
    for (old, new) in [("Try", "Attempt"), ("Good?", "Legal?"), ("editor", "lawyer")] {
        assert_eq!(brief(&runtime, &yaml.replace(old, new)).await, "Person, 0 + 0", "{new}");
    }
}

#[tokio::test]
async fn inputs_that_no_longer_fit_are_reported() {
    let (runtime, _) = begin(builder().model(agreeable()), GATED, "").await;
    let halt =
        rerun(&runtime, &GATED.replace("request: string", "topic: string")).await.halt.unwrap();
    assert_eq!(halt.kind, HaltKind::Inputs);
    assert!(halt.message.contains("`topic` is required"), "{}", halt.message);
}

#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<&'static str>>>);

#[async_trait]
impl Outside for Log {
    async fn http(&self, _: HttpRequest) -> Result<HttpReply, String> {
        self.0.lock().unwrap().push("http");
        Ok(HttpReply { status: 201, body: json!({ "fact": "Tea is wet." }) })
    }

    async fn email(&self, _: Email) -> Result<(), String> {
        self.0.lock().unwrap().push("email");
        Ok(())
    }

    async fn sleep(&self, _: Duration) {
        self.0.lock().unwrap().push("sleep");
    }
}

#[tokio::test]
async fn nothing_is_sent_and_templates_see_the_old_run() {
    let yaml = "alerter: { http: { url: 'http://localhost/alert' } }
steps:
  fetch: { http: { url: 'http://localhost/facts' }, next: nap }
  nap: { sleep: 1h, next: writer }
  writer: { role: writer, prompt: '{{ steps.fetch.body.fact }} {{ run.id }} {{ run.started }}', next: end }";
    let log = Log::default();
    let (runtime, _) = begin(builder().model(agreeable()).outside(log.clone()), yaml, "").await;
    let edited = yaml.replace("next: end", "next: post")
        + "
  post: { http: { url: '{{ env.UNSET_URL }}' }, next: mail }
  mail: { email: { smtp: '{{ env.UNSET_SMTP }}', from: a@b.c, to: d@e.f, subject: S, body: B }, next: gate }
  gate: { check: { rules: { no: { assert: 'false' } } }, routes: { proceed: end, retry: end } }";
    assert_eq!(brief(&runtime, &edited).await, "escalated (rejected), 1 + 0");
    assert_eq!(rerun(&runtime, &edited).await.unrecorded, ["post".into()]);
    assert_eq!(*log.0.lock().unwrap(), ["http", "sleep"]);
}
