//! Checks `inputs` and `output`.

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::Compiler;
use crate::fields::Field;
use crate::read::Place;
use crate::spec::FieldSpec;
use crate::{Code, Fields, did_you_mean};

/// JSON Schema ignores a keyword that it does not know, which would hide a misspelt `maximum`.
const KEYWORDS: &str = "type description title default examples enum const format pattern minLength maxLength \
    minimum maximum exclusiveMinimum exclusiveMaximum multipleOf items prefixItems minItems maxItems uniqueItems \
    contains minContains maxContains properties required additionalProperties patternProperties propertyNames \
    minProperties maxProperties dependentRequired dependentSchemas anyOf oneOf allOf not if then else \
    unevaluatedItems unevaluatedProperties deprecated readOnly writeOnly contentMediaType contentEncoding $comment";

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
        self.check_keywords(&schema, at);
        let validator = match jsonschema::options().should_validate_formats(true).build(&schema) {
            Ok(validator) => validator,
            Err(error) => {
                let at = error.instance_path().as_str().split('/').skip(1).fold(at, Place::key);
                let hint = "a field is a type word, or a JSON Schema such as `{ type: integer, default: 2 }`";
                self.invalid(
                    at,
                    format!("{} is not valid here in a JSON Schema", error.instance()),
                    hint,
                );
                return None;
            }
        };
        if let Some(Err(error)) = schema.get("default").map(|default| validator.validate(default)) {
            self.invalid(
                at.key("default"),
                format!("the default does not fit its field: {error}"),
                "change one or the other",
            );
        }
        Some(Field { schema, validator })
    }

    fn check_keywords(&mut self, schema: &Value, at: Place<'_>) {
        for (key, value) in schema.as_object().into_iter().flatten() {
            if !KEYWORDS.split_whitespace().any(|keyword| keyword == key) {
                let hint = did_you_mean(key, KEYWORDS.split_whitespace());
                self.problems.report(
                    Code::UnknownKey,
                    at.key(key).key_location(),
                    format!("unknown key `{key}`"),
                    hint,
                );
            } else if key == "items" {
                self.check_keywords(value, at.key(key));
            } else if key == "properties" {
                for (name, schema) in value.as_object().into_iter().flatten() {
                    self.check_keywords(schema, at.key(key).key(name));
                }
            }
        }
    }
}
