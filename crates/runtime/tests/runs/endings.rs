//! Running out is a result, and rejected work is never passed off.

use redraft_runtime::{Line, Scripted, Verdict, json};

use crate::{CONTENT_GENERATOR, GATED, drafts, ending, run, scored};

const UNGUARDED: &str = "steps:
  supervisor: { role: supervisor, routes: { WRITER: writer, REVIEWER: reviewer, FINISH: finalizer } }
  writer: { role: writer, next: { to: supervisor, max: 5, exhausted: finalizer } }
  reviewer: { role: reviewer, next: { to: supervisor, max: 5, exhausted: finalizer } }
  finalizer: { role: finalizer, next: end }";

fn retries() -> Scripted {
    Scripted::new().otherwise(|_| Verdict::retry("Again."))
}

#[tokio::test]
async fn state_that_doubles_or_nests_with_each_round_fails_its_step() {
    for (value, cause) in [("[state.x, state.x]", "over 16 MiB"), ("[state.x]", "nested more than")]
    {
        let flow = format!(
            "state: {{ x: {} }}
steps: {{ a: {{ set: {{ x: '{{{{ {value} }}}}' }}, next: {{ to: a, max: 5000 }} }} }}",
            "x".repeat(10_000)
        );
        let error = crate::run(&flow, &Scripted::new()).await.error.unwrap();
        assert!(error.contains(cause), "{error}");
    }
}

