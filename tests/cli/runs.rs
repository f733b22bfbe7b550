//! `runs` and `prune`.

use serde_json::Value;

use crate::support::flows::{ECHO, REVIEW_LOOP, SIGNED, two_rounds};
use crate::support::{Reply, Sandbox, Server, assert_has, assert_lacks};

/// Oldest first: completed and approved, waiting, escalated, failed.
fn four_runs() -> Sandbox {
    let server = Server::scripted(two_rounds().into_iter().chain([Reply::text("To\nsign.")]));
    let sandbox = Sandbox::with_flow(REVIEW_LOOP).file("signed.yaml", SIGNED).served_by(&server);
    sandbox.run(&[]).exits(0);
    sandbox.redraft(&["run", "signed.yaml", "A cup"]).exits(4);
    sandbox.run(&["--budget", "calls=0"]).exits(3);
    sandbox.run(&[]).exits(1);
    sandbox
}

fn statuses(sandbox: &Sandbox, options: &str) -> String {
    let runs = sandbox.runs(&options.split_whitespace().collect::<Vec<_>>());
    runs.iter().map(|run| run["status"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

#[test]
fn runs_are_listed_newest_first_and_filtered() {
    let sandbox = four_runs();
    for (options, expected) in [
        ("", "failed escalated waiting completed"),
        ("--flow signed", "waiting"),
        ("--status completed,failed", "failed completed"),
        ("--reason budget", "escalated"),
        ("--approved", "completed"),
        ("--unapproved --flow flow --limit 1", "failed"),
        ("--since 1h --before 2200-01-01 --status waiting", "waiting"),
        ("--before 1h", ""),
        ("--since 2200-01-01T09:00", ""),
        ("--before 2001-01-01T00:00:00Z", ""),
        ("--before 99999years", ""),
    ] {
        assert_eq!(statuses(&sandbox, options), expected, "{options}");
    }
    sandbox.redraft(&["runs", "--since", "lately"]).refuses("such as 2h or 30d");
    sandbox.redraft(&["runs", "--reason", "luck"]).refuses("loop_limit");

    let table = sandbox.redraft(&["runs"]).exits(0).stdout;
    let rows: Vec<&str> = table.lines().collect();
    let status = rows[0].find("STATUS").unwrap();
    assert!(rows[2][status..].starts_with("escalated (budget)"), "{table}");
    assert!(rows[4][status..].starts_with("completed, approved"), "{table}");
    assert!(rows[3].ends_with("To sign."), "{table}");
}

#[test]
fn a_list_that_is_cut_short_says_so() {
    let sandbox = Sandbox::with_flow(ECHO);
    assert_has(&sandbox.redraft(&["runs"]).exits(0).stderr, "no runs");
    assert_eq!(sandbox.runs(&[]), [Value::Null; 0]);
    for _ in 0..21 {
        sandbox.run(&[]).exits(0);
    }

    let ran = sandbox.redraft(&["runs"]).exits(0);
    assert_eq!(ran.stdout.lines().count(), 1 + 20);
    assert_has(&ran.stderr, "there are older runs");
    assert_lacks(&sandbox.redraft(&["runs", "--limit", "21"]).exits(0).stderr, "older");
}

#[test]
fn pruning_spares_the_young_and_those_that_wait_for_a_person() {
    let sandbox = four_runs();
    let prune = |options: &[&str]| {
        sandbox.redraft(&[&["prune", "--older-than", "0s"], options].concat()).exits(0)
    };
    assert_has(&sandbox.redraft(&["prune"]).exits(0).stdout, "deleted 0 runs");
    assert_has(&prune(&["--dry-run"]).stdout, "would delete 2 runs");
    assert_has(&prune(&["--flow", "other"]).stdout, "deleted 0 runs");
    assert_has(&prune(&["--status", "failed"]).stdout, "deleted 1 run ");
    assert_eq!(statuses(&sandbox, ""), "escalated waiting completed");

    assert_has(&prune(&[]).stderr, "kept 2 runs for a person");
    assert_eq!(statuses(&sandbox, ""), "escalated waiting");
    assert_eq!(prune(&["--status", "waiting,escalated", "--json"]).json()["runs"], 2);
    assert_eq!(statuses(&sandbox, ""), "");
    sandbox.redraft(&["prune", "--status", "running"]).refuses("never deleted");
}
