//! Runs on Temporal. Each ignored test starts a development server of its own.

mod batches;
mod cluster;
mod crashes;
mod limits;
mod nodes;
mod replay;
mod runs;
mod workers;

use cluster::{Cluster, Process};

use crate::manual;
use crate::support::flows::ONE_WRITER;
use crate::support::{Finish, Sandbox, Server, assert_has};

/// The beginning of a flow, as far as the `next` of a step that makes two calls at once.
const TWO_AT_ONCE: &str = "
inputs: { request: string }
steps:
  each:
    for_each: \"['cup', 'mug']\"
    max_items: 2
    with: { thing: '{{ item }}' }
    flow:
      inputs: { thing: string }
      steps:
        writer: { role: writer, next: end }
";

#[test]
#[ignore = "needs `temporal` on the PATH"]
fn every_shipped_case_ends_the_same_on_both_drivers() {
    let (cluster, sandbox) = (Cluster::start(), Sandbox::new());
    let test = ["test", concat!(env!("CARGO_MANIFEST_DIR"), "/flows"), "--json"];

    let here = sandbox.redraft(&test).exits(0).json_lines();
    let there = cluster.redraft(&sandbox, &test).exits(0).json_lines();

    assert_eq!(there, here);
    let cases: usize = here.iter().map(|file| file["cases"].as_array().unwrap().len()).sum();
    cluster.comes_to_hold(cases);
}

#[test]
#[ignore = "needs `temporal` on the PATH"]
fn the_commands_in_the_manual_run() {
    let (_, script) = manual::blocks("sh").into_iter().find(|it| it.0 == "temporal").unwrap();
    let lines: Vec<_> = script.lines().filter(|line| !line.is_empty()).collect();
    let [_install, server, worker, run] = lines[..] else { panic!("{script}") };
    assert_eq!(server, format!("temporal {}", cluster::SERVER));
    let (cluster, model) = (Cluster::start(), Server::answering(manual::anything));
    let (machine, node) = (Sandbox::new().env("OPENAI_BASE_URL", model.url()), manual::desk());
    let typed = |sandbox: &Sandbox, line: &str| {
        let line = line.replace("localhost:7233", &cluster.address);
        let line = line.replacen("redraft ", "exec \"$0\" ", 1);
        sandbox.program("/bin/sh", &["-c", &line, env!("CARGO_BIN_EXE_redraft")])
    };

    let _worker = Process(typed(&machine, worker).spawn().unwrap());

    assert_has(typed(&node, run).finish().exits(0).last_line(), "completed, approved, 2 calls");
}

#[test]
fn what_cannot_be_done_on_temporal_is_refused() {
    let sandbox = Sandbox::with_flow(ONE_WRITER);
    let nobody = format!("127.0.0.1:{}", cluster::free_port());

    sandbox.redraft(&["worker"]).refuses("add `--temporal ADDRESS`");
    sandbox.redraft(&["check", "flow.yaml", "--temporal", &nobody]).refuses("does not work on");
    sandbox.run(&["--temporal", &nobody]).refuses(&format!("connect to Temporal at {nobody}"));
    sandbox.run(&["--temporal", "no such:place"]).refuses("settings for Temporal");
}
