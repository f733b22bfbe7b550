//! Structured output: asking for it, finding it in a reply, and validating it.

mod describe;
mod extract;
mod prose;
mod reply_schema;
mod schema;
mod strict;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use jsonschema::Validator;
use serde_json::Value;

pub use prose::ProseStream;
pub(crate) use prose::prose;
pub use reply_schema::ReplySchema;
pub(crate) use schema::schema_of;

use crate::{RoleError, Route};

/// The most faults named in one repair.
const MOST_FAULTS: usize = 8;
/// Each route with a `when` doubles the number of sets that can come up.
const MOST_ROUTE_SETS: usize = 256;

/// The shape of a JSON answer.
pub(crate) struct Format {
    accepted: Value,
    validator: Validator,
    asked: Value,
    /// `None` where strict mode cannot express it. The prompt and the validator still do.
    strict: Option<Arc<ReplySchema>>,
    /// That schema for each set of open routes that has come up.
    routed: Mutex<BTreeMap<Vec<Arc<str>>, Arc<ReplySchema>>>,
}

impl Format {
    pub(crate) fn new(accepted: Value, asked: Value) -> Result<Self, RoleError> {
        let validator = jsonschema::options().should_validate_formats(true).build(&accepted);
        let validator = validator.map_err(|error| {
            RoleError(format!("its output is not a valid JSON Schema: {error}"))
        })?;
        let strict =
            strict::strict(&asked).map(|strict| Arc::new(ReplySchema::new("answer", strict)));
        Ok(Self { accepted, validator, asked, strict, routed: Mutex::default() })
    }

    /// The shape in words, since some servers never show a model its schema.
    pub(crate) fn describe(&self) -> String {
        describe::describe(&self.asked)
    }

    /// The schema to send, with `next` held to the open routes if there are any.
    pub(crate) fn strict(&self, routes: &[Route]) -> Option<Arc<ReplySchema>> {
        let plain = self.strict.as_ref()?;
        if routes.is_empty() {
            return Some(plain.clone());
        }
        let mut made = self.routed.lock().unwrap_or_else(PoisonError::into_inner);
        if made.len() == MOST_ROUTE_SETS {
            made.clear();
        }
        let names = routes.iter().map(|route| route.name.clone()).collect();
        let schema = made.entry(names).or_insert_with_key(|names| {
            let mut strict = plain.strict().clone();
            strict["properties"]["next"]["enum"] = names.iter().map(|name| &**name).collect();
            ReplySchema::new(plain.name(), strict).into()
        });
        Some(schema.clone())
    }

    pub(crate) fn extract(&self, reply: &str) -> Result<Value, String> {
        extract::extract(reply, |key| self.accepted["properties"].get(key).is_some())
    }

    /// Tidies an answer and validates it, naming each field that is wrong.
    pub(crate) fn conform(&self, answer: &mut Value) -> Result<(), String> {
        schema::tidy(answer, &self.accepted);
        if self.validator.is_valid(answer) {
            return Ok(());
        }
        let faults = self.validator.iter_errors(answer).take(MOST_FAULTS).map(|error| {
            let field = error.instance_path().as_str().trim_start_matches('/').replace('/', ".");
            let subject =
                if field.is_empty() { "the answer".to_owned() } else { format!("`{field}`") };
            let fault = error.masked_with(&subject).to_string();
            if field.is_empty() || fault.contains(&subject) {
                fault
            } else {
                format!("in {subject}, {fault}")
            }
        });
        Err(faults.collect::<Vec<_>>().join("; "))
    }
}
