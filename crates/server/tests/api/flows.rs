//! Which files are served, and how they are described.

use redraft_runtime::Runtime;
use redraft_server::{Service, Settings};
use serde_json::{Value, json};

use crate::desk::{Desk, GATED, SIGNED, eventually, rejections, script, tea};

const RULED: &str = "steps:
  writer: { role: writer, next: reviewer }
  reviewer: { role: reviewer, rules: rules.yaml, next: end }";

fn names(list: &Value) -> Value {
    list["flows"].as_array().unwrap().iter().map(|flow| flow["name"].clone()).collect()
}

#[tokio::test]
async fn tests_rules_and_hidden_files_are_not_flows_and_an_edit_to_the_rules_reloads() {
    let files = [
        ("post.yaml", GATED),
        ("post.test.yaml", "cases: []"),
        (".post.yaml", "{"),
        ("ruled.yml", RULED),
        ("rules.yaml", "A-1: Be brief."),
        ("twin.yaml", &format!("name: post\n{SIGNED}")),
    ];
    let desk = Desk::held(&files, script([]), Settings::default()).await;
    let list = desk.get("/v1/flows").await.is(200);
    assert_eq!(names(&list), json!(["post", "ruled"]), "{list}");
    assert_eq!(list["problems"], json!({ "twin.yaml": "`post.yaml` has the name `post` already" }));
    assert_eq!(list["flows"][0]["bound"]["steps"], 4);
    assert_eq!(list["flows"][0]["inputs"]["required"], json!(["request"]));

    std::fs::write(desk.folder.path().join("rules.yaml"), "A-1: Be kind.").unwrap();
    eventually(async || desk.get("/v1/flows").await.json()["flows"][1] != list["flows"][1]).await;
}

#[tokio::test]
async fn a_run_of_a_flow_that_is_gone_can_be_read_but_not_resumed() {
    let desk = Desk::open(GATED, script(rejections())).await;
    let run = desk.start("?wait=true").await;
    std::fs::remove_file(desk.folder.path().join("post.yaml")).unwrap();
    eventually(async || names(&desk.get("/v1/flows").await.json()) == json!([])).await;

    desk.get(&run).await.is(200);
    let refusal =
        desk.post(&format!("{run}/resume"), json!({ "more": 1, "seen_calls": 4 })).await.is(409);
    assert!(refusal["error"]["message"].as_str().unwrap().contains("restore its file"));
}

#[tokio::test]
async fn a_folder_with_nothing_to_serve_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    for (path, why) in [("", "there is no flow to serve"), ("missing", "cannot read the folder")] {
        let runtime = Runtime::builder().env(|_| None).journal_in_memory().build().unwrap();
        let opened = Service::open(runtime, folder.path().join(path), Settings::default()).await;
        assert!(opened.err().unwrap().to_string().starts_with(why));
    }
}

#[tokio::test]
async fn the_description_fits_what_the_api_takes_and_gives() {
    let desk = Desk::open(GATED, script(rejections())).await;
    let description = desk.get("/openapi.json").await.is(200);
    let fits = |place: &Value, value: &Value| {
        let content = place["content"].as_object().unwrap().values().next().unwrap();
        let schema =
            json!({ "allOf": [content["schema"]], "components": description["components"] });
        jsonschema::is_valid(&schema, value)
    };
    let start = &description["paths"]["/v1/flows/post/runs"]["post"];
    assert!(fits(&start["requestBody"], &tea()));
    assert!(!fits(&start["requestBody"], &json!({ "inputs": { "request": 1 } })));
    assert!(!fits(&start["responses"]["200"], &json!({ "id": "a" })));

    let run = desk.start("?wait=true").await;
    assert!(fits(&start["responses"]["200"], &desk.get(&run).await.json()));
    assert!(fits(
        &start["responses"]["default"],
        &desk.post("/v1/flows/post/runs", json!({})).await.json()
    ));
    let follow = &description["paths"]["/v1/runs/{id}/events"]["get"]["responses"]["200"];
    for event in desk.get(&format!("{run}/events")).await.lines("data") {
        assert!(fits(follow, &serde_json::from_str(event).unwrap()), "{event}");
    }
}
