//! What a run is given.

use serde_json::{Value, json};

use super::Translator;
use super::names::{Names, listed, member};
use super::template::inserted;
use crate::export::{Kind, Memory};

pub(super) const QUESTION: &str = "question";
/// The input in which `serve` gives the conversation.
const MESSAGES: &str = "messages";

impl Translator<'_> {
    pub(super) fn declare_inputs(&mut self) {
        let start = self.start;
        for (name, schema) in &start.form {
            self.scope.inputs.put(name, field(schema));
        }
        if start.form.is_empty() {
            self.scope.inputs.put(QUESTION, "string");
        }
        if !["", "chatInput", "formInput"].contains(&&*start.input) {
            self.remarks.todo(format!(
                "Flowise started this flow by a {}. Start it with `redraft run`, or through \
                 `serve`.",
                listed([&start.input])
            ));
            self.scope.inputs.put(QUESTION, optional_text());
        }
        let remembers = self.export.nodes.iter().any(|node| match &node.kind {
            Kind::Ask(ask) | Kind::Choose(ask, _) | Kind::Human { writer: Some(ask), .. } => {
                !matches!(ask.memory, Memory::Off) || super::ask::quotes_history(ask)
            }
            _ => false,
        });
        if remembers && !start.forgets && !self.scope.inputs.has(MESSAGES) {
            let about = vec!["The conversation so far, which `serve` fills in.".to_owned()];
            self.scope.inputs.put_under(about, MESSAGES, optional_text());
        }
    }

    /// The expression for one of the run's inputs, which is declared as `schema` if it is new.
    pub(super) fn input(&mut self, name: &str, schema: Value) -> String {
        let top = self.outer.as_mut().unwrap_or(&mut self.scope);
        if !top.inputs.has(name) {
            top.inputs.put(name, schema);
        }
        let own = self.start.form.iter().rfind(|(field, _)| field == name);
        let is_text = own.map_or(name != "webhook", |(_, schema)| schema["type"] == "string");
        self.pass_in(name, member("inputs", name), is_text)
    }

    /// The expression, within an Iteration, for a value of the flow around it.
    pub(super) fn pass_in(&mut self, name: &str, outer: String, is_text: bool) -> String {
        if self.outer.is_none() {
            return outer;
        }
        let scope = &mut self.scope;
        let name = scope.passed.entry(outer).or_insert_with_key(|outer| {
            let mut names = Names::default();
            let mut free = std::iter::repeat_with(|| names.claim_exactly(name));
            let name = free.find(|name| !scope.inputs.has(name)).unwrap_or_default();
            scope.inputs.put(&name, if is_text { json!("string") } else { json!({}) });
            scope.with.put(&name, inserted(outer));
            name
        });
        member("inputs", name)
    }

    /// A template for what the user said: the question, or the form.
    pub(super) fn request(&mut self) -> String {
        if self.start.form.is_empty() {
            return inserted(&self.input(QUESTION, Value::Null));
        }
        let lines = self.start.form.iter().map(|(name, _)| {
            let value = inserted(&self.input(name, Value::Null));
            format!("{}: {value}", super::template::literal(name))
        });
        lines.collect::<Vec<_>>().join("\n")
    }

    /// Gives an Iteration's steps the inputs that `context: transcript` shows.
    pub(super) fn pass_in_conversation(&mut self) {
        self.request();
        if self.outer.as_ref().is_some_and(|outer| outer.inputs.has(MESSAGES)) {
            self.input(MESSAGES, Value::Null);
        }
    }
}

pub(super) fn optional_text() -> Value {
    json!({ "type": "string", "default": "" })
}

/// A schema that is only a type is written as that word.
pub(super) fn field(schema: &Value) -> Value {
    let is_word = schema.as_object().is_some_and(|keys| keys.len() == 1);
    if is_word { schema["type"].clone() } else { schema.clone() }
}
