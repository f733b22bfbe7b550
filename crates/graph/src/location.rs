//! Where in a file something is written.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use serde::Serialize;

/// A stretch of a file.
#[derive(Clone)]
pub struct Location {
    pub(crate) file: Arc<str>,
    pub(crate) text: Arc<str>,
    pub(crate) span: Range<usize>,
}

impl Location {
    /// The file's path, as it was given.
    pub fn file(&self) -> &str {
        &self.file
    }

    /// The line, from 1.
    pub fn line(&self) -> usize {
        self.before().matches('\n').count() + 1
    }

    /// The column in characters, from 1.
    pub fn column(&self) -> usize {
        self.before().chars().rev().take_while(|&c| c != '\n').count() + 1
    }

    pub(crate) fn at(&self, span: Range<usize>) -> Self {
        let start = self.text.floor_char_boundary(span.start);
        let source = &self.text[start..self.text.floor_char_boundary(span.end).max(start)];
        Self { span: start..start + source.trim_end().len(), ..self.clone() }
    }

    fn before(&self) -> &str {
        &self.text[..self.span.start]
    }

    /// The first place within this one that spells `words`. A scalar's value and its source differ
    /// by quotes, escapes and indentation, so an offset into the one says little about the other.
    pub(crate) fn narrowed_to(&self, words: &str) -> Self {
        let source = &self.text[self.span.clone()];
        let stands_alone = |&at: &usize| {
            let is_word = |c: char| c.is_alphanumeric() || c == '_';
            !source[..at].ends_with(is_word) && !source[at + words.len()..].starts_with(is_word)
        };
        let found = source.match_indices(words).map(|(at, _)| at).find(stands_alone);
        let span = found.map(|at| self.span.start + at).map(|start| start..start + words.len());
        Self { span: span.unwrap_or(self.span.clone()), ..self.clone() }
    }
}

impl fmt::Debug for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line(), self.column())
    }
}

impl Serialize for Location {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        use serde::ser::SerializeStruct;
        let mut fields = serializer.serialize_struct("Location", 3)?;
        fields.serialize_field("file", self.file())?;
        fields.serialize_field("line", &self.line())?;
        fields.serialize_field("column", &self.column())?;
        fields.end()
    }
}
