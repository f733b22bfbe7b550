//! Connections to small servers of our own, and to the protocol's reference servers.

mod http;
#[cfg(unix)]
mod reference;
#[cfg(unix)]
mod stdio;

use std::time::Duration;

use redraft_mcp::{Address, Connection, Error, Server};

fn at(url: &str, headers: &[(&str, &str)]) -> Server {
    Server::new(Address::Url { url: url.into(), headers: pairs(headers) })
}

fn pairs(pairs: &[(&str, &str)]) -> Vec<(String, String)> {
    pairs.iter().map(|&(name, value)| (name.into(), value.into())).collect()
}

async fn refusal(server: &Server) -> Error {
    Connection::open(server).await.err().expect("the connection should fail")
}

async fn names(connection: &Connection) -> Vec<String> {
    connection.tools().await.expect("a list").into_iter().map(|tool| tool.name).collect()
}

async fn eventually(what: &str, holds: impl Fn() -> bool) {
    for _ in 0..3_000 {
        if holds() {
            return;
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    panic!("it never came true that {what}");
}
