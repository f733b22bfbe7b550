//! Checks `inputs` and `output`.

use indexmap::IndexMap;
use jsonschema::error::ValidationErrorKind;
use jsonschema::{ValidationError, Validator};
use serde_json::{Value, json};

use super::Compiler;
use crate::fields::Field;
use crate::read::Place;
use crate::spec::{FieldSpec, TYPE_WORDS};
use crate::{Code, Fields, did_you_mean};

/// JSON Schema ignores a keyword that it does not know, which would hide a misspelt `maximum`.
const KEYWORDS: &str = "type description title default examples enum const format pattern minLength maxLength \
    minimum maximum exclusiveMinimum exclusiveMaximum multipleOf items prefixItems minItems maxItems uniqueItems \
    contains minContains maxContains properties required additionalProperties patternProperties propertyNames \
    minProperties maxProperties dependentRequired dependentSchemas anyOf oneOf allOf not if then else \
    unevaluatedItems unevaluatedProperties deprecated readOnly writeOnly contentMediaType contentEncoding \
    definitions dependencies additionalItems";

impl Compiler<'_> {
    pub(super) fn fields(&mut self, specs: &IndexMap<String, FieldSpec>, at: Place<'_>) -> Fields {
        let fields = specs.iter().filter_map(|(name, spec)| {
            let schema = match spec {
                FieldSpec::Word(word) => json!({ "type": word }),
                FieldSpec::Schema(schema) => Value::Object(schema.clone()),
            };
            // A broken field still has a name, which templates may use.
            let field = self.field(schema, at.key(name)).or_else(|| self.field(json!({}), at))?;
            Some((name.clone(), field))
        });
        Fields(fields.collect())
    }

    fn field(&mut self, schema: Value, at: Place<'_>) -> Option<Field> {
        // Building a validator takes longer than the rest of loading, and a type word needs none.
        let is_word = schema.as_object().is_some_and(|keys| keys.len() == 1)
            && TYPE_WORDS.iter().any(|word| schema["type"] == *word);
        let validator = if is_word { None } else { Some(self.validator(&schema, at)?) };
        let field = Field { schema, validator };
        if let Some(Err(fault)) = field.schema.get("default").map(|default| field.validate(default))
        {
            self.invalid(
                at.key("default"),
                format!("the default does not fit its field: {fault}"),
                "change one or the other",
            );
        }
        Some(field)
    }

    pub(super) fn validator(&mut self, schema: &Value, at: Place<'_>) -> Option<Validator> {
        self.check_keywords(schema, at);
        let validator = jsonschema::options().should_validate_formats(true).build(schema);
        let report = |error: &ValidationError<'_>| {
            let at = error.instance_path().as_str().split('/').skip(1).fold(at, Place::key);
            let message = match error.kind() {
                ValidationErrorKind::Referencing(_) => {
                    format!("a `$ref` must point within its own schema: {error}")
                }
                _ => format!("{} is not valid here in a JSON Schema", error.instance()),
            };
            self.invalid(
                at,
                message,
                "a schema is written as `{ type: integer, default: 2, maximum: 10 }`",
            );
        };
        validator.inspect_err(report).ok()
    }

    fn check_keywords(&mut self, schema: &Value, at: Place<'_>) {
        for (key, value) in schema.as_object().into_iter().flatten() {
            let is_known = key.starts_with('$')
                || key.starts_with("x-")
                || KEYWORDS.split_whitespace().any(|keyword| keyword == key);
            if !is_known {
                let hint = did_you_mean(key, KEYWORDS.split_whitespace());
                self.problems.report(
                    Code::UnknownKey,
                    at.key(key).key_location(),
                    format!("unknown key `{key}`"),
                    hint,
                );
            } else if key == "items" {
                self.check_keywords(value, at.key(key));
            } else if ["properties", "$defs", "definitions"].contains(&key.as_str()) {
                for (name, schema) in value.as_object().into_iter().flatten() {
                    self.check_keywords(schema, at.key(key).key(name));
                }
            }
        }
    }
}
