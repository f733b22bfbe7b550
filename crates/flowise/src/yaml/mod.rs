//! A YAML tree that keeps its comments and its layout.

mod write;

use indexmap::IndexMap;
use serde_json::Value;

#[derive(Clone)]
pub(crate) enum Yaml {
    Text(String),
    /// A number, a boolean or null.
    Bare(Value),
    List(Vec<Yaml>),
    Map(Map),
}

#[derive(Clone, Default)]
pub(crate) struct Map {
    entries: IndexMap<String, (Vec<String>, Yaml)>,
    layout: Layout,
    /// The comments after the last entry.
    pub footer: Vec<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Layout {
    /// On one line if it fits.
    #[default]
    Compact,
    Block,
    /// With a blank line between entries.
    Spaced,
}

impl Map {
    pub(crate) fn block() -> Self {
        Self { layout: Layout::Block, ..Self::default() }
    }

    pub(crate) fn block_of(
        entries: impl IntoIterator<Item = (impl AsRef<str>, impl Into<Yaml>)>,
    ) -> Self {
        entries.into_iter().fold(Self::block(), |map, (key, value)| map.with(key.as_ref(), value))
    }

    pub(crate) fn spaced() -> Self {
        Self { layout: Layout::Spaced, ..Self::default() }
    }

    pub(crate) fn with(mut self, key: &str, value: impl Into<Yaml>) -> Self {
        self.put(key, value);
        self
    }

    pub(crate) fn put(&mut self, key: &str, value: impl Into<Yaml>) {
        self.put_under(Vec::new(), key, value);
    }

    pub(crate) fn put_some(&mut self, key: &str, value: Option<impl Into<Yaml>>) {
        if let Some(value) = value {
            self.put(key, value);
        }
    }

    /// Adds an entry below comments. A line of theirs that begins with a space is not folded.
    pub(crate) fn put_under(&mut self, comments: Vec<String>, key: &str, value: impl Into<Yaml>) {
        self.entries.insert(key.to_owned(), (comments, value.into()));
    }

    pub(crate) fn append(&mut self, other: Self) {
        self.entries.extend(other.entries);
        self.footer.extend(other.footer);
    }

    pub(crate) fn has(&self, key: &str) -> bool {
        self.entries.contains_key(key)
    }

    pub(crate) fn unless_empty(self) -> Option<Self> {
        (!self.entries.is_empty()).then_some(self)
    }

    pub(crate) fn depth(&self) -> usize {
        1 + self.entries.values().map(|(_, value)| value.depth()).max().unwrap_or(0)
    }

    /// Rewrites every key, text and comment.
    pub(crate) fn edit(&mut self, edit: &mut impl FnMut(&mut String)) {
        for (mut key, (mut comments, mut value)) in std::mem::take(&mut self.entries) {
            comments.iter_mut().chain([&mut key]).for_each(&mut *edit);
            value.edit(edit);
            self.entries.insert(key, (comments, value));
        }
        self.footer.iter_mut().for_each(edit);
    }
}

impl Yaml {
    fn depth(&self) -> usize {
        match self {
            Self::Text(_) | Self::Bare(_) => 0,
            Self::List(items) => 1 + items.iter().map(Self::depth).max().unwrap_or(0),
            Self::Map(map) => map.depth(),
        }
    }

    fn edit(&mut self, edit: &mut impl FnMut(&mut String)) {
        match self {
            Self::Text(text) => edit(text),
            Self::Bare(_) => {}
            Self::List(items) => items.iter_mut().for_each(|item| item.edit(edit)),
            Self::Map(map) => map.edit(edit),
        }
    }
}

impl From<Value> for Yaml {
    fn from(value: Value) -> Self {
        match value {
            Value::String(text) => Self::Text(text),
            Value::Array(items) => items.into(),
            Value::Object(entries) => Self::Map(entries.into_iter().collect()),
            bare => Self::Bare(bare),
        }
    }
}

impl<V: Into<Yaml>> FromIterator<(String, V)> for Map {
    fn from_iter<I: IntoIterator<Item = (String, V)>>(entries: I) -> Self {
        entries.into_iter().fold(Self::default(), |map, (key, value)| map.with(&key, value))
    }
}

impl<T: Into<Yaml>> From<Vec<T>> for Yaml {
    fn from(items: Vec<T>) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }
}

impl From<Map> for Yaml {
    fn from(map: Map) -> Self {
        Self::Map(map)
    }
}

impl From<String> for Yaml {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<&str> for Yaml {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<u32> for Yaml {
    fn from(number: u32) -> Self {
        Self::Bare(number.into())
    }
}
