//! Rewrites a JSON Schema into the subset that OpenAI's strict mode accepts.
//!
//! What the subset cannot say is dropped here, and still enforced by local validation.

use serde_json::{Map, Value, json};

use super::schema::is_required;

const KEPT: [&str; 11] = [
    "type",
    "description",
    "enum",
    "pattern",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minItems",
    "maxItems",
];
const FORMATS: [&str; 9] =
    ["date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"];

/// `None` for a shape that the subset cannot hold: a map, a tuple, or any value at all.
pub(super) fn strict(schema: &Value) -> Option<Value> {
    let source = schema.as_object()?;
    if let Some(target) = source.get("$ref") {
        return Some(json!({ "$ref": target }));
    }
    if ["allOf", "prefixItems", "patternProperties"].iter().any(|key| source.contains_key(*key)) {
        return None;
    }
    let is_kept = |key: &str, value: &Value| {
        KEPT.contains(&key) || (key == "format" && FORMATS.iter().any(|format| value == format))
    };
    let kept = source.iter().filter(|(key, value)| is_kept(key, value));
    let mut out: Value = kept.map(|(key, value)| (key, value.clone())).collect();
    if let Some(value) = source.get("const") {
        out["enum"] = json!([value]);
    }
    if let Some(definitions) = source.get("$defs").and_then(Value::as_object) {
        out["$defs"] = definitions
            .iter()
            .map(|(name, schema)| Some((name, strict(schema)?)))
            .collect::<Option<_>>()?;
    }
    if let Some(branches) = source.get("anyOf").or(source.get("oneOf")).and_then(Value::as_array) {
        out["anyOf"] = branches.iter().map(strict).collect::<Option<_>>()?;
        return (!source.contains_key("properties")).then_some(out);
    }
    if out.get("type").is_none() {
        out["type"] = implied_type(schema, &out)?.into();
    }
    let is = |kind: &str| {
        out["type"] == kind
            || out["type"].as_array().is_some_and(|kinds| kinds.contains(&kind.into()))
    };
    let (is_array, is_object) = (is("array"), is("object"));
    if is_array {
        out["items"] = strict(&schema["items"])?;
    }
    if is_object {
        let fields = fields(schema)?;
        out["required"] = fields.keys().map(String::as_str).collect();
        out["properties"] = fields.into();
        out["additionalProperties"] = false.into();
    }
    Some(out)
}

/// Every field is required, so one that may be left out, and has no default to give, may be null.
fn fields(schema: &Value) -> Option<Map<String, Value>> {
    if schema.get("additionalProperties").is_some_and(|more| *more != false) {
        return None;
    }
    let fields = schema["properties"].as_object()?.iter().map(|(name, field)| {
        let takes_null =
            field["type"].as_array().is_some_and(|kinds| kinds.contains(&"null".into()));
        let stands = is_required(schema, name) || field.get("default").is_some() || takes_null;
        let field = strict(field)?;
        Some((
            name.clone(),
            if stands { field } else { json!({ "anyOf": [field, { "type": "null" }] }) },
        ))
    });
    fields.collect()
}

fn implied_type(schema: &Value, out: &Value) -> Option<&'static str> {
    if schema.get("properties").is_some() {
        return Some("object");
    }
    let all =
        |is: fn(&Value) -> bool| out["enum"].as_array().is_some_and(|values| values.iter().all(is));
    [
        ("string", all(Value::is_string)),
        ("integer", all(Value::is_i64)),
        ("number", all(Value::is_number)),
        ("boolean", all(Value::is_boolean)),
    ]
    .into_iter()
    .find_map(|(kind, fits)| fits.then_some(kind))
}
