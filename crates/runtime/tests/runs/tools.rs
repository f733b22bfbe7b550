//! Steps that call tools.

use std::sync::{Arc, Mutex};

use redraft_runtime::agents::{ModelError, ModelErrorKind, Request, Speaker};
use redraft_runtime::{Builder, Line, Scripted, Status, ToolOutcome, Verdict, json};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{begin, builder, ending, finish, load, reruns};

const SHOP: &str = "inputs: { request: string }
steps:
  writer: { role: writer, tools: price, max_tool_calls: 2, next: end }
";

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Product {
    /// Its name in the catalogue.
    pub name: String,
}

/// The products whose price was asked for.
type Asked = Arc<Mutex<Vec<String>>>;

fn shop(model: &Scripted) -> (Builder, Asked) {
    let asked = Asked::default();
    let log = asked.clone();
    let builder = builder().model(model.clone()).tool("price", "A price.", move |it: Product| {
        log.lock().unwrap().push(it.name.clone());
        async move {
            match it.name.as_str() {
                "tea" => Ok(json!({ "usd": 4 })),
                "everything" => Ok(json!(format!("sk-shop-secret {}", "é".repeat(100_000)))),
                _ => Err("we do not sell that".into()),
            }
        }
    });
    (builder.tool("refund", "Pays money back.", async |_: Product| Ok("Paid.")), asked)
}

pub(crate) fn price_of(name: &str) -> Line {
    Line::calls([("price", json!({ "name": name }))])
}

fn results(request: &Request) -> Vec<String> {
    let turns = request.messages.iter().filter(|turn| turn.role == Speaker::Tool);
    turns.map(|turn| turn.content.to_string()).collect()
}

