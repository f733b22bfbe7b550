//! The `redraft` command as a library, so that a program can be the whole command plus roles of its
//! own.
//!
//! ```no_run
//! # use redraft::runtime::agents::roles::Reviewer as FactChecker;
//! fn main() -> std::process::ExitCode {
//!     redraft::main(redraft::Runtime::builder().role("fact_checker", FactChecker))
//! }
//! ```

mod ask;
mod batch;
mod budget;
mod commands;
mod environment;
mod exit;
mod follow;
mod images;
mod inputs;
#[cfg(feature = "local")]
mod local;
mod moment;
mod onward;
mod output;
mod selection;
mod setup;
mod shipped;
mod signals;
mod standing;
mod temporal;
mod testing;
mod text_file;
mod view;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::Parser;
pub use redraft_runtime::{self as runtime, Builder, Runtime};
#[cfg(feature = "server")]
pub use redraft_server as server;

use crate::commands::Cli;

/// Does what the process's command line asks, with the roles and providers of `builder`.
///
/// Call it from a plain `fn main`, before any other thread starts: it adds `.env` to the process's
/// environment, and starts a tokio runtime if it needs one. With the `local` feature, it registers
/// the provider `local`.
pub fn main(builder: Builder) -> ExitCode {
    let arguments: Vec<OsString> = std::env::args_os().collect();
    let exit = match Cli::try_parse_from(&arguments) {
        Ok(cli) => cli.execute(builder).unwrap_or_else(|error| exit::report(&error)),
        Err(usage) => exit::report_usage(&usage, &arguments),
    };
    exit.into()
}
