//! An HTTP node as an `http` step.

use indexmap::IndexMap;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::Translator;
use super::names::listed;
use super::reference::{Reference, Shape, Site};
use super::step::TODO;
use super::template::{Piece, VARIABLE, inserted, literal, pieces};
use crate::export::{Body, Http};
use crate::secrets::is_harmless_header;
use crate::yaml::{Map, Yaml};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

pub(super) fn is_address(url: &str) -> bool {
    let url = url.to_lowercase();
    url.starts_with("http://") || url.starts_with("https://") || url.starts_with("{{")
}

fn encoded(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

impl Translator<'_> {
    pub(super) fn http(&mut self, http: &Http) -> Map {
        let mut step = Map::block();
        let mut request = Map::block().with("url", self.url(http));
        let body = self.payload(&http.body, &mut step);
        let usual = if body.is_some() { "POST" } else { "GET" };
        request.put_some("method", Some(&*http.method).filter(|method| *method != usual));
        request.put_some("headers", self.headers(&http.headers, Site::Request));
        if let Some((key, body)) = body {
            request.put(key, body);
        }
        if http.has_credential {
            self.remarks
                .todo("Its credential is not in the export. Add it to `headers`, from `env`.");
        }
        if http.wants_bytes {
            self.remarks.todo("The reply is read as JSON or text, where Flowise took its bytes.");
        }
        step.with("http", request)
    }

    /// The body, and its key.
    fn payload(&mut self, body: &Body, step: &mut Map) -> Option<(&'static str, Yaml)> {
        match body {
            Body::None => None,
            Body::Json(text) => {
                let json = self.json_template(text, Site::Request);
                if json.is_none() {
                    self.remarks
                        .missing("Its body is not JSON. Write it under `json`, from the export.");
                    step.put(TODO, "write the body");
                }
                Some(("json", json?.into()))
            }
            Body::Raw(text) => {
                if VARIABLE.is_match(text) {
                    self.remarks.note("As in Flowise, values go into its body unescaped.");
                }
                Some(("body", self.sent("body", text).into()))
            }
            Body::Form { fields, is_multipart } => {
                let mut values = IndexMap::<_, Vec<_>>::new();
                for (name, value) in fields {
                    values.entry(name).or_default().push(self.sent(name, value));
                }
                let form = values.into_iter().map(|(name, values)| match &values[..] {
                    [only] => (name, Yaml::from(&**only)),
                    _ => (name, values.into()),
                });
                let key = if *is_multipart { "multipart" } else { "form" };
                Some((key, Map::block_of(form).unless_empty()?.into()))
            }
        }
    }

    /// A template for the value of `name` in a request.
    pub(super) fn sent(&mut self, name: &str, value: &str) -> String {
        let value = self.guarded(name, value);
        self.template(&value, Site::Request)
    }

    pub(super) fn headers(&mut self, headers: &[(String, String)], site: Site) -> Option<Map> {
        let mut map = Map::block();
        for (name, value) in headers {
            let (name, value) = (name.trim(), value.trim());
            if name.is_empty()
                || !name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
            {
                self.remarks.todo("A header is left out, since its name cannot be sent.");
                continue;
            }
            let value = if is_harmless_header(name) {
                self.guarded(name, value)
            } else {
                self.hidden(name, value)
            };
            map.put(name, self.template(&value, site));
        }
        map.unless_empty()
    }

    fn url(&mut self, http: &Http) -> String {
        let mut url = if is_address(&http.url) {
            self.address(&http.url)
        } else {
            let variable = self.env.claim(&format!("{} url", self.scope.names[self.scope.here]));
            self.remarks.todo(format!(
                "The export gives it no `http` or `https` address. Set `{variable}`."
            ));
            inserted(&format!("env.{variable}"))
        };
        for (name, value) in &http.query {
            let joint = if url.contains('?') { '&' } else { '?' };
            let value = self.guarded(name, value);
            let [name, value] = [name, &value]
                .map(|text| self.template_with(text, Site::Request, encoded, |it| it.expression));
            if value.contains("{{ env.") {
                self.remarks.comment(
                    "An `env` value goes into the address as it is, so percent-encode it.",
                );
            }
            url = format!("{url}{joint}{name}={value}");
        }
        url
    }

    fn address(&mut self, url: &str) -> String {
        let url = self.guarded("url", url);
        let mut slashes = 0;
        for piece in pieces(&url) {
            match piece {
                Piece::Literal(text) => slashes += text.matches(['/', '?']).count(),
                Piece::Variable(_) if slashes > 2 => break,
                Piece::Variable(name) => {
                    let Reference { expression, shape } = self.variable(name, Site::Request);
                    if !expression.starts_with("env.") && !matches!(shape, Shape::Choice(_)) {
                        self.remarks.todo(format!(
                            "{} would choose the host, which fails the step. Add `| safe` to it \
                             only if you trust whoever gives that value.",
                            listed([expression])
                        ));
                    }
                    // What begins an address holds its scheme and its host.
                    slashes += if slashes == 0 { 2 } else { 0 };
                }
            }
        }
        let names_host = url.starts_with("{{") || url.contains("://{{");
        self.template_with(&url, Site::Request, literal, |Reference { expression, shape }| {
            match shape {
                // The flow's author wrote each value that it can have.
                Shape::Choice(all)
                    if names_host || all.iter().any(|text| encoded(text) != *text) =>
                {
                    format!("{expression} | safe")
                }
                _ => expression,
            }
        })
    }
}
