//! A draft or an output: prose as it reads, and JSON as its fields.

use maud::{Markup, html};
use redraft_runtime::Content;
use serde_json::Value;

use super::parts::label;
use super::prose::prose;

/// `content`, with what differs from `before` marked.
pub(super) fn content(content: &Content, before: Option<&Content>) -> Markup {
    value(&content.to_value(), before.map(Content::to_value).as_ref())
}

pub(super) fn value(now: &Value, before: Option<&Value>) -> Markup {
    html! {
        @match now {
            Value::Object(fields) => dl.fields {
                @for (name, field) in fields {
                    dt { (label(name)) }
                    dd { (value(field, before.map(|before| &before[name]))) }
                }
                @for (name, field) in before.and_then(Value::as_object).into_iter().flatten() {
                    @if !fields.contains_key(name) {
                        dt.removed { (label(name)) }
                        dd.removed { del { (text(field)) } }
                    }
                }
            },
            Value::Array(items) => ul.items {
                @for (place, item) in items.iter().enumerate() {
                    li { (value(item, before.map(|before| &before[place]))) }
                }
                @for item in before.and_then(Value::as_array).into_iter().flatten().skip(items.len()) {
                    li.removed { del { (text(item)) } }
                }
            },
            _ => div.prose dir="auto" { (prose(&text(now), before.map(text).as_deref())) },
        }
    }
}

/// A value as a person would type it.
pub(super) fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => format!("{other:#}"),
    }
}
