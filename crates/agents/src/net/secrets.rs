//! Takes credentials out of what a server sends back.

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use reqwest::Url;
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;

const MASK: &str = "[redacted]";

/// Shorter keys are placeholders such as `ollama` or `EMPTY`, which an answer may rightly hold.
const SHORTEST_IN_ANSWERS: usize = 8;
const SHORTEST_IN_ERRORS: usize = 3;
const LONGEST_QUOTE: usize = 600;
/// Webhooks and gateways put a token in the path. Shorter segments are words such as `v1`.
const SHORTEST_TOKEN: usize = 16;
/// Parts of the names of query parameters that carry credentials.
const SECRET_PARAMETERS: [&str; 6] = ["key", "token", "secret", "sig", "pass", "code"];

const UNRESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// The variables that name a proxy, which may quote its login in an error.
pub const PROXY_VARIABLES: [&str; 6] =
    ["ALL_PROXY", "all_proxy", "HTTP_PROXY", "http_proxy", "HTTPS_PROXY", "https_proxy"];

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
        if !self.at_least(secret.len()).any(|known| known == secret) {
            self.all.insert(place, secret.into());
        }
    }

    /// Adds one as it is sent, without the space around it, and what is within it if it is a URL.
    pub fn add_with_login(&mut self, secret: &str) {
        self.add_with_escapes(secret.trim());
        if let Ok(url) = Url::parse(secret) {
            self.add_from_url(url.username());
            self.add_within(&url);
        }
    }

    /// Adds the login of an address, and the tokens in its path and its query.
    pub fn add_within(&mut self, url: &Url) {
        self.add_login(url);
        let is_token =
            |part: &str| part.len() >= SHORTEST_TOKEN && part.contains(|it: char| it.is_numeric());
        let parameters = url.query().unwrap_or_default().split('&');
        let values = parameters.filter_map(|pair| pair.split_once('=')).filter(|(name, value)| {
            let name = name.to_ascii_lowercase();
            SECRET_PARAMETERS.iter().any(|part| name.contains(part)) || is_token(value)
        });
        let segments = url.path().split('/').filter(|segment| is_token(segment));
        values.map(|(_, value)| value).chain(segments).for_each(|it| self.add_from_url(it));
    }

    /// Adds the logins of those `variables` that are addresses.
    pub fn add_logins(&mut self, variables: impl IntoIterator<Item = String>) {
        let addresses = variables.into_iter().filter_map(|value| Url::parse(&value).ok());
        addresses.filter(|url| url.password().is_some()).for_each(|url| self.add_login(&url));
    }

    fn add_login(&mut self, url: &Url) {
        // A user name without a password is a token.
        let secret = url.password().unwrap_or(url.username());
        if !secret.is_empty() {
            self.add_from_url(secret);
            let [user, password] = [url.username(), url.password().unwrap_or_default()]
                .map(|part| percent_decode_str(part).decode_utf8_lossy());
            // As HTTP sends it, and as SMTP's PLAIN and LOGIN do.
            for login in
                [&format!("{user}:{password}"), &format!("\0{user}\0{password}"), &*password]
            {
                self.add(&BASE64_STANDARD.encode(login));
            }
        }
    }

    fn add_from_url(&mut self, part: &str) {
        self.add(part);
        self.add_with_escapes(&percent_decode_str(part).decode_utf8_lossy());
    }

    /// An error may quote it in JSON, in which some servers escape `/` too, or in a URL or a form.
    fn add_with_escapes(&mut self, secret: &str) {
        let json = secret.replace('\\', r"\\").replace('"', "\\\"");
        let encoded = utf8_percent_encode(secret, UNRESERVED).to_string();
        let in_urls = [encoded.replace("%2F", "/"), encoded.replace("%20", "+"), encoded];
        for spelling in in_urls.iter().map(String::as_str).chain([secret, &json]) {
            self.add(spelling);
        }
        self.add(&json.replace('/', r"\/"));
        self.add(&form_urlencoded::byte_serialize(secret.as_bytes()).collect::<String>());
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
    const WORDS: [&str; 9] = [
        "KEY",
        "APIKEY",
        "TOKEN",
        "SECRET",
        "PASSWORD",
        "PGPASSWORD",
        "PASSWD",
        "CREDENTIALS",
        "HEADERS",
    ];
    variable.split('_').any(|word| WORDS.iter().any(|secret| word.eq_ignore_ascii_case(secret)))
}
