//! What a search gives.

use std::fmt::Write;

use serde::{Deserialize, Serialize};

/// A few paragraphs from one section or page of a document.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Passage {
    /// The file's name within the folder, with `/` between its parts.
    pub file: String,
    /// The title and headings that it is under, as in `Handbook > Leave`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub heading: Option<String>,
    /// The page of a PDF, from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub page: Option<u32>,
    /// At most 1,200 bytes, with no control characters but line ends and tabs.
    pub text: String,
}

impl Passage {
    /// Where it is from, as in `handbook.md, Leave` or `report.pdf, page 3`.
    pub fn source(&self) -> String {
        let mut source = self.file.clone();
        if let Some(heading) = &self.heading {
            _ = write!(source, ", {heading}");
        }
        if let Some(page) = self.page {
            _ = write!(source, ", page {page}");
        }
        source
    }

    /// What an embedder is given. It leaves the file out, so that renaming one costs nothing.
    pub(crate) fn content(&self) -> String {
        match &self.heading {
            Some(heading) => format!("{heading}\n\n{}", self.text),
            None => self.text.clone(),
        }
    }
}

/// How much a search may give.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// The most passages.
    pub passages: usize,
    /// The most bytes in all of their texts together.
    pub bytes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { passages: 8, bytes: 8_000 }
    }
}
