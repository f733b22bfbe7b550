//! A run's status as people see it, where a run whose process is gone is not `running`.

use redraft_runtime::{RunResult, Status};

use crate::output::{Line, Tone};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Standing {
    Running,
    Interrupted,
    Completed,
    Failed,
    Escalated,
    Waiting,
    Cancelled,
}

impl Standing {
    pub(crate) fn of(result: &RunResult) -> Self {
        match result.status {
            Status::Running if result.interrupted => Self::Interrupted,
            Status::Running => Self::Running,
            Status::Completed => Self::Completed,
            Status::Failed => Self::Failed,
            Status::Escalated => Self::Escalated,
            Status::Waiting => Self::Waiting,
            Status::Cancelled => Self::Cancelled,
        }
    }

    /// What the journal has it under.
    pub(crate) fn status(self) -> Status {
        match self {
            Self::Running | Self::Interrupted => Status::Running,
            Self::Completed => Status::Completed,
            Self::Failed => Status::Failed,
            Self::Escalated => Status::Escalated,
            Self::Waiting => Status::Waiting,
            Self::Cancelled => Status::Cancelled,
        }
    }
}

pub(crate) fn describe(result: &RunResult) -> Line {
    let status = result.status.to_string();
    match (Standing::of(result), result.reason) {
        (Standing::Completed, _) => Line::new(Tone::Good, status),
        (Standing::Failed, _) => Line::new(Tone::Bad, status),
        (Standing::Running | Standing::Waiting, _) => Line::new(Tone::Accent, status),
        (Standing::Interrupted, _) => Line::new(Tone::Warning, "interrupted"),
        (Standing::Escalated, Some(why)) => Line::new(Tone::Warning, format!("{status} ({why})")),
        (Standing::Escalated | Standing::Cancelled, _) => Line::new(Tone::Warning, status),
    }
}
