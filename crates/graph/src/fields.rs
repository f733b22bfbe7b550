//! Named, typed values: a flow's inputs, or a step's output.

use indexmap::IndexMap;
use jsonschema::Validator;
use serde_json::{Map, Value, json};

use crate::did_you_mean;

/// The most text in all of a run's inputs together.
const MOST_INPUT_BYTES: usize = 16 << 20;

/// Fields in the order of the file, each with its JSON Schema.
#[derive(Debug, Default)]
pub struct Fields(pub(crate) IndexMap<String, Field>);

#[derive(Debug)]
pub(crate) struct Field {
    pub schema: Value,
    /// `None` for a bare type word.
    pub validator: Option<Validator>,
}

/// Everything that is wrong with a run's inputs.
#[derive(Debug, thiserror::Error)]
#[error("{}", .faults.iter().map(|(_, fault)| &**fault).collect::<Vec<_>>().join("\n"))]
pub struct InputError {
    /// The input's name, and a sentence on what is wrong with it.
    pub faults: Vec<(String, String)>,
}

impl Fields {
    /// Each field's name and schema.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.0.iter().map(|(name, field)| (name.as_str(), &field.schema))
    }

    /// The schema of an object with these fields.
    pub fn schema(&self) -> Value {
        let properties: Value = self.iter().map(|(name, schema)| (name, schema.clone())).collect();
        let required = self.iter().filter(|(_, schema)| schema.get("default").is_none());
        let required: Vec<&str> = required.map(|(name, _)| name).collect();
        json!({ "type": "object", "properties": properties, "required": required })
    }

    /// Text from a command line or a spreadsheet as a value of the field's type. Text that does not
    /// convert stays text, for [`accept`](Self::accept) to refuse.
    pub fn convert(&self, name: &str, text: &str) -> Value {
        let as_text = Value::from(text);
        let Some(field) = self.0.get(name) else { return as_text };
        if field.schema["type"] == "string" || field.validate(&as_text).is_ok() {
            return as_text;
        }
        match text.trim().to_lowercase().as_str() {
            "true" | "yes" => true.into(),
            "false" | "no" => false.into(),
            _ => serde_json::from_str(text).unwrap_or(as_text),
        }
    }

    /// Checks a run's inputs, and fills in the defaults.
    pub fn accept(&self, given: Value) -> Result<Map<String, Value>, InputError> {
        let refusal = |fault: String| InputError { faults: vec![(String::new(), fault)] };
        if text_bytes(&given) > MOST_INPUT_BYTES {
            return Err(refusal(format!(
                "the inputs are over the limit of {} MiB",
                MOST_INPUT_BYTES >> 20
            )));
        }
        let Value::Object(mut given) = given else {
            return Err(refusal("the inputs must be a JSON object of names and values".to_owned()));
        };
        let (mut accepted, mut faults) = (Map::new(), Vec::new());
        for (name, field) in &self.0 {
            match field.accept(given.remove(name)) {
                Ok(value) => drop(accepted.insert(name.clone(), value)),
                Err(fault) => faults.push((name.clone(), format!("input `{name}` {fault}"))),
            }
        }
        faults.extend(given.keys().map(|name| {
            (
                name.clone(),
                format!("there is no input `{name}`; {}", did_you_mean(name, self.0.keys())),
            )
        }));
        if faults.is_empty() { Ok(accepted) } else { Err(InputError { faults }) }
    }
}

impl Field {
    pub(crate) fn validate(&self, value: &Value) -> Result<(), String> {
        if let Some(validator) = &self.validator {
            return validator
                .validate(value)
                .map_err(|error| error.masked_with(glimpse(error.instance())).to_string());
        }
        let word = &self.schema["type"];
        let fits = match value {
            Value::String(_) => word == "string",
            Value::Bool(_) => word == "boolean",
            Value::Number(number) => {
                word == "number"
                    || (word == "integer"
                        && number.as_f64().is_some_and(|number| number.fract() == 0.0))
            }
            _ => false,
        };
        if fits { Ok(()) } else { Err(format!("{} is not of type {word}", glimpse(value))) }
    }

    fn accept(&self, given: Option<Value>) -> Result<Value, String> {
        let value = given.or_else(|| self.schema.get("default").cloned()).ok_or("is required")?;
        let is_unlisted = self.schema["type"] == "array" && value.is_string();
        let hint = if is_unlisted { r#"; write a list as JSON: ["one", "two"]"# } else { "" };
        self.validate(&value).map_err(|fault| format!("is not valid: {fault}{hint}"))?;
        // JSON Schema counts 2.0 as an integer, but it would print, and bound a loop, as a fraction.
        match value.as_f64() {
            Some(whole) if value.is_f64() && self.schema["type"] == "integer" => {
                Ok(format!("{whole:.0}").parse().unwrap_or(value))
            }
            _ => Ok(value),
        }
    }
}

fn glimpse(value: &Value) -> String {
    let text = value.to_string();
    text.char_indices().nth(60).map_or(text.clone(), |(end, _)| format!("{}…", &text[..end]))
}

fn text_bytes(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(text_bytes).sum(),
        Value::Object(entries) => {
            entries.iter().map(|(key, value)| key.len() + text_bytes(value)).sum()
        }
        _ => 1,
    }
}
