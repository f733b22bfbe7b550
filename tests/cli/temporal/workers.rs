//! Runs that pass from one worker to another.

use std::sync::mpsc;

use redraft_runtime::agents::roles::Writer;
use redraft_runtime::{Budget, Runtime, Status, json};
use redraft_temporal::{Temporal, Worker};

use super::cluster::{Cluster, in_time};
use crate::support::{Finish, Ran, Reply, Sandbox, Server, assert_has};

/// Its one tool says how many times this process has been called.
const COUNTER: &str = r#"echo $$ >>pids
while read -r line; do
  id=${line#*\"id\":}
  case $line in
  *'"initialize"'*) result='{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"a","version":"1"}}' ;;
  *'"tools/list"'*) result='{"tools":[{"name":"count","inputSchema":{"type":"object"}}]}' ;;
  *'"tools/call"'*) calls=$((calls + 1)); result='{"content":[{"type":"text","text":"call '$calls'"}]}' ;;
  *) continue ;;
  esac
  printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "${id%%[,\}]*}" "$result"
done
"#;

const COUNTS: &str = "
inputs: { request: string }
tools: { counter: { command: [sh, counter.sh] } }
steps:
  first: { role: writer, tools: counter, next: second }
  second: { role: writer, tools: counter, next: end }
";

fn with_path(sandbox: Sandbox) -> Sandbox {
    sandbox.env("PATH", &std::env::var("PATH").unwrap())
}

fn count() -> Reply {
    Reply::Call("count", json!({}))
}

#[test]
#[ignore = "needs `temporal` on the PATH"]
fn a_tool_server_keeps_its_state_among_many_workers_and_ends_with_the_run() {
    let step = || [count(), count(), count(), Reply::text("Done.")];
    let (cluster, model) = (Cluster::start(), Server::scripted(step().into_iter().chain(step())));
    let _workers = [(); 3].map(|()| cluster.worker_in(with_path(Sandbox::new().served_by(&model))));
    let node = with_path(Sandbox::with_flow(COUNTS).file("counter.sh", COUNTER));

    let result = cluster.run(&node, &["--json"]).exits(0).json();

    assert_has(&model.asked("messages")[7].to_string(), "call 6");
    super::replay::record("tools", &cluster.history(&result));
    in_time("the server's end", || {
        let state = node.program("ps", &["-o", "stat=", "-p", node.read("pids").trim()]).finish();
        state.stdout.trim().is_empty() || state.stdout.contains('Z')
    });
}

#[test]
#[ignore = "needs `temporal` on the PATH"]
fn another_worker_starts_the_tool_servers_of_one_that_is_killed() {
    let rest = [count(), Reply::text("Done."), Reply::text("Done.")];
    let model = Server::scripted([count(), Reply::Stall(String::new())].into_iter().chain(rest));
    let cluster = Cluster::start();
    let worker = || cluster.worker_in(with_path(Sandbox::new().served_by(&model)));
    let (first, node) = (worker(), Sandbox::with_flow(COUNTS).file("counter.sh", COUNTER));
    let run = node.run_command(&["--temporal", &cluster.address]).spawn().unwrap();

    in_time("the second call", || model.count() == 2);
    drop(first);
    let _second = worker();

    Ran::from(run.wait_with_output().unwrap()).exits(0);
    assert_eq!((node.read("pids").lines().count(), model.count()), (2, 5));
}

#[test]
#[ignore = "needs `temporal` on the PATH"]
fn a_worker_that_lacks_a_role_loses_no_reply_of_a_run_that_it_takes_over() {
    let (end, may_end) = mpsc::channel::<()>();
    let (began, mut has_begun) = tokio::sync::mpsc::unbounded_channel();
    let model = Server::answering(move |_| {
        let _ = began.send(());
        let _ = may_end.recv();
        Reply::text("A poem.")
    });
    let flow = format!(
        "inputs: {{ request: string }}
models: {{ default: {{ model: openai/house, base_url: '{}' }} }}
steps: {{ poet: {{ role: poet, next: end }} }}",
        model.url()
    );
    let cluster = Cluster::start();

    let (failed, resumed) = tokio::runtime::Runtime::new().unwrap().block_on(async {
        let temporal = Temporal::connect(&cluster.address).await.unwrap();
        let builder = Runtime::builder().env(|_| None).role("poet", Writer).journal_in_memory();
        let node = builder.cluster(temporal.clone()).build().unwrap();
        let able = || Worker::new(temporal.clone(), node.clone());
        let flow = node.load_str("poem.yaml", &flow).unwrap();
        let run = node.start(&flow, json!({ "request": "Tea" }), Budget::default()).await.unwrap();

        // It takes no more work once its call has begun, and is left to finish that.
        let (stop, stopped) = tokio::sync::oneshot::channel();
        let leaving = able().grace(std::time::Duration::from_mins(5));
        let leaving = Box::pin(leaving.run_until(async {
            has_begun.recv().await;
            stop.send(()).unwrap();
        }));
        let handover = async {
            stopped.await.unwrap();
            tokio::time::sleep(std::time::Duration::from_secs(2)).await;
            drop(end);
            let _unable = cluster.worker(&model);
            run.result().await.unwrap()
        };
        let (left, failed) = tokio::join!(leaving, handover);
        left.unwrap();

        let mut resumed = None;
        let resume = async {
            resumed = node.resume(&failed.id).await.unwrap().result().await.ok();
        };
        Box::pin(able().run_until(resume)).await.unwrap();
        (failed, resumed.unwrap())
    });

    assert_has(&failed.error.unwrap(), "unknown role `poet`");
    assert_eq!((resumed.status, resumed.to_string()), (Status::Completed, "A poem.".to_owned()));
    assert_eq!((resumed.usage.calls, model.count()), (1, 1));
}
