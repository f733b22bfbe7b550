//! End-to-end tests of the `redraft` binary.

#![expect(clippy::unwrap_used, reason = "a helper that fails should fail its test")]

#[cfg(unix)]
mod asking;
mod batch;
mod check;
#[cfg(unix)]
mod commands;
#[cfg(unix)]
mod crashes;
mod email;
mod endings;
mod environment;
mod examples;
mod images;
mod import;
mod inputs;
mod kinds;
#[cfg(feature = "local")]
mod local;
#[cfg(unix)]
mod manual;
mod new;
mod people;
mod proxies;
mod real_models;
mod requests;
mod rerun;
mod resume;
mod run;
mod runs;
#[cfg(unix)]
mod secrets;
#[cfg(feature = "server")]
mod serve;
mod shipped;
mod show;
#[cfg(unix)]
mod signals;
mod stats;
mod store;
mod support;
#[cfg(all(unix, feature = "temporal"))]
mod temporal;
#[cfg(unix)]
mod terminal;
mod test_files;
mod tools;
mod usage;
