//! An HTTP node's settings.

use super::settings::{Pairs, Settings};
use super::shown;

const ROW: [&str; 2] = ["key", "value"];

pub(crate) struct Http {
    pub method: String,
    pub url: String,
    pub headers: Pairs,
    pub query: Pairs,
    pub body: Body,
    pub has_credential: bool,
    pub wants_bytes: bool,
}

pub(crate) enum Body {
    None,
    Json(String),
    Raw(String),
    Form { fields: Pairs, is_multipart: bool },
}

impl Http {
    pub(super) fn read(settings: &mut Settings) -> Result<Self, String> {
        let method = Some(settings.word("method").to_uppercase()).filter(|it| !it.is_empty());
        let method = method.unwrap_or_else(|| "GET".to_owned());
        if !["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"].contains(&&*method) {
            return Err(format!("`{}` is not an HTTP method", shown(&method)));
        }
        let (mut headers, kind) = (sent(settings, "headers")?, settings.word("bodyType"));
        let own_type = headers.iter().find(|(name, _)| name.eq_ignore_ascii_case("content-type"));
        let says_json = own_type.map(|(_, value)| value.contains("json"));
        let body = if method == "GET" { Body::None } else { body(settings, &kind, says_json)? };
        if matches!(body, Body::Raw(_)) && says_json.is_none() {
            // What Flowise's client called a text that had no type.
            headers.push(("Content-Type".into(), "application/x-www-form-urlencoded".into()));
        }
        Ok(Self {
            url: settings.text("url")?.trim().to_owned(),
            query: sent(settings, "queryParams")?,
            has_credential: settings.has("credential") | settings.has("FLOWISE_CREDENTIAL_ID"),
            wants_bytes: ["arraybuffer", "base64"].contains(&&*settings.word("responseType")),
            method,
            headers,
            body,
        })
    }

    /// Each text that it sends other than a header, with its name if it has one.
    pub(crate) fn values(&self) -> Vec<(&str, &str)> {
        let (text, fields) = match &self.body {
            Body::None => ("", &[][..]),
            Body::Json(text) | Body::Raw(text) => (&**text, &[][..]),
            Body::Form { fields, .. } => ("", &fields[..]),
        };
        let named = self.query.iter().chain(fields).map(|(name, value)| (&**name, &**value));
        named.chain([("", &*self.url), ("", text)]).collect()
    }
}

/// Flowise left out a header or a parameter that had no value.
fn sent(settings: &mut Settings, key: &str) -> Result<Pairs, String> {
    let mut pairs = settings.pairs(key, ROW)?;
    pairs.retain(|(_, value)| !value.is_empty());
    Ok(pairs)
}

/// A body of no known kind was not sent. It is left unread, and so is reported.
fn body(settings: &mut Settings, kind: &str, says_json: Option<bool>) -> Result<Body, String> {
    Ok(match kind {
        "formData" | "xWwwFormUrlencoded" => {
            Body::Form { fields: settings.pairs("body", ROW)?, is_multipart: kind == "formData" }
        }
        "json" | "raw" => match settings.text("body")? {
            text if text.trim().is_empty() => Body::None,
            text if kind == "json" || says_json == Some(true) => Body::Json(text),
            text => Body::Raw(text),
        },
        _ => Body::None,
    })
}
