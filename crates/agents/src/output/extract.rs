//! Finds the JSON object in a reply, among code fences, prose and thinking.

use serde_json::{Deserializer, Value};

use super::prose::{THINK, THOUGHT};

/// The one object that has a field of the answer. A reply with two that differ, or with a broken
/// one, is refused: guessing could take an example, or a quotation from the draft, for the verdict.
pub(super) fn extract(reply: &str, is_field: impl Fn(&str) -> bool) -> Result<Value, String> {
    let mut found = None;
    let mut rest = reply;
    while let Some(at) = rest.find(['{', '<']) {
        rest = &rest[at..];
        let length = if rest.starts_with(THINK) {
            rest.find(THOUGHT).map_or(rest.len(), |end| end + THOUGHT.len())
        } else if rest.starts_with(THOUGHT) {
            // Some chat templates open the block themselves, so all before this was thinking.
            found = None;
            THOUGHT.len()
        } else if rest
            .strip_prefix('{')
            .is_some_and(|inside| inside.trim_start().starts_with(['"', '}']))
        {
            let (object, length) = object(rest);
            let is_answer = object.as_ref().map_or(true, |object| {
                length == reply.trim().len()
                    || object
                        .as_object()
                        .is_some_and(|fields| fields.keys().any(|key| is_field(key)))
            });
            if is_answer {
                found = Some(agree(found, object));
            }
            length
        } else {
            1
        };
        rest = &rest[length..];
    }
    found.unwrap_or_else(|| Err("it holds no JSON object with the fields asked for".to_owned()))
}

/// The object at the start of `text`, and how far to skip.
fn object(text: &str) -> (Result<Value, String>, usize) {
    let mut values = Deserializer::from_str(text).into_iter::<Value>();
    match values.next() {
        Some(Ok(object)) => (Ok(object), values.byte_offset()),
        // Only the end of thinking can undo a broken object, so nothing before that is read.
        broken => {
            let cause =
                broken.and_then(Result::err).map(|error| error.to_string()).unwrap_or_default();
            let thought = format!("\n{THOUGHT}");
            (
                Err(format!("it is not valid JSON: {cause}")),
                text.find(&thought).unwrap_or(text.len()),
            )
        }
    }
}

fn agree(
    earlier: Option<Result<Value, String>>,
    later: Result<Value, String>,
) -> Result<Value, String> {
    match (earlier.transpose()?, later?) {
        (Some(earlier), later) if earlier != later => {
            Err("it holds more than one JSON object".to_owned())
        }
        (_, later) => Ok(later),
    }
}
