//! Gates with no model.

use redraft_runtime::{Budget, Line, RunResult, Scripted, json};

use crate::{brief, builder, ending, load, refusal, run};

fn checked(check: &str) -> String {
    format!(
        "steps:\n  writer: {{ role: writer, next: gate }}\n  gate: {{ {check}, routes: {{ proceed: end, retry: end }} }}"
    )
}

async fn verdict(check: &str, draft: impl Into<Line>) -> String {
    let RunResult { gates, error, .. } =
        run(&checked(check), &Scripted::new().step("writer", [draft])).await;
    error.unwrap_or_else(|| {
        format!(
            "{} {} {:?}\n{}",
            gates[0].action,
            gates[0].score.unwrap(),
            gates[0].failed,
            gates[0].feedback
        )
    })
}

const RULES: &str = "rules: {
    R-1: { assert: draft | words > 2, feedback: 'Only {{ draft | words }} words.' },
    R-2: { assert: \"draft | matches('[.]$')\" },
    R-3: { assert: \"'poison' not in draft\", feedback: Unsafe., action: alert } }";

#[tokio::test]
async fn every_broken_rule_is_reported_together_and_reaches_the_writer() {
    let check = format!("check: {{ {RULES} }}");
    assert_eq!(
        verdict(&check, "Tea").await,
        "retry 33 [\"R-1\", \"R-2\"]\nR-1: Only 1 words.\nR-2: `draft | matches('[.]$')` does not hold"
    );
    assert_eq!(verdict(&check, "Tea is poison.").await, "alert 66 [\"R-3\"]\nR-3: Unsafe.");

    let model = Scripted::new().step("writer", ["Tea", "Tea is good."]);
    let result =
        run(&checked(&check).replace("retry: end", "retry: { to: writer, max: 1 }"), &model).await;
    assert_eq!(ending(&result), r#"completed approved "Tea is good." in 2 calls"#);
    assert!(brief(&model.requests()[1]).contains("R-1: Only 1 words."));
}

#[tokio::test]
async fn a_score_below_the_bar_is_a_retry_and_one_that_is_no_number_is_no_pass() {
    assert_eq!(
        verdict("min_score: 80, check: { score: draft | length * 26.6 }", "Tea").await,
        "retry 79 []\nScored 79; needs 80. "
    );
    assert_eq!(
        verdict("check: { score: draft }", "Tea").await,
        "step `gate` failed: the score `draft` is not a number"
    );
    assert!(
        verdict("check: { rules: { A: { assert: 1 + draft } } }", "Tea")
            .await
            .starts_with("step `gate` failed: rule `A`")
    );
}

#[tokio::test]
async fn a_schema_names_each_field_and_excuses_the_rules_that_count_on_it() {
    let check = "check: {
    schema: { type: object, properties: { title: { maxLength: 3 }, tags: { type: array } } },
    rules: { T: { assert: draft.tags | length > 0 } } }";
    let flow = checked(check).replace(
        "role: writer",
        "role: writer, output: { title: string, tags: { default: null } }",
    );
    let result =
        run(&flow, &Scripted::new().step("writer", [json!({ "title": "Green tea" })])).await;
    insta::assert_snapshot!(result.gates[0].feedback, @r#"
    schema: `draft.title` is longer than 3 characters; `draft.tags` is not of type "array"
    T: it cannot be checked until the draft fits the schema
    "#);
    assert!(
        verdict("check: { schema: { type: object } }", "Not JSON")
            .await
            .ends_with("`draft` is not of type \"object\"")
    );
    assert!(verdict("check: { schema: { type: object } }", "{}").await.starts_with("proceed"));
}

#[cfg(unix)]
mod commands {
    use super::{Budget, Scripted, builder, checked, json, load, refusal, verdict};

    fn shell(script: &str) -> String {
        format!("check: {{ command: {} }}", json!(["sh", "-c", script]))
    }

    #[tokio::test]
    async fn a_command_reads_the_draft_and_the_end_of_its_output_is_the_feedback() {
        assert_eq!(
            verdict("check: { command: [grep, -q, Tea] }", "Tea; $(exit 1)").await,
            "proceed 100 []\n"
        );
        assert_eq!(
            verdict(&shell("cat; echo bad >&2; exit 1"), "Tea").await,
            "retry 0 [\"command\"]\ncommand: Tea\nbad"
        );
        assert!(
            verdict(&shell("exit 3"), "Tea ".repeat(100_000))
                .await
                .ends_with("it refused the draft (exit status: 3)")
        );
        let long = verdict(&shell("seq 100000; exit 1"), "Tea").await;
        assert!(long.len() < 2_100 && long.ends_with("99999\n100000"));
    }

    #[tokio::test]
    async fn a_command_that_cannot_answer_has_not_passed() {
        assert!(
            verdict("check: { command: ['yes'] }", "Tea")
                .await
                .ends_with("it wrote more than 64 MiB")
        );
        assert!(
            verdict(&format!("timeout: 50ms, {}", shell("sleep 60")), "Tea")
                .await
                .ends_with("`timeout` of 50ms")
        );
    }

    #[tokio::test]
    async fn what_a_command_leaves_running_does_not_hold_up_the_run() {
        assert_eq!(
            verdict(&format!("timeout: 30s, {}", shell("sleep 60 & exit 0")), "Tea").await,
            "proceed 100 []\n"
        );
    }

    #[tokio::test]
    async fn a_command_runs_in_the_folder_of_its_flow() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("expected"), "Tea").unwrap();
        let runtime = builder().model(Scripted::new().step("writer", ["Tea"])).build().unwrap();
        let flow = runtime
            .load_str(
                folder.path().join("f.yaml"),
                &checked("check: { command: [cmp, expected, '-'] }"),
            )
            .unwrap();
        assert!(runtime.run(&flow, json!({})).await.unwrap().result().approved);
    }

    #[tokio::test]
    async fn a_missing_command_is_named_before_the_first_call() {
        let model = Scripted::new();
        let (runtime, flow) =
            load(builder().model(model.clone()), &checked("check: { command: [no-such-linter] }"));
        assert!(
            refusal(runtime.start(&flow, json!({}), Budget::default()))
                .await
                .contains("`no-such-linter` is not on the PATH")
        );
        assert!(model.requests().is_empty());
    }
}
