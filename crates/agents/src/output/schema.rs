//! Schemas from Rust types, and answers fitted to them.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::{Map, Value};

/// The schema of `T`, with every type written out in place unless it is recursive.
pub(crate) fn schema_of<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft2020_12()
        .with_transform(RecursiveTransform(plain_enum))
        .with(|settings| {
            settings.inline_subschemas = true;
            settings.meta_schema = None;
        });
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    // These speak to the type's readers, not to a model.
    schema.remove("title");
    schema.remove("description");
    schema.to_value()
}

/// A unit enum with documented variants comes out as a `oneOf`. This makes it an `enum` again, and
/// keeps the variants' docs in its description.
fn plain_enum(schema: &mut Schema) {
    let Some(variants) = schema.get("oneOf").and_then(Value::as_array) else { return };
    let (mut values, mut lines) = (
        Vec::new(),
        Vec::from_iter(schema.get("description").and_then(Value::as_str).map(str::to_owned)),
    );
    for variant in variants {
        match (variant.get("const"), variant["enum"].as_array()) {
            (Some(value), _) => {
                values.push(value.clone());
                lines.extend(
                    variant["description"]
                        .as_str()
                        .map(|description| format!("{value}: {description}")),
                );
            }
            (None, Some(undocumented)) => values.extend(undocumented.iter().cloned()),
            (None, None) => return,
        }
    }
    schema.remove("oneOf");
    schema.insert("type".to_owned(), "string".into());
    schema.insert("enum".to_owned(), values.into());
    schema.insert("description".to_owned(), lines.join(" ").into());
}

pub(super) fn is_required(schema: &Value, name: &str) -> bool {
    schema["required"].as_array().is_some_and(|required| required.iter().any(|other| other == name))
}

/// Puts an object's fields in the schema's order with defaults filled in, and drops those that it
/// does not have. Equal answers are then equal bytes, and a draft holds nothing unasked for.
pub(super) fn tidy(value: &mut Value, schema: &Value) {
    match (value, schema["properties"].as_object()) {
        (Value::Array(items), _) => items.iter_mut().for_each(|item| tidy(item, &schema["items"])),
        (Value::Object(fields), Some(properties)) => {
            let mut given = std::mem::replace(fields, Map::with_capacity(properties.len()));
            for (name, field) in properties {
                // Strict mode has no way to leave a field out but null.
                let entry = given
                    .remove_entry(name)
                    .filter(|(_, value)| !value.is_null() || is_required(schema, name));
                let default = || Some((name.clone(), field.get("default")?.clone()));
                if let Some((name, mut value)) = entry.or_else(default) {
                    tidy(&mut value, field);
                    fields.insert(name, value);
                }
            }
            let described_elsewhere = ["patternProperties", "oneOf", "anyOf", "allOf"]
                .iter()
                .any(|key| schema.get(key).is_some());
            if described_elsewhere
                || schema.get("additionalProperties").is_some_and(|more| *more != false)
            {
                fields.extend(given);
            }
        }
        _ => {}
    }
}
