use crate::{load, problems};

const STEPS: &str = "steps: { a: { role: writer, next: end } }";

#[test]
fn only_caps_on_default_or_fast_can_do_without_a_model() {
    let check = |entry: &str| problems(&format!("models: {{ {entry} }}\n{STEPS}"));
    assert_eq!(check("default: { max_tokens: 9 }, fast: { max_input_tokens: 9 }"), "");
    for entry in ["house: { max_tokens: 9 }", "default: { base_url: 'http://h' }"] {
        assert!(check(entry).contains("has no `model`"), "{entry}");
    }
    assert_eq!(check("default: { modle: a/b }").lines().count(), 1);
}

#[test]
fn the_caps_of_a_sub_flow_do_not_hide_its_parents_model() {
    let child = format!("{{ models: {{ default: {{ max_tokens: 9 }} }}, {STEPS} }}");
    let flow =
        format!("models: {{ default: a/b }}\nsteps: {{ s: {{ flow: {child}, next: end }} }}");
    let flow = load(&flow).unwrap();
    let entry = flow.all_steps().find_map(|step| step.role()?.model_entry.as_ref()).unwrap();
    assert_eq!(entry.model.as_ref().unwrap().literal(), Some("a/b"));
}
