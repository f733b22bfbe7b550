//! State, conditions and results.

use redraft_runtime::{Budget, Line, Scripted, Verdict, json};

use crate::{GATED, builder, drafts, ending, load, run};

#[tokio::test]
async fn the_explicit_flow_takes_the_same_path_through_its_state() {
    let flow = include_str!("../../../../flows/content-generator-explicit.yaml");
    let model = Scripted::new()
        .step("supervisor", ["WRITER", "REVIEWER", "WRITER", "FINISH"].map(Line::route));
    let model = model
        .step("writer", drafts(2))
        .step("reviewer", [Verdict::retry("More.")])
        .step("finalizer", ["Final"]);
    let result = run(flow, &model).await;
    assert_eq!(ending(&result), r#"completed "Final" in 8 calls"#);
    let workers: Vec<&str> = result.path.iter().skip(2).step_by(3).map(|step| &**step).collect();
    assert_eq!(workers, ["writer", "reviewer", "writer", "finalizer"]);
}

#[tokio::test]
async fn a_set_sees_the_state_from_before_it_and_routing_the_state_after() {
    let flow = "state: { a: 0, b: 1 }
steps:
  step:
    set: { a: '{{ state.b }}', b: '{{ state.a + state.b }}' }
    next: [{ to: step, when: state.b < 50, max: 99 }, end]
result: { fibonacci: '{{ state.b }}', turns: '{{ visits.step }}' }";
    assert_eq!(
        ending(&run(flow, &Scripted::new()).await),
        r#"completed {"fibonacci":55,"turns":9} in 0 calls"#
    );
}

#[tokio::test]
async fn a_result_stands_beside_the_draft_that_was_approved() {
    let flow = format!("{GATED}result: 'Scored {{{{ gates.reviewer.score }}}}: {{{{ draft }}}}'");
    let result =
        run(&flow, &Scripted::new().step("writer", ["A"]).step("reviewer", [Verdict::proceed()]))
            .await;
    assert_eq!(ending(&result), r#"completed approved "Scored 100: A" in 2 calls"#);
    assert_eq!(json!(result.draft), "A");
}

#[tokio::test]
async fn a_draft_changed_by_set_loses_its_approval() {
    let flow = GATED.replace("proceed: end", "proceed: sign")
        + "  sign: { set: { draft: '{{ draft }} (signed)' }, next: end }";
    let result =
        run(&flow, &Scripted::new().step("writer", ["A"]).step("reviewer", [Verdict::proceed()]))
            .await;
    assert_eq!(ending(&result), r#"completed "A (signed)" in 2 calls"#);
}

#[tokio::test]
async fn without_a_draft_the_last_output_is_the_result() {
    let flow = "steps:
  sort: { role: agent, output: { kind: { enum: [bug, praise] } }, next: [{ to: reply, when: output.kind == 'bug' }, end] }
  reply: { role: agent, next: done }
  done: { next: end }";
    let model = Scripted::new()
        .step("sort", [json!({ "kind": "praise" }), json!({ "kind": "bug" })])
        .step("reply", ["Sorry."]);
    assert_eq!(ending(&run(flow, &model).await), r#"completed {"kind":"praise"} in 1 calls"#);
    assert_eq!(ending(&run(flow, &model).await), r#"completed "Sorry." in 2 calls"#);
}

#[tokio::test]
async fn an_input_can_set_a_max() {
    let flow = "inputs: { retries: { type: integer, maximum: 9 } }\nsteps: { step: { next: { to: step, max: inputs.retries } } }";
    let (runtime, flow) = load(builder(), flow);
    let run = runtime.start(&flow, json!({ "retries": 3 }), Budget::default()).await.unwrap();
    assert_eq!(run.result().await.unwrap().path.len(), 4);
}

#[tokio::test]
async fn a_template_that_fails_keeps_the_draft() {
    let flow = "steps: { writer: { role: writer, next: [{ to: end, when: draft + 1 }, end] } }";
    let result = run(flow, &Scripted::new().step("writer", ["A"])).await;
    assert_eq!(ending(&result), r#"failed "A" in 1 calls"#);
    assert!(
        result
            .error
            .unwrap()
            .starts_with("step `writer` failed: in `draft + 1`: invalid operation")
    );
}
