//! Addresses in which a run's values stay data.

use std::fmt;

use minijinja::{Error, Output, State, Value};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::engine::as_text;
use super::{Scope, Template, TemplateError};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
/// Stands before each inserted value until its place is checked. An encoded value cannot hold it.
const VALUE: char = '\u{e000}';

/// Stands for a slash at the end of an address, so that `{{ env.API }}/posts` has only one.
const LAST_SLASH: char = '\u{e001}';

/// A template for a URL. Every value but `env.NAME` is percent-encoded, unless it is marked `safe`.
/// It displays as it was written, which holds no secret.
#[derive(Debug)]
pub struct UrlTemplate {
    pub(crate) source: String,
    pub(crate) template: Template,
}

pub(crate) fn format(
    out: &mut Output<'_>,
    _: &mut State<'_, '_>,
    value: &Value,
) -> Result<(), Error> {
    let text = as_text(value);
    Ok(if value.is_safe() {
        match text.strip_suffix('/').filter(|address| address.contains("://")) {
            Some(address) => write!(out, "{address}{LAST_SLASH}"),
            None => out.write_str(&text),
        }
    } else {
        write!(out, "{VALUE}{}", utf8_percent_encode(&text, RESERVED))
    }?)
}

impl UrlTemplate {
    /// The variable, if the address is `{{ env.NAME }}` alone or with a path after it.
    pub fn leading_env(&self) -> Option<&str> {
        let (inside, rest) = self.source.strip_prefix("{{")?.split_once("}}")?;
        let is_name = |name: &&str| name.chars().all(|c| c.is_alphanumeric() || c == '_');
        inside
            .trim()
            .strip_prefix("env.")
            .filter(is_name)
            .filter(|_| rest.is_empty() || rest.starts_with('/'))
    }

    /// The address. Encoding cannot keep a value from naming a host or a parent folder, so those
    /// are refused.
    pub fn render(&self, scope: &dyn Scope) -> Result<String, TemplateError> {
        let marked = self
            .template
            .render(scope)?
            .replace(&format!("{LAST_SLASH}/"), "/")
            .replace(LAST_SLASH, "/");
        let before_query = marked.split(['?', '#']).next().unwrap_or_default();
        // `scheme:`, nothing and the host come before the path's segments.
        for (index, segment) in
            before_query.split('/').enumerate().filter(|(_, segment)| segment.contains(VALUE))
        {
            let fault = match segment.replace(VALUE, "").as_str() {
                _ if index < 3 => {
                    "would choose its host; take that from `env`, or mark a value that you trust `| safe`"
                }
                "" | "." | ".." => "is empty, `.` or `..`, and would change its path",
                _ => continue,
            };
            return Err(TemplateError::new(format!("a value in `{self}` {fault}")));
        }
        Ok(marked.replace(VALUE, "").trim().to_owned())
    }
}

impl fmt::Display for UrlTemplate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A password written into the flow is still not for logs.
        match self
            .source
            .split_once("://")
            .and_then(|(scheme, rest)| Some((scheme, rest.split('/').next()?.rfind('@')?, rest)))
        {
            Some((scheme, at, rest)) => write!(f, "{scheme}://{}", &rest[at + 1..]),
            None => f.write_str(&self.source),
        }
    }
}
