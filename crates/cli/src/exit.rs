//! How the command ends: its exit code, and the wording of an error.

use std::ffi::OsString;
use std::process::ExitCode;

use redraft_graph::Problems;
use redraft_runtime::Status;

use crate::output::{self, Line, Tone, WriteError};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
    Success = 0,
    Failed = 1,
    /// A bad flow, input, setting or command line. No call was made.
    Refused = 2,
    Escalated = 3,
    Waiting = 4,
    Cancelled = 130,
}

impl From<Status> for Exit {
    fn from(status: Status) -> Self {
        match status {
            Status::Completed => Self::Success,
            Status::Failed | Status::Running => Self::Failed,
            Status::Escalated => Self::Escalated,
            Status::Waiting => Self::Waiting,
            Status::Cancelled => Self::Cancelled,
        }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
struct Hinted {
    message: String,
    hint: String,
}

/// The context of an error that came after a run had started, and so is no refusal.
#[derive(Debug, thiserror::Error)]
#[error("the run stopped without a result")]
pub(crate) struct Unreported;

/// An error that comes with its cure.
pub(crate) fn hinted(message: impl Into<String>, hint: impl Into<String>) -> anyhow::Error {
    Hinted { message: message.into(), hint: hint.into() }.into()
}

pub(crate) fn report(error: &anyhow::Error) -> Exit {
    if let Some(problems) = error.downcast_ref::<Problems>() {
        output::tell_problems(problems);
    } else {
        output::tell_as(Tone::Bad, "error", &format!("{error:#}"));
    }
    if let Some(Hinted { hint, .. }) = error.downcast_ref() {
        output::tell_as(Tone::Accent, "hint", hint);
    }
    let came_late = error.is::<WriteError>() || error.is::<Unreported>();
    if came_late { Exit::Failed } else { Exit::Refused }
}

/// Prints the help, the version, or what is wrong with the command line.
pub(crate) fn report_usage(usage: &clap::Error, arguments: &[OsString]) -> Exit {
    // clap quotes arguments as they are, among its own colours.
    if arguments.iter().all(|argument| output::is_harmless(&argument.to_string_lossy())) {
        let _ = usage.print();
    } else {
        output::tell(&usage.to_string().lines().map(Line::plain).collect::<Vec<_>>());
    }
    if usage.use_stderr() { Exit::Refused } else { Exit::Success }
}
