//! The nodes that call a model, as `agent` steps.

use serde_json::json;

use super::Translator;
use super::inputs::field;
use super::names::{listed, name_from};
use super::reference::Site;
use super::scope::Scope;
use super::template::{VARIABLE, pieces};
use crate::export::{Ask, Memory};
use crate::yaml::Map;

const HISTORY: &str = "chat_history";
/// Without a `system` a step gets its role's, which is written for a team.
const PLAIN_SYSTEM: &str = "You are a helpful assistant.";
const RETRIEVER_SYSTEM: &str = "\
Copy out the passages that bear on the query, word for word, and add nothing. \
If none does, say so.";

pub(super) fn quotes_history(ask: &Ask) -> bool {
    let mut pieces = ask.messages.iter().flat_map(|(_, text)| pieces(text));
    pieces.any(|piece| piece.variable() == Some(HISTORY))
}

/// The conversation cannot stand within a prompt, but follows it.
fn pointing_to_history(text: &str) -> String {
    let point = |found: &regex::Captures<'_>| match found[1].trim() {
        HISTORY => "(The conversation follows below.)".to_owned(),
        _ => found[0].to_owned(),
    };
    VARIABLE.replace_all(text.trim(), point).into()
}

impl<'a> Translator<'a> {
    pub(super) fn ask(&mut self, ask: &'a Ask) -> Map {
        let mut step = Map::block().with("role", "agent");
        self.put_model(&ask.model, &mut step);
        let remembers = !matches!(ask.memory, Memory::Off);
        let sees_all = remembers || quotes_history(ask);
        step.put("context", if sees_all { "transcript" } else { "none" });
        if sees_all {
            self.pass_in_conversation();
        }
        if let Memory::Part(kind) = &ask.memory {
            let kind = listed([kind]);
            self.remarks.note(format!("It is shown the whole conversation, in place of {kind}."));
        }
        self.put_tools(ask, &mut step);

        let said = ask.messages.iter().filter(|(_, text)| !text.trim().is_empty());
        let (system, mut turns): (Vec<_>, Vec<_>) = said
            .map(|(role, text)| (&**role, &**text))
            .partition(|(role, _)| ["system", "developer"].contains(role));
        match (ask.last_message.trim(), remembers) {
            ("", _) => {}
            (last, true) => turns.push(("user", last)),
            (_, false) => self.remarks.note(
                "Its input message is left out, since Flowise ignored that while memory was off.",
            ),
        }
        let has_user = turns.iter().any(|(role, _)| *role != "assistant");
        if !sees_all && !has_user && self.is_first_to_speak() {
            turns.push(("user", "{{ question }}"));
        }
        step.put("system", self.joined(&system).unwrap_or_else(|| PLAIN_SYSTEM.to_owned()));
        let opening = (!sees_all).then(|| "Begin.".to_owned());
        step.put_some("prompt", self.joined(&turns).or(opening));
        let fields = ask.fields.iter().map(|it| (&it.key, field(&it.schema)));
        step.put_some("output", Map::block_of(fields).unless_empty());
        step
    }

    /// Several messages as one. Where some are the assistant's, each says whose it is.
    fn joined(&mut self, messages: &[(&str, &str)]) -> Option<String> {
        let is_dialogue = messages.iter().any(|(role, _)| *role == "assistant");
        let texts = messages.iter().map(|(role, text)| {
            let speaker = match *role {
                "assistant" => "Assistant: ",
                _ if is_dialogue => "User: ",
                _ => "",
            };
            format!("{speaker}{}", pointing_to_history(text))
        });
        let text = texts.collect::<Vec<_>>().join("\n\n");
        (!text.is_empty()).then(|| self.template(&text, Site::Run))
    }

    /// Whether a run can come here before any model has had the user's input.
    fn is_first_to_speak(&self) -> bool {
        let silent = |stop| (!self.kind(stop).speaks()).then(|| self.scope.after(stop));
        Scope::walk([0], silent).contains(&self.scope.here)
    }

    pub(super) fn choose(&mut self, ask: &'a Ask, scenarios: &[String]) -> Map {
        self.ask(ask).with("output", Map::block().with("scenario", json!({ "enum": scenarios })))
    }

    pub(super) fn retriever(&mut self, stores: &[String], query: &str) -> Map {
        let unnamed = ["documents".to_owned()];
        let stores = if stores.is_empty() { &unnamed } else { stores };
        let names: Vec<String> = stores.iter().map(|store| knowledge_name(store)).collect();
        for (store, name) in stores.iter().zip(&names) {
            self.knowledge.put(name, format!("knowledge/{name}"));
            self.remarks.missing(format!(
                "Put the documents of the store {} in the folder `knowledge/{name}` beside this \
                 file.",
                listed([store])
            ));
        }
        self.remarks.note("A model hands on the passages that are found, which takes one call.");
        // A step searches mainly by its flow's inputs, so the query gets a flow of its own.
        let step = Map::block().with("role", "agent").with("context", "none");
        let step = step.with("knowledge", names).with("system", RETRIEVER_SYSTEM);
        let step = step.with("prompt", "{{ inputs.query }}").with("next", "end");
        let flow = Map::block().with("inputs", json!({ "query": "string" }));
        let flow = flow.with("steps", Map::block().with("search", step));
        let with = Map::default().with("query", self.argument(query));
        Map::block().with("with", with).with("flow", flow)
    }
}

pub(super) fn knowledge_name(store: &str) -> String {
    name_from(store, '_', "documents")
}