#[tokio::test]
async fn a_result_and_an_error_both_go_back_to_the_model() {
    let model = Scripted::new().step("writer", [price_of("gin"), price_of("tea"), "$4.".into()]);
    let (runtime, result) = begin(shop(&model).0, &SHOP.replace('2', "3"), "").await;

    assert_eq!(ending(&result), r#"completed "$4." in 3 calls"#);
    let last = &model.requests()[2];
    assert_eq!(results(last), ["Error: we do not sell that", r#"{"usd":4}"#]);
    let [offered] = &*last.tools else { panic!("only the listed tool is offered") };
    assert_eq!(
        offered.parameters["properties"]["name"]["description"],
        "Its name in the catalogue."
    );
    let history = runtime.journal().history("last").await.unwrap();
    let calls = history.steps[0].calls.iter().flat_map(|call| &call.tool_calls);
    let outcomes: Vec<_> = calls.map(|call| call.outcome).collect();
    assert_eq!(outcomes, [ToolOutcome::Failed, ToolOutcome::Answered]);
}

#[tokio::test]
async fn a_call_that_the_step_may_not_make_is_never_run() {
    let tea = || json!({ "name": "tea" });
    let calls =
        [("refund", tea()), ("price", json!("{ name")), ("price", json!({})), ("price", tea())];
    let model = Scripted::new().step("writer", [Line::calls(calls), "Unknown.".into()]);
    let (builder, asked) = shop(&model);
    begin(builder, &SHOP.replace('2', "3"), "").await;

    let last = &model.requests()[1];
    assert_eq!(
        results(last),
        [
            "Not run: there is no tool `refund`",
            "Not run: the arguments must be one JSON object",
            "Error: the arguments do not fit: missing field `name`",
            "Not run: the limit on tool calls is reached\n\n[No more tools can be called. Answer now, from what you have.]",
        ]
    );
    assert!(last.forbids_calls && asked.lock().unwrap().is_empty());
}

#[tokio::test]
async fn a_model_that_only_calls_tools_ends_at_the_bound() {
    let (builder, asked) = shop(&Scripted::new().otherwise(|_| price_of("tea")));
    let bound = load(builder.clone(), SHOP).1.bound();
    let (_, result) = begin(builder, SHOP, "").await;

    assert_eq!((bound.calls, result.usage.calls, asked.lock().unwrap().len()), (5, 5, 2));
    assert!(result.error.unwrap().ends_with("no tool can be called now"));
}

#[tokio::test]
async fn a_resume_repeats_no_finished_call() {
    let outage = ModelError::new(ModelErrorKind::Unavailable, "down");
    let model = Scripted::new().step("writer", [price_of("tea"), outage.into(), "$4.".into()]);
    let (builder, asked) = shop(&model);
    let (runtime, stopped) = begin(builder, SHOP, "").await;
    assert_eq!(stopped.status, Status::Failed);

    assert_eq!(finish(runtime.resume("last")).await.to_string(), "$4.");
    assert_eq!(*asked.lock().unwrap(), ["tea"]);
    assert_eq!(model.requests()[1], model.requests()[2]);
}

#[tokio::test]
async fn a_result_is_masked_and_cut() {
    let model = Scripted::new().step("writer", [price_of("everything"), "Done.".into()]);
    let yaml = format!("models: {{ default: {{ model: openai/x, api_key_env: SHOP }} }}\n{SHOP}");
    let builder = shop(&model).0.env(|name| (name == "SHOP").then(|| "sk-shop-secret".to_owned()));
    begin(builder, &yaml, "").await;

    let result = &results(&model.requests()[1])[0];
    assert!(result.starts_with("[redacted] é") && result.ends_with("has 200011 bytes]"));
    assert!(result.len() < 33_000);
}

#[tokio::test]
async fn gates_in_a_group_in_a_sub_flow_call_tools_and_still_get_repairs() {
    let yaml = "steps:
  inner:
    flow:
      steps:
        writer: { role: writer, next: gates }
        gates:
          parallel: { a: { role: reviewer, tools: price }, b: { role: reviewer, tools: price } }
          next: end
    next: end
";
    let lines = || [price_of("tea"), "junk".into(), Verdict::proceed().into()];
    let model = Scripted::new().step("writer", ["$4."]).step("a", lines()).step("b", lines());
    let (_, result) = begin(shop(&model).0, yaml, "").await;

    assert_eq!(ending(&result), r#"completed approved "$4." in 7 calls"#);
    let repair = model.requests().pop().unwrap();
    let turns: Vec<_> = repair.messages[2..].iter().map(|turn| turn.role).collect();
    assert_eq!(turns, [Speaker::Assistant, Speaker::Tool, Speaker::Assistant, Speaker::User]);
    assert!(repair.schema.is_some());
}

#[tokio::test]
async fn a_rerun_takes_recorded_results_and_calls_no_tool() {
    let lines = [price_of("tea"), "$4.".into(), price_of("tea"), "Four.".into(), price_of("gin")];
    let (builder, asked) = shop(&Scripted::new().step("writer", lines));
    let (runtime, _) = begin(builder, SHOP, "").await;
    let reworded = SHOP.replace("role: writer", "role: writer, prompt: Be brief.");

    assert_eq!(reruns::brief(&runtime, SHOP).await, "completed, not approved, 2 + 0");
    assert_eq!(reruns::brief(&runtime, &reworded).await, "completed, not approved, 0 + 2");
    assert_eq!(reruns::brief(&runtime, &reworded).await, "Tool, 0 + 1");
    assert_eq!(reruns::brief(&runtime, &SHOP.replace("price", "refund")).await, "Tool, 0 + 0");
    assert_eq!(*asked.lock().unwrap(), ["tea"]);
}

#[cfg(unix)]
mod servers {
    use redraft_runtime::Budget;

    use super::*;

    fn flow(server: &str) -> String {
        format!(
            "tools: {{ desk: {server} }}\nsteps: {{ w: {{ role: writer, tools: desk, next: end }} }}"
        )
    }

    #[tokio::test]
    async fn a_dead_or_silent_server_fails_its_step_before_the_model_is_paid() {
        for (server, why) in [
            ("{ command: [sh, -c, 'echo no database >&2; exit 3'] }", "no database"),
            ("{ command: [sleep, '60'], timeout: 50ms }", "did not greet within 50ms"),
        ] {
            let (_, result) = begin(builder().model(Scripted::new()), &flow(server), "").await;
            let error = result.error.unwrap();
            assert!(error.starts_with("step `w` failed: the tool server `desk`: "), "{error}");
            assert!(error.contains(why) && result.usage.calls == 0, "{error}");
        }
    }

    #[tokio::test]
    async fn a_missing_program_or_variable_is_named_before_the_run_starts() {
        for (server, why) in [
            ("{ command: [no-such-server] }", "`no-such-server` is not on the PATH"),
            ("{ url: '{{ env.DESK_URL }}' }", "DESK_URL is not set"),
        ] {
            let (runtime, flow) = load(builder().model(Scripted::new()), &flow(server));
            let refusal = crate::refusal(runtime.start(&flow, json!({}), Budget::default())).await;
            assert!(refusal.contains(why), "{refusal}");
        }
    }
}
