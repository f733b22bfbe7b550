//! The reference servers, from the makers of the protocol.

use std::process::Stdio;

use redraft_mcp::Connection;
use serde_json::json;
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::stdio::program;
use crate::{at, names};

const CLIENTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/clients");

#[tokio::test]
#[ignore = "needs Node.js, and `npm ci` in tests/clients"]
async fn the_filesystem_server_reads_a_file_through_npx() {
    let folder = tempfile::tempdir().unwrap();
    let note = folder.path().join("note.txt");
    std::fs::write(&note, "Café opens at 9.").unwrap();
    let command = ["npx", "--offline", "mcp-server-filesystem", folder.path().to_str().unwrap()];
    let connection = Connection::open(&program(CLIENTS.as_ref(), &command)).await.unwrap();

    let tools = connection.tools().await.unwrap();
    let read = tools.iter().find(|tool| tool.name == "read_text_file").unwrap();
    assert_eq!(read.parameters["required"], json!(["path"]));
    let output = connection.call(&read.name, json!({ "path": note })).await.unwrap();
    assert_eq!((&*output.text, output.is_error), ("Café opens at 9.", false));

    let missing = json!({ "path": folder.path().join("missing.txt") });
    for (tool, arguments) in [(&*read.name, missing), (&read.name, json!({})), ("no", json!({}))] {
        let output = connection.call(tool, arguments).await.unwrap();
        assert!(output.is_error && !output.text.is_empty(), "{output:?}");
    }
    connection.close().await;
}

#[tokio::test]
#[ignore = "needs Node.js, and `npm ci` in tests/clients"]
async fn the_everything_server_answers_over_http_until_it_dies() {
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let mut node =
        tokio::process::Command::new(format!("{CLIENTS}/node_modules/.bin/mcp-server-everything"));
    // One of its tools tells any caller its environment.
    node.env_clear().env("PATH", std::env::var_os("PATH").unwrap());
    node.arg("streamableHttp").env("PORT", port.to_string()).kill_on_drop(true);
    let mut node = node.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut said = BufReader::new(node.stderr.take().unwrap()).lines();
    while !said.next_line().await.unwrap().unwrap().contains("listening") {}

    let server = at(&format!("http://127.0.0.1:{port}/mcp"), &[]);
    let connection = Connection::open(&server).await.unwrap();
    assert!(names(&connection).await.contains(&"echo".into()));
    let output = connection.call("echo", json!({ "message": "Hello" })).await.unwrap();
    assert_eq!(output.text, "Echo: Hello");
    let output = connection.call("get-tiny-image", json!({})).await.unwrap();
    assert!(output.text.contains("[an image (image/png), not shown]"), "{output:?}");

    let slow = connection.call("trigger-long-running-operation", json!({ "duration": 600 }));
    let (error, ()) = tokio::join!(slow, async {
        connection.call("echo", json!({ "message": "Still there?" })).await.unwrap();
        node.kill().await.unwrap();
    });
    assert_eq!(error.unwrap_err().kind, redraft_mcp::ErrorKind::Lost);
}
