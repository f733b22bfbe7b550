use redraft_graph::{TemplateError, Variable};
use serde_json::{Value, json};

use crate::load;

fn render(template: &str, text: &str) -> Result<Value, TemplateError> {
    let flow = json!({ "inputs": { "text": "string" }, "steps": { "a": { "role": "agent", "output": { "n": "integer" }, "next": "end" } }, "result": template });
    let scope = |variable: &Variable| {
        if matches!(variable, Variable::Input(_)) { text.into() } else { Value::Null }
    };
    load(&flow.to_string()).unwrap().result().unwrap().render(&scope)
}

#[test]
fn a_sole_expression_keeps_its_type() {
    assert_eq!(render("{{ inputs.text | words }}", "# Two - words").unwrap(), json!(2));
    assert_eq!(render("{{ 1 }} and {{ 2 }}", "").unwrap(), json!("1 and 2"));
    assert_eq!(render("{{ inputs }}", "x").unwrap(), json!({ "text": "x" }));
}

#[test]
fn literal_json_braces_are_sent_as_written() {
    let braces = r#"Answer like {"a": {"b": 1}} about "#;
    assert_eq!(
        render(&format!("{braces}{{{{ inputs.text }}}}"), "tea").unwrap(),
        json!(format!("{braces}tea"))
    );
}

#[test]
fn data_is_never_rendered_or_escaped() {
    assert_eq!(
        render("> {{ inputs.text }}", "{{ 1 + 1 }} <b>").unwrap(),
        json!("> {{ 1 + 1 }} <b>")
    );
}

#[test]
fn a_step_that_has_not_run_prints_as_nothing_and_data_as_json() {
    assert_eq!(
        render("[{{ steps.a }}|{{ steps.a.n }}|{{ [true, 'x'] }}]", "").unwrap(),
        json!(r#"[||[true,"x"]]"#)
    );
}

#[test]
fn matches_is_a_regular_expression() {
    assert_eq!(render("{{ inputs.text | matches('(?i)^tea') }}", "Tea time").unwrap(), json!(true));
    assert_eq!(render("{{ inputs.text is matches('^tea') }}", "Tea time").unwrap(), json!(false));
}

#[test]
fn endless_work_runs_out_of_fuel() {
    let template =
        "{% for a in range(9999) %}{% for b in range(9999) %}{{ b }}{% endfor %}{% endfor %}";
    assert!(render(template, "").unwrap_err().to_string().contains("fuel"));
}