#[tokio::test]
async fn a_draft_that_passes_is_approved() {
    let model = Scripted::new()
        .step("writer", drafts(2))
        .step("reviewer", [Verdict::retry("More."), Verdict::proceed()]);
    let result = run(GATED, &model).await;
    assert_eq!(ending(&result), r#"completed approved "Draft 2" in 4 calls"#);
    assert_eq!(result.path.join(" "), "writer reviewer writer reviewer");
    let sha256_of_draft_2 = "0d607e1946e37c896b074c9cbe5aee8a2da7f4ee07712d045216ba4a5efc460a";
    assert_eq!(result.gates[0].draft_sha256.as_deref(), Some(sha256_of_draft_2));
}

#[tokio::test]
async fn the_shipped_flow_can_take_all_23_steps_of_its_bound() {
    let model = retries()
        .step("supervisor", (0..11).map(|turn| Line::route(["WRITER", "REVIEWER"][turn % 2])));
    let model = model.step("writer", drafts(6)).step("finalizer", ["Final"]);
    let (_, flow) = crate::load(crate::builder(), CONTENT_GENERATOR);
    assert_eq!((flow.bound().steps, flow.bound().calls), (23, 69));
    assert_eq!(
        ending(&run(CONTENT_GENERATOR, &model).await),
        r#"escalated/loop_limit "Final" in 23 calls"#
    );
}

#[tokio::test]
async fn a_supervisor_that_always_picks_the_writer_stops_at_the_bound() {
    let model = Scripted::new()
        .otherwise(|_| Line::route("WRITER"))
        .step("writer", drafts(6))
        .step("finalizer", ["Final"]);
    assert_eq!(
        ending(&run(UNGUARDED, &model).await),
        r#"escalated/loop_limit "Final" in 13 calls"#
    );
}

#[tokio::test]
async fn a_finalizer_keeps_the_approval_only_if_it_changes_nothing() {
    for (last, expected) in [
        ("Draft 1", r#"completed approved "Draft 1" in 6 calls"#),
        ("Draft 1!", r#"completed "Draft 1!" in 6 calls"#),
    ] {
        let model =
            Scripted::new().step("supervisor", ["WRITER", "REVIEWER", "FINISH"].map(Line::route));
        let model = model
            .step("writer", drafts(1))
            .step("reviewer", [Verdict::proceed()])
            .step("finalizer", [last]);
        assert_eq!(ending(&run(CONTENT_GENERATOR, &model).await), expected);
    }
}

#[tokio::test]
async fn a_writer_that_repeats_itself_stalls_after_the_second_draft() {
    let model = retries().step("writer", ["Same"; 21]);
    let result = run(&GATED.replace("max: 2", "max: 20"), &model).await;
    assert_eq!(ending(&result), r#"escalated/stalled "Same" in 3 calls"#);
}

#[tokio::test]
async fn a_rejected_draft_cannot_pass_by_being_sent_in_again() {
    let verdicts = [Verdict::retry("No."), Verdict::retry("No."), Verdict::proceed()];
    let model = Scripted::new().step("writer", ["A", "B", "A"]).step("reviewer", verdicts);
    assert_eq!(ending(&run(GATED, &model).await), r#"escalated/stalled "A" in 5 calls"#);
}

#[tokio::test]
async fn fixed_rounds_end_normally_even_if_the_writer_repeats_itself() {
    let flow = "steps: { write: { role: writer, next: [{ when: visits.write < 3, to: write, max: 9 }, end] } }";
    assert_eq!(
        ending(&run(flow, &Scripted::new().otherwise(|_| "Same")).await),
        r#"completed "Same" in 3 calls"#
    );
}

#[tokio::test]
async fn a_spent_loop_returns_the_best_draft_with_its_verdict() {
    let verdicts = [40, 75, 50].map(|score| scored(score, Verdict::proceed()));
    let model = Scripted::new().step("writer", drafts(3)).step("reviewer", verdicts);
    let result =
        run(&GATED.replace("role: reviewer", "role: reviewer, min_score: 80"), &model).await;
    assert_eq!(ending(&result), r#"escalated/loop_limit "Draft 2" in 6 calls"#);
    assert_eq!(
        (result.gates[0].score, result.gates[0].feedback.trim()),
        (Some(75), "Scored 75; needs 80.")
    );
}

#[tokio::test]
async fn passing_more_gates_beats_a_higher_score() {
    let flow = "steps:
  writer: { role: writer, next: facts }
  facts: { role: reviewer, routes: { proceed: brand, retry: end } }
  brand: { role: reviewer, routes: { proceed: end, retry: { to: again, max: 1 } } }
  again: { role: writer, next: second }
  second: { role: reviewer, next: { to: end, max: 0 } }";
    let model = Scripted::new()
        .step("writer", ["First"])
        .step("again", ["Second"])
        .step("facts", [scored(50, Verdict::proceed())]);
    let model = model
        .step("brand", [Verdict::retry("No.")])
        .step("second", [scored(99, Verdict::retry("No."))]);
    assert_eq!(ending(&run(flow, &model).await), r#"escalated/loop_limit "First" in 5 calls"#);
}

#[tokio::test]
async fn a_rewrite_must_pass_every_gate_again() {
    let flow = "steps:
  writer: { role: writer, next: facts }
  facts: { role: reviewer, routes: { proceed: brand, retry: end } }
  brand: { role: reviewer, routes: { proceed: end, retry: { to: fixer, max: 1 } } }
  fixer: { role: writer, next: brand }";
    let model = Scripted::new()
        .step("writer", ["First"])
        .step("fixer", ["Second"])
        .step("facts", [Verdict::proceed()]);
    let model = model.step("brand", [Verdict::retry("No."), Verdict::proceed()]);
    assert_eq!(ending(&run(flow, &model).await), r#"completed "Second" in 5 calls"#);
}

#[tokio::test]
async fn a_later_pass_clears_a_spent_loop() {
    let flow = GATED.replace("max: 2", "max: 0, exhausted: senior")
        + "  senior: { role: writer, next: reviewer2 }
  reviewer2: { role: reviewer, routes: { proceed: end, retry: end } }";
    let model = retries()
        .step("writer", ["First"])
        .step("senior", ["Second"])
        .step("reviewer2", [Verdict::proceed()]);
    assert_eq!(ending(&run(&flow, &model).await), r#"escalated/loop_limit "Second" in 4 calls"#);

    let flow = "steps:
  writer: { role: writer, next: { to: writer, max: 1, exhausted: reviewer } }
  reviewer: { role: reviewer, routes: { proceed: end, retry: end } }";
    let model = Scripted::new().step("writer", drafts(2)).step("reviewer", [Verdict::proceed()]);
    assert_eq!(ending(&run(flow, &model).await), r#"completed approved "Draft 2" in 3 calls"#);
}

#[tokio::test]
async fn ending_on_a_rejection_escalates_unless_the_gate_only_advises() {
    let routed = GATED.replace("{ to: writer, max: 2 }", "end");
    assert_eq!(
        ending(&run(&routed, &retries().step("writer", ["A"])).await),
        r#"escalated/rejected "A" in 2 calls"#
    );
    let advised = routed.replace("routes: { proceed: end, retry: end }", "next: end");
    assert_eq!(
        ending(&run(&advised, &retries().step("writer", ["A"])).await),
        r#"completed "A" in 2 calls"#
    );
}

#[tokio::test]
async fn an_alert_ends_the_run_even_where_it_was_not_offered() {
    let model = Scripted::new()
        .step("writer", ["A"])
        .step("reviewer", [Verdict::alert("The brief is unlawful.")]);
    assert_eq!(ending(&run(GATED, &model).await), r#"escalated/alert "A" in 2 calls"#);
}

#[tokio::test]
async fn a_broken_rule_is_no_pass() {
    let flow = GATED
        .replace("role: reviewer", "role: reviewer, rules: { B-1: Be brief., B-2: Be kind. }")
        .replace("max: 2", "max: 0");
    let verdict =
        json!({ "feedback": "Curt.", "failed": ["B-2"], "score": 95, "action": "proceed" });
    let result =
        run(&flow, &Scripted::new().step("writer", ["A"]).step("reviewer", [verdict])).await;
    assert_eq!(ending(&result), r#"escalated/loop_limit "A" in 2 calls"#);
    assert_eq!(result.gates[0].failed, ["B-2"]);
    assert!(result.gates[0].rules_sha256.is_some());
}

#[tokio::test]
async fn a_supervisor_with_every_route_closed_is_not_asked() {
    let flow = "steps: { boss: { role: supervisor, routes: { DONE: { to: end, when: draft } } } }";
    assert_eq!(ending(&run(flow, &Scripted::new()).await), "escalated/no_route null in 0 calls");
}
