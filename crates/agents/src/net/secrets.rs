//! Takes credentials out of what a server sends back.

use secrecy::{ExposeSecret, SecretString};

const MASK: &str = "[redacted]";

/// Shorter keys are placeholders such as `ollama` or `EMPTY`, which an answer may rightly hold.
const SHORTEST_IN_ANSWERS: usize = 8;
const SHORTEST_IN_ERRORS: usize = 3;
const LONGEST_QUOTE: usize = 600;

/// The credentials of one endpoint, longest first so that none is left half masked.
#[derive(Default)]
pub struct Secrets(Vec<SecretString>);

impl Secrets {
    /// Adds one.
    pub fn add(&mut self, secret: &str) {
        let place = self.at_least(secret.len()).count();
        self.0.insert(place, secret.into());
    }

    /// Adds one, and the login within it if it is a URL that has one.
    pub fn add_with_login(&mut self, secret: &str) {
        self.add(secret);
        if let Ok(url) = reqwest::Url::parse(secret) {
            // A user name without a password is a token.
            let login = url.password().unwrap_or(url.username());
            self.add(login);
            self.add(&percent_encoding::percent_decode_str(login).decode_utf8_lossy());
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
        for secret in self.at_least(SHORTEST_IN_ANSWERS) {
            if answer[from..].contains(secret) {
                let masked = answer[from..].replace(secret, MASK);
                answer.replace_range(from.., &masked);
            }
        }
    }

    /// The length of the longest end of `text` that more text could turn into a secret.
    pub(crate) fn undecided(&self, text: &str) -> usize {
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
