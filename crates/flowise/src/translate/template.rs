//! Flowise's texts as templates, in which all else stays text.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::names::listed;
use super::reference::{Reference, Shape, Site};
use super::{MOST_BYTES, Translator};
use crate::secrets::is_secret_name;
use crate::text::{pattern, quoted};

const LONGEST_NAME: usize = 500;
/// Begins a JSON string that stands for a variable outside any quotes.
const BARE: char = '\u{fdd1}';

pub(super) static VARIABLE: LazyLock<Regex> = LazyLock::new(|| pattern(r#"\{\{([^{}"\n]*)\}\}"#));
/// What would open a tag. A last brace would, with the variable that follows it.
static OPENING: LazyLock<Regex> = LazyLock::new(|| pattern(r"\{+[{%#]|\{$"));

#[derive(Clone, Copy)]
pub(super) enum Piece<'t> {
    Literal(&'t str),
    /// What is between the braces.
    Variable(&'t str),
}

impl<'t> Piece<'t> {
    pub(super) fn variable(self) -> Option<&'t str> {
        if let Self::Variable(name) = self { Some(name) } else { None }
    }
}

pub(super) fn pieces(text: &str) -> Vec<Piece<'_>> {
    let (mut pieces, mut from) = (Vec::new(), 0);
    for found in VARIABLE.find_iter(text) {
        let name = text[found.start() + 2..found.end() - 2].trim();
        pieces.extend([Piece::Literal(&text[from..found.start()]), Piece::Variable(name)]);
        from = found.end();
    }
    pieces.push(Piece::Literal(&text[from..]));
    pieces.retain(|piece| !matches!(piece, Piece::Literal("")));
    pieces
}

pub(super) fn inserted(expression: &str) -> String {
    format!("{{{{ {expression} }}}}")
}

/// A template that gives text, even if it is one expression, which would keep its value's type.
pub(super) fn as_text(template: &str) -> String {
    template.strip_prefix("{{ ").map_or_else(|| template.to_owned(), |rest| format!("{{{{- {rest}"))
}

/// A template that gives this very text.
pub(super) fn literal(text: &str) -> String {
    OPENING.replace_all(text, |opening: &regex::Captures<'_>| inserted(&quoted(&opening[0]))).into()
}

impl Translator<'_> {
    pub(super) fn template(&mut self, text: &str, site: Site) -> String {
        self.template_with(text, site, literal, |reference| reference.expression)
    }

    /// A template for a sub-flow's input of text. Without one, that is what the user said.
    pub(super) fn argument(&mut self, text: &str) -> String {
        match pieces(text.trim())[..] {
            [] | [Piece::Variable("question")] => self.request(),
            _ => self.text_template(text.trim(), Site::Run),
        }
    }

    /// A template that gives text, even where a sole expression would keep its value's type.
    fn text_template(&mut self, text: &str, site: Site) -> String {
        let mut is_data = false;
        let template = self.template_with(text, site, literal, |reference| {
            is_data = !reference.shape.is_text();
            reference.expression
        });
        if is_data && pieces(text).len() == 1 { as_text(&template) } else { template }
    }

    /// A template whose two kinds of piece are written as the caller says.
    pub(super) fn template_with(
        &mut self,
        text: &str,
        site: Site,
        literal: impl Fn(&str) -> String,
        mut expression: impl FnMut(Reference) -> String,
    ) -> String {
        let mut template = String::new();
        for piece in pieces(text) {
            if self.written > MOST_BYTES {
                break;
            }
            let part = match piece {
                Piece::Literal(text) => literal(text),
                Piece::Variable("question") if site != Site::Setup => self.request(),
                Piece::Variable(name) => {
                    template += &inserted(&expression(self.variable(name, site)));
                    continue;
                }
            };
            self.written += part.len();
            template += &part;
        }
        template
    }

    /// One that names nothing stays as text, as it did in Flowise.
    pub(super) fn variable(&mut self, name: &str, site: Site) -> Reference {
        if self.written > MOST_BYTES {
            return Reference::new("none", Shape::Data);
        }
        let reference = (name.len() <= LONGEST_NAME).then(|| self.reference(name, site)).flatten();
        let reference = reference.unwrap_or_else(|| {
            let text = inserted(name);
            self.remarks.todo(format!("{} has no value here, and stays as text.", listed([&text])));
            Reference::new(quoted(&text), Shape::Text)
        });
        self.written += inserted(&reference.expression).len();
        reference
    }

    /// Text that is JSON once its variables are filled in, as a value whose strings are templates.
    pub(super) fn json_template(&mut self, text: &str, site: Site) -> Option<Value> {
        let (mut json, mut is_in_string, mut is_escaped) = (String::new(), false, false);
        for piece in pieces(text) {
            match piece {
                Piece::Literal(text) => {
                    for character in text.chars() {
                        is_in_string ^= character == '"' && !is_escaped;
                        is_escaped = character == '\\' && !is_escaped;
                        // The editor puts in spaces that JSON does not know.
                        json.push(if character == '\u{a0}' && !is_in_string {
                            ' '
                        } else {
                            character
                        });
                    }
                }
                Piece::Variable(name) if is_in_string => json += &inserted(&name.replace('\\', "")),
                Piece::Variable(name) => json += &quoted(&format!("{BARE}{name}")),
            }
        }
        self.value_template("", serde_json::from_str(&json).ok()?, site)
    }

    fn value_template(&mut self, key: &str, value: Value, site: Site) -> Option<Value> {
        Some(match value {
            Value::Array(items) => {
                let items = items.into_iter().map(|item| self.value_template(key, item, site));
                items.collect::<Option<_>>()?
            }
            Value::Object(entries) => {
                let entries = entries.into_iter().map(|(own, value)| {
                    let is_literal = !own.contains(BARE) && !VARIABLE.is_match(&own);
                    // All that is within a secret is one.
                    let name =
                        if is_secret_name(key) && !is_secret_name(&own) { key } else { &own };
                    let value = self.value_template(name, value, site).filter(|_| is_literal)?;
                    Some((own, value))
                });
                Value::Object(entries.collect::<Option<_>>()?)
            }
            Value::String(text) => self.string_template(key, &text, site).into(),
            Value::Number(number) if site.reads_env() && is_secret_name(key) => {
                let variable = self.hidden(key, &number.to_string());
                self.template_with(&variable, site, literal, Reference::parsed).into()
            }
            other => other,
        })
    }

    fn string_template(&mut self, key: &str, text: &str, site: Site) -> String {
        if let Some(name) = text.strip_prefix(BARE) {
            return inserted(&self.variable(name, site).parsed());
        }
        let text = if site.reads_env() { self.guarded(key, text) } else { text.to_owned() };
        self.text_template(&text, site)
    }
}
