//! Stores each long text of a run once.
//!
//! A draft appears in a reply, in two events and in several prompts. In a record's JSON it is only a
//! marker and a number; its bytes follow the first record that has it. A text that stays in place and
//! begins with the marker is given a second one.

use std::collections::HashMap;

use serde_json::Value;
use sha2::{Digest, Sha256};

use super::database::Fault;

const MARKER: char = '\u{1}';
const LONG: usize = 96;
/// Ends each text. It is never part of UTF-8.
pub(super) const END: u8 = 0xff;

/// The numbers of the texts that a run has stored.
#[derive(Default)]
pub(super) struct Known(HashMap<[u8; 32], usize>);

impl Known {
    /// Takes the long texts out of `value`, and adds the new ones to `texts`.
    pub(super) fn extract(&mut self, value: &mut Value, texts: &mut Vec<u8>) {
        for_each_string(value, &mut |text| {
            if text.len() >= LONG {
                let next = self.0.len();
                let number = *self.0.entry(Sha256::digest(&text).into()).or_insert(next);
                if number == next {
                    texts.extend(text.as_bytes());
                    texts.push(END);
                }
                *text = format!("{MARKER}{number}");
            } else {
                keep(text);
            }
        });
    }
}

/// Readies a text to stay in the record's JSON.
pub(super) fn keep(text: &mut String) {
    if text.starts_with(MARKER) {
        text.insert(0, MARKER);
    }
}

/// A text that stayed in the record's JSON, as it was.
pub(super) fn kept(text: &str) -> &str {
    text.strip_prefix(MARKER).unwrap_or(text)
}

/// The texts of a run, as its records are read in order.
#[derive(Default)]
pub(super) struct Table(Vec<String>);

impl Table {
    /// Returns the texts that it added.
    pub(super) fn add(&mut self, texts: &[u8]) -> Result<&[String], Fault> {
        let earlier = self.0.len();
        for text in texts.split_inclusive(|&byte| byte == END) {
            self.0.push(str::from_utf8(&text[..text.len() - 1])?.to_owned());
        }
        Ok(&self.0[earlier..])
    }

    /// Puts the texts back into `value`.
    pub(super) fn restore(&self, value: &mut Value) -> Result<(), Fault> {
        let mut is_whole = true;
        for_each_string(value, &mut |text| {
            if let Some(number) = text.strip_prefix(MARKER) {
                match number.parse().ok().and_then(|number: usize| self.0.get(number)) {
                    Some(stored) => text.clone_from(stored),
                    None if number.starts_with(MARKER) => *text = number.to_owned(),
                    None => is_whole = false,
                }
            }
        });
        if is_whole {
            Ok(())
        } else {
            Err(Fault::Storage("a record refers to a text that is missing".to_owned()))
        }
    }

    pub(super) fn known(&self) -> Known {
        Known(
            self.0
                .iter()
                .enumerate()
                .map(|(number, text)| (Sha256::digest(text).into(), number))
                .collect(),
        )
    }
}

pub(super) fn for_each_string(value: &mut Value, visit: &mut impl FnMut(&mut String)) {
    match value {
        Value::String(text) => visit(text),
        Value::Array(items) => items.iter_mut().for_each(|item| for_each_string(item, visit)),
        Value::Object(fields) => {
            fields.values_mut().for_each(|field| for_each_string(field, visit));
        }
        _ => {}
    }
}
