//! A schema in few words, for the system prompt.

use std::fmt::Write;

use serde_json::Value;

pub(super) fn describe(schema: &Value) -> String {
    let mut text = "\n\nAnswer with one JSON object, with these fields:".to_owned();
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        let _ = write!(text, "\n- {name} ({})", shape(field));
        if let Some(description) = field["description"].as_str() {
            let _ = write!(text, ": {description}");
        }
    }
    if let Some(definitions) = schema.get("$defs") {
        let _ = write!(text, "\n$defs: {definitions}");
    }
    text
}

/// Words for the simple shapes, and the schema itself for the rest.
fn shape(field: &Value) -> String {
    let mut field = field.as_object().cloned().unwrap_or_default();
    field.retain(|key, value| match key.as_str() {
        "description" | "title" | "default" => false,
        // `uint8` and `double` are Rust's business.
        "format" => !value.as_str().is_some_and(|format| {
            ["int", "uint", "float", "double"].iter().any(|kind| format.starts_with(kind))
        }),
        _ => true,
    });
    let field = Value::Object(field);
    let has_only = |keys: &[&str]| {
        field.as_object().is_some_and(|all| all.len() == keys.len())
            && keys.iter().all(|key| field.get(key).is_some())
    };
    match (field["enum"].as_array(), field["type"].as_str()) {
        (Some(values), _) => values.iter().map(Value::to_string).collect::<Vec<_>>().join(" or "),
        (_, Some(kind)) if has_only(&["type"]) => kind.to_owned(),
        (_, Some(kind)) if has_only(&["type", "minimum", "maximum"]) => {
            format!("{kind}, {} to {}", field["minimum"], field["maximum"])
        }
        (_, Some("array")) if has_only(&["type", "items"]) => {
            format!("list of {}", shape(&field["items"]))
        }
        _ => field.to_string(),
    }
}
