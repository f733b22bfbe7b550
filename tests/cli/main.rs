//! End-to-end tests of the `redraft` binary.

#![expect(clippy::unwrap_used, reason = "a helper that fails should fail its test")]

mod check;
mod endings;
mod environment;
mod inputs;
#[cfg(feature = "local")]
mod local;
mod new;
mod real_models;
mod run;
#[cfg(unix)]
mod signals;
mod support;
#[cfg(unix)]
mod terminal;
mod usage;
