//! The schema that a model is asked to follow.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

/// The JSON Schema of a structured answer. It is written out once, for all the calls that send it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "Parts")]
pub struct ReplySchema {
    name: String,
    strict: Value,
    #[serde(skip_serializing)]
    json: Box<RawValue>,
}

#[derive(Deserialize)]
struct Parts {
    name: String,
    strict: Value,
}

impl ReplySchema {
    /// The `name` is 1 to 64 letters, digits, `_` and `-`. `strict` is a schema within OpenAI's
    /// strict subset, with its properties in the order to write them.
    pub fn new(name: impl Into<String>, strict: Value) -> Self {
        // A `Value` can always be written.
        let json = serde_json::value::to_raw_value(&strict).unwrap_or_default();
        Self { name: name.into(), strict, json }
    }

    /// What providers are told that it is called.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The schema.
    pub fn strict(&self) -> &Value {
        &self.strict
    }

    /// The schema as text.
    pub fn json(&self) -> &RawValue {
        &self.json
    }
}

impl From<Parts> for ReplySchema {
    fn from(Parts { name, strict }: Parts) -> Self {
        Self::new(name, strict)
    }
}

impl PartialEq for ReplySchema {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name && self.strict == other.strict
    }
}
