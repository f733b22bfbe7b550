//! Going on after a failure or a spent loop.

use redraft_runtime::agents::{ModelError, ModelErrorKind};
use redraft_runtime::{Budget, Line, Meaning, Method, Role, Scripted, Verdict, json};

use crate::{GATED, begin, brief, builder, drafts, ending, finish, refusal, scored};

#[tokio::test]
async fn an_outage_costs_no_finished_call() {
    let outage = Line::from(ModelError::new(ModelErrorKind::Unavailable, "503"));
    let model = Scripted::new()
        .step("writer", drafts(1))
        .step("reviewer", [outage, Verdict::proceed().into()]);
    let (runtime, result) = begin(builder().model(model), GATED, "").await;
    assert_eq!(ending(&result), r#"failed "Draft 1" in 1 calls"#);
    let result = finish(runtime.resume(&result.id)).await;
    assert_eq!(
        (ending(&result).as_str(), result.error),
        (r#"completed approved "Draft 1" in 2 calls"#, None)
    );
}

#[tokio::test]
async fn a_resume_starts_with_fresh_repairs() {
    let replies = ["junk"; 5].map(Line::from).into_iter().chain([Verdict::proceed().into()]);
    let model = Scripted::new().step("writer", drafts(1)).step("reviewer", replies);
    let (runtime, result) = begin(builder().model(model.clone()), GATED, "").await;
    assert_eq!(
        ending(&finish(runtime.resume(&result.id)).await),
        r#"completed approved "Draft 1" in 7 calls"#
    );
    assert_eq!(model.requests()[4], model.requests()[1]);
}

#[tokio::test]
async fn a_run_with_nothing_to_do_is_returned_as_it_is() {
    let model = Scripted::new().step("writer", drafts(1)).step("reviewer", [Verdict::proceed()]);
    let (runtime, result) = begin(builder().model(model), GATED, "").await;
    assert_eq!(finish(runtime.resume(&result.id[..6])).await, result);
    assert!(
        refusal(runtime.resume("last").more(1))
            .await
            .starts_with("no loop of this run has run out")
    );
    assert_eq!(refusal(runtime.resume("zzz")).await, "there is no run `zzz`");
}

#[tokio::test]
async fn more_rounds_go_back_to_the_spent_edge_with_the_best_draft() {
    let flow = GATED.replace("max: 2", "max: 1, exhausted: polish")
        + "  polish: { role: finalizer, next: end }";
    let verdicts = [
        scored(70, Verdict::retry("Close.")),
        scored(20, Verdict::retry("Worse.")),
        Verdict::retry("No."),
        Verdict::proceed(),
    ];
    let model = Scripted::new()
        .step("writer", drafts(4))
        .step("reviewer", verdicts)
        .step("polish", ["Polished", "Polished again"]);
    let (runtime, result) = begin(builder().model(model.clone()), &flow, "").await;
    assert_eq!(ending(&result), r#"escalated/loop_limit "Polished" in 5 calls"#);

    assert_eq!(
        ending(&finish(runtime.resume("last").more(1)).await),
        r#"escalated/loop_limit "Polished again" in 8 calls"#
    );
    assert!(brief(&model.requests()[5]).ends_with(
        "<draft>\nDraft 1\n</draft>\n\n<feedback>\nreviewer (retry): Close.\n</feedback>"
    ));
    assert_eq!(
        ending(&finish(runtime.resume("last").more(5)).await),
        r#"completed approved "Draft 4" in 10 calls"#
    );
}

#[tokio::test]
async fn a_stalled_run_can_be_given_more_rounds() {
    let model = Scripted::new()
        .step("writer", ["A", "A", "B"])
        .step("reviewer", [Verdict::retry("No."), Verdict::proceed()]);
    let (runtime, _) = begin(builder().model(model), GATED, "").await;
    assert_eq!(
        ending(&finish(runtime.resume("last").more(1)).await),
        r#"completed approved "B" in 5 calls"#
    );
}

#[tokio::test]
async fn a_run_keeps_its_own_copy_of_its_flow_and_files() {
    let folder = tempfile::tempdir().unwrap();
    let flow = GATED.replace("role: reviewer", "role: reviewer, rules: rules.yaml");
    std::fs::write(folder.path().join("flow.yaml"), flow).unwrap();
    std::fs::write(folder.path().join("rules.yaml"), "A-1: Be brief.").unwrap();
    let model = Scripted::new().step("writer", drafts(1)).step("reviewer", [Verdict::proceed()]);
    let runtime = builder().model(model.clone()).build().unwrap();
    let flow = runtime.load(folder.path().join("flow.yaml")).unwrap();
    finish(runtime.start(&flow, json!({ "request": "Tea" }), "calls=1".parse().unwrap())).await;
    drop(folder);

    assert!(
        finish(runtime.resume("last").budget(Budget { calls: Some(2), ..Budget::default() }))
            .await
            .approved
    );
    assert!(crate::system(&model.requests()[1]).contains("A-1: Be brief."));
}

#[tokio::test]
async fn a_run_whose_role_has_changed_is_refused_rather_than_misread() {
    #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
    struct Titled {
        title: String,
    }
    struct Titler;
    impl Role for Titler {
        type Output = Titled;
        const MEANING: Meaning = Meaning::Draft;
        fn method(self) -> Method<Titled> {
            Method::model("Title.", |brief| brief)
        }
    }
    let folder = tempfile::tempdir().unwrap();
    let store = || {
        builder()
            .journal(folder.path().join("runs.db"))
            .model(Scripted::new().step("writer", drafts(1)))
    };
    begin(store(), GATED, "").await;
    let changed = store().role("writer", Titler).build().unwrap();
    assert!(
        refusal(changed.resume("last")).await.contains("a role that it uses must have changed")
    );
}
