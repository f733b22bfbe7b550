//! Moves an export's secrets to the environment.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::Translator;
use super::names::{Names, slug};
use super::template::{VARIABLE, inserted};
use crate::secrets::{self, Suspicion};

/// Each is looked for in all the flow's text.
pub(super) const MOST_SECRETS: usize = 500;

/// A secret of mere letters that is no longer may be a word that a prompt needs.
const LONGEST_WORD: usize = 11;

#[derive(Default)]
pub(super) struct Variables {
    /// Names by their values.
    values: BTreeMap<String, String>,
    held: BTreeSet<String>,
    /// The values that are surely secret, and so are taken out of prompts too.
    sure: BTreeSet<String>,
    /// Names by those that Flowise gave them.
    workspace: BTreeMap<String, String>,
    names: Names,
}

impl Variables {
    /// A variable that nothing else has. The prefix keeps an export from naming one that the user has
    /// set for another purpose, and having it sent somewhere.
    pub(super) fn claim(&mut self, label: &str) -> String {
        let label = slug(&label.replace(|c: char| !c.is_ascii(), " "), '_');
        self.names.claim_exactly(format!("flow_{label}").trim_end_matches('_')).to_uppercase()
    }

    /// The variable for one of a Flowise workspace's.
    pub(super) fn workspace(&mut self, variable: &str) -> String {
        if !self.workspace.contains_key(variable) {
            let name = self.claim(variable);
            self.workspace.insert(variable.to_owned(), name);
        }
        self.workspace[variable].clone()
    }

    /// The variable that is to hold `value`.
    pub(super) fn hold(&mut self, label: &str, value: &str) -> String {
        let is_sure =
            secrets::is_secret_name(label) || !secrets::find(value, Suspicion::High).is_empty();
        if is_sure && (secrets::is_distinctive(value) || value.len() > LONGEST_WORD) {
            self.sure.insert(value.to_owned());
        }
        if let Some(name) = self.values.get(value) {
            return name.clone();
        }
        let name = self.claim(&secrets::removed_from(label));
        self.values.insert(value.to_owned(), name.clone());
        self.held.insert(name.clone());
        name
    }

    pub(super) fn holds_secret(&self, name: &str) -> bool {
        self.held.contains(name)
    }

    pub(super) fn count(&self) -> usize {
        self.values.len()
    }

    /// Takes out what looks secret, and what is known to be. Returns whether there was any.
    pub(super) fn remove_secrets(&self, text: &mut String) -> bool {
        let mut clean = secrets::removed_from(text);
        // Backwards, so that a value goes before any that it begins with.
        for value in self.sure.iter().rev() {
            if clean.contains(&**value) {
                clean = clean.replace(&**value, secrets::REMOVED);
            }
        }
        std::mem::replace(text, clean) != *text
    }
}

impl Translator<'_> {
    /// The value of `name` in a request or a command, with a variable in place of each secret.
    pub(super) fn guarded(&mut self, name: &str, text: &str) -> String {
        if secrets::may_be_secret(name, text) {
            return self.hidden(name, text);
        }
        let masked =
            VARIABLE.replace_all(text, |found: &regex::Captures<'_>| "{".repeat(found[0].len()));
        let found = secrets::find(&masked, Suspicion::High).into_iter();
        self.replaced(
            text,
            found.map(|(range, own)| (range, if own.is_empty() { name } else { own })),
        )
    }

    /// The same, where all of the value may be secret.
    pub(super) fn hidden(&mut self, name: &str, text: &str) -> String {
        let scheme = ["Bearer ", "Basic ", "Token "].into_iter().find(|it| text.starts_with(it));
        self.replaced(text, [(scheme.map_or(0, str::len)..text.len(), name)].into_iter())
    }

    fn replaced<'n>(
        &mut self,
        text: &str,
        secrets: impl Iterator<Item = (Range<usize>, &'n str)>,
    ) -> String {
        let owner = self.scope.names.get(self.scope.here).cloned().unwrap_or_default();
        let (mut out, mut from) = (String::new(), 0);
        for (range, name) in secrets {
            let label = format!("{owner} {}", if name.is_empty() { "secret" } else { name });
            out += &text[from..range.start];
            from = range.end;
            // The variables within a secret stay.
            let secret = &text[range];
            let mut variables = VARIABLE.find_iter(secret);
            for part in VARIABLE.split(secret) {
                if part.contains(char::is_alphanumeric) {
                    out += &inserted(&format!("$vars.{}", self.env.hold(&label, part)));
                } else {
                    out += part;
                }
                out.extend(variables.next().map(|variable| variable.as_str()));
            }
        }
        out + &text[from..]
    }
}
