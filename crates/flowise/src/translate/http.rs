//! An HTTP node as an `http` step.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::Translator;
use super::names::listed;
use super::reference::{Reference, Shape, Site};
use super::step::TODO;
use super::template::{Piece, inserted, literal, pieces};
use crate::export::{Body, Http};
use crate::yaml::Map;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// Any other header may be a credential, whatever it is called.
fn is_harmless(header: &str) -> bool {
    let header = header.to_lowercase();
    ["accept", "content-"].iter().any(|start| header.starts_with(start))
        || header.ends_with("-version")
        || ["user-agent", "cache-control", "prefer", "origin", "referer"].contains(&&*header)
}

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
        let json = match &http.body {
            Body::None => None,
            Body::Json(text) => self.json_template(text, Site::Request).or_else(|| {
                self.remarks
                    .missing("Its body is not JSON. Write it under `json`, from the export.");
                step.put(TODO, "write the body");
                None
            }),
            Body::Other(kind) => {
                self.remarks.missing(format!(
                    "Its body was `{kind}`, and a step sends only JSON. Write it under `json`, from \
                     the export, if the server takes that."
                ));
                step.put(TODO, "write the body");
                None
            }
        };
        let usual = if json.is_some() { "POST" } else { "GET" };
        request.put_some("method", Some(&*http.method).filter(|method| *method != usual));
        request.put_some("headers", self.headers(&http.headers, Site::Request));
        request.put_some("json", json);
        if http.has_credential {
            self.remarks
                .todo("Its credential is not in the export. Add it to `headers`, from `env`.");
        }
        if http.wants_bytes {
            self.remarks.todo("The reply is read as JSON or text, where Flowise took its bytes.");
        }
        step.with("http", request)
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
            let value = if is_harmless(name) {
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
