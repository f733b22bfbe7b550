//! What the tests share: a folder to run the command in, a model server, and a terminal.

pub(crate) mod flows;
mod sandbox;
mod server;
#[cfg(feature = "server")]
pub(crate) mod serving;
#[cfg(unix)]
mod terminal;

use std::time::{Duration, Instant};

pub(crate) use sandbox::{Finish, KEY, Ran, Sandbox};
pub(crate) use server::{Reply, Request, Server};
#[cfg(unix)]
pub(crate) use terminal::Terminal;

/// Waits for something that must happen. The limit only keeps a broken test from hanging.
#[track_caller]
pub(crate) fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < Duration::from_mins(1), "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

#[track_caller]
pub(crate) fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}

#[track_caller]
pub(crate) fn assert_lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "{part:?} in:\n{text}");
}
