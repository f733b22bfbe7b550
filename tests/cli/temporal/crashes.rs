//! Workers and servers that die or stop.

use std::collections::BTreeMap;
use std::fs::File;
use std::sync::mpsc;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use super::cluster::{Cluster, Process, in_time};
use crate::support::flows::ONE_WRITER;
use crate::support::{Ran, Reply, Request, Sandbox, Server};

/// Each prompt is the reply before it, so the last reply names all that were kept.
const CHAIN: &str = "
inputs: { request: string }
steps:
  first: { role: agent, context: none, prompt: '<{{ inputs.request }}>', next: second }
  second: { role: agent, context: none, prompt: '<{{ steps.first }}>', next: third }
  third: { role: agent, context: none, prompt: '<{{ steps.second }}>', next: end }
";
const STEPS: usize = 3;

fn asked(request: &Request) -> String {
    let messages = request.body["messages"].to_string();
    let (_, rest) = messages.split_once("<row").unwrap();
    format!("row{}", rest.split_once('>').unwrap().0)
}

#[test]
#[ignore = "needs `temporal` on the PATH"]
fn two_hundred_runs_outlive_their_workers_and_the_server() {
    let runs = std::env::var("TEMPORAL_TEST_RUNS").map_or(200, |runs| runs.parse().unwrap());
    let mut calls = 0;
    let model = Server::answering(move |request| {
        calls += 1;
        // Only the death of its worker ends this call, so one is sure to be made again.
        if calls == 1 {
            Reply::Stall(String::new())
        } else {
            Reply::Text(format!("{}/{calls}", asked(request)))
        }
    });
    let mut cluster = Cluster::start();
    let rows: Vec<_> = (0..runs).map(|row| format!("row{row}")).collect();
    let node = Sandbox::with_flow(CHAIN).file("rows.csv", format!("request\n{}", rows.join("\n")));
    let mut workers = [(); 3].map(|()| cluster.worker(&model));
    let batch = ["batch", "flow.yaml", "rows.csv", "--out", "out.jsonl", "--concurrency", "30"];
    let mut command = cluster.command(&node, &batch);
    let mut batch =
        Process(command.stderr(File::create(node.path("log")).unwrap()).spawn().unwrap());

    let mut reach = |sixths: usize| {
        in_time("calls", || {
            assert!(batch.0.try_wait().unwrap().is_none(), "{}", node.read("log"));
            model.count() >= runs * STEPS * sixths / 6
        });
    };
    reach(1);
    workers[0] = cluster.worker(&model);
    reach(2);
    workers[1] = cluster.worker(&model);
    reach(3);
    cluster.restart();
    reach(4);
    workers[2] = cluster.worker(&model);
    in_time("the batch", || batch.0.try_wait().unwrap().is_some());
    assert!(batch.0.wait().unwrap().success(), "{}", node.read("log"));

    let mut numbers = BTreeMap::<String, Vec<usize>>::new();
    for (number, request) in (1..).zip(model.requests()) {
        numbers.entry(asked(&request)).or_default().push(number);
    }
    // A second prompt for any step would follow from a reply that was kept, and then replaced.
    assert_eq!(numbers.len(), runs * STEPS);
    let results = node.read("out.jsonl");
    assert_eq!(results.lines().count(), runs);
    for (row, line) in rows.iter().zip(results.lines()) {
        let result: Value = serde_json::from_str(line).unwrap();
        assert_eq!(
            (&result["status"], &result["usage"]["calls"]),
            (&"completed".into(), &STEPS.into())
        );
        // No call was made again after the one whose reply was kept.
        let last = |prompt: String, _| format!("{prompt}/{}", numbers[&prompt].last().unwrap());
        assert_eq!(result["output"], (0..STEPS).fold(row.clone(), last));
    }
    cluster.comes_to_hold(runs);
    let listed =
        cluster.redraft(&Sandbox::new(), &["runs", "-a", "--status", "completed", "--json"]);
    assert_eq!(listed.exits(0).json().as_array().unwrap().len(), runs);
}

#[test]
#[ignore = "needs `temporal` on the PATH"]
fn a_worker_that_is_told_to_stop_finishes_its_call() {
    let ((began, has_begun), (end, may_end)) = (mpsc::channel(), mpsc::channel::<()>());
    let model = Server::answering(move |_| {
        began.send(()).unwrap();
        let _ = may_end.recv();
        Reply::text("Done.")
    });
    let (cluster, node) = (Cluster::start(), Sandbox::with_flow(ONE_WRITER));
    let mut first = cluster.worker(&model);
    let run = node.run_command(&["--temporal", &cluster.address]).spawn().unwrap();

    has_begun.recv().unwrap();
    kill_process(Pid::from_child(&first.process.0), Signal::TERM).unwrap();
    let _second = cluster.worker(&model);
    drop(end);

    assert!(first.process.0.wait().unwrap().success());
    assert_eq!(Ran::from(run.wait_with_output().unwrap()).exits(0).stdout, "Done.\n");
    assert_eq!(model.count(), 1);
}

#[test]
#[ignore = "needs `temporal` on the PATH"]
fn a_budget_is_charged_for_the_calls_that_a_cancel_and_a_killed_worker_cut_short() {
    let stall = || Reply::Stall(String::new());
    let model = Server::scripted([stall(), stall(), Reply::text("Done.")]);
    let (cluster, node) = (Cluster::start(), Sandbox::with_flow(ONE_WRITER));
    let first = cluster.worker(&model);
    let options = ["--temporal", &cluster.address, "--budget", "calls=2"];
    let run = node.run_command(&options).spawn().unwrap();
    in_time("the first call", || model.count() == 1);
    kill_process(Pid::from_child(&run), Signal::INT).unwrap();
    Ran::from(run.wait_with_output().unwrap()).exits(130);

    let resumed = cluster.command(&node, &["resume", "last", "--json"]).spawn().unwrap();
    in_time("the second call", || model.count() == 2);
    drop(first);
    let _second = cluster.worker(&model);

    let result = Ran::from(resumed.wait_with_output().unwrap()).exits(3).json();
    assert_eq!((&result["usage"]["abandoned_calls"], model.count()), (&2.into(), 2));
    let raised = cluster.redraft(&node, &["resume", "last", "--budget", "calls=3"]);
    assert_eq!(raised.exits(0).stdout, "Done.\n");
}
