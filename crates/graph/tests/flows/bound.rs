use std::fmt::Write;

use crate::load;

fn model_steps(yaml: &str) -> u64 {
    load(yaml).unwrap().worst_case(|step| step.role().is_some().into())
}

#[test]
fn a_retry_edge_with_max_two_allows_three_drafts() {
    let flow = "steps:
  writer: { role: writer, next: reviewer }
  reviewer: { role: reviewer, routes: { proceed: end, retry: { to: writer, max: 2 } } }";
    assert_eq!(model_steps(flow), 6);
}

#[test]
fn two_gates_share_one_writer() {
    let flow = "steps:
  writer: { role: writer, next: facts }
  facts: { role: reviewer, routes: { proceed: brand, retry: { to: writer, max: 2 } } }
  brand: { role: reviewer, routes: { proceed: end, retry: { to: writer, max: 2 } } }";
    assert_eq!(model_steps(flow), 2 * 2 + 3 * 3);
}

#[test]
fn only_the_dearer_branch_counts() {
    let flow = "steps:
  fork: { next: [{ to: long, when: draft }, short] }
  long: { role: agent, next: short }
  short: { role: agent, next: end }";
    assert_eq!(model_steps(flow), 2);
}

#[test]
fn an_input_counts_at_its_maximum() {
    let flow = "inputs: { rounds: { type: integer, default: 2, maximum: 10 } }
steps: { write: { role: writer, next: { to: write, max: inputs.rounds } } }";
    assert_eq!(model_steps(flow), 11);
}

#[test]
fn a_long_chain_of_loops_is_summed_without_being_unrolled() {
    let mut flow = "steps:\n".to_owned();
    for step in 0..300 {
        let after = if step == 299 { "end".to_owned() } else { format!("s{}", step + 1) };
        writeln!(
            flow,
            "  s{step}: {{ role: agent, next: {{ to: s{step}, max: 100000, exhausted: {after} }} }}"
        )
        .unwrap();
    }
    assert_eq!(model_steps(&flow), 300 * 100_001);
}

#[test]
fn overlapping_loops_each_repeat_the_steps_that_they_span() {
    let mut flow =
        "steps:\n  s0: { role: agent, next: s1 }\n  s1: { role: agent, next: s2 }\n".to_owned();
    for step in 2..400 {
        let after = if step == 399 { "end".to_owned() } else { format!("s{}", step + 1) };
        let back = format!("{{ to: s{}, max: 2, exhausted: {after} }}", step - 2);
        writeln!(flow, "  s{step}: {{ role: agent, next: {back} }}").unwrap();
    }
    assert_eq!(model_steps(&flow), 400 + 398 * 2 * 3);
}
