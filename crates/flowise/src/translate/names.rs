//! Names for steps, keys and variables, from labels that may hold anything.

use std::collections::BTreeMap;

use crate::export::shown;
use crate::secrets;
use crate::text::quoted;

const LONGEST: usize = 48;

/// Gives out each name once.
#[derive(Default)]
pub(super) struct Names(BTreeMap<String, u32>);

impl Names {
    pub(super) fn besides(reserved: &[&str]) -> Self {
        Self(reserved.iter().map(|name| ((*name).to_owned(), 1)).collect())
    }

    /// A name in snake case. `kind` stands in where the label gives none.
    pub(super) fn claim(&mut self, label: &str, kind: &str) -> String {
        let name = slug(label, '_');
        if name.starts_with(char::is_alphabetic) {
            self.claim_exactly(&name)
        } else {
            self.claim_exactly(format!("{kind}_{name}").trim_end_matches('_'))
        }
    }

    /// This very name, or else it with a number.
    pub(super) fn claim_exactly(&mut self, name: &str) -> String {
        let uses = self.0.entry(name.to_owned()).or_default();
        *uses += 1;
        match *uses {
            1 => name.to_owned(),
            number => self.claim_exactly(&format!("{name}_{number}")),
        }
    }
}

/// The words of a label in lower case, joined by `joint`.
pub(super) fn slug(label: &str, joint: char) -> String {
    let label = label.to_lowercase().replace(['\'', '’'], "");
    let words = label.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let joined = words.collect::<Vec<_>>().join(&joint.to_string());
    joined.chars().take(LONGEST).collect::<String>().trim_end_matches(joint).to_owned()
}

/// The [`slug`] of a text that may hold a secret, or `otherwise` if that leaves nothing.
pub(super) fn name_from(text: &str, joint: char, otherwise: &str) -> String {
    let name = slug(&secrets::removed_from(text), joint);
    if name.is_empty() { otherwise.to_owned() } else { name }
}

pub(super) fn is_identifier(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// Whether it can be a Flowise id, and so part of a file's name.
pub(super) fn is_id(id: &str) -> bool {
    (1..=LONGEST).contains(&id.len()) && id.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
}

/// `owner.key`, or a subscript for a key that Jinja would misread.
pub(super) fn member(owner: &str, key: &str) -> String {
    if is_identifier(key) { format!("{owner}.{key}") } else { format!("{owner}[{}]", quoted(key)) }
}

/// Names as a message lists them: `a`, `b` and `c`.
pub(super) fn listed(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut names: Vec<_> =
        names.into_iter().map(|name| format!("`{}`", shown(name.as_ref()))).collect();
    let last = names.pop().unwrap_or_default();
    if names.is_empty() { last } else { format!("{} and {last}", names.join(", ")) }
}
