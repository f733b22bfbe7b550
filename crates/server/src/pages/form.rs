//! Forms, which the script sends to the JSON API.
//!
//! A control's `name` is the path of its value in the request's body, as a JSON array.

use maud::{Markup, Render, html};
use serde_json::{Value, json};

use super::content::text;
use super::parts::label;

/// A form that posts to `address`. `body` is what it sends besides its controls.
pub(super) fn form(address: &str, body: &Value, controls: &Markup) -> Markup {
    html! {
        form data-post=(address) data-body=(body) novalidate {
            (controls)
            p.fault role="alert" data-fault data-keep {}
        }
    }
}

/// A labelled control, chosen by a JSON Schema whose `default` is its first value.
pub(super) struct Field<'a> {
    /// Sets its id apart from those of other forms on the page.
    pub form: &'a str,
    pub path: &'a [&'a str],
    pub schema: &'a Value,
    /// The least height of a text, in lines.
    pub rows: usize,
}

impl Render for Field<'_> {
    fn render(&self) -> Markup {
        let (schema, key) = (self.schema, self.path.last().copied().unwrap_or_default());
        let id = format!("{}-{}", self.form, super::parts::segment(&self.path.join("-")));
        html! {
            div.field {
                label for=(id) {
                    (schema["title"].as_str().map_or_else(|| label(key), str::to_owned))
                }
                (self.control(&id))
                div id={ (id) "-notes" } {
                    p.fault data-fault data-keep {}
                    p.hint { (hint(schema)) }
                }
            }
        }
    }
}

impl Field<'_> {
    fn control(&self, id: &str) -> Markup {
        let (schema, first) = (self.schema, self.schema.get("default"));
        let (name, notes) = (json!(self.path), format!("{id}-notes"));
        let shown = first.map(text).unwrap_or_default();
        let yes_or_no = vec![json!(true), json!(false)];
        let choices =
            schema["enum"].as_array().or((schema["type"] == "boolean").then_some(&yes_or_no));
        html! {
            @if let Some(choices) = choices {
                select id=(id) name=(name) aria-describedby=(notes) data-json {
                    @if first.is_none() { option value="" { "Choose…" } }
                    @for choice in choices {
                        option value=(choice) selected[first == Some(choice)] {
                            @match choice {
                                Value::Bool(true) => "Yes",
                                Value::Bool(false) => "No",
                                other => (text(other)),
                            }
                        }
                    }
                }
            } @else if schema["type"] == "integer" || schema["type"] == "number" {
                input id=(id) name=(name) aria-describedby=(notes) data-json
                    inputmode="decimal" autocomplete="off" value=(shown);
            } @else if schema["type"] == "string" && schema.get("format").is_some() {
                input id=(id) name=(name) aria-describedby=(notes) value=(shown);
            } @else if is_list_of_lines(schema) {
                textarea id=(id) name=(name) aria-describedby=(notes) data-lines
                    data-may-be-empty[first.is_some()] dir="auto" {
                    @for line in first.and_then(Value::as_array).into_iter().flatten() { "\n" (text(line)) }
                }
            } @else {
                @let is_text = schema["type"] == "string";
                // A parser drops the first line break of a text area.
                textarea id=(id) name=(name) aria-describedby=(notes) data-json[!is_text]
                    data-may-be-empty[is_text && first.is_some()] rows=(self.rows) dir="auto" {
                    "\n" (shown)
                }
            }
        }
    }
}

/// Whether it is a list of texts that can be typed one to a line.
fn is_list_of_lines(schema: &Value) -> bool {
    let is_line = |item: &Value| {
        item.as_str().is_some_and(|it| !it.trim().is_empty() && !it.contains(['\r', '\n']))
    };
    match schema["default"].as_array().filter(|items| !items.is_empty()) {
        Some(items) => items.iter().all(is_line),
        None => schema["items"]["type"] == "string",
    }
}

fn hint(schema: &Value) -> String {
    let limits = match (schema.get("minimum"), schema.get("maximum")) {
        (Some(least), Some(most)) => Some(format!("From {least} to {most}.")),
        (Some(least), None) => Some(format!("At least {least}.")),
        (None, Some(most)) => Some(format!("At most {most}.")),
        (None, None) => None,
    };
    let is_json = schema["type"] == "array" || schema["type"] == "object";
    let manner = if is_list_of_lines(schema) {
        Some("One to a line.")
    } else {
        is_json.then_some("As JSON.")
    };
    let hints = [schema["description"].as_str(), limits.as_deref(), manner];
    hints.into_iter().flatten().collect::<Vec<_>>().join(" ")
}
