//! An accepted run outlives its server.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};

use redraft_runtime::{Filter, Runtime};
use serde_json::json;

use crate::support::flows::{ONE_WRITER, REVIEW_LOOP};
use crate::support::{Reply, Sandbox, Server, assert_has, eventually};

fn proceed() -> Reply {
    Reply::verdict("proceed", 90, "Good.")
}

fn ids(events: &str) -> Vec<u64> {
    events.lines().filter_map(|line| line.strip_prefix("id: ")?.parse().ok()).collect()
}

#[test]
fn after_kill_9_it_finishes_its_running_and_queued_runs_and_no_others() {
    let stall = || Reply::Stall(String::new());
    let mut before_the_kill = [stall(), Reply::text("Kept."), stall()].into_iter();
    let server = Server::answering(move |request| {
        let is_review = request.body["response_format"].is_object();
        before_the_kill
            .next()
            .unwrap_or_else(|| if is_review { proceed() } else { Reply::text("New.") })
    });
    let sandbox = Sandbox::with_flow(REVIEW_LOOP).served_by(&server);
    let mut command_line = sandbox.run_command(&[]).spawn().unwrap();
    eventually("the command's call", || server.count() == 1);
    command_line.kill().and_then(|()| command_line.wait()).unwrap();

    let serving = sandbox.serve(&["--concurrency", "1"]);
    let runs = ["One", "Two", "Three"].map(|request| serving.start_run(request));
    eventually("the first review", || server.count() == 3);
    drop(serving);

    // The runs go on with their own copy of the flow.
    let sandbox = sandbox.file("flow.yaml", "steps: { only: { next: end } }");
    let serving = sandbox.serve(&["--concurrency", "1", "--queue", "0"]);
    for (run, output) in runs.iter().zip(["Kept.", "New.", "New."]) {
        let result = serving.stopped(run);
        assert!(result["approved"] == true && result["output"] == output, "{result}");
    }
    assert_eq!(server.count(), 8);
    assert_eq!(sandbox.runs(&[])[3]["interrupted"], true);

    let events = format!("{}/events", runs[0]);
    let rest = serving.request(&events, None).header("last-event-id", "4").send().unwrap();
    let (all, rest) = (serving.get(&events), rest.text().unwrap());
    assert_eq!(ids(&rest), ids(&all)[4..]);
    assert!(all.ends_with(&rest));
    assert_has(&rest, "run_resumed");
}

#[test]
fn a_graceful_stop_keeps_the_call_in_flight_and_a_named_server_goes_on_from_another_folder() {
    let ((asked, is_asked), (answer, answers)) = (mpsc::channel(), mpsc::channel());
    let server = Server::answering(move |_| {
        asked.send(()).unwrap();
        answers.recv().unwrap()
    });
    let sandbox = Sandbox::with_flow(REVIEW_LOOP).served_by(&server);
    let mut serving = sandbox.serve(&["--name", "desk"]);
    let run = serving.start_run("A bottle");
    let stream = serving.request(&format!("{run}/events"), None).send().unwrap();
    is_asked.recv().unwrap();

    serving.terminate();
    eventually("the stop", || sandbox.read("serve.log").contains("stopping"));
    answer.send(Reply::text("Kept.")).unwrap();
    assert_has(&stream.text().unwrap(), "Kept.");
    assert!(serving.child.wait().unwrap().success());
    assert_eq!(server.count(), 1);

    answer.send(proceed()).unwrap();
    let home = sandbox.path("redraft-home");
    let moved = Sandbox::with_flow(REVIEW_LOOP)
        .served_by(&server)
        .env("REDRAFT_HOME", home.to_str().unwrap());
    let result = moved.serve(&["--name", "desk"]).stopped(&run);
    assert!(result["approved"] == true && result["output"] == "Kept.", "{result}");
}

#[test]
fn a_run_that_kills_its_server_is_set_aside_and_the_others_finish() {
    let deadly = "steps:
  test:
    check: { command: [/bin/sh, -c, 'test -e mended || { echo >>deaths; kill -9 $PPID; }'] }
    next: end";
    let stalls = Arc::new(AtomicBool::new(true));
    let server = Server::answering({
        let stalls = stalls.clone();
        move |_| {
            if stalls.load(Ordering::SeqCst) {
                Reply::Stall(String::new())
            } else {
                Reply::text("Done.")
            }
        }
    });
    let sandbox = Sandbox::with_flow(ONE_WRITER).file("deadly.yaml", deadly).served_by(&server);
    let mut serving = sandbox.serve(&[]);
    let bystander = serving.start_run("A bottle");
    // The server may not live to answer.
    let _ = serving.request("v1/flows/deadly/runs", Some(&json!({}))).send();
    serving.child.wait().unwrap();

    for restart in 1..=6 {
        // The bystander is at work at the first deaths too.
        stalls.store(restart <= 2, Ordering::SeqCst);
        let mut doomed = sandbox.command(&["serve", ".", "--port", "0"]).spawn().unwrap();
        eventually("its death", || doomed.try_wait().unwrap().is_some());
    }

    let serving = sandbox.serve(&[]);
    assert_eq!(serving.stopped(&bystander)["output"], "Done.");
    let culprit = &serving.json("v1/runs?flow=deadly")[0];
    assert_has(culprit["error"].as_str().unwrap(), "died on each of the last 6 tries");
    assert_eq!(sandbox.read("deaths").lines().count(), 7);

    let _sandbox = sandbox.file("mended", "");
    let resume = format!("v1/runs/{}/resume?wait=true", culprit["id"].as_str().unwrap());
    assert_eq!(serving.post(&resume, &json!({}), 200)["status"], "completed");
}

#[test]
fn a_wait_in_the_queue_is_no_try() {
    let server = Server::answering(|_| Reply::Stall(String::new()));
    let sandbox = Sandbox::with_flow(ONE_WRITER).served_by(&server);
    for calls in 1..=3 {
        let serving = sandbox.serve(&["--concurrency", "1"]);
        serving.start_run("A bottle");
        eventually("a call", || server.count() == calls);
    }

    let home = sandbox.path("redraft-home").display().to_string();
    let builder =
        Runtime::builder().env(move |name| (name == "REDRAFT_HOME").then(|| home.clone()));
    let journal = builder.build().unwrap().journal().clone();
    let runs =
        tokio::runtime::Runtime::new().unwrap().block_on(journal.interrupted(Filter::default()));
    assert_eq!(runs.unwrap().iter().map(|run| run.tries).sum::<u32>(), 2);
}
