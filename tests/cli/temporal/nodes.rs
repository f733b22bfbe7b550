//! Servers that share their runs.
#![cfg(feature = "server")]

use serde_json::{Value, json};

use super::cluster::{Cluster, id, in_time};
use crate::support::flows::SIGNED;
use crate::support::{Reply, Sandbox, Server, assert_has};

#[test]
#[ignore = "needs `temporal` on the PATH"]
fn any_node_has_the_events_the_inbox_and_the_keys_of_all() {
    let (cluster, model) = (Cluster::start(), Server::answering(|_| Reply::text("A post.")));
    let sandboxes = [(); 2].map(|()| Sandbox::with_flow(SIGNED));
    let options = ["--temporal", &cluster.address, "--name", "posts"];
    let [first, second] = sandboxes.each_ref().map(|sandbox| sandbox.serve(&options));
    let order = json!({ "inputs": { "request": "Tea" } });

    // There is no worker yet.
    let [started, repeated] = [&first, &second].map(|node| {
        let request = node.request("v1/flows/flow/runs", Some(&order));
        let answer = request.header("Idempotency-Key", "order-1").send().unwrap();
        serde_json::from_str::<Value>(&answer.error_for_status().unwrap().text().unwrap()).unwrap()
    });
    assert_eq!((id(&started), &started["status"]), (id(&repeated), &"running".into()));
    let run = format!("v1/runs/{}", id(&started));
    let live = first.request(&format!("{run}/events"), None).send().unwrap();
    let _worker = cluster.worker(&model);

    let events = second.get(&format!("{run}/events"));
    assert_has(&events, "run_stopped");
    // A stream that is idle for long has comments, to keep it alive.
    assert_eq!(events.replace(":\n\n", ""), live.text().unwrap().replace(":\n\n", ""));
    let unwanted = first.start_run("Coffee");
    second.stopped(&unwanted);
    in_time("the inbox", || second.get("v1/runs?status=waiting").matches("Send it?").count() == 2);

    let answer = json!({ "question": first.json(&run)["questions"][0]["id"], "approve": true });
    second.post(&format!("{run}/resume"), &answer, 202);
    assert_eq!(first.stopped(&run)["status"], "completed");
    first.post(&format!("{run}/resume"), &answer, 409);
    second.post(&format!("{unwanted}/cancel"), &json!({}), 200);
    assert_eq!(first.json(&unwanted)["status"], "cancelled");
    assert_eq!(model.count(), 2);

    let forgotten = first.stopped(&first.start_run("Cocoa"));
    cluster.tool(&["workflow", "terminate", "--workflow-id", id(&forgotten)]).exits(0);
    in_time("an empty inbox", || !first.get("v1/runs?status=waiting").contains("Send it?"));
}

#[test]
#[ignore = "needs `temporal` on the PATH"]
fn a_run_at_work_is_cancelled_from_another_node_or_with_temporals_own_tools() {
    let cluster = Cluster::start();
    let model = Server::answering(|_| Reply::Stall(String::new()));
    let sandboxes = [(); 2].map(|()| Sandbox::with_flow(SIGNED));
    let options = ["--temporal", &cluster.address, "--name", "posts"];
    let [first, second] = sandboxes.each_ref().map(|sandbox| sandbox.serve(&options));
    let _worker = cluster.worker(&model);
    let [ours, cancelled, terminated] = ["A", "B", "C"].map(|request| first.start_run(request));
    in_time("the calls", || model.count() == 3);

    second.post(&format!("{ours}/cancel"), &json!({}), 200);
    for (verb, run) in [("cancel", &cancelled), ("terminate", &terminated)] {
        let id = run.trim_start_matches("v1/runs/");
        cluster.tool(&["workflow", verb, "--workflow-id", id]).exits(0);
    }

    assert_eq!(first.stopped(&ours)["status"], "cancelled");
    assert_eq!(second.stopped(&cancelled)["status"], "cancelled");
    assert_has(second.stopped(&terminated)["error"].as_str().unwrap(), "ended from outside");
    assert_has(&first.post(&format!("{terminated}/resume"), &json!({}), 500).to_string(), "closed");
}
