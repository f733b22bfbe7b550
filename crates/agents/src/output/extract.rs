//! Finds the JSON object in a reply, among code fences, prose and thinking.

use std::collections::BTreeSet;
use std::fmt;

use serde::de::{self, IgnoredAny, MapAccess, Visitor};
use serde_json::{Deserializer, Value};

use super::prose::{THINK, THOUGHT, after_thinking};

/// The one object that has a field of the answer. A reply that could be read two ways is refused:
/// guessing could take an example, or a quotation from the draft, for the verdict. A think tag that
/// does not open the reply may be a quotation too, so it can disqualify an object but hides none.
pub(super) fn extract(reply: &str, is_field: impl Fn(&str) -> bool) -> Result<Value, String> {
    let answer = after_thinking(reply);
    let (mut rest, mut found) = (answer, None);
    let (mut is_thinking, mut is_said_aloud) = (false, false);
    while let Some(at) = rest.find(['{', '<']) {
        rest = &rest[at..];
        let mut length = 1;
        if rest.starts_with(THINK) {
            is_thinking = true;
        } else if rest.starts_with(THOUGHT) {
            // With no opening tag, all before this was thinking.
            is_said_aloud &= std::mem::take(&mut is_thinking);
        } else if rest
            .strip_prefix('{')
            .is_some_and(|inside| inside.trim_start().starts_with(['"', '}']))
        {
            let object;
            (object, length) =
                first_object(rest).map_err(|error| format!("it is not valid JSON: {error}"))?;
            if length == answer.len()
                || object.as_object().is_some_and(|fields| fields.keys().any(|key| is_field(key)))
            {
                if found.as_ref().is_some_and(|earlier| *earlier != object) {
                    return Err("it holds more than one JSON object".to_owned());
                }
                found = Some(object);
                is_said_aloud |= !is_thinking;
            }
        }
        rest = &rest[length..];
    }
    found
        .filter(|_| is_said_aloud)
        .ok_or_else(|| "it holds no JSON object with the fields asked for".to_owned())
}

/// The object at the start of `text`, and its length.
fn first_object(text: &str) -> Result<(Value, usize), serde_json::Error> {
    de::Deserializer::deserialize_map(&mut Deserializer::from_str(text), EachKeyOnce)?;
    let mut values = Deserializer::from_str(text).into_iter();
    Ok((values.next().transpose()?.unwrap_or_default(), values.byte_offset()))
}

/// A `Value` keeps the last of two `action`s without a word.
struct EachKeyOnce;

impl<'de> Visitor<'de> for EachKeyOnce {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let mut keys = BTreeSet::new();
        while let Some((key, IgnoredAny)) = map.next_entry::<String, _>()? {
            if let Some(key) = keys.replace(key) {
                return Err(de::Error::custom(format!("`{key}` is given twice")));
            }
        }
        Ok(())
    }
}
