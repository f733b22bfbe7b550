//! What stops a whole update or search. One bad file never does.

use std::io;
use std::path::{Path, PathBuf};

use crate::EmbedError;

/// Why a folder could not be indexed or searched.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The folder is missing, unreadable, not a folder, or holds too many files.
    #[error("cannot read the knowledge folder {}: {cause}", path.display())]
    Folder {
        /// The folder.
        path: PathBuf,
        /// What went wrong.
        cause: io::Error,
    },
    /// The index could not be kept, even after it was rebuilt.
    #[error("cannot keep the knowledge index in {}: {cause}", path.display())]
    Index {
        /// The index's directory.
        path: PathBuf,
        /// What went wrong.
        cause: io::Error,
    },
    /// The embedder failed. The vectors that it had already given are kept.
    #[error("cannot embed with {model}: {cause}")]
    Embedding {
        /// The model's name.
        model: String,
        /// The embedder's own error, or what was wrong with its answer.
        cause: EmbedError,
    },
}

impl Error {
    pub(crate) fn folder(path: &Path, cause: io::Error) -> Self {
        Self::Folder { path: path.to_owned(), cause }
    }

    pub(crate) fn index(path: &Path, cause: io::Error) -> Self {
        Self::Index { path: path.to_owned(), cause }
    }
}
