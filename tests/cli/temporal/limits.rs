//! Temporal's limits on payloads and histories.

use super::cluster::Cluster;
use crate::support::flows::ONE_WRITER;
use crate::support::{Reply, Sandbox, Server, assert_has};

const TRANSCRIPT: &str = "
inputs: { request: string }
steps:
  writer: { role: writer, context: transcript, next: reviewer }
  reviewer: { role: reviewer, routes: { proceed: end, retry: { to: writer, max: ROUNDS } } }
";

#[test]
#[ignore = "needs `temporal` on the PATH"]
fn a_payload_past_the_limit_fails_at_once() {
    let large = "word ".repeat(500_000);
    // The report holds this once, but the record holds the reply and the draft within it.
    let twice = format!("<think>a</think>{}", "word ".repeat(300_000));
    let model = Server::scripted([Reply::text(&large), Reply::Text(twice), Reply::text("Short.")]);
    let (cluster, node) = (Cluster::start(), Sandbox::with_flow(ONE_WRITER).file("big.txt", large));
    let _worker = cluster.worker(&model);

    cluster
        .redraft(&node, &["run", "flow.yaml", "-i", "request=@big.txt"])
        .refuses("its inputs would take");
    let failed = cluster.run(&node, &[]).exits(1);
    assert_has(&failed.stderr, "its result would take");
    assert_eq!(model.count(), 1);
    assert_has(&node.paste(failed.command()).exits(1).stderr, "next record would take");

    let ran = node.paste(failed.command()).exits(0);
    assert_eq!(ran.stdout, "Short.\n");
    assert_has(ran.last_line(), "3 calls");
}

#[test]
#[ignore = "needs `temporal` on the PATH"]
fn a_run_fails_with_its_draft_before_its_history_is_full() {
    let mut calls = 0;
    let model = Server::answering(move |_| {
        calls += 1;
        Reply::Text(format!("{calls:09}.").repeat(150_000))
    });
    let flow = "
inputs: { request: string }
steps:
  writer: { role: writer, context: none, prompt: More., next: { to: writer, max: 40 } }";
    let (cluster, node) = (Cluster::start(), Sandbox::with_flow(flow));
    let _worker = cluster.worker(&model);

    let ran = cluster.run(&node, &["--quiet"]).exits(1);

    assert_has(&ran.stderr, "near Temporal's limit");
    assert_has(&ran.stderr, "start a new run");
    assert!(ran.stdout.starts_with(&format!("{:09}.", model.count())), "the last draft is kept");
}

#[test]
#[ignore = "needs `temporal` on the PATH"]
fn history_grows_in_step_with_the_run_even_where_its_prompts_grow() {
    let mut calls = 0;
    let model = Server::answering(move |_| {
        calls += 1;
        match calls % 2 {
            1 => Reply::Text(format!("Draft {calls}. ").repeat(400)),
            _ => Reply::verdict("retry", 50, "Again."),
        }
    });
    let cluster = Cluster::start();
    let _worker = cluster.worker(&model);

    let [short, long] = [5, 20].map(|drafts| {
        let node = Sandbox::with_flow(&TRANSCRIPT.replace("ROUNDS", &(drafts - 1).to_string()));
        cluster.history(&cluster.run(&node, &["--json"]).exits(3).json()).len()
    });

    assert!(long < short * 5, "{short} bytes for 5 drafts, and {long} for 20");
}
