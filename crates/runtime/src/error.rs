//! What can go wrong.

use redraft_agents::{ModelError, RoleError};
use redraft_graph::{InputError, Problems};

use crate::{JournalError, ResumeError, RunResult};

/// Why there is no [`Outcome`](crate::Outcome).
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A registered role cannot be used.
    #[error("the role `{name}` cannot be registered: {cause}")]
    Role {
        /// The name that it was given.
        name: String,
        /// What is wrong with it.
        cause: RoleError,
    },
    /// The flow does not load.
    #[error(transparent)]
    Flow(#[from] Problems),
    /// The inputs do not fit the flow. No call was made.
    #[error(transparent)]
    Inputs(#[from] InputError),
    /// A model cannot be used as it is set up. No call was made.
    #[error(transparent)]
    Model(#[from] ModelError),
    /// The flow needs a variable, a command or a feature that is not there. No call was made.
    #[error("the flow cannot run here: {0}")]
    Missing(String),
    /// The journal cannot be used, or does not have the run to give. No call was made.
    #[error(transparent)]
    Journal(#[from] JournalError),
    /// The run cannot go on as asked. No call was made.
    #[error(transparent)]
    Resume(#[from] ResumeError),
    /// A step could not be done. The result holds the draft so far.
    #[error("{}", .0.error.as_deref().unwrap_or("the run failed"))]
    Failed(Box<RunResult>),
    /// The run was cancelled. The result holds the draft so far.
    #[error("the run was cancelled")]
    Cancelled(Box<RunResult>),
    /// The task that drove the run was torn down, along with its tokio runtime or by a panic.
    #[error("the run was lost: {0}")]
    Lost(#[from] tokio::task::JoinError),
}
