//! A release must go on with the runs that an earlier one left in flight.

use std::path::Path;

use redraft_runtime::{RunResult, Runtime, Status};

use super::TWO_AT_ONCE;
use super::cluster::{Cluster, id};
use crate::support::{Reply, Sandbox, Server};

/// Never record over it to make a test pass: runs in flight have such histories. To add another,
/// name a folder in `TEMPORAL_TEST_RECORD`, run the ignored tests, and take it from there.
const RECORDED: &[u8] = include_bytes!("history-1.binpb");

const EVERY_OTHER_WAIT: &str = "
    next: pause
  pause: { sleep: 50ms, next: writer }
  writer: { role: writer, next: sign }
  sign: { human: 'Send it?', routes: { proceed: end, retry: { to: writer, max: 2 } } }
";

fn replay(history: &[u8]) -> Result<RunResult, redraft_temporal::Error> {
    let runtime = Runtime::builder().env(|_| None).journal_in_memory().build().unwrap();
    tokio::runtime::Runtime::new().unwrap().block_on(redraft_temporal::replay(history, &runtime))
}

pub(super) fn record(name: &str, history: &[u8]) {
    if let Some(folder) = std::env::var_os("TEMPORAL_TEST_RECORD") {
        std::fs::write(Path::new(&folder).join(name).with_extension("binpb"), history).unwrap();
    }
}

fn assert_replays(history: &[u8]) {
    let result = replay(history).unwrap();
    assert_eq!((result.status, result.usage.calls), (Status::Completed, 4));
    assert_eq!(result.to_string(), "Last.");
}

#[test]
fn a_recorded_history_replays() {
    assert_replays(RECORDED);
}

#[test]
fn so_does_one_with_tools() {
    let result = replay(include_bytes!("history-2.binpb")).unwrap();
    assert_eq!((result.status, result.usage.calls), (Status::Completed, 8));
}

#[test]
fn one_whose_activities_are_not_the_workflows_does_not() {
    let mut history = RECORDED.to_vec();
    let name = history.windows(7).position(|bytes| bytes == b"perform").unwrap();
    history[name] = b'P';

    crate::support::assert_has(&replay(&history).unwrap_err().to_string(), "nondeterministic");
}

#[test]
#[ignore = "needs `temporal` on the PATH"]
fn so_does_one_that_is_recorded_now() {
    let drafts = ["A cup.", "A mug.", "First."].map(Reply::text).into_iter();
    let model =
        Server::scripted(drafts.chain([Reply::Error(400, "no".into()), Reply::text("Last.")]));
    let flow = format!("{TWO_AT_ONCE}{EVERY_OTHER_WAIT}");
    let (cluster, node) = (Cluster::start(), Sandbox::with_flow(&flow));
    let _worker = cluster.worker(&model);

    let result = cluster.run(&node, &["--json"]).exits(4).json();
    for (options, code) in [(&["--reject", "Again."][..], 1), (&[], 4), (&["--approve"], 0)] {
        cluster.redraft(&node, &[&["resume", id(&result)], options].concat()).exits(code);
    }

    let history = cluster.history(&result);
    assert_replays(&history);
    record("waits", &history);
}
