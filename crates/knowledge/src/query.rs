//! What is searched for.

/// How much a word of the background counts, beside one of the subject.
const BACKGROUND_WEIGHT: f32 = 0.25;
const MOST_BYTES: usize = 1 << 20;

/// Text to search for. None of it is syntax. A plain string is a query with no background.
///
/// Keep a task's standing instructions out of the subject. Words such as "clear" and "friendly"
/// are rare in most folders, so at full weight they crowd out what was asked.
#[derive(Clone, Copy, Debug, Default)]
pub struct Query<'a> {
    /// What is particular to this task, such as a run's inputs.
    pub subject: &'a str,
    /// What is the same for every task, such as a prompt. It counts a quarter as much.
    pub background: &'a str,
}

impl<'a, T: AsRef<str> + ?Sized> From<&'a T> for Query<'a> {
    fn from(subject: &'a T) -> Self {
        Self { subject: subject.as_ref(), background: "" }
    }
}

/// A text of a query, which is never blank.
pub(crate) struct Part {
    pub text: String,
    pub weight: f32,
}

impl Query<'_> {
    pub(crate) fn parts(self) -> impl Iterator<Item = Part> {
        let parts = [(self.subject.trim(), 1.0), (self.background.trim(), BACKGROUND_WEIGHT)];
        parts.into_iter().filter(|(text, _)| !text.is_empty()).map(|(text, weight)| Part {
            text: text[..text.floor_char_boundary(MOST_BYTES)].to_owned(),
            weight,
        })
    }
}
