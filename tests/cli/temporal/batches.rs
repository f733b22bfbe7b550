//! Batches, which any node can go on with.

use super::TWO_AT_ONCE;
use super::cluster::{Cluster, Process, in_time};
use crate::support::flows::ONE_WRITER;
use crate::support::{Reply, Sandbox, Server, assert_has};

const BATCH: [&str; 5] = ["batch", "flow.yaml", "rows.csv", "--out", "out.csv"];

fn node(flow: &str, rows: &str) -> Sandbox {
    Sandbox::with_flow(flow).file("rows.csv", format!("request\n{}", rows.replace(' ', "\n")))
}

fn batch_with<'a>(options: &[&'a str]) -> Vec<&'a str> {
    [&BATCH, options].concat()
}

#[test]
#[ignore = "needs `temporal` on the PATH"]
fn another_node_goes_on_with_a_batch_and_pays_for_no_row_again() {
    let replies = [Reply::text("One."), Reply::Error(400, "no".into())];
    let model = Server::scripted(replies.into_iter().chain(["Two.", "A.", "B."].map(Reply::text)));
    let cluster = Cluster::start();
    let _worker = cluster.worker(&model);
    let [first, second, third] = [(); 3].map(|()| node(ONE_WRITER, "cup mug"));

    let begun = cluster.redraft(&first, &batch_with(&["--concurrency", "1"])).exits(1);
    assert_has(&begun.stderr, "an unknown cost");
    cluster.comes_to_hold(2);
    assert_has(&cluster.redraft(&second, &BATCH).exits(0).stderr, "1 kept, 1 unfinished");
    assert_has(&cluster.redraft(&first, &BATCH).exits(0).stderr, "2 kept");
    assert_has(&first.read("out.csv"), "Two.");
    assert_eq!((first.read("out.csv"), model.count()), (second.read("out.csv"), 3));

    cluster.redraft(&node(ONE_WRITER, "pot"), &BATCH).refuses("no row has the inputs");
    cluster.redraft(&second, &batch_with(&["--restart"])).exits(0);
    cluster.comes_to_hold(4);
    cluster.redraft(&third, &BATCH).exits(0);
    assert_eq!((third.read("out.csv"), model.count()), (second.read("out.csv"), 5));
}

#[test]
#[ignore = "needs `temporal` on the PATH"]
fn a_budget_holds_for_all_rows_on_all_workers_and_from_any_node() {
    let (cluster, model) = (Cluster::start(), Server::answering(|_| Reply::text("A post.")));
    let _workers = [(); 2].map(|()| cluster.worker(&model));
    let flow = format!("{TWO_AT_ONCE}    next: writer\n  writer: {{ role: writer, next: end }}");
    let [first, second] = [(); 2].map(|()| node(&flow, "a b c d"));
    let within = |node, budget| cluster.redraft(node, &batch_with(&["--json", "--budget", budget]));

    assert_eq!(within(&first, "time=1ms").exits(3).json()["stopped"], "budget");
    assert_eq!(model.count(), 0);
    assert_eq!(within(&first, "calls=5").exits(3).json()["stopped"], "budget");
    assert_eq!(model.count(), 5);
    // A new node finds a batch's runs in Temporal's list, which lags.
    cluster.comes_to_hold(4);
    within(&second, "calls=5").exits(3);
    assert_eq!(model.count(), 5);

    assert_eq!(within(&second, "calls=12").exits(0).json()["completed"], 4);
    assert_eq!(model.count(), 12);
}

#[test]
#[ignore = "needs `temporal` on the PATH"]
fn a_budget_in_dollars_caps_answers_only_when_one_row_has_all_that_is_left() {
    let (cluster, model) = (Cluster::start(), Server::answering(|_| Reply::text("A post.")));
    let _worker = cluster.worker(&model);
    // An answer may cost up to $1, and each costs two cents.
    let priced = "models:
  default: { model: openai/house, price: { input: 0, output: 1000 }, max_tokens: 1000 }";
    let flow = format!("{priced}\n{ONE_WRITER}");
    let caps = |usd, rows| {
        let (earlier, out) = (model.count(), format!("{rows}.csv"));
        let batch = ["batch", "flow.yaml", "rows.csv", "--out", &out, "--budget", usd];
        cluster.redraft(&node(&flow, rows), &batch).exits(0);
        let bodies = model.requests_from(earlier).into_iter().map(|request| request.body);
        let cap = |body: serde_json::Value| {
            body["max_tokens"].as_u64().or(body["max_completion_tokens"].as_u64()).unwrap()
        };
        bodies.map(cap).collect::<Vec<_>>()
    };

    assert_eq!(caps("usd=2.5", "a b c"), [1000; 3]);
    assert!(matches!(caps("usd=0.5", "d e")[..], [499..=500, 479..=480]));
}

#[test]
#[ignore = "needs `temporal` on the PATH"]
fn what_a_killed_node_left_at_work_counts_against_the_budget() {
    let (cluster, model) = (Cluster::start(), Server::answering(|_| Reply::text("A post.")));
    let flow = "
inputs: { request: string }
steps:
  pause: { sleep: 2s, next: writer }
  writer: { role: writer, next: end }";
    let node = node(flow, "a b c d");
    let limited = batch_with(&["--budget", "calls=2", "--concurrency", "2"]);
    let killed = Process(cluster.command(&node, &limited).spawn().unwrap());
    cluster.comes_to_hold(2);
    drop(killed);

    let mut again = Process(cluster.command(&node, &limited).spawn().unwrap());
    let _worker = cluster.worker(&model);
    in_time("the batch", || again.0.try_wait().unwrap().is_some());

    assert_eq!((again.0.wait().unwrap().code(), model.count()), (Some(3), 2));
}
