//! Prompt text that shares its pieces.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// Text made of shared pieces, so that a draft quoted in many prompts is held once.
///
/// It displays as the joined text and serializes as the list of pieces.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Text(Vec<Arc<str>>);

impl Text {
    /// Appends a piece.
    pub fn push(&mut self, piece: impl Into<Arc<str>>) {
        self.0.push(piece.into());
    }

    /// Appends the pieces of `other`.
    pub fn append(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    /// The length in bytes.
    pub fn len(&self) -> usize {
        self.pieces().map(|piece| piece.len()).sum()
    }

    /// Whether there is no text.
    pub fn is_empty(&self) -> bool {
        self.pieces().all(|piece| piece.is_empty())
    }

    /// The pieces, in order.
    pub fn pieces(&self) -> impl Iterator<Item = &Arc<str>> {
        self.0.iter()
    }
}

impl<T: Into<Arc<str>>> From<T> for Text {
    fn from(piece: T) -> Self {
        Self(vec![piece.into()])
    }
}

impl FromIterator<Arc<str>> for Text {
    fn from_iter<I: IntoIterator<Item = Arc<str>>>(pieces: I) -> Self {
        Self(pieces.into_iter().collect())
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.pieces().try_for_each(|piece| f.write_str(piece))
    }
}
