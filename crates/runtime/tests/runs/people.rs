//! The `human` step.

use std::time::Duration;

use redraft_runtime::{Answer, RunResult, Runtime, Scripted, Verdict, json};

use crate::{begin, brief, builder, drafts, ending, finish, refusal};

const SIGNED: &str = "inputs: { request: string }
steps:
  writer: { role: writer, next: sign }
  sign: { human: 'Send \"{{ draft }}\"?', routes: { proceed: end, retry: { to: writer, max: 2 } } }";

/// The person hears only of what the reviewer cannot settle.
const APPEALED: &str = "steps:
  writer: { role: writer, next: reviewer }
  reviewer: { role: reviewer, routes: { proceed: end, retry: { to: writer, max: 0, exhausted: sign }, alert: sign } }
  sign: { human: 'Overrule?', routes: { proceed: end, retry: end } }";

async fn answer(runtime: &Runtime, waiting: &RunResult, answer: Answer) -> RunResult {
    finish(runtime.resume(&waiting.id).answer(&waiting.questions[0].id, answer)).await
}

#[tokio::test]
async fn a_run_waits_for_a_person_and_their_words_are_the_feedback() {
    let model = Scripted::new().step("writer", drafts(2));
    let (runtime, first) = begin(builder().model(model.clone()), SIGNED, "").await;
    assert_eq!(
        (ending(&first).as_str(), &*first.questions[0].text),
        (r#"waiting "Draft 1" in 1 calls"#, "Send \"Draft 1\"?")
    );
    assert_eq!(finish(runtime.resume("last")).await, first);

    let second = answer(&runtime, &first, Answer::Reject("Warmer.".into())).await;
    assert!(brief(&model.requests()[1]).contains("sign (retry): Warmer."));
    assert_eq!(
        ending(&answer(&runtime, &second, Answer::Approve).await),
        r#"completed approved "Draft 2" in 2 calls"#
    );
}

#[tokio::test]
async fn an_answer_is_never_applied_to_a_later_round() {
    let (runtime, first) =
        begin(builder().model(Scripted::new().step("writer", drafts(2))), SIGNED, "").await;
    let second = answer(&runtime, &first, Answer::Reject("No.".into())).await;
    let stale = runtime.resume(&first.id).answer(&first.questions[0].id, Answer::Approve);
    assert!(refusal(stale).await.starts_with("the run is not waiting for an answer to question"));
    assert_eq!(runtime.journal().result("last").await.unwrap(), second);
}

#[tokio::test]
async fn an_approval_overrides_the_gates_and_clears_their_reasons() {
    let cases = [
        (Verdict::retry("No."), Answer::Approve, r#"approved "Draft 1""#),
        (Verdict::alert("Help."), Answer::Edit("Draft 1\n".into()), r#"approved "Draft 1""#),
        (Verdict::alert("Help."), Answer::Edit("Mine.\r\n".into()), r#""Mine.""#),
    ];
    for (verdict, given, delivered) in cases {
        let model = Scripted::new().step("writer", drafts(1)).step("reviewer", [verdict]);
        let (runtime, waiting) = begin(builder().model(model), APPEALED, "").await;
        assert!(waiting.reason.is_some() && !waiting.approved);
        assert_eq!(
            ending(&answer(&runtime, &waiting, given).await),
            format!("completed {delivered} in 2 calls")
        );
    }
}

#[tokio::test]
async fn an_edit_is_approved_only_once_the_other_gates_have_seen_it() {
    let flow = "steps:
  writer: { role: writer, next: short }
  short:
    check: { rules: { L: { assert: draft | words < 3 } } }
    routes: { proceed: fork, retry: end }
  fork: { next: [{ to: sign, when: visits.sign == 0 }, end] }
  sign: { human: 'Send?', routes: { proceed: AFTER, retry: end } }";
    let (again, long) = ("{ to: short, max: 1 }", "Far too long.");
    for (after, edit, expected, why) in [
        ("end", long, "completed", Some("short did not judge the final draft")),
        (again, long, "escalated/rejected", None),
        (again, "Mine.", "completed approved", None),
    ] {
        let model = Scripted::new().step("writer", ["A"]);
        let (runtime, waiting) =
            begin(builder().model(model), &flow.replace("AFTER", after), "").await;
        let result = answer(&runtime, &waiting, Answer::Edit(edit.into())).await;
        assert_eq!(ending(&result), format!(r#"{expected} "{edit}" in 1 calls"#));
        assert_eq!(result.why_not_approved().as_deref(), why);
    }
}

#[tokio::test]
async fn an_approval_does_not_cover_a_later_rewrite() {
    let flow = SIGNED.replace("proceed: end", "proceed: polish")
        + "\n  polish: { role: finalizer, next: end }";
    let (runtime, waiting) = begin(
        builder().model(Scripted::new().step("writer", ["A"]).step("polish", ["B"])),
        &flow,
        "",
    )
    .await;
    assert_eq!(
        ending(&answer(&runtime, &waiting, Answer::Approve).await),
        r#"completed "B" in 2 calls"#
    );
}

#[tokio::test]
async fn more_rounds_withdraw_the_question() {
    let model = Scripted::new()
        .step("writer", drafts(2))
        .step("reviewer", [Verdict::retry("No."), Verdict::proceed()]);
    let (runtime, _) = begin(builder().model(model), APPEALED, "").await;
    let result = finish(runtime.resume("last").more(1)).await;
    assert_eq!(
        (ending(&result).as_str(), result.questions.len()),
        (r#"completed approved "Draft 2" in 4 calls"#, 0)
    );
}

#[tokio::test]
async fn an_edit_must_keep_the_fields_of_a_structured_draft() {
    let flow = SIGNED.replace("role: writer", "role: writer, output: { title: string }");
    let (runtime, waiting) = begin(
        builder().model(Scripted::new().step("writer", [json!({ "title": "A" })])),
        &flow,
        "",
    )
    .await;
    let bad = [
        (Answer::Edit("B".into()), "is JSON"),
        (Answer::Edit(r#"{"titel": "B"}"#.into()), "\"title\" is a required"),
        (Answer::Edit(" ".into()), "empty"),
        (Answer::Reject(String::new()), "what is wrong"),
    ];
    for (given, complaint) in bad {
        assert!(
            refusal(runtime.resume("last").answer(&waiting.questions[0].id, given))
                .await
                .contains(complaint)
        );
    }
    let edited = answer(&runtime, &waiting, Answer::Edit("{ \"title\": \"B\" }\n".into())).await;
    assert_eq!(ending(&edited), r#"completed approved {"title":"B"} in 1 calls"#);
}

#[tokio::test]
async fn a_last_approval_needs_no_model() {
    let folder = tempfile::tempdir().unwrap();
    let store = || builder().journal(folder.path().join("runs.db"));
    let (_, waiting) =
        begin(store().model(Scripted::new().step("writer", ["A"])), SIGNED, "").await;
    let keyless = store().build().unwrap();
    let rejection =
        keyless.resume("last").answer(&waiting.questions[0].id, Answer::Reject("No.".into()));
    assert!(refusal(rejection).await.starts_with("no model to call"));
    assert!(answer(&keyless, &waiting, Answer::Approve).await.approved);
}

#[tokio::test]
async fn an_answer_after_the_timeout_is_not_taken() {
    let flow = SIGNED.replace("human:", "timeout: 1ms, human:");
    let (runtime, waiting) =
        begin(builder().model(Scripted::new().step("writer", ["A"])), &flow, "").await;
    tokio::time::sleep(Duration::from_millis(20)).await;
    assert_eq!(
        ending(&answer(&runtime, &waiting, Answer::Approve).await),
        r#"failed "A" in 1 calls"#
    );
    assert_eq!(finish(runtime.resume("last")).await.questions, waiting.questions);
}
