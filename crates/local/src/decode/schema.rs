//! Narrows a JSON Schema so that what fits it is short. What fits the result fits the original.

use serde_json::{Map, Value, json};

use super::Lengths;

/// About four times a string's soft length, so that steering nearly always ends it first.
const CHARACTERS_PER_SOFT_TOKEN: u64 = 16;
const LEAST_CHARACTERS: u64 = 64;

/// The schema to compile into a grammar.
pub(super) fn bounded(schema: &Value, lengths: Lengths) -> Value {
    let mut schema = schema.clone();
    bound(&mut schema, lengths);
    if let Some(root) = schema.as_object_mut() {
        let options = json!({
            // Free white space is something that a small model can write for ever.
            "whitespace_flexible": false,
            "item_separator": ", ",
            "key_separator": ": ",
            // Leaves out the escapes that only write control characters.
            "json_allowed_escapes": "nt\\\"",
            // Keywords that no grammar can hold are left to the caller's validation.
            "lenient": true,
        });
        root.insert("x-guidance".to_owned(), options);
    }
    schema
}

fn bound(schema: &mut Value, lengths: Lengths) {
    let Some(schema) = schema.as_object_mut() else { return };
    let has_own_form =
        ["enum", "const", "pattern", "format"].iter().any(|key| schema.contains_key(*key));
    if allows(schema, "string") && !has_own_form {
        let most = (lengths.string as u64 * CHARACTERS_PER_SOFT_TOKEN).max(LEAST_CHARACTERS);
        let most = most.saturating_add(count(schema, "minLength"));
        schema.entry("maxLength").or_insert(most.into());
    }
    if allows(schema, "array") {
        let choices = schema.get("items").and_then(|items| items["enum"].as_array());
        let most = choices.map_or(lengths.items, Vec::len) as u64;
        let most = most.max(count(schema, "minItems"));
        schema.entry("maxItems").or_insert(most.into());
    }
    for (keyword, inner) in schema {
        match (keyword.as_str(), inner) {
            ("properties" | "$defs" | "definitions", Value::Object(named)) => {
                named.values_mut().for_each(|schema| bound(schema, lengths));
            }
            ("anyOf", Value::Array(choices)) => {
                for schema in choices {
                    bound(schema, lengths);
                }
            }
            ("items", schema) => bound(schema, lengths),
            _ => {}
        }
    }
}

fn allows(schema: &Map<String, Value>, kind: &str) -> bool {
    match schema.get("type") {
        Some(Value::Array(kinds)) => kinds.iter().any(|allowed| allowed == kind),
        allowed => allowed.is_some_and(|allowed| allowed == kind),
    }
}

fn count(schema: &Map<String, Value>, keyword: &str) -> u64 {
    schema.get(keyword).and_then(Value::as_u64).unwrap_or(0)
}
