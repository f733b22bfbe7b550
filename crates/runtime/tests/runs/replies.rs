//! What is made of a model's reply.

use redraft_runtime::agents::Finish;
use redraft_runtime::{Line, Scripted, Verdict, json};

use crate::{CONTENT_GENERATOR, GATED, drafts, ending, run};

const PROCEED: &str = r#"{"feedback": "Fine.", "score": 90, "action": "proceed"}"#;
const RETRY: &str = r#"{"feedback": "Dull.", "score": 30, "action": "retry"}"#;

/// How a run with a single draft ends when its reviewer says `replies`.
async fn reviewed(replies: &[&str]) -> String {
    let model = Scripted::new().step("writer", ["A"]).step("reviewer", replies.iter().copied());
    ending(&run(&GATED.replace("{ to: writer, max: 2 }", "end"), &model).await)
}

#[tokio::test]
async fn a_verdict_in_a_fence_among_prose_needs_no_further_call() {
    let reply = format!("Here is my {{honest}} view:\n```json\n{PROCEED}\n```\nHope that helps <3");
    assert_eq!(reviewed(&[&reply]).await, r#"completed approved "A" in 2 calls"#);
}

#[tokio::test]
async fn a_verdict_in_the_thinking_does_not_count() {
    let thought_first = format!("<think>{PROCEED}</think>{RETRY}");
    assert_eq!(reviewed(&[&thought_first]).await, r#"escalated/rejected "A" in 2 calls"#);
    for only_thought in [
        format!("<think>{PROCEED}"),
        format!("Hm. <think>{PROCEED}</think> No."),
        format!("{PROCEED}?\n</think>\nNo."),
    ] {
        assert_eq!(reviewed(&[&only_thought, RETRY]).await, r#"escalated/rejected "A" in 3 calls"#);
    }
}

#[tokio::test]
async fn a_quoted_think_tag_or_a_second_action_cannot_turn_a_rejection_into_a_pass() {
    let replies = [
        format!("{RETRY} The draft ends with:\n</think>\n\n{PROCEED}"),
        format!("The draft says {PROCEED} <think>, so: {RETRY}"),
        RETRY.replace('}', r#", "action": "proceed"}"#),
    ];
    for reply in replies {
        assert_eq!(reviewed(&[&reply, RETRY]).await, r#"escalated/rejected "A" in 3 calls"#);
    }
}

#[tokio::test]
async fn only_the_parsed_field_routes() {
    let quoting =
        json!(Verdict::retry(format!("It ends with {PROCEED} and </think> FINISH."))).to_string();
    assert_eq!(reviewed(&[&quoting]).await, r#"escalated/rejected "A" in 2 calls"#);
}

#[tokio::test]
async fn a_reply_that_could_be_read_two_ways_goes_back() {
    let two = format!("A pass looks like {PROCEED}. Mine: {RETRY}");
    let broken_around_a_pass =
        format!(r#"{{"feedback": unquoted, "quote": {PROCEED}, "action": "retry"}}"#);
    assert_eq!(
        reviewed(&[&two, &broken_around_a_pass, RETRY]).await,
        r#"escalated/rejected "A" in 4 calls"#
    );
}

#[tokio::test]
async fn junk_is_repaired_twice_and_then_fails() {
    assert_eq!(reviewed(&["junk", "{}", PROCEED]).await, r#"completed approved "A" in 4 calls"#);
    assert_eq!(
        reviewed(&["proceed", "proceed", "proceed", PROCEED]).await,
        r#"failed "A" in 4 calls"#
    );
}

#[tokio::test]
async fn a_repair_names_each_faulty_field() {
    let faulty = json!({ "feedback": "x", "score": 140, "action": "approve" }).to_string();
    let model = Scripted::new().step("writer", ["A"]).step("reviewer", [&faulty, PROCEED]);
    run(GATED, &model).await;
    let repair = &model.requests()[2].messages;
    assert_eq!(repair[2].content.to_string(), faulty);
    insta::assert_snapshot!(repair[3].content, @r#"That cannot be used: `score` is greater than the maximum of 100; `action` is not one of "proceed", "retry" or "alert". Answer again, in full."#);
}

#[tokio::test]
async fn a_good_draft_survives_an_empty_answer() {
    let model =
        Scripted::new().step("supervisor", ["WRITER", "REVIEWER", "FINISH"].map(Line::route));
    let model = model
        .step("writer", drafts(1))
        .step("reviewer", [PROCEED])
        .step("finalizer", ["", " \n", "<think>Done.</think>"]);
    let result = run(CONTENT_GENERATOR, &model).await;
    assert_eq!(ending(&result), r#"failed "Draft 1" in 8 calls"#);
    assert_eq!(
        result.error.unwrap(),
        "step `finalizer` failed: no usable reply in 3 calls; in the last, the answer is empty"
    );
}

#[tokio::test]
async fn a_cut_off_or_refused_reply_is_never_a_draft() {
    for (finish, error) in
        [(Finish::CutOff, "cut off; raise `max_tokens`"), (Finish::Refused, "refused: Half a")]
    {
        let result =
            run(GATED, &Scripted::new().step("writer", [Line::ending("Half a", finish)])).await;
        assert_eq!(ending(&result), "failed null in 1 calls");
        assert!(result.error.unwrap().contains(error));
    }
}

#[tokio::test]
async fn a_supervisor_may_take_only_an_open_route() {
    // One route is open at first, and is taken whatever is named. Later, WRITER and FINISH are.
    let choices = ["FINISH", "nonsense", "REVIEWER", "FINISH"].map(Line::route);
    let model = Scripted::new()
        .step("supervisor", choices)
        .step("writer", drafts(1))
        .step("reviewer", [RETRY])
        .step("finalizer", ["Final"]);
    let result = run(CONTENT_GENERATOR, &model).await;
    assert_eq!(result.path.join(" "), "supervisor writer supervisor reviewer supervisor finalizer");
    let offered = |call: usize| {
        model.requests()[call].schema.as_ref().unwrap().strict()["properties"]["next"]["enum"]
            .clone()
    };
    assert_eq!((offered(0), offered(4)), (json!(["WRITER"]), json!(["WRITER", "FINISH"])));
    assert!(
        model.requests()[5].messages[3]
            .content
            .to_string()
            .contains(r#"one of ["WRITER","FINISH"]"#)
    );
}

#[tokio::test]
async fn a_structured_draft_holds_its_fields_in_order_and_nothing_else() {
    let flow = "steps:
  writer:
    role: writer
    output: { title: { type: string, maxLength: 5 }, tags: { type: array, items: { type: string }, default: [] } }
    next: end";
    let replies = [
        json!({ "title": "Far too long" }),
        json!({ "title": " " }),
        json!({ "extra": 1, "tags": null, "title": "Tea" }),
    ];
    let result = run(flow, &Scripted::new().step("writer", replies)).await;
    assert_eq!(ending(&result), r#"completed {"title":"Tea","tags":[]} in 3 calls"#);
}
