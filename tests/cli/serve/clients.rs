//! The chat endpoints, with the packages that people use as their clients.

use std::path::Path;
use std::process::Command;

use serde_json::json;

use crate::import::export;
use crate::support::flows::REVIEW_LOOP;
use crate::support::serving::TOKEN;
use crate::support::{Finish, Reply, Sandbox, Server};

/// Runs a file of `tests/clients` against a model that numbers its drafts and never passes one.
fn client(file: &str, sandbox: Sandbox) {
    let mut drafts = 0;
    let server = Server::answering(move |request| {
        if request.body["response_format"].is_object() {
            return Reply::verdict("retry", 60, &format!("Mend draft {drafts}."));
        }
        drafts += 1;
        Reply::Text(format!("This is draft {drafts}."))
    });
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let slack = std::fs::read(root.join("flows/slack-message.yaml")).unwrap();
    let sandbox = sandbox.file("gated.yaml", REVIEW_LOOP).file("slack.yaml", slack);
    let sandbox = sandbox.served_by(&server);
    let serving = sandbox.serve(&[]);
    let mut node = Command::new("node");
    node.arg(root.join("tests/clients").join(file));
    node.env("REDRAFT_URL", &serving.link).env("REDRAFT_TOKEN", TOKEN).finish().exits(0);
}

#[test]
#[ignore = "needs Node.js, and `npm ci` in tests/clients"]
fn the_ai_sdk() {
    client("ai-sdk.test.mjs", Sandbox::new());
}

#[test]
#[ignore = "needs Node.js, and `npm ci` in tests/clients"]
fn the_openai_client() {
    client("openai.test.mjs", Sandbox::new());
}

#[test]
#[ignore = "needs Node.js, and `npm ci` in tests/clients"]
fn the_flowise_sdk() {
    let writer = ("llm", json!({ "llmEnableMemory": true }));
    let asking = ("humanInput", json!({ "humanInputDescription": "Send it?" }));
    let mut sandbox = Sandbox::new();
    for (file, nodes) in [
        ("6f1c0b52-7a0e-4d53-9c61-0d4a5b1e2f70", vec![writer.clone()]),
        ("signed", vec![writer, asking]),
    ] {
        let source = format!("{file}.json");
        sandbox = sandbox.file(&source, export(&nodes).to_string());
        let flow = sandbox.redraft(&["import", &source]).exits(0).stdout;
        sandbox = sandbox.file(&format!("{file}.yaml"), flow.replace("name: 6f1c", "name: chat-"));
    }
    client("flowise.test.mjs", sandbox);
}
