//! Fits a document to the schema of its Rust type.
//!
//! Serde stops at the first mistake, and a general validator can only say that no branch of a union
//! matched. This reports every misfit in the author's terms and cuts it out, so that the rest of the
//! file still gets its deeper checks.

use indexmap::IndexMap;
use serde_json::Value;

use super::yaml::{Data, Document, Node};
use crate::{Code, Location, Problems, did_you_mean};

/// Whether anything usable is left.
pub(super) fn conform(document: &mut Document, schema: &Value, problems: &mut Problems) -> bool {
    Fitter { root: schema, file: &document.file, problems }.fit(
        &mut document.root,
        schema,
        "the file",
    )
}

struct Fitter<'a> {
    root: &'a Value,
    file: &'a Location,
    problems: &'a mut Problems,
}

impl<'a> Fitter<'a> {
    fn fit(&mut self, node: &mut Node, schema: &'a Value, name: &str) -> bool {
        let choices = self.choices(schema);
        let takes = |kind| choices.iter().copied().find(|choice| accepts(choice, kind));
        if takes(kind_of(&node.data)).is_none()
            && let Data::Scalar(value @ (Value::Bool(_) | Value::Number(_))) = &mut node.data
            && takes("string").is_some()
            && takes("integer").is_none()
        {
            *value = value.to_string().into();
        }
        let fits = if let Some(schema) = takes(kind_of(&node.data)) {
            self.fit_inside(node, schema, name)
        } else {
            self.wrong_type(node, &choices, name);
            false
        };
        if fits {
            return true;
        }
        // An empty stand-in keeps the name known to whatever refers to it.
        (node.data, node.damaged) = (Data::Map(IndexMap::new()), true);
        takes("object").is_some_and(|schema| schema.get("required").is_none())
    }

    /// The plain schemas behind references and unions.
    fn choices(&self, schema: &'a Value) -> Vec<&'a Value> {
        if let Some(target) = schema["$ref"].as_str().and_then(|at| self.root.pointer(&at[1..])) {
            return self.choices(target);
        }
        match schema["anyOf"].as_array() {
            Some(branches) => branches.iter().flat_map(|branch| self.choices(branch)).collect(),
            None => vec![schema],
        }
    }

    fn fit_inside(&mut self, node: &mut Node, schema: &'a Value, name: &str) -> bool {
        let Node { data, span, key_span, damaged } = node;
        let mut fit_child = |fitter: &mut Self, child: &mut Node, schema, name: &str| {
            let fits = fitter.fit(child, schema, name);
            *damaged |= child.damaged;
            fits
        };
        match data {
            Data::Scalar(value) => self.fit_scalar(value, schema, self.file.at(span.clone()), name),
            Data::List(items) => {
                let name = format!("an item of {name}");
                items.retain_mut(|item| fit_child(self, item, &schema["items"], &name));
                true
            }
            Data::Map(entries) => {
                let required = || {
                    schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str)
                };
                let mut strays = false;
                let written: Vec<bool> = required().map(|key| entries.contains_key(key)).collect();
                entries.retain(|key, child| match schema["properties"].get(key) {
                    // `key:` with nothing after it is the same as no key.
                    Some(_)
                        if kind_of(&child.data) == "null"
                            && required().all(|other| other != key) =>
                    {
                        false
                    }
                    Some(schema) => fit_child(self, child, schema, &format!("`{key}`")),
                    None if schema["additionalProperties"] == false => {
                        self.unknown_key(key, child, schema);
                        strays = true;
                        false
                    }
                    None => {
                        fit_child(self, child, &schema["additionalProperties"], &format!("`{key}`"))
                    }
                });
                *damaged |= strays;
                // A stray key is most likely the missing one, misspelt.
                for (key, _) in required().zip(written).filter(|(_, written)| !written && !strays) {
                    let (message, hint) =
                        (format!("{name} has no `{key}`"), format!("add `{key}`"));
                    self.problems.report(
                        Code::MissingKey,
                        self.file.at(key_span.clone()),
                        message,
                        hint,
                    );
                }
                required().all(|key| entries.contains_key(key))
            }
        }
    }

    fn fit_scalar(
        &mut self,
        value: &Value,
        schema: &Value,
        location: Location,
        name: &str,
    ) -> bool {
        let beyond = |key, wrong: fn(&f64, &f64) -> bool| {
            value
                .as_f64()
                .zip(schema[key].as_f64())
                .is_some_and(|(value, limit)| wrong(&value, &limit))
        };
        let hint = match schema["enum"].as_array() {
            Some(words) if !words.contains(value) => did_you_mean(
                value.as_str().unwrap_or_default(),
                words.iter().filter_map(Value::as_str),
            ),
            _ if beyond("minimum", f64::lt) => format!("the least is {}", schema["minimum"]),
            _ if beyond("maximum", f64::gt) => format!("the most is {}", schema["maximum"]),
            _ => return true,
        };
        self.problems.report(
            Code::InvalidValue,
            location,
            format!("{name} cannot be {value}"),
            hint,
        );
        false
    }

    fn unknown_key(&mut self, key: &str, node: &Node, schema: &Value) {
        let known = schema["properties"].as_object().into_iter().flat_map(|known| known.keys());
        let location = self.file.at(node.key_span.clone());
        self.problems.report(
            Code::UnknownKey,
            location,
            format!("unknown key `{key}`"),
            did_you_mean(key, known),
        );
    }

    fn wrong_type(&mut self, node: &Node, choices: &[&Value], name: &str) {
        let wanted = choices.iter().flat_map(|choice| types(choice)).filter(|kind| *kind != "null");
        let hint = format!("write {}", wanted.map(in_words).collect::<Vec<_>>().join(" or "));
        let message = format!("{name} cannot be {}", in_words(kind_of(&node.data)));
        let span = if kind_of(&node.data) == "null" { &node.key_span } else { &node.span };
        self.problems.report(Code::InvalidValue, self.file.at(span.clone()), message, hint);
    }
}

fn types(schema: &Value) -> impl Iterator<Item = &str> {
    let listed = schema["type"].as_array().into_iter().flatten();
    listed.chain([&schema["type"]]).filter_map(Value::as_str)
}

fn accepts(schema: &Value, kind: &str) -> bool {
    schema.get("type").is_none()
        || types(schema).any(|wanted| wanted == kind || (wanted, kind) == ("number", "integer"))
}

fn kind_of(data: &Data) -> &'static str {
    match data {
        Data::Scalar(Value::Null) => "null",
        Data::Scalar(Value::Bool(_)) => "boolean",
        Data::Scalar(Value::Number(number)) if number.is_f64() => "number",
        Data::Scalar(Value::Number(_)) => "integer",
        Data::Scalar(_) => "string",
        Data::List(_) => "array",
        Data::Map(_) => "object",
    }
}

fn in_words(kind: &str) -> &'static str {
    match kind {
        "null" => "empty",
        "boolean" => "true or false",
        "integer" => "a whole number",
        "number" => "a decimal number",
        "string" => "text",
        "array" => "a list",
        _ => "a map",
    }
}
