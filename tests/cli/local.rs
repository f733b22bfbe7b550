//! The local model is there when no key is set.

use crate::support::flows::{CONTENT_GENERATOR, ONE_WRITER};
use crate::support::{Reply, Sandbox, Server, assert_has};

fn empty_hub() -> Server {
    Server::answering(|_| Reply::Error(404, "not here".into()))
}

#[test]
fn with_no_key_a_run_turns_to_the_local_model_and_passes_on_its_notices() {
    let hub = empty_hub();
    let ran = Sandbox::with_flow(ONE_WRITER).env("HF_ENDPOINT", hub.url()).run(&[]);

    let ran = ran.refuses("error: cannot download");
    assert_has(&ran.stderr, "note: no API key is set: using the local model");
    assert_has(&ran.stderr, "note: The hub refused");
}

#[test]
fn check_downloads_nothing() {
    let hub = empty_hub();
    let sandbox = Sandbox::with_flow(CONTENT_GENERATOR).env("HF_ENDPOINT", hub.url());
    let ran = sandbox.redraft(&["check", "flow.yaml", "--json"]).exits(0);

    assert_eq!(ran.json()["bound"]["usd"], 0.0);
    assert!(hub.requests().is_empty());
}

#[cfg(unix)]
#[test]
fn an_interrupt_ends_a_download() {
    use crate::support::{Terminal, eventually};

    let hub = Server::answering(|_| Reply::Stall(String::new()));
    let sandbox = Sandbox::with_flow(ONE_WRITER).env("HF_ENDPOINT", hub.url());
    let terminal = Terminal::start(sandbox.run_command(&[]), 80);
    eventually("the download", || !hub.requests().is_empty());
    terminal.interrupt();

    assert_has(&terminal.exits(130).screen(), "cancelled before the first call");
}
