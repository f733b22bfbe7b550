//! Takes credentials out of what a provider sends back.

use secrecy::{ExposeSecret, SecretString};

const MASK: &str = "[redacted]";

/// Shorter keys are placeholders such as `ollama` or `EMPTY`, which an answer may rightly hold.
const SHORTEST_IN_ANSWERS: usize = 8;
const SHORTEST_IN_ERRORS: usize = 3;
const LONGEST_QUOTE: usize = 600;

/// The credentials of one endpoint, longest first so that none is left half masked.
#[derive(Default)]
pub(super) struct Secrets(Vec<SecretString>);

impl Secrets {
    pub(super) fn add(&mut self, secret: &str) {
        let place = self.at_least(secret.len()).count();
        self.0.insert(place, secret.into());
    }

    /// A provider's words as one short line that is safe to print.
    pub(super) fn quote(&self, words: &str) -> String {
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
    pub(super) fn mask(&self, answer: &mut String, from: usize) {
        for secret in self.at_least(SHORTEST_IN_ANSWERS) {
            if answer[from..].contains(secret) {
                let masked = answer[from..].replace(secret, MASK);
                answer.replace_range(from.., &masked);
            }
        }
    }

    /// The length of the longest end of `text` that more text could turn into a secret.
    pub(super) fn undecided(&self, text: &str) -> usize {
        let overlap = |secret: &str| {
            let lengths = 1..secret.len().min(text.len() + 1);
            lengths.rev().find(|&n| secret.get(..n).is_some_and(|start| text.ends_with(start)))
        };
        self.at_least(SHORTEST_IN_ANSWERS).filter_map(overlap).max().unwrap_or(0)
    }

    fn at_least(&self, length: usize) -> impl Iterator<Item = &str> {
        self.0.iter().map(ExposeSecret::expose_secret).filter(move |it| it.len() >= length)
    }
}
