//! Inputs that are refused before anything is paid for.

use redraft_runtime::{Budget, Scripted, Status, json};

use crate::{builder, finish, load, refusal};

#[tokio::test]
async fn a_negative_input_bounds_no_loop() {
    let yaml = "inputs: { rounds: { type: integer, maximum: 3 } }
steps:
  again: { next: { to: again, max: inputs.rounds } }";
    let (runtime, flow) = load(builder(), yaml);
    let start = |rounds| runtime.start(&flow, json!({ "rounds": rounds }), Budget::default());
    let expected = "input `rounds` is not valid: it bounds a loop, and -1 is below 0";
    assert_eq!(refusal(start(-1)).await, expected);
    assert_eq!(finish(start(0)).await.path.len(), 1);
}

#[tokio::test]
async fn a_negative_bound_for_a_sub_flow_is_refused_at_once_unless_the_flow_may_cope() {
    let yaml = "inputs: { tries: integer }
steps:
  first: { next: sub }
  sub:
    with: { rounds: '{{ inputs.tries }}' }
    flow:
      inputs: { rounds: { type: integer, maximum: 3 } }
      steps: { again: { next: [{ when: visits.again > 1, to: again, max: inputs.rounds }, end] } }
    next: end";
    let (runtime, flow) = load(builder(), yaml);
    let start = runtime.start(&flow, json!({ "tries": -1 }), Budget::default());
    let expected = "input `tries` is not valid: it bounds a loop, and -1 is below 0";
    assert_eq!(refusal(start).await, expected);
    for coping in [
        yaml.replace("inputs.tries", "inputs.tries + 1"),
        yaml.replace("next: sub", "next: [{ when: inputs.tries < 0, to: end }, sub]"),
    ] {
        let (runtime, flow) = load(builder(), &coping);
        let start = runtime.start(&flow, json!({ "tries": -1 }), Budget::default());
        assert_eq!(finish(start).await.status, Status::Completed);
    }
}

#[tokio::test]
async fn too_many_items_are_refused_at_once_unless_the_flow_may_cope() {
    let yaml = "inputs: { items: { type: array } }
state: { most: 2 }
steps:
  writer: { role: writer, next: NEXT }
  each: { flow: { steps: { idle: { next: end } } }, for_each: 'LIST', max_items: 2, next: end }";
    let guarded = "[{ to: each, when: inputs.items | length < 3 }, end]";
    for (next, list, is_refused) in [
        ("each", "inputs.items", true),
        ("each", "inputs.items | sort", true),
        ("each", "inputs.items[:state.most]", false),
        (guarded, "inputs.items", false),
    ] {
        let model = Scripted::new().step("writer", ["A"]);
        let yaml = yaml.replace("NEXT", next).replace("LIST", list);
        let (runtime, flow) = load(builder().model(model), &yaml);
        let start = runtime.start(&flow, json!({ "items": [1, 2, 3] }), Budget::default());
        if is_refused {
            let expected = format!("`{list}` has 3 items, and `max_items` of `each` is 2");
            assert_eq!(refusal(start).await, expected);
        } else {
            assert_eq!(finish(start).await.status, Status::Completed, "{yaml}");
        }
    }
}
