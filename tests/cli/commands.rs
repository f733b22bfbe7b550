//! A check's command, as a real process.

use crate::support::{KEY, Reply, Sandbox, Server, assert_has, assert_lacks};

#[test]
fn a_command_gets_the_draft_and_no_providers_key() {
    let flow = "
inputs: { request: string }
steps:
  writer: { role: writer, next: lint }
  lint: { check: { command: [/bin/sh, -c, '{ /bin/cat; export -p; } > seen.txt'] }, next: end }
";
    let server = Server::scripted([Reply::text("A $(draft).")]);
    let sandbox = Sandbox::with_flow(flow).served_by(&server).env("HOUSE_STYLE", "plain");
    let sandbox = sandbox.file(".env", "GEMINI_API_KEY=from-the-file");
    assert_eq!(sandbox.run(&["-m", "openai/gpt-4o", "--json"]).exits(0).json()["approved"], true);

    let seen = sandbox.read("seen.txt");
    assert_has(&seen, "A $(draft).");
    assert_has(&seen, "HOUSE_STYLE");
    for secret in [KEY, server.url(), "from-the-file"] {
        assert_lacks(&seen, secret);
    }
}
