//! Schemas, in the forms that servers accept.

use schemars::Schema;
use schemars::transform::{RecursiveTransform, Transform};
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::quirks::Quirks;
use crate::ToolDefinition;

/// What is left of a tool's schema for a server that has refused it.
const PLAIN_KEYWORDS: [&str; 7] =
    ["type", "description", "properties", "required", "items", "enum", "anyOf"];

/// A tool's name, description and parameters. The tool checks whatever is left out of its schema.
pub(super) fn function(tool: &ToolDefinition, quirks: Quirks) -> Value {
    let mut schema = Schema::from(flat_object(&tool.parameters));
    RecursiveTransform(|schema: &mut Schema| {
        if let Some(schema) = schema.as_object_mut() {
            mend(schema, quirks.contains(Quirks::PLAIN_TOOL_SCHEMAS));
        }
    })
    .transform(&mut schema);
    let mut function = json!({ "name": tool.name, "parameters": schema });
    if !tool.description.is_empty() {
        function["description"] = json!(tool.description);
    }
    function
}

/// OpenAI and Anthropic want an object at the root, with `properties` and no alternatives.
fn flat_object(schema: &Value) -> Map<String, Value> {
    let mut root = schema.as_object().cloned().unwrap_or_default();
    let properties_of =
        |schema: &Value| schema["properties"].as_object().cloned().unwrap_or_default();
    let mut properties = properties_of(schema);
    for keyword in ["allOf", "anyOf", "oneOf", "not", "enum", "$schema"] {
        let Some(Value::Array(branches)) = root.shift_remove(keyword) else { continue };
        for (name, property) in branches.iter().flat_map(properties_of) {
            match properties.get_mut(&name) {
                // Such as the tag that tells the branches apart.
                Some(known) if *known != property => *known = either(known.take(), property),
                _ => drop(properties.insert(name, property)),
            }
        }
    }
    root.insert("type".into(), "object".into());
    root.insert("properties".into(), properties.into());
    root
}

fn either(mut known: Value, other: Value) -> Value {
    match known.get_mut("anyOf").and_then(Value::as_array_mut) {
        Some(choices) => choices.push(other),
        None => known = json!({ "anyOf": [known, other] }),
    }
    known
}

fn mend(schema: &mut Map<String, Value>, plain: bool) {
    let types = match schema.get("type") {
        Some(Value::Array(types)) => types.clone(),
        one => one.cloned().into_iter().collect(),
    };
    if types.iter().any(|it| it == "array") {
        schema.entry("items").or_insert_with(|| json!({}));
    }
    if plain {
        if let Some(only) = schema.get("const") {
            schema.insert("enum".into(), json!([only]));
        }
        schema.retain(|keyword, _| PLAIN_KEYWORDS.contains(&keyword.as_str()));
        schema.extend(types.into_iter().find(|it| it != "null").map(|it| ("type".into(), it)));
    }
}

/// A part of a schema. Bounds that are left out are still checked when the reply is validated.
pub(super) enum Shape<'a> {
    Written(&'a RawValue),
    Verbatim(&'a Value),
    /// A schema, or a list of them, without its bounds.
    Unbounded(&'a Value),
    /// Such schemas by name. A property may well be called `minimum`.
    Named(&'a Value),
}

impl Serialize for Shape<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match *self {
            Self::Written(json) => json.serialize(serializer),
            Self::Unbounded(Value::Object(schema)) => serializer.collect_map(
                schema.iter().filter_map(|(word, value)| Some((word, unbounded(word, value)?))),
            ),
            Self::Unbounded(Value::Array(schemas)) => {
                serializer.collect_seq(schemas.iter().map(Self::Unbounded))
            }
            Self::Named(Value::Object(schemas)) => serializer
                .collect_map(schemas.iter().map(|(name, schema)| (name, Self::Unbounded(schema)))),
            Self::Verbatim(value) | Self::Unbounded(value) | Self::Named(value) => {
                value.serialize(serializer)
            }
        }
    }
}

fn unbounded<'a>(keyword: &str, value: &'a Value) -> Option<Shape<'a>> {
    match keyword {
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf"
        | "minLength" | "maxLength" | "maxItems" => None,
        "minItems" if value.as_u64() > Some(1) => None,
        "properties" | "$defs" | "definitions" => Some(Shape::Named(value)),
        "items" | "anyOf" => Some(Shape::Unbounded(value)),
        _ => Some(Shape::Verbatim(value)),
    }
}
