//! Servers that run as child processes.

use std::path::Path;
use std::time::Duration;

use redraft_mcp::{Address, Connection, ErrorKind, Output, Program, Server};
use serde_json::json;
use tempfile::{TempDir, tempdir};

use crate::{eventually, names, pairs, refusal};

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/mcp/server.sh");
const TOKEN: &str = "tok-0123456789";

pub(crate) fn program(folder: &Path, command: &[&str]) -> Server {
    Server::new(Address::Command(Program {
        name: command[0].into(),
        arguments: command[1..].iter().map(|&argument| argument.into()).collect(),
        folder: folder.into(),
        variables: pairs(&[("SERVICE_TOKEN", TOKEN), ("REGION", "north-europe")]),
    }))
}

async fn open(mode: &str, adjust: impl FnOnce(&mut Server)) -> (Connection, TempDir) {
    let folder = tempdir().expect("a folder");
    let mut server = program(folder.path(), &["sh", SCRIPT, mode]);
    adjust(&mut server);
    (Connection::open(&server).await.expect("a connection"), folder)
}

async fn call(connection: &Connection, tool: &str) -> Output {
    connection.call(tool, json!({})).await.expect("an output")
}

fn read(folder: &TempDir, file: &str) -> String {
    std::fs::read_to_string(folder.path().join(file)).unwrap_or_default()
}

