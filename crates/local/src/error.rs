//! What goes wrong in this crate, and how each failure is told to callers.

use std::fmt::Display;
use std::path::Path;

use redraft_agents::{ModelError, ModelErrorKind};

/// What is wrong with a model's files, or with the place to keep them.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct Unusable(pub(crate) String);

impl Unusable {
    /// A fault in one named file or tensor.
    pub(crate) fn at(place: &str, cause: impl Display) -> Self {
        Self(format!("{place}: {cause}"))
    }

    pub(crate) fn in_folder(&self, folder: &Path) -> ModelError {
        setup(format!("cannot use the model in {}: {self}", folder.display()))
    }
}

pub(crate) fn setup(message: impl Into<String>) -> ModelError {
    ModelError::new(ModelErrorKind::Setup, message)
}

pub(crate) fn bad_request(message: impl Into<String>) -> ModelError {
    ModelError::new(ModelErrorKind::Request, message)
}
