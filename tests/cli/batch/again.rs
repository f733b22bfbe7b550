//! The same command, once more.

use super::{batch, numbered, oblige, posts, served, topic, written};
use crate::support::flows::{ONE_WRITER, REVIEW_LOOP};
use crate::support::{Reply, Server, assert_has};

#[test]
fn only_the_failed_row_is_tried_again() {
    let mut has_failed = false;
    let server = Server::answering(move |request| {
        if topic(request) == "2" && !std::mem::replace(&mut has_failed, true) {
            return Reply::Error(400, "Not now.".into());
        }
        oblige(request)
    });
    let sandbox = served(ONE_WRITER, &numbered(3), &server);
    let ran = batch(&sandbox, &["--restart"]).exits(1);
    assert_has(&ran.stderr, "3 rows can take at most 9 calls and $");
    assert_has(&ran.stderr, "row 2: step `writer` failed");
    assert_has(&ran.stderr, "to retry: redraft batch flow.yaml rows.csv --out out.jsonl\n");
    assert_eq!(written(&sandbox, "status"), ["completed", "failed", "completed"]);

    batch(&sandbox, &[]).exits(0);
    assert_eq!(written(&sandbox, "output"), posts(3));
    assert_eq!(server.requests().len(), 4);
}

#[test]
fn rows_may_be_added_moved_and_repeated() {
    let server = Server::answering(oblige);
    let sandbox = served(ONE_WRITER, "request\n#1#\n#2#\n#1#\n", &server);
    batch(&sandbox, &[]).exits(0);
    let before = written(&sandbox, "id");
    assert_ne!(before[0], before[2]);

    let sandbox = sandbox.file("rows.csv", "sku,request\na,#3#\nb,#2#\nc,#1#\nd,#1#\ne,#1#\n");
    batch(&sandbox, &[]).exits(0);
    assert_eq!(written(&sandbox, "output"), ["Post 3", "Post 2", "Post 1", "Post 1", "Post 1"]);
    assert_eq!(written(&sandbox, "id")[1..4], [1, 0, 2].map(|row| before[row].clone()));
    assert_eq!(server.requests().len(), 5);
}

#[test]
fn paying_again_after_an_edit_or_a_prune_must_be_asked_for() {
    let server = Server::answering(oblige);
    let sandbox = served(ONE_WRITER, &numbered(2), &server);
    batch(&sandbox, &[]).exits(0);

    let sandbox = sandbox.file("flow.yaml", ONE_WRITER.replace("next:", "system: Be brief, next:"));
    batch(&sandbox, &[]).refuses("add `--restart`");
    batch(&sandbox, &["--restart"]).exits(0);
    assert_eq!(server.requests().len(), 4);

    sandbox.redraft(&["prune", "--older-than", "0s"]).exits(0);
    batch(&sandbox, &[]).refuses("has lost 2 runs");
    assert_eq!(written(&sandbox, "output"), posts(2));
    batch(&sandbox, &["--redo-pruned"]).exits(0);
    batch(&sandbox, &[]).exits(0);
    assert_eq!(server.requests().len(), 6);
}

#[test]
fn the_budget_covers_every_row_and_every_command() {
    let server = Server::answering(oblige);
    let sandbox = served(REVIEW_LOOP, &numbered(20), &server);
    for calls in [7, 7, 25] {
        let ran = batch(&sandbox, &["--json", "--budget", &format!("calls={calls}")]).exits(3);
        assert_has(&ran.stderr, "raise the budget");
        assert_eq!(ran.json()["stopped"], "budget");
        assert_eq!(ran.json()["usage"]["calls"], calls);
        assert_eq!(server.requests().len(), calls);
    }
    batch(&sandbox, &["--budget", "calls=40"]).exits(0);
    assert_eq!(written(&sandbox, "output"), posts(20));
    assert_eq!(server.requests().len(), 40);
}

#[test]
fn earlier_results_are_counted_and_never_all_dropped_unasked() {
    let server = Server::answering(oblige);
    let sandbox = served(ONE_WRITER, &numbered(3), &server);
    batch(&sandbox, &[]).exits(0);

    let sandbox = sandbox.file("rows.csv", "request\n#8#\n");
    batch(&sandbox, &[]).refuses("add `--restart` to replace those results");
    assert_eq!(written(&sandbox, "output"), posts(3));

    let sandbox = sandbox.file("rows.csv", "request\n#1#\n#2#\n#8#\n");
    let ran = batch(&sandbox, &["--budget", "calls=5"]).exits(0);
    assert_has(&ran.stderr, "2 kept, 0 unfinished, 1 new, 1 dropped");
    assert_has(&ran.stderr, "1 row can take at most 2 calls");
}

#[test]
fn one_uncounted_call_leaves_a_floor_under_the_cost() {
    let server = Server::answering(|request| {
        if topic(request) == "2" { Reply::Uncounted("Post 2") } else { oblige(request) }
    });
    let sandbox = served(ONE_WRITER, &numbered(3), &server);
    let ran = batch(&sandbox, &["--json"]).exits(0);
    assert!(ran.json()["usage"]["usd"].is_null());
    assert_has(&ran.stderr, "at least $0.0");
    assert_has(&sandbox.redraft(&["stats", "flow.yaml"]).exits(0).stdout, "at least $0.0");
}