#[tokio::test]
async fn lists_every_page_and_calls_with_or_without_a_handshake() {
    for mode in ["plain", "modern"] {
        let (connection, folder) = open(mode, |_| ()).await;
        assert_eq!(names(&connection).await, ["first", "second"]);
        let output = connection.call("hello", json!({ "to": "you" })).await.unwrap();
        assert_eq!(output, Output { text: "Hello".into(), is_error: false });
        connection.close().await;
        let heard = read(&folder, "heard");
        assert!(heard.contains(r#""arguments":{"to":"you"}"#), "{heard}");
        assert!(heard.ends_with("input closed\n"), "{heard}");
    }
}

#[tokio::test]
async fn a_tools_own_errors_are_outputs() {
    let (connection, _folder) = open("plain", |_| ()).await;
    let error = |text: &str| Output { text: text.into(), is_error: true };
    assert_eq!(call(&connection, "fail").await, error("No such file"));
    assert_eq!(call(&connection, "picky").await, error("path is required"));
    assert_eq!(call(&connection, "huge").await, error("The result is over 16 MiB. Ask for less."));
    let output = connection.call("hello", json!([1])).await.unwrap();
    assert_eq!(output, error("The arguments must be a JSON object."));
    assert_eq!(call(&connection, "hello").await.text, "Hello");
}

#[tokio::test]
async fn content_of_every_kind_becomes_text() {
    let (connection, _folder) = open("plain", |_| ()).await;
    let text = call(&connection, "mixed").await.text;
    assert_eq!(text, "{\"n\":1}\n[an image (image/png), not shown]\n[file:///a]\nInside");
}

#[tokio::test]
async fn a_child_gets_only_common_variables_and_its_own() {
    let (connection, folder) = open("plain", |_| ()).await;
    let text = call(&connection, "variables").await.text;
    assert_eq!(text, "The token is [redacted] in north-europe");
    let variables = read(&folder, "variables");
    assert!(variables.contains(TOKEN) && variables.contains("PATH="), "{variables}");
    assert!(std::env::var_os("CARGO_MANIFEST_DIR").is_some());
    assert!(!variables.contains("CARGO_"), "{variables}");
}

#[tokio::test]
async fn a_failure_to_start_is_explained() {
    let folder = tempdir().unwrap();
    let error = refusal(&program(folder.path(), &["no-such-server"])).await;
    assert_eq!(error.kind, ErrorKind::Setup);
    assert!(error.message.starts_with("the command `no-such-server` is not on the PATH"));

    let error = refusal(&program(&folder.path().join("gone"), &["sh"])).await;
    assert!(error.message.ends_with("gone is not a folder"), "{error}");

    let script = "echo Starting >&2; echo Bad token $SERVICE_TOKEN >&2; exit 2";
    let error = refusal(&program(folder.path(), &["sh", "-c", script])).await;
    let expected = "it ended (exit status: 2), and last said: Starting | Bad token [redacted]";
    assert_eq!((error.kind, &*error.message), (ErrorKind::Lost, expected));

    let mut mute = program(folder.path(), &["sh", "-c", "echo Downloading >&2; sleep 600"]);
    mute.connect_timeout = Duration::from_secs(2);
    let error = refusal(&mute).await;
    assert_eq!(error.message, "it did not greet within 2s, and last said: Downloading");
}

#[tokio::test]
async fn a_death_is_reported_though_a_grandchild_holds_the_pipes() {
    let (connection, _folder) = open("plain", |_| ()).await;
    call(&connection, "spawn").await;
    let error = connection.call("die", json!({})).await.unwrap_err();
    assert_eq!(error.kind, ErrorKind::Lost);
    assert_eq!(error.message, "it ended (exit status: 3), and last said: [31mOut of memory");
    assert_eq!(connection.tools().await.unwrap_err(), error);
    eventually("it is closed", || connection.is_closed()).await;
}

#[tokio::test]
async fn a_hung_call_is_cancelled_and_holds_up_no_other() {
    let (connection, folder) = open("plain", |it| it.call_timeout = Duration::from_secs(2)).await;
    let (hung, hello) =
        tokio::join!(connection.call("hang", json!({})), call(&connection, "hello"));
    let error = hung.unwrap_err();
    assert_eq!(error.kind, ErrorKind::Timeout);
    assert_eq!(error.message, "it did not answer `hang` within 2s");
    assert_eq!(hello.text, "Hello");
    eventually("it is told", || read(&folder, "heard").contains("notifications/cancelled")).await;
}

#[tokio::test]
async fn floods_are_read_and_dropped() {
    let (connection, _folder) = open("endless", |_| ()).await;
    assert_eq!(call(&connection, "noisy").await.text, "Done");
    let error = connection.tools().await.unwrap_err();
    assert_eq!(error.message, "its list of tools is over 1000 pages or 16 MiB");

    let (connection, _folder) = open("plain", |it| it.call_timeout = Duration::from_secs(1)).await;
    assert_eq!(connection.call("flood", json!({})).await.unwrap_err().kind, ErrorKind::Timeout);
}

#[tokio::test]
async fn a_server_that_asks_without_end_is_hung_up_on() {
    let (connection, _folder) = open("plain", |_| ()).await;
    let error = connection.call("pester", json!({})).await.unwrap_err();
    assert_eq!(error.message, "it sent a flood of requests");
}

#[cfg(target_os = "linux")]
mod endings {
    use super::*;

    async fn all_end(ids: &str) {
        for id in ids.split(' ') {
            let stat = || std::fs::read_to_string(format!("/proc/{id}/stat"));
            eventually("it has ended", || stat().map_or(true, |it| it.contains(") Z "))).await;
        }
    }

    #[tokio::test]
    async fn a_dropped_connection_ends_the_server_and_its_children() {
        let (connection, _folder) = open("plain", |_| ()).await;
        let ids = call(&connection, "spawn").await.text;
        drop(connection);
        all_end(&ids).await;
    }

    #[tokio::test]
    async fn a_server_that_outlives_its_input_is_asked_to_end_before_it_is_killed() {
        let (connection, folder) = open("stubborn", |_| ()).await;
        connection.close().await;
        assert!(read(&folder, "heard").ends_with("input closed\nterminated\n"));
    }

    /// Runs itself as the program to be killed.
    #[tokio::test]
    async fn so_does_a_killed_program() {
        if let Some(report) = std::env::var_os("REPORT_AND_WAIT") {
            let folder = Path::new(&report).parent().unwrap();
            let connection = Connection::open(&program(folder, &["sh", SCRIPT])).await.unwrap();
            std::fs::write(&report, call(&connection, "spawn").await.text).unwrap();
            return std::future::pending().await;
        }
        let folder = tempdir().unwrap();
        let mut victim = tokio::process::Command::new(std::env::current_exe().unwrap());
        victim.arg("so_does_a_killed_program").env("REPORT_AND_WAIT", folder.path().join("ids"));
        let mut victim =
            victim.stdout(std::process::Stdio::null()).kill_on_drop(true).spawn().unwrap();
        eventually("it has a server", || !read(&folder, "ids").is_empty()).await;
        victim.kill().await.unwrap();
        all_end(&read(&folder, "ids")).await;
    }
}
