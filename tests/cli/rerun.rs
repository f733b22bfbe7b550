//! `redraft rerun`.

use serde_json::json;

use crate::support::flows::REVIEW_LOOP;
use crate::support::{Finish, KEY, Ran, Reply, Sandbox, Server, assert_has};

const STRICTER: &str = "role: reviewer, min_score: 90";

/// Each draft is new, and scores 80.
fn server() -> Server {
    let mut drafts = 0;
    Server::answering(move |request| {
        if !request.body["response_format"].is_null() {
            return Reply::verdict("proceed", 80, "Fair.");
        }
        drafts += 1;
        Reply::text(&format!("Draft {drafts}"))
    })
}

/// Three approved runs, and then an edit to their flow.
fn edited(server: &Server, old: &str, new: &str) -> Sandbox {
    let sandbox = Sandbox::with_flow(REVIEW_LOOP).served_by(server);
    for _ in 0..3 {
        sandbox.run(&[]).exits(0);
    }
    sandbox.file("flow.yaml", REVIEW_LOOP.replace(old, new))
}

fn stricter(server: &Server) -> Sandbox {
    edited(server, "role: reviewer", STRICTER)
}

fn without_a_key(sandbox: &Sandbox, arguments: &[&str]) -> Ran {
    sandbox.command(arguments).env_remove("OWN_KEY").finish()
}

#[test]
fn it_lists_the_flips_pays_for_the_new_rounds_and_changes_nothing() {
    let server = server();
    let sandbox = stricter(&server);
    let stored = || (sandbox.runs(&[]), sandbox.redraft(&["stats", "flow", "--json"]).json());
    let before = stored();

    let ran = sandbox.redraft(&["rerun", "--all", "flow.yaml", "--limit", "2"]).exits(0);
    assert_has(&ran.stderr, "trying 2 runs; if every request has changed, at most 24 calls");
    assert_has(&ran.stdout, "approved → escalated (loop_limit)");
    assert_has(&ran.stdout, "reviewer, round 1: proceed (score 80) → retry (score 80)");
    assert_has(&ran.stdout, "2 runs: 2 verdicts flipped, 2 endings and 2 outputs changed");
    assert_has(&ran.stdout, "4 calls reused, 4 paid for, $");
    assert_eq!((server.count(), stored()), (6 + 4, before));
}

#[test]
fn a_key_is_needed_only_once_a_request_changes() {
    let server = server();
    let old = format!(
        "models: {{ default: {{ model: openai/test, api_key_env: OWN_KEY }} }}{REVIEW_LOOP}"
    );
    let sandbox =
        Sandbox::with_flow(&old).file("old.yaml", &old).served_by(&server).env("OWN_KEY", KEY);
    sandbox.run(&[]).exits(0);
    let sandbox = sandbox.file("flow.yaml", old.replace("role: reviewer", STRICTER));
    let same =
        without_a_key(&sandbox, &["rerun", "last", "--flow", "old.yaml", "--json"]).exits(0).json();
    assert_eq!(
        [&same["reused"], &same["paid"]["usd"], &same["flips"]],
        [&json!(2), &json!(0.0), &json!([])]
    );

    let ran = without_a_key(&sandbox, &["rerun", "last"]).exits(1);
    assert_has(&ran.stderr, "OWN_KEY");
    assert_has(&ran.stdout, "proceed (score 80) → retry");
    assert_eq!(server.count(), 2);
}

#[test]
fn the_budget_covers_all_runs_together() {
    let server = server();
    let ran = stricter(&server)
        .redraft(&["rerun", "--all", "flow", "--budget", "calls=3", "-c", "1", "--json"]);
    let lines = ran.exits(1).json_lines();
    let halts: Vec<_> = lines[..3].iter().map(|line| line["halt"]["kind"].as_str()).collect();
    assert_eq!(halts, [None, Some("budget"), Some("budget")]);
    let totals = &lines[3]["totals"];
    assert_eq!([&totals["paid"]["calls"], &totals["flips"], &totals["endings_changed"]], [3, 3, 1]);
    assert_eq!(server.count(), 6 + 3);
}

#[test]
fn the_models_are_the_runs_own_unless_the_flow_or_the_option_changes_them() {
    let server = server();
    let named = REVIEW_LOOP.replace("role: reviewer", "role: reviewer, model: openai/named");
    let sandbox = Sandbox::with_flow(REVIEW_LOOP).file("named.yaml", named).served_by(&server);
    sandbox.run(&["--model", "openai/first"]).exits(0);
    for options in [&[][..], &["--flow", "named.yaml"], &["--model", "openai/other"]] {
        sandbox.redraft(&[&["rerun", "last"], options].concat()).exits(0);
    }
    assert_eq!(server.asked("model"), ["first", "first", "named", "other", "other"]);
}

#[test]
fn a_run_that_no_longer_fits_does_not_stop_the_rest() {
    let server = server();
    let sandbox = edited(&server, "request: string", "request: { type: string, maxLength: 10 }");
    let sandbox = sandbox.file("old.yaml", format!("name: flow{REVIEW_LOOP}"));
    sandbox.redraft(&["run", "old.yaml", "A very long request"]).exits(0);
    let ran = sandbox.redraft(&["rerun", "--all", "flow.yaml"]).exits(0);
    assert_has(&ran.stdout, "stopped: input `request` is not valid");
    assert_has(&ran.stdout, "1 stopped short\n6 calls reused, 0 paid for, $0");
}

#[test]
fn what_cannot_be_tried_is_refused() {
    let sandbox = stricter(&server());
    sandbox.redraft(&["rerun"]).refuses("required");
    sandbox.redraft(&["rerun", "last", "--since", "1d"]).refuses("cannot be used with");
    sandbox.redraft(&["rerun", "zzz"]).refuses("no run `zzz`");
    std::fs::remove_file(sandbox.path("flow.yaml")).unwrap();
    sandbox.redraft(&["rerun", "last"]).refuses("--flow names another");
}

#[test]
fn an_empty_selection_says_why() {
    let sandbox = stricter(&server()).file("copy.yaml", REVIEW_LOOP);
    let all = |options: &[&str]| sandbox.redraft(&[&["rerun", "--all"], options].concat()).exits(0);
    let ran = all(&["flow.yaml", "--since", "1d", "--unapproved"]);
    assert_has(&ran.stderr, "it has 3 runs, left out by --unapproved\n");
    assert_has(&all(&["copy.yaml"]).stderr, "redraft rerun --all NAME --flow copy.yaml");
}
