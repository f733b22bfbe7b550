//! The proxy variables. The proxy is the test's own server, and the model's name never resolves.

use crate::support::flows::ONE_WRITER;
use crate::support::{Reply, Sandbox, Server, assert_has, assert_lacks};

const LOGIN: &str = "Basic bWU6aHVudGVyMg==";

fn behind(proxy: &Server, address: &str) -> Sandbox {
    let proxy = proxy.url().replace("//", "//me:hunter2@");
    Sandbox::with_flow(ONE_WRITER)
        .env("ALL_PROXY", &proxy)
        .env("OPENAI_BASE_URL", address)
        .env("OPENAI_API_KEY", "sk-not-for-proxies")
        .env("REDRAFT_RETRIES", "0")
}

#[test]
fn a_plain_request_is_forwarded_with_its_whole_address() {
    let proxy = Server::answering(|_| Reply::text("Draft."));
    assert_eq!(behind(&proxy, "http://model.invalid/v1").run(&[]).exits(0).stdout, "Draft.\n");

    let request = proxy.requests().remove(0);
    assert_has(&request.head, "POST http://model.invalid/v1/chat/completions ");
    assert_eq!(request.header("proxy-authorization"), Some(LOGIN));
}

#[test]
fn an_encrypted_request_shows_the_proxy_only_the_host() {
    let proxy = Server::answering(|_| Reply::status(403, "No tunnels."));
    let ran = behind(&proxy, "https://model.invalid/v1").run(&[]).exits(1);

    let head = proxy.requests().remove(0).head;
    assert_has(&head, "CONNECT model.invalid:443 ");
    assert_has(&head, LOGIN);
    assert_lacks(&head, "sk-not-for-proxies");
    assert_lacks(&ran.stderr, "hunter2");
}

#[test]
fn this_host_is_reached_directly() {
    let (proxy, model) = (Server::scripted([]), Server::answering(|_| Reply::text("Draft.")));
    behind(&proxy, model.url()).run(&[]).exits(0);

    assert_eq!((proxy.count(), model.count()), (0, 1));
}
