//! A result sorted by what its caller should do with it.

use crate::{Error, Reason, RunResult, Status};

/// How a run stopped. Matching on it keeps rejected work from being taken for approved.
#[derive(Clone, Debug)]
#[must_use]
pub enum Outcome {
    /// It completed, and every gate that ran passed these very bytes.
    Approved(RunResult),
    /// It completed, but no gate ran or not every gate passed the last draft.
    Unapproved(RunResult),
    /// It needs a person.
    #[non_exhaustive]
    Escalated {
        /// The best draft, with what is still wrong with it.
        best: RunResult,
        /// Why.
        reason: Reason,
    },
    /// It waits for the answers to its `questions`.
    Waiting(RunResult),
}

impl Outcome {
    /// The result, whatever the ending.
    pub fn result(&self) -> &RunResult {
        let (Self::Approved(result)
        | Self::Unapproved(result)
        | Self::Escalated { best: result, .. }
        | Self::Waiting(result)) = self;
        result
    }
}

impl TryFrom<RunResult> for Outcome {
    type Error = Error;

    fn try_from(result: RunResult) -> Result<Self, Error> {
        match (result.status, result.reason) {
            (Status::Completed, _) if result.approved => Ok(Self::Approved(result)),
            (Status::Completed, _) => Ok(Self::Unapproved(result)),
            (Status::Escalated, Some(reason)) => Ok(Self::Escalated { best: result, reason }),
            (Status::Waiting, _) => Ok(Self::Waiting(result)),
            (Status::Cancelled, _) => Err(Error::Cancelled(Box::new(result))),
            (Status::Failed | Status::Running | Status::Escalated, _) => {
                Err(Error::Failed(Box::new(result)))
            }
        }
    }
}
