//! What an update did.

use std::fmt;

use serde::{Deserialize, Serialize};

/// What an update did. Files are named as in a [`Passage`](crate::Passage), and sorted.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Report {
    /// The files that are searchable now, and were not before.
    pub added: Vec<String>,
    /// The files whose content is new.
    pub changed: Vec<String>,
    /// The files that were searchable, and no longer are.
    pub removed: Vec<String>,
    /// Everything in the folder that is left out, whichever update first found it.
    pub skipped: Vec<Skipped>,
    /// How many files are searchable.
    pub files: usize,
    /// How many passages they hold.
    pub passages: usize,
    /// How many passages this update sent to the embedder.
    pub embedded: usize,
}

/// A file or subfolder that is left out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Skipped {
    /// Its name within the folder.
    pub file: String,
    /// Why.
    pub reason: Reason,
}

impl fmt::Display for Skipped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.file, self.reason)
    }
}

/// Why something is left out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Reason {
    /// Its name starts with a dot. A hidden folder is named once, and not entered.
    #[error("it is hidden")]
    Hidden,
    /// No link is followed. What one points to within the folder is read under its own name.
    #[error("it is a symbolic link")]
    Link,
    /// Its extension is not one that is read.
    #[error("it is not a Markdown, text, HTML or PDF file")]
    UnknownKind,
    /// It is binary, or in a legacy encoding.
    #[error("it is not UTF-8 or UTF-16 text; save it as UTF-8")]
    NotText,
    /// It holds no text.
    #[error("it has no text")]
    Empty,
    /// A PDF that does not open without a password.
    #[error("it needs a password")]
    Encrypted,
    /// A PDF with nothing but pictures.
    #[error("its pages have no text; if it is a scan, run OCR on it")]
    Scanned,
    /// These pages of a PDF are pictures, damaged, or in fonts that give no text. The rest is read.
    #[error("{} could not be read as text; the rest was read", pages(.0))]
    Pages(Vec<u32>),
    /// It is over this limit.
    #[error("it is over the limit of {0}")]
    TooLarge(String),
    /// The system or a parser refused it, with this message.
    #[error("it cannot be read: {0}")]
    Unreadable(String),
}

impl Reason {
    pub(crate) fn unreadable(cause: impl fmt::Display) -> Self {
        Self::Unreadable(cause.to_string().replace(char::is_control, " "))
    }
}

fn pages(numbers: &[u32]) -> String {
    const NAMED: usize = 10;
    let named: Vec<_> = numbers.iter().take(NAMED).map(u32::to_string).collect();
    match numbers.len() {
        1 => format!("page {}", named[0]),
        ..=NAMED => format!("pages {}", named.join(", ")),
        all => format!("pages {} and {} more", named.join(", "), all - NAMED),
    }
}
