//! A draft or an output: prose as it reads, an image as it looks, and JSON as its fields.

use maud::{Markup, html};
use redraft_runtime::{Content, History, ImageDraft};
use serde_json::Value;

use super::parts::{label, segment};
use super::prose::prose;

/// `content`, with what differs from `before` marked.
pub(super) fn content(content: &Content, before: Option<&Content>, run: &History) -> Markup {
    value(&content.to_value(), before.map(Content::to_value).as_ref(), run)
}

/// The script fetches it, since an `img` cannot bear the token.
fn picture(image: &ImageDraft, run: &History) -> Markup {
    let address = format!("v1/runs/{}/images/{}", segment(&run.result.id), image.sha256);
    html! { img.picture data-image=(address) alt=(image) width=(image.width) height=(image.height); }
}

fn value(now: &Value, before: Option<&Value>, run: &History) -> Markup {
    if let Some(image) = ImageDraft::read(now).filter(|it| run.images.get(&it.sha256).is_some()) {
        return picture(&image, run);
    }
    html! {
        @match now {
            Value::Object(fields) => dl.fields {
                @for (name, field) in fields {
                    dt { (label(name)) }
                    dd { (value(field, before.map(|before| &before[name]), run)) }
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
                    li { (value(item, before.map(|before| &before[place]), run)) }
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
