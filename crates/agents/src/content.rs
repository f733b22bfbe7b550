//! What a step produces.

use std::fmt;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

/// Prose or JSON. Cloning it shares it.
#[derive(Clone, Debug, schemars::JsonSchema)]
#[schemars(with = "Value")]
pub struct Content(Form);

#[derive(Clone, Debug)]
enum Form {
    Prose(Arc<str>),
    /// Most JSON is only read by its fields, so it is written out when that is first asked for.
    Data(Arc<(Value, OnceLock<Arc<str>>)>),
}

impl Content {
    /// The prose, or the JSON written out.
    pub fn text(&self) -> &Arc<str> {
        match &self.0 {
            Form::Prose(text) => text,
            Form::Data(data) => data.1.get_or_init(|| data.0.to_string().into()),
        }
    }

    /// The JSON, unless this is prose.
    pub fn data(&self) -> Option<&Value> {
        match &self.0 {
            Form::Prose(_) => None,
            Form::Data(data) => Some(&data.0),
        }
    }

    /// The JSON, with prose as a string.
    pub fn to_value(&self) -> Value {
        self.data().cloned().unwrap_or_else(|| Value::from(&**self.text()))
    }

    /// Whether there is nothing in it to deliver.
    pub fn is_blank(&self) -> bool {
        fn blank(value: &Value) -> bool {
            match value {
                Value::Null => true,
                Value::String(text) => text.trim().is_empty(),
                Value::Array(items) => items.iter().all(blank),
                Value::Object(fields) => fields.values().all(blank),
                Value::Bool(_) | Value::Number(_) => false,
            }
        }
        self.data().map_or_else(|| self.text().trim().is_empty(), blank)
    }
}

impl Default for Content {
    fn default() -> Self {
        Arc::<str>::default().into()
    }
}

/// By the text, so that the order of fields counts, as it does in a draft's digest.
impl PartialEq for Content {
    fn eq(&self, other: &Self) -> bool {
        self.data().is_some() == other.data().is_some() && self.text() == other.text()
    }
}

impl Eq for Content {}

impl From<Arc<str>> for Content {
    fn from(text: Arc<str>) -> Self {
        Self(Form::Prose(text))
    }
}

impl From<&str> for Content {
    fn from(text: &str) -> Self {
        Arc::<str>::from(text).into()
    }
}

impl From<Value> for Content {
    fn from(value: Value) -> Self {
        match value {
            Value::String(text) => text.as_str().into(),
            data => Self(Form::Data(Arc::new((data, OnceLock::new())))),
        }
    }
}

impl fmt::Display for Content {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.text())
    }
}

impl Serialize for Content {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.data() {
            Some(data) => data.serialize(serializer),
            None => self.text().serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Content {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Value::deserialize(deserializer).map(Self::from)
    }
}
