//! Iterations, and other flows.

use redraft_runtime::{Runtime, Scripted};
use serde_json::json;

use crate::drawing::{Drawing, assert_told, mention, pairs};
use crate::running::{counting, problems};

fn over(list: &str, message: &str) -> Drawing {
    let drawing = Drawing::new().llms("plan work").node(
        "each",
        "iteration",
        json!({ "iterationInput": list }),
    );
    let drawing = drawing.inside("each", "work").set("work", "llmUserMessage", message);
    drawing.wired("start>plan>each")
}

/// Answers with the first line that it is asked.
fn echoing() -> Scripted {
    Scripted::new()
        .otherwise(|it| it.messages[1].content.to_string().lines().next().unwrap().to_owned())
}

#[tokio::test]
async fn each_item_sees_the_flow_around_it_and_the_results_are_joined() {
    let tasks = json!([{ "key": "tasks", "type": "jsonArray", "jsonSchema": r#"{"name": {"type": "string"}}"# }]);
    let drawing = over(
        &mention("plan.output.tasks"),
        "{{ $iteration.name }} {{ question }} {{ $flow.state.k }} {{ plan.output.tasks[0].name }}",
    );
    let drawing = drawing.set("plan", "llmStructuredOutput", tasks).set(
        "start",
        "startState",
        pairs(&[("k", "K")]),
    );
    assert!(drawing.import().yaml.contains("for_each: steps.plan.tasks\n"));
    assert!(drawing.import().yaml.contains("An item that fails stops the run"));
    let model = echoing().step("plan", [json!({ "tasks": [{ "name": "A" }, { "name": "B" }] })]);
    assert_eq!(drawing.run(model).await.ending(), "completed A Tea? K A\nB Tea? K A");
}

#[tokio::test]
async fn state_is_carried_from_item_to_item_and_out() {
    let drawing =
        over(r#"<p>["a", "{{ question }}", "c"]</p>"#, "{{ $flow.state.all }}{{ $iteration }}");
    let drawing = drawing.set("work", "llmUpdateState", pairs(&[("all", "{{ output }},")]));
    let drawing = drawing.set("start", "startState", pairs(&[("all", ">")]));
    let drawing = drawing
        .reply("done", "{{ $flow.state.all }} {{ each.output.iterationResults[1] }}")
        .wired("each>done");
    assert_eq!(drawing.run(echoing()).await.ending(), "completed >a,Tea?,c, >a,Tea?");
}

#[tokio::test]
async fn requests_go_in_order_and_their_replies_are_joined_as_json() {
    let drawing = over("[1, 2]", "").node(
        "get",
        "http",
        json!({ "url": "http://mock.test/{{ $iteration }}" }),
    );
    let ran = drawing.inside("each", "get").wired("work>get").run(counting()).await;
    let urls: Vec<_> = ran.sent().into_iter().map(|request| request.url).collect();
    assert_eq!(urls, ["http://mock.test/1", "http://mock.test/2"]);
    assert_eq!(
        ran.ending(),
        format!("completed {0}\n{0}", json!({ "items": [{ "id": 7 }], "ok": true }))
    );
}

#[tokio::test]
async fn a_loop_around_it_gets_every_item_each_time() {
    let drawing =
        over("[1, 2, 3]", "").set("work", "llmUpdateState", pairs(&[("last", "{{ output }}")]));
    let ran = drawing.jump("again", "each", 3).wired("each>again").run(counting()).await;
    assert_eq!(ran.ending(), "escalated work8\nwork9\nwork10");
}

#[tokio::test]
async fn an_empty_list_runs_nothing_and_prose_is_no_list() {
    assert_eq!(over("[]", "").run(counting()).await.order(), "plan");
    let import = over("a, {{ plan }}", "").import();
    assert_told(&import, "neither a JSON list");
    assert!(problems(&import).is_some());
}

#[tokio::test]
async fn text_is_read_as_a_json_list_and_never_letter_by_letter() {
    let through_state = over("{{ $flow.state.list }}", "{{ $iteration }}")
        .set("plan", "llmUpdateState", pairs(&[("list", "{{ plan }}")]))
        .set("work", "llmUpdateState", pairs(&[("last", "{{ output }}")]));
    for drawing in [over("{{ plan }}", "{{ $iteration }}"), through_state] {
        let ran = drawing.run(echoing().step("plan", [r#"["A", "B"]"#])).await;
        assert_eq!(ran.ending(), "completed A\nB");
        for no_list in ["A and B", r#""AB""#, r#"{"A": 1}"#] {
            let ran = drawing.run(echoing().step("plan", [no_list])).await;
            assert!(ran.ending().starts_with("failed"), "{}", ran.ending());
            assert_eq!(ran.order(), "plan");
        }
    }
}

#[tokio::test]
async fn another_flow_is_missing_until_it_is_imported_under_its_id() {
    let call = json!({ "executeFlowSelectedFlow": "1-2", "executeFlowInput": "On {{ question }}" });
    let import = Drawing::new().node("call", "executeFlow", call).wired("start>call").import();
    assert_told(&import, "`1-2.yaml`");
    let folder = tempfile::tempdir().unwrap();
    let runtime =
        Runtime::builder().env(|_| None).journal_in_memory().model(counting()).build().unwrap();
    let path = folder.path().join("outer.yaml");
    std::fs::write(&path, import.yaml).unwrap();
    assert!(runtime.load(&path).is_err());

    let inner = Drawing::new().reply("say", "{{ question }}!").wired("start>say").import();
    std::fs::write(folder.path().join("1-2.yaml"), inner.yaml).unwrap();
    let outcome = runtime.run(&runtime.load(&path).unwrap(), json!({ "question": "tea" })).await;
    assert_eq!(outcome.unwrap().result().to_string(), "On tea!");
}
