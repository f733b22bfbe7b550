//! `redraft batch`.

mod again;
mod output;
mod reading;
mod stopping;

use std::process::Command;

use serde_json::Value;

use crate::support::{Finish, Ran, Reply, Request, Sandbox, Server};

/// `redraft batch flow.yaml rows.csv --out out.jsonl`, and then `options`.
fn command(sandbox: &Sandbox, options: &[&str]) -> Command {
    sandbox.command(&[&["batch", "flow.yaml", "rows.csv", "--out", "out.jsonl"], options].concat())
}

fn batch(sandbox: &Sandbox, options: &[&str]) -> Ran {
    command(sandbox, options).finish()
}

/// One field of each line of the output.
fn written(sandbox: &Sandbox, field: &str) -> Vec<Value> {
    let line = |line| serde_json::from_str::<Value>(line).unwrap()[field].take();
    sandbox.read("out.jsonl").lines().map(line).collect()
}

/// A file that asks for `#1#`, `#2#` and so on.
fn numbered(rows: usize) -> String {
    (1..=rows).fold("request\n".to_owned(), |file, row| format!("{file}#{row}#\n"))
}

fn posts(rows: usize) -> Vec<String> {
    (1..=rows).map(|row| format!("Post {row}")).collect()
}

fn topic(request: &Request) -> String {
    request.body["messages"][1]["content"].as_str().unwrap().split('#').nth(1).unwrap().to_owned()
}

/// Writes `Post 7` for `#7#`, and approves it.
fn oblige(request: &Request) -> Reply {
    if request.body["response_format"].is_null() {
        Reply::Text(format!("Post {}", topic(request)))
    } else {
        Reply::verdict("proceed", 90, "Good.")
    }
}

fn served(flow: &str, rows: &str, server: &Server) -> Sandbox {
    Sandbox::with_flow(flow).file("rows.csv", rows).served_by(server)
}
