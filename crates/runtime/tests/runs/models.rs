//! Which model stands behind a step, and what it costs. Nothing here opens a connection.

use redraft_runtime::{Budget, Builder, Error, Scripted, Verdict, json};

use crate::{CONTENT_GENERATOR, GATED, builder, ending, load, run};

const PRICED: &str = "models:
  default: { model: openai/house, price: { input: 2, output: 10 }, max_tokens: 500, max_input_tokens: 1000 }
";

fn with_env(variables: &'static [(&str, &str)]) -> Builder {
    builder().env(|name| {
        variables.iter().find(|(other, _)| *other == name).map(|(_, value)| (*value).to_owned())
    })
}

async fn refusal(builder: Builder, yaml: &str) -> String {
    let (runtime, flow) = load(builder, yaml);
    let Err(Error::Model(error)) = runtime.run(&flow, json!({ "request": "Tea" })).await else {
        panic!("not refused")
    };
    error.message
}

#[test]
fn the_dollar_bound_is_every_call_at_its_caps() {
    let (_, flow) = load(builder(), &format!("{PRICED}{GATED}"));
    assert!((flow.bound().usd.unwrap() - 18.0 * (1000.0 * 2.0 + 500.0 * 10.0) / 1e6).abs() < 1e-7);
    let (_, uncapped) =
        load(builder(), &format!("{}{GATED}", PRICED.replace(", max_tokens: 500", "")));
    assert_eq!(uncapped.bound().usd, None);
}

#[tokio::test]
async fn usage_is_priced_by_the_flow() {
    let model = Scripted::new().step("writer", ["A"]).step("reviewer", [Verdict::proceed()]);
    let usage = json!(run(&format!("{PRICED}{GATED}"), &model).await.usage);
    let figure = |name: &str| usage[name].as_f64().unwrap();
    assert!(
        (figure("usd") - (figure("input_tokens") * 2.0 + figure("output_tokens") * 10.0) / 1e6)
            .abs()
            < 1e-12
    );
    assert_eq!(model.requests()[0].max_tokens, Some(500));
}

#[tokio::test]
async fn a_prompt_over_the_cap_is_not_sent() {
    let model = Scripted::new().step("writer", ["word ".repeat(380)]);
    let result = run(&format!("{}{GATED}", PRICED.replace("1000", "400")), &model).await;
    assert!(ending(&result).ends_with("in 1 calls"));
    assert!(result.error.unwrap().contains("over the model's `max_input_tokens` of 400"));
}

#[tokio::test]
async fn a_named_model_is_never_swapped_for_another() {
    let yaml = format!("models: {{ default: anthropic/some-model }}\n{GATED}");
    assert!(
        refusal(with_env(&[("OPENAI_API_KEY", "sk-test")]), &yaml)
            .await
            .contains("ANTHROPIC_API_KEY")
    );
}

#[tokio::test]
async fn a_missing_variable_is_named_before_the_first_call_but_does_not_fail_the_check() {
    let yaml = format!(
        "models: {{ default: {{ model: openai/x, base_url: '{{{{ env.HOUSE_URL }}}}/v1' }} }}\n{GATED}"
    );
    assert!(refusal(builder(), &yaml).await.contains("HOUSE_URL"));
}

#[tokio::test]
async fn with_no_key_and_no_local_model_nothing_pretends_to_answer() {
    assert!(refusal(builder(), GATED).await.starts_with("no model to call"));
}

#[test]
fn open_models_come_from_the_first_key_and_say_so() {
    let (_, flow) = load(with_env(&[("OPENAI_API_KEY", "sk-test")]), CONTENT_GENERATOR);
    assert!(flow.model_notice().unwrap().starts_with("OPENAI_API_KEY is set: using openai/"));
    assert!(flow.bound().usd.unwrap() > 0.0);
}

#[test]
fn a_forced_model_does_not_inherit_the_price_of_the_one_it_replaces() {
    let yaml = format!("{PRICED}{GATED}");
    let (_, flow) = load(with_env(&[("REDRAFT_MODEL", "openai/other")]), &yaml);
    assert_eq!((flow.bound().usd, flow.model_notice()), (None, None));
    assert!(load(builder().model_name("openai/house"), &yaml).1.bound().usd.is_some());
}

/// Opening a batch opens the flow's models, and calls none.
#[tokio::test]
async fn a_forced_model_takes_no_text_from_a_flows_own_server_to_another() {
    const KEY: (&str, &str) = ("OPENAI_API_KEY", "sk-test");
    let house = "{ model: openai/house, base_url: 'https://house.example/v1' }";
    let yaml = format!("models: {{ default: {house} }}\n{GATED}");
    let cases: [(&'static [_], _, _); 6] = [
        (&[KEY], "openai/gpt-4o", false),
        (&[KEY, ("OPENAI_BASE_URL", "https://other.example/v1")], "openai/gpt-4o", false),
        (&[], "ollama/qwen3:cloud", false),
        (&[KEY, ("OPENAI_BASE_URL", "https://house.example/v2")], "openai/other", true),
        (&[KEY], "openai/house", true),
        (&[], "ollama/qwen3", true),
    ];
    for (variables, forced, is_allowed) in cases {
        let (runtime, flow) = load(with_env(variables).model_name(forced), &yaml);
        let refusal = runtime.batch("rows", &flow, Budget::default()).await.err();
        assert_eq!(refusal.is_none(), is_allowed, "{forced}: {refusal:?}");
        assert!(refusal.is_none_or(|error| error.to_string().contains("another server")));
    }
}

#[test]
fn an_unknown_provider_is_a_problem_of_the_flow() {
    let problems = builder()
        .build()
        .unwrap()
        .load_str("f", &format!("models: {{ default: opnai/gpt-4o }}\n{GATED}"))
        .unwrap_err();
    assert_eq!(json!(problems.diagnostics())[0]["hint"], "did you mean `openai`?");
    assert!(
        builder()
            .model_name("gpt-4o")
            .build()
            .err()
            .unwrap()
            .to_string()
            .contains("`provider/name`")
    );
}
