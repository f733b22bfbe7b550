//! Stops, and going on after them. No node here has a key.

use redraft_runtime::agents::roles::Writer;
use redraft_runtime::{Runtime, json};
use redraft_temporal::Temporal;
use rustix::process::{Pid, Signal, kill_process};

use super::cluster::{Cluster, id, in_time};
use crate::support::flows::{ONE_WRITER, REVIEW_LOOP, SIGNED, two_rounds};
use crate::support::{KEY, Ran, Reply, Sandbox, Server, assert_has, assert_lacks};

#[test]
#[ignore = "needs `temporal` on the PATH"]
fn a_question_outlives_every_worker_and_is_answered_once_from_any_node() {
    let model = Server::scripted(["One.", "Two."].map(Reply::text));
    let (cluster, node, other) = (Cluster::start(), Sandbox::with_flow(SIGNED), Sandbox::new());
    let worker = cluster.worker(&model);
    let asked = cluster.run(&node, &[]).exits(4);
    let approval = asked.command();
    let rejection = approval.replace("--approve", "--reject Shorter.");
    drop(worker);

    cluster.comes_to_hold(1);
    assert_has(&cluster.redraft(&other, &["runs", "--status", "waiting"]).exits(0).stdout, "flow");
    let _worker = cluster.worker(&model);
    let asked_again = other.paste(&rejection).exits(4);
    node.paste(approval).refuses("not waiting for an answer");
    assert_eq!(node.paste(asked_again.command()).exits(0).stdout, "Two.\n");

    let shown = cluster.redraft(&Sandbox::new(), &["show", "last", "--json"]).exits(0).json();
    assert_has(&shown["steps"][2]["calls"][0]["messages"].to_string(), "Shorter.");
    assert_eq!(cluster.redraft(&other, &["stats", "flow", "--json"]).exits(0).json()["runs"], 1);
    assert_lacks(&String::from_utf8_lossy(&cluster.history(&shown)), KEY);
    assert!(node.runs(&[]).is_empty(), "the node's own journal is apart");
}

#[test]
#[ignore = "needs `temporal` on the PATH"]
fn a_run_goes_on_after_a_failure_a_spent_budget_and_a_spent_loop() {
    let retry = |round| [Reply::text(round), Reply::verdict("retry", 50, "Again.")];
    let replies =
        [Reply::Error(400, "no".into())].into_iter().chain(retry("A.")).chain(retry("B."));
    let model = Server::scripted(replies.chain(two_rounds()));
    let (cluster, node) = (Cluster::start(), Sandbox::with_flow(REVIEW_LOOP));
    let _worker = cluster.worker(&model);

    let failed = cluster.run(&node, &["--json", "--budget", "calls=1"]).exits(1).json();
    assert_eq!(model.count(), 1, "Temporal does not try a failed step again");
    let resume = |options: &[&str]| {
        cluster.redraft(&node, &[&["resume", id(&failed), "--json"], options].concat())
    };
    assert_eq!(resume(&[]).exits(3).json()["reason"], "budget");
    assert_eq!(resume(&["--budget", "calls=20"]).exits(3).json()["reason"], "loop_limit");
    let result = resume(&["--more", "2"]).exits(0).json();

    assert_eq!(result["output"], "Draft two.");
    assert_eq!((&result["usage"]["calls"], model.count()), (&8.into(), 9));
}

#[test]
#[ignore = "needs `temporal` on the PATH"]
fn an_interrupt_cancels_the_run_on_its_worker() {
    let approval = Reply::verdict("proceed", 90, "Good.");
    let model = Server::scripted([Reply::text("So far."), Reply::Stall(String::new()), approval]);
    let (cluster, node) = (Cluster::start(), Sandbox::with_flow(REVIEW_LOOP));
    let _worker = cluster.worker(&model);
    let child = node.run_command(&["--temporal", &cluster.address]).spawn().unwrap();
    in_time("the reviewer's call", || model.count() == 2);

    cluster.redraft(&node, &["resume", "last", "--budget", "calls=9"]).refuses("is at work");
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    let ran = Ran::from(child.wait_with_output().unwrap()).exits(130);

    assert_eq!(ran.stdout, "So far.\n");
    assert_has(node.paste(ran.command()).exits(0).last_line(), "completed, approved, 2 calls");
}

#[test]
#[ignore = "needs `temporal` on the PATH"]
fn a_worker_that_lacks_a_key_fails_the_step_and_another_goes_on() {
    let model = Server::answering(|_| Reply::text("Done."));
    let (cluster, node) = (Cluster::start(), Sandbox::with_flow(ONE_WRITER));
    let keyless = cluster.worker_in(Sandbox::new());

    let failed = cluster.run(&node, &["--model", "openai/gpt-4o"]).exits(1);
    assert_has(&failed.stderr, "on its worker");
    assert_has(&failed.stderr, "OPENAI_API_KEY");

    let unnamed = cluster.run(&node, &[]).exits(1);
    assert_has(&unnamed.stderr, "no API key is set");

    drop(keyless);
    let _worker = cluster.worker(&model);
    for run in [failed, unnamed] {
        assert_eq!(node.paste(run.command()).exits(0).stdout, "Done.\n");
    }
}

#[test]
#[ignore = "needs `temporal` on the PATH"]
fn so_does_one_that_lacks_a_role_of_the_program_that_began_the_run() {
    let (cluster, model) = (Cluster::start(), Server::scripted([]));
    let _worker = cluster.worker(&model);
    let flow = ONE_WRITER.replace("role: writer", "role: poet");

    let error = tokio::runtime::Runtime::new().unwrap().block_on(async {
        let temporal = Temporal::connect(&cluster.address).await.unwrap();
        let builder = Runtime::builder().env(|_| None).role("poet", Writer).journal_in_memory();
        let node = builder.cluster(temporal).build().unwrap();
        let flow = node.load_str("poem.yaml", &flow).unwrap();
        node.run(&flow, json!({ "request": "Tea" })).await.unwrap_err().to_string()
    });

    assert_has(&error, "on its worker");
    assert_has(&error, "unknown role `poet`");
}

#[test]
#[ignore = "needs `temporal` on the PATH"]
fn of_answers_that_race_one_counts() {
    let model = Server::answering(|_| Reply::text("A post."));
    let (cluster, node) = (Cluster::start(), Sandbox::with_flow(SIGNED));
    let _worker = cluster.worker(&model);
    let asked = cluster.run(&node, &["--json"]).exits(4).json();
    let question = asked["questions"][0]["id"].as_str().unwrap();
    let answer = ["resume", id(&asked), "--question", question, "--reject", "Again."];

    let nodes = [(); 4].map(|()| Sandbox::new());
    let racers = nodes.each_ref().map(|node| cluster.command(node, &answer).spawn().unwrap());
    let mut codes = racers.map(|racer| racer.wait_with_output().unwrap().status.code().unwrap());

    codes.sort_unstable();
    assert_eq!((codes, model.count()), ([2, 2, 2, 4], 2));
}
