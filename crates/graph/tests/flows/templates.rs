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
fn plain_takes_out_markdown_and_nothing_else() {
    for (text, plain) in [
        ("## ***Yes***, `it` is", "Yes, it is"),
        ("- [a](http://b)\n> _c_ <b>d</b> ~~e~~", "a\nc d e"),
        ("```json\n{\"a_b\": 1}\n```", "{\"a_b\": 1}"),
        (" 2 * 3, #4, a_b_c, _d [e] \n", " 2 * 3, #4, a_b_c, _d [e] \n"),
    ] {
        assert_eq!(render("{{ inputs.text | plain }}", text).unwrap(), plain);
    }
}

#[test]
fn number_is_the_one_that_a_text_begins_with() {
    for (text, number) in [(" 8/10", 8.0), ("-.5e", -0.5), ("1e3x", 1e3), ("a 5", 0.0), ("", 0.0)] {
        assert_eq!(render("{{ inputs.text | number }}", text).unwrap(), json!(number), "{text}");
    }
}

#[test]
fn fromjson_reads_text_and_leaves_data() {
    let twice = "{{ inputs.text | fromjson | fromjson }}";
    assert_eq!(render(twice, r#"[{"a": 1}, null]"#).unwrap(), json!([{ "a": 1 }, null]));
    assert!(render(twice, "[1,").unwrap_err().to_string().contains("is not JSON"));
}

#[test]
fn endless_work_runs_out_of_fuel() {
    let template =
        "{% for a in range(9999) %}{% for b in range(9999) %}{{ b }}{% endfor %}{% endfor %}";
    assert!(render(template, "").unwrap_err().to_string().contains("too many instructions"));
}

#[test]
fn a_text_is_limited_in_size() {
    let longest = "x".repeat(64 << 20);
    assert!(render("{{ inputs.text }}", &longest).is_ok());
    for template in ["{{ 'a' ~ inputs.text }}", "a{{ inputs.text }}"] {
        let error = render(template, &longest).err().map(|error| error.to_string());
        assert_eq!(error.as_deref(), Some("the text is over 64 MiB"), "{template}");
    }
}

#[test]
fn what_would_overflow_the_stack_does_not_load() {
    let problems = |result: &str| {
        crate::problems(
            &json!({ "steps": { "a": { "next": "end" } }, "result": result }).to_string(),
        )
    };
    for chain in ["+1", "|trim", " or 1", "[0]", "|default(1, true)"] {
        let expression = format!("{{{{ 1{} }}}}", chain.repeat(50_000));
        assert!(problems(&expression).contains("over 1000 names and operators"));
    }
    assert!(problems("{% set n = namespace(s=[]) %}").contains("unknown function `namespace`"));
    assert_eq!(problems(&format!("{{{{ [{}] }}}}", "'a', 1, ".repeat(5_000))), "");
    assert_eq!(problems(&"{{ 1 + 1 }}".repeat(5_000)), "");
}
