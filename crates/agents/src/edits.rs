//! Revising a draft by saying only what changes.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

/// Overrules the part of a writer's prompt that asks for the whole piece.
pub(crate) const INSTRUCTION: &str = "\n\n\
This time, do not write the piece out. Give only the edits that revise the draft; whatever you do not edit stays as it is.";

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Edits {
    /// They are made in order.
    edits: Vec<Edit>,
}

#[derive(Deserialize, JsonSchema)]
struct Edit {
    /// Words copied exactly from the draft, enough to occur only once.
    find: String,
    /// What takes their place.
    replace: String,
}

/// The most edits in one answer. Each takes a pass over the draft.
const MOST: usize = 500;

/// The draft with the edits made, or why they do not apply.
pub(crate) fn apply(draft: &str, answer: &Value) -> Result<String, String> {
    let Edits { edits } = Edits::deserialize(answer).map_err(|error| error.to_string())?;
    if edits.len() > MOST {
        return Err(format!("there are more than {MOST} edits"));
    }
    let mut revised = draft.to_owned();
    for (index, Edit { find, replace }) in edits.iter().enumerate() {
        match revised.find(find).zip(revised.rfind(find)) {
            Some((first, last)) if first == last => {
                revised.replace_range(first..first + find.len(), replace);
            }
            Some(_) => return Err(format!("edit {} matches more than one place", index + 1)),
            None => return Err(format!("edit {} matches nothing in the draft", index + 1)),
        }
    }
    if revised == draft { Err("the edits change nothing".to_owned()) } else { Ok(revised) }
}
