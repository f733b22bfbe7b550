//! A node's loosely typed settings. Reading one takes it out, so what is left was not understood.

use serde_json::{Map, Value, json};

use super::html;

const MOST_ROWS: usize = 1_000;

pub(super) type Pairs = Vec<(String, String)>;

#[derive(Default)]
pub(super) struct Settings {
    values: Map<String, Value>,
    /// What was left of the lists and sections within.
    unread: Vec<String>,
}

/// The editor saves an unset value of any type as `""`.
fn is_unset(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => true,
        Value::String(text) => ["", "<p></p>", "[]", "{}"].contains(&text.trim()),
        Value::Array(items) => items.is_empty(),
        Value::Object(entries) => entries.values().all(is_unset),
        Value::Bool(true) | Value::Number(_) => false,
    }
}

impl Settings {
    pub(super) fn new(values: Map<String, Value>) -> Self {
        Self { values, unread: Vec::new() }
    }

    pub(super) fn take(&mut self, key: &str) -> Value {
        self.values.get_mut(key).map(Value::take).unwrap_or_default()
    }

    /// For settings that make no difference to a run.
    pub(super) fn ignore(&mut self, keys: &[&str]) {
        for key in keys {
            self.take(key);
        }
    }

    /// Whether it is set at all.
    pub(super) fn has(&mut self, key: &str) -> bool {
        !is_unset(&self.take(key))
    }

    /// Text as it was saved, or anything else as JSON.
    pub(super) fn raw(&mut self, key: &str) -> String {
        match self.take(key) {
            Value::Null => String::new(),
            Value::String(text) => text,
            other => other.to_string(),
        }
    }

    /// A name or an option.
    pub(super) fn word(&mut self, key: &str) -> String {
        self.raw(key).trim().to_owned()
    }

    /// The first that is set, of one setting's several names.
    pub(super) fn any(&mut self, keys: &[&str]) -> String {
        let words: Vec<String> = keys.iter().map(|key| self.word(key)).collect();
        words.into_iter().find(|word| !word.is_empty()).unwrap_or_default()
    }

    /// Text from the rich editor.
    pub(super) fn text(&mut self, key: &str) -> Result<String, String> {
        html::to_text(&self.raw(key)).map_err(|fault| format!("`{key}` {fault}"))
    }

    pub(super) fn flag(&mut self, key: &str) -> bool {
        self.word(key) == "true"
    }

    /// One that is no such number is left, to be reported.
    pub(super) fn number<T: std::str::FromStr>(&mut self, key: &str) -> Option<T> {
        let value = self.values.get(key)?;
        let number = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        number.trim().parse().ok().inspect(|_| self.ignore(&[key]))
    }

    /// A list or a map, which may have been saved as JSON text.
    pub(super) fn json(&mut self, key: &str) -> Value {
        match self.take(key) {
            unset if is_unset(&unset) => Value::Null,
            Value::String(text) => serde_json::from_str(&text).unwrap_or(Value::String(text)),
            value => value,
        }
    }

    pub(super) fn section<T>(
        &mut self,
        key: &str,
        read: impl FnOnce(&mut Self) -> Result<T, String>,
    ) -> Result<T, String> {
        let value = self.json(key);
        self.within(key, value, read)
    }

    pub(super) fn rows<T>(
        &mut self,
        key: &str,
        mut read: impl FnMut(&mut Self) -> Result<T, String>,
    ) -> Result<Vec<T>, String> {
        match self.json(key) {
            Value::Null => Ok(Vec::new()),
            Value::Array(rows) if rows.len() > MOST_ROWS => {
                Err(format!("`{key}` is over the limit of {MOST_ROWS} rows"))
            }
            Value::Array(rows) => {
                rows.into_iter().map(|row| self.within(key, row, &mut read)).collect()
            }
            _ => Err(format!("`{key}` is not a list")),
        }
    }

    /// Names with their texts, from rows or from a map. The editor's blank rows are left out.
    pub(super) fn pairs(&mut self, key: &str, [name, value]: [&str; 2]) -> Result<Pairs, String> {
        let rows = match self.json(key) {
            Value::Object(map) => map.iter().map(|it| json!({ name: it.0, value: it.1 })).collect(),
            rows => rows,
        };
        self.values.insert(key.to_owned(), rows);
        let mut pairs = self.rows(key, |row| Ok((row.text(name)?, row.text(value)?)))?;
        if pairs.iter().any(|(name, value)| name.is_empty() && !value.is_empty()) {
            self.unread.push(format!("{key}.{value}"));
        }
        pairs.retain(|(name, _)| !name.is_empty());
        Ok(pairs)
    }

    fn within<T>(
        &mut self,
        key: &str,
        value: Value,
        read: impl FnOnce(&mut Self) -> Result<T, String>,
    ) -> Result<T, String> {
        let mut inner = match value {
            Value::Null => Self::default(),
            Value::Object(values) => Self::new(values),
            _ => return Err(format!("`{key}` holds something other than settings")),
        };
        let read = read(&mut inner)?;
        self.unread.extend(inner.into_unread().into_iter().map(|name| format!("{key}.{name}")));
        Ok(read)
    }

    /// The names of the settings that are set, and were never read.
    pub(super) fn into_unread(mut self) -> Vec<String> {
        let left = self.values.into_iter().filter(|(_, value)| !is_unset(value));
        self.unread.extend(left.map(|(key, _)| key));
        self.unread.sort();
        self.unread.dedup();
        self.unread
    }
}
