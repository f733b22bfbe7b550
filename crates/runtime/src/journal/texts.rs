//! Stores each long text of a run once.
//!
//! A draft appears in a reply, in two events and in several prompts. In a record's JSON it is only a
//! marker and a number; its bytes follow the first record that has it. A text that stays in place and
//! begins with the marker is given a second one.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;

use highway::{HighwayHash, HighwayHasher, Key};
use serde::Serialize;
use serde_json::Value;

use super::database::Fault;
use super::sieve::Sifted;

const MARKER: char = '\u{1}';
const LONG: usize = 96;
/// Ends each text. It is never part of UTF-8.
pub(super) const END: u8 = 0xff;
/// Most records' JSON fits in this.
const USUAL_BYTES: usize = 2 << 10;

/// It never leaves the process, so nobody can write two texts with one fingerprint.
static KEY: LazyLock<[u64; 4]> =
    LazyLock::new(|| [0, 1, 2, 3].map(|part| RandomState::new().hash_one(part)));

type Fingerprint = [u64; 2];

fn fingerprint(text: &str) -> Fingerprint {
    HighwayHasher::new(Key(*KEY)).hash128(text.as_bytes())
}

/// A record as it stands in its row.
pub(super) struct Row {
    pub body: String,
    pub texts: Vec<u8>,
}

/// The numbers of the texts that a run has stored.
#[derive(Default)]
pub(super) struct Known(BTreeMap<Fingerprint, usize>);

impl Known {
    /// Writes `record` as JSON without its long texts, and the new ones beside that.
    pub(super) fn row(&mut self, record: &impl Serialize) -> Result<Row, Fault> {
        let (mut body, mut texts) = (Vec::with_capacity(USUAL_BYTES), Vec::new());
        let sieve = |text: &str| {
            if text.len() < LONG {
                return text.starts_with(MARKER).then(|| format!("{MARKER}{text}"));
            }
            let next = self.0.len();
            let number = *self.0.entry(fingerprint(text)).or_insert(next);
            if number == next {
                texts.reserve(text.len() + 1);
                texts.extend(text.as_bytes());
                texts.push(END);
            }
            Some(format!("{MARKER}{number}"))
        };
        serde_json::to_writer(&mut body, &Sifted(record, &RefCell::new(sieve)))?;
        Ok(Row { body: String::from_utf8(body)?, texts })
    }
}

/// Whether a string of a record's JSON means something other than itself.
pub(super) fn is_marked(text: &str) -> bool {
    text.starts_with(MARKER)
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

    /// What a string of a record's JSON stands for.
    pub(super) fn text<'a>(&'a self, written: &'a str) -> Result<&'a str, Fault> {
        let Some(rest) = written.strip_prefix(MARKER) else { return Ok(written) };
        let stored = rest.parse().ok().and_then(|number: usize| self.0.get(number));
        let text = stored.map(String::as_str).or(is_marked(rest).then_some(rest));
        text.ok_or_else(|| Fault::Storage("a record refers to a text that is missing".to_owned()))
    }

    /// Puts the texts back into `value`.
    pub(super) fn restore(&self, value: &mut Value) -> Result<(), Fault> {
        match value {
            Value::String(text) if is_marked(text) => *text = self.text(text)?.to_owned(),
            Value::Array(items) => items.iter_mut().try_for_each(|it| self.restore(it))?,
            Value::Object(fields) => fields.values_mut().try_for_each(|it| self.restore(it))?,
            _ => {}
        }
        Ok(())
    }

    pub(super) fn known(&self) -> Known {
        Known(self.0.iter().map(|text| fingerprint(text)).zip(0..).collect())
    }
}
