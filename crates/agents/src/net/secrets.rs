//! Takes credentials out of what a server sends back.

use percent_encoding::percent_decode_str;
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;

const MASK: &str = "[redacted]";

/// Shorter keys are placeholders such as `ollama` or `EMPTY`, which an answer may rightly hold.
const SHORTEST_IN_ANSWERS: usize = 8;
const SHORTEST_IN_ERRORS: usize = 3;
const LONGEST_QUOTE: usize = 600;

/// The credentials of one endpoint, longest first so that none is left half masked.
#[derive(Default)]
pub struct Secrets {
    all: Vec<SecretString>,
    /// Whether none is a placeholder or a mere setting, so that short ones are masked in answers too.
    are_certain: bool,
}

impl Secrets {
    /// An empty set for values that are known to be secret, however short.
    pub fn certain() -> Self {
        Self { all: Vec::new(), are_certain: true }
    }

    /// Adds one.
    pub fn add(&mut self, secret: &str) {
        let place = self.at_least(secret.len()).count();
        self.all.insert(place, secret.into());
    }

    /// Adds one as it is sent, without the space around it, and the login within it if it is a URL.
    pub fn add_with_login(&mut self, secret: &str) {
        self.add_with_escapes(secret.trim());
        if let Ok(url) = reqwest::Url::parse(secret) {
            for part in [url.username(), url.password().unwrap_or_default()] {
                self.add(part);
                self.add_with_escapes(&percent_decode_str(part).decode_utf8_lossy());
            }
        }
    }

    /// An error may quote it in JSON, in which some servers escape `/` too.
    fn add_with_escapes(&mut self, secret: &str) {
        let escaped = secret.replace('\\', r"\\").replace('"', "\\\"");
        for spelling in [secret, &escaped, &escaped.replace('/', r"\/")] {
            self.add(spelling);
        }
    }

    /// A server's words as one short line that is safe to print.
    pub fn quote(&self, words: &str) -> String {
        let masked = self
            .at_least(SHORTEST_IN_ERRORS)
            .fold(words.to_owned(), |words, secret| words.replace(secret, MASK));
        let parts = masked.split(|c: char| c.is_whitespace() || c.is_control());
        let mut line = parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ");
        if line.len() > LONGEST_QUOTE {
            line.truncate(line.floor_char_boundary(LONGEST_QUOTE));
            line.push('…');
        }
        line
    }

    /// Masks the secrets in `answer[from..]`.
    pub fn mask(&self, answer: &mut String, from: usize) {
        for secret in self.in_answers() {
            if answer[from..].contains(secret) {
                let masked = answer[from..].replace(secret, MASK);
                answer.replace_range(from.., &masked);
            }
        }
    }

    /// Masks the secrets in every text and key of `value`.
    pub fn mask_json(&self, value: &mut Value) {
        match value {
            Value::String(text) => self.mask(text, 0),
            Value::Array(items) => items.iter_mut().for_each(|item| self.mask_json(item)),
            Value::Object(fields) => {
                for (mut key, mut field) in std::mem::take(fields) {
                    self.mask(&mut key, 0);
                    self.mask_json(&mut field);
                    fields.insert(key, field);
                }
            }
            _ => {}
        }
    }

    /// The length of the longest end of `text` that more text could turn into a secret.
    pub(crate) fn undecided(&self, text: &str) -> usize {
        let overlap = |secret: &str| {
            let lengths = 1..secret.len().min(text.len() + 1);
            lengths.rev().find(|&n| secret.get(..n).is_some_and(|start| text.ends_with(start)))
        };
        self.in_answers().filter_map(overlap).max().unwrap_or(0)
    }

    fn in_answers(&self) -> impl Iterator<Item = &str> {
        self.at_least(if self.are_certain { SHORTEST_IN_ERRORS } else { SHORTEST_IN_ANSWERS })
    }

    fn at_least(&self, length: usize) -> impl Iterator<Item = &str> {
        self.all.iter().map(ExposeSecret::expose_secret).filter(move |it| it.len() >= length)
    }
}

/// Whether an environment variable's name says that it holds a secret.
pub fn names_a_secret(variable: &str) -> bool {
    const WORDS: [&str; 7] =
        ["KEY", "APIKEY", "TOKEN", "SECRET", "PASSWORD", "PASSWD", "CREDENTIALS"];
    variable.split('_').any(|word| WORDS.iter().any(|secret| word.eq_ignore_ascii_case(secret)))
}
