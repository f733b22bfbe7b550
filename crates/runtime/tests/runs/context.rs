//! What each role is shown.

use insta::assert_snapshot;
use redraft_runtime::{Line, Scripted, Verdict, json};

use crate::{CONTENT_GENERATOR, GATED, brief, drafts, run, system};

#[tokio::test]
async fn each_role_of_the_shipped_flow_is_shown_what_it_needs() {
    let model = Scripted::new().step(
        "supervisor",
        ["WRITER", "REVIEWER", "WRITER", "REVIEWER", "FINISH"].map(Line::route),
    );
    let model = model.step("writer", drafts(2)).step("finalizer", ["Final"]);
    let model = model.step(
        "reviewer",
        [
            Verdict::retry("Name a tea."),
            Verdict { feedback: "One typo.".into(), ..Verdict::proceed() },
        ],
    );
    run(CONTENT_GENERATOR, &model).await;
    let requests = model.requests();
    let shown =
        [4, 5, 7, 9].map(|call| format!("== {}\n{}", requests[call].step, brief(&requests[call])));
    assert_snapshot!(shown.join("\n\n"), @"
    == supervisor
    <request>
    Write about tea.
    </request>

    <progress>
    writer wrote draft 1
    reviewer said retry
    </progress>

    <draft>
    Draft 1
    </draft>

    <feedback>
    reviewer (retry): Name a tea.
    </feedback>

    <routes>
    WRITER: writes or revises the draft
    FINISH: polishes and delivers the draft
    </routes>

    == writer
    <request>
    Write about tea.
    </request>

    <draft>
    Draft 1
    </draft>

    <feedback>
    reviewer (retry): Name a tea.
    </feedback>

    <instructions>
    Carry on.
    </instructions>

    == reviewer
    <request>
    Write about tea.
    </request>

    <draft>
    Draft 2
    </draft>

    <instructions>
    Carry on.
    </instructions>

    == finalizer
    <request>
    Write about tea.
    </request>

    <draft>
    Draft 2
    </draft>

    <feedback>
    reviewer (proceed): One typo.
    </feedback>
    ");
}

#[tokio::test]
async fn requests_stay_level_over_eight_rounds_of_5_kb_drafts() {
    let long_drafts = drafts(8).map(|draft| draft + &"word ".repeat(1_000));
    let model = Scripted::new().step("writer", long_drafts).otherwise(|_| Verdict::retry("Again."));
    run(&GATED.replace("max: 2", "max: 7"), &model).await;
    let sizes: Vec<usize> = model
        .requests()
        .iter()
        .map(|request| system(request).len() + brief(request).len())
        .collect();
    assert_eq!(sizes.len(), 16);
    assert_eq!(sizes[2..4], sizes[14..16]);
}

#[tokio::test]
async fn fixed_text_comes_first_so_that_caches_hit() {
    let model =
        Scripted::new().step("supervisor", ["WRITER", "REVIEWER", "FINISH"].map(Line::route));
    let model = model
        .step("writer", ["word ".repeat(1_000)])
        .step("reviewer", [Verdict::proceed()])
        .step("finalizer", ["Final"]);
    run(&CONTENT_GENERATOR.replace("model: fast", "prompt: Choose."), &model).await;
    let requests = model.requests();
    for request in [&requests[2], &requests[4]] {
        assert_eq!(system(request), system(&requests[0]));
        assert!(brief(request).starts_with("Choose.\n\n<request>\nWrite about tea.\n</request>"));
        assert!(brief(request).len() < 600, "a supervisor sees only the opening of the draft");
    }
}

#[tokio::test]
async fn a_reviewer_is_told_its_rules_and_only_the_actions_that_are_routed() {
    let flow = GATED
        .replace("role: reviewer", "role: reviewer, system: Judge., rules: { B-1: Be brief. }");
    let mut systems = Vec::new();
    for flow in [
        flow.clone(),
        flow.replace("proceed: end", "proceed: end, alert: end")
            .replace(", rules: { B-1: Be brief. }", ""),
    ] {
        let model = Scripted::new().step("writer", ["A"]).step("reviewer", [Verdict::proceed()]);
        run(&flow, &model).await;
        systems.push(system(&model.requests()[1]));
    }
    assert_snapshot!(systems.join("\n\n"), @r#"
    Judge.

    The draft must meet each of these rules:
    - B-1: Be brief.

    Answer with one JSON object, with these fields:
    - feedback (string): What to change, where and how.
    - failed (list of "B-1"): The ids of the broken rules.
    - score (integer, 0 to 100): How good the draft is.
    - action ("proceed" or "retry"): proceed only if it is fit to use.

    Judge.

    Answer with one JSON object, with these fields:
    - feedback (string): What to change, where and how.
    - score (integer, 0 to 100): How good the draft is.
    - action ("proceed" or "retry" or "alert"): proceed if it is fit to use, retry if a rewrite can mend it, alert if it needs a person.
    "#);
}

#[tokio::test]
async fn context_can_be_the_transcript_or_nothing() {
    let flow = "inputs: { request: string }
steps:
  plan: { role: agent, output: { angle: string }, next: writer }
  writer: { role: writer, next: alone }
  alone: { role: agent, context: none, prompt: 'Count: {{ draft }}', set: { draft: Changed }, next: all }
  all: { role: reviewer, context: transcript, next: end }";
    let model = Scripted::new()
        .step("plan", [json!({ "angle": "calm" })])
        .step("writer", ["A"])
        .step("alone", ["1"]);
    run(flow, &model.clone().step("all", [Verdict::proceed()])).await;
    assert_snapshot!(model.requests()[1..].iter().map(brief).collect::<Vec<_>>().join("\n====\n"), @r#"
    <request>
    Write about tea.
    </request>

    <answer from="plan">
    {"angle":"calm"}
    </answer>
    ====
    Count: A
    ====
    <request>
    Write about tea.
    </request>

    <answer from="plan">
    {"angle":"calm"}
    </answer>

    <answer from="writer">
    A
    </answer>

    <answer from="alone">
    1
    </answer>

    <draft>
    Changed
    </draft>
    "#);
}

#[tokio::test]
async fn no_sampling_parameter_is_sent_unless_the_flow_sets_it() {
    let flow = GATED.replace(
        "role: writer",
        "role: writer, temperature: 0.2, max_tokens: 90, reasoning_effort: low",
    );
    let model = Scripted::new().step("writer", ["A"]).step("reviewer", [Verdict::proceed()]);
    run(&flow, &model).await;
    let sampling: Vec<_> = model
        .requests()
        .into_iter()
        .map(|request| (request.temperature, request.max_tokens, request.reasoning_effort))
        .collect();
    assert_eq!(sampling, [(Some(0.2), Some(90), Some("low".to_owned())), (None, None, None)]);
}
