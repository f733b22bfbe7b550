//! Tools and knowledge, from the command line.
//!
//!     npm --prefix tests/clients ci && cargo test --test cli tools -- --ignored

use serde_json::json;

use crate::support::flows::shipped;
use crate::support::{Finish, KEY, Reply, Sandbox, Server, assert_has, assert_lacks};

const FILESYSTEM: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/tests/clients/node_modules/.bin/mcp-server-filesystem");

const NOTES: &str = "inputs: { request: string }
tools:
  files: { command: ['{{ env.SERVER }}', notes] }
steps:
  writer: { role: writer, tools: [files.read_text_file, files.list_directory], next: end }
";

fn read(path: &str) -> Reply {
    Reply::Call("read_text_file", json!({ "path": path }))
}

#[test]
#[ignore = "needs the reference filesystem MCP server"]
fn a_writer_reads_through_the_reference_filesystem_server() {
    let model = Server::scripted([
        read("missing.md"),
        Reply::Call("write_file", json!({ "path": "bottle.md", "content": "Gone." })),
        read("bottle.md"),
        Reply::Error(400, "Not now.".into()),
        Reply::Call("list_directory", json!({ "path": "." })),
        Reply::text("It holds 620 ml."),
    ]);
    let note = format!("620 ml. Our key is {KEY}.");
    let sandbox = Sandbox::with_flow(NOTES).served_by(&model).file("notes/bottle.md", &note);
    let sandbox = sandbox.env("SERVER", FILESYSTEM).env("PATH", &std::env::var("PATH").unwrap());

    let stopped = sandbox.run(&[]).exits(1);
    let resumed = sandbox.redraft(&["resume", "last"]).exits(0);

    assert_has(&stopped.stderr, "writer: read_text_file failed");
    assert_has(&stopped.stderr, "writer: called read_text_file");
    assert_lacks(&resumed.stderr, "read_text_file");
    assert_eq!(resumed.stdout, "It holds 620 ml.\n");
    assert_eq!(model.asked("tools")[0].as_array().unwrap().len(), 2);
    let told = model.asked("messages")[5].to_string();
    for words in
        ["ENOENT", "there is no tool `write_file`", "Our key is [redacted]", "[FILE] bottle.md"]
    {
        assert_has(&told, words);
    }
    assert_eq!(sandbox.read("notes/bottle.md"), note);
    assert_lacks(&sandbox.stored(), KEY);
    assert_has(
        &sandbox.redraft(&["show", "last"]).exits(0).stdout,
        "620 ml. Our key is [redacted].",
    );
}

#[cfg(unix)]
#[test]
fn servers_get_no_provider_key_share_no_tool_name_and_end_with_the_run() {
    let flow = "inputs: { request: string }
tools:
  a: { command: [sh, start.sh], env: { REGION: '{{ env.REGION }}' } }
  b: { command: [sh, server.sh] }
steps:
  writer: { role: writer, tools: [a, b.first, a.first], next: end }
";
    let model = Server::scripted([Reply::text("Done.")]);
    let sandbox = Sandbox::with_flow(flow).served_by(&model).env("REGION", "north");
    let sandbox = sandbox
        .env("HTTPS_PROXY", "http://127.0.0.1:1")
        .env("https_proxy", "http://me:password@127.0.0.1:1")
        .env("PATH", &std::env::var("PATH").unwrap())
        .file("server.sh", include_str!("../../crates/mcp/tests/mcp/server.sh"))
        .file("start.sh", "env >seen; echo $$ >pid; sh server.sh; sleep 600");

    sandbox.run(&[]).exits(0);

    let tools = model.asked("tools").remove(0);
    let names: Vec<_> =
        tools.as_array().unwrap().iter().map(|it| &it["function"]["name"]).collect();
    assert_eq!(names, ["first", "second", "b_first"]);
    assert_has(&sandbox.read("seen"), "REGION=north");
    assert_has(&sandbox.read("seen"), "HTTPS_PROXY=");
    assert_lacks(&sandbox.read("seen"), "OPENAI");
    assert_lacks(&sandbox.read("seen"), "password");
    assert_has(&sandbox.read("heard"), "input closed");
    crate::support::eventually("the server's end", || {
        let state =
            sandbox.program("ps", &["-o", "stat=", "-p", sandbox.read("pid").trim()]).finish();
        state.stdout.trim().is_empty() || state.stdout.contains('Z')
    });
}

#[cfg(unix)]
#[test]
fn a_server_that_has_ended_between_steps_is_started_again() {
    let flow = "inputs: { request: string }
tools: { a: { command: [sh, start.sh] } }
steps:
  first: { role: writer, tools: a, next: end_it }
  end_it: { check: { command: [sh, stop.sh] }, next: second }
  second: { role: writer, tools: a, next: end }
";
    let model = Server::scripted([Reply::text("One."), Reply::text("Two.")]);
    let sandbox = Sandbox::with_flow(flow)
        .served_by(&model)
        .env("PATH", &std::env::var("PATH").unwrap())
        .file("server.sh", include_str!("../../crates/mcp/tests/mcp/server.sh"))
        .file("start.sh", "echo $$ >>pids; exec sh server.sh")
        .file("stop.sh", "kill $(cat pids); while kill -0 $(cat pids); do :; done; sleep 1");

    assert_eq!(sandbox.run(&[]).exits(0).stdout, "Two.\n");
    assert_eq!(sandbox.read("pids").lines().count(), 2);
}

#[test]
fn a_test_file_scripts_tools_and_starts_no_server() {
    let cases = "inputs: { request: A bottle }
cases:
  it reads first:
    replies:
      writer:
        - { call: read_text_file, with: { path: a.md }, fails: No such file. }
        - { call: read_text_file, with: { path: b.md }, returns: 620 ml }
        - It holds 620 ml.
    expect:
      tool_calls: [{ arguments: { path: a.md } }, { step: writer, tool: read_text_file }]
";
    let sandbox = Sandbox::with_flow(NOTES).file("flow.test.yaml", cases);
    sandbox.redraft(&["test", "flow.yaml"]).exits(0);

    let sandbox =
        sandbox.file("flow.test.yaml", cases.replace("call: read_text_file", "call: erase"));
    assert_has(
        &sandbox.redraft(&["test", "flow.yaml"]).exits(1).stdout,
        "there is no tool `erase`",
    );
}

#[test]
fn a_researched_post_names_its_sources_and_keeps_its_index_under_the_home() {
    let model = Server::scripted([
        Reply::choice("WRITER", "Give the warranty."),
        Reply::text("Five years."),
        Reply::choice("REVIEWER", "Check it."),
        Reply::verdict("proceed", 90, "Good."),
        Reply::choice("FINISH", "Done."),
    ]);
    let sandbox = Sandbox::new().served_by(&model);

    let ran = sandbox.redraft(&["run", &shipped("researched-post"), "Warranty"]).exits(0);

    assert_has(&ran.stderr, "sources: ");
    assert_has(&ran.stderr, "prices-and-warranty.md");
    for call in [1, 3] {
        assert_has(&model.asked("messages")[call].to_string(), "a warranty of five years");
    }
    assert!(sandbox.path("redraft-home/indexes").is_dir());
}
