//! The chat endpoints, with the packages that people use as their clients.

use std::path::Path;
use std::process::Command;

use crate::support::flows::REVIEW_LOOP;
use crate::support::serving::TOKEN;
use crate::support::{Finish, Reply, Sandbox, Server};

/// Runs a file of `tests/clients` against a model that numbers its drafts and never passes one.
fn client(file: &str) {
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
    let sandbox = Sandbox::new().file("gated.yaml", REVIEW_LOOP).file("slack.yaml", slack);
    let sandbox = sandbox.served_by(&server);
    let serving = sandbox.serve(&[]);
    let mut node = Command::new("node");
    node.arg(root.join("tests/clients").join(file));
    node.env("REDRAFT_URL", &serving.link).env("REDRAFT_TOKEN", TOKEN).finish().exits(0);
}

#[test]
#[ignore = "needs Node.js, and `npm ci` in tests/clients"]
fn the_ai_sdk() {
    client("ai-sdk.test.mjs");
}

#[test]
#[ignore = "needs Node.js, and `npm ci` in tests/clients"]
fn the_openai_client() {
    client("openai.test.mjs");
}
