//! Flowise's chat models as the flow's `models`.

use std::collections::BTreeSet;

use indexmap::IndexMap;

use super::Translator;
use super::names::{Names, listed, name_from};
use super::reference::Site;
use super::template::{inserted, literal};
use crate::export::{Export, Kind, Model};
use crate::yaml::{Map, Yaml};

/// Flowise's node, our prefix, the variable for the key, and the usual address.
const PROVIDERS: [[&str; 4]; 13] = [
    ["chatOpenAI", "openai", "OPENAI_API_KEY", "https://api.openai.com/v1"],
    ["chatOpenAICustom", "openai", "OPENAI_API_KEY", "https://api.openai.com/v1"],
    ["azureChatOpenAI", "azure", "AZURE_OPENAI_API_KEY", ""],
    ["chatAnthropic", "anthropic", "ANTHROPIC_API_KEY", ""],
    ["chatGoogleGenerativeAI", "gemini", "GEMINI_API_KEY", ""],
    ["chatOpenRouter", "openrouter", "OPENROUTER_API_KEY", "https://openrouter.ai/api/v1"],
    ["groqChat", "groq", "GROQ_API_KEY", ""],
    ["chatDeepseek", "deepseek", "DEEPSEEK_API_KEY", "https://api.deepseek.com"],
    ["chatOllama", "ollama", "", "http://localhost:11434"],
    // These have no prefix, but speak OpenAI's API.
    ["chatMistralAI", "", "MISTRAL_API_KEY", "https://api.mistral.ai/v1"],
    ["chatXAI", "", "XAI_API_KEY", "https://api.x.ai/v1"],
    ["chatTogetherAI", "", "TOGETHER_API_KEY", "https://api.together.xyz/v1"],
    ["chatCerebras", "", "CEREBRAS_API_KEY", "https://api.cerebras.ai/v1"],
];

/// A provider, a name and an address.
type Identity<'a> = [&'a str; 3];

pub(super) struct Models<'a> {
    /// The one that most nodes use, which becomes `default`.
    usual: Option<Identity<'a>>,
    entries: IndexMap<Identity<'a>, (String, Yaml)>,
    names: Names,
    /// The variables that their keys come from.
    keys: BTreeSet<String>,
}

fn identity(model: &Model) -> Option<Identity<'_>> {
    (!model.name.is_empty()).then_some([&model.provider, &model.name, &model.address])
}

impl<'a> Models<'a> {
    pub(super) fn of(export: &'a Export) -> Self {
        let mut uses = IndexMap::<_, usize>::new();
        for node in &export.nodes {
            if let Kind::Ask(ask) | Kind::Choose(ask, _) = &node.kind
                && let Some(model) = identity(&ask.model)
            {
                *uses.entry(model).or_default() += 1;
            }
        }
        Self {
            usual: uses.into_iter().rev().max_by_key(|(_, uses)| *uses).map(|(model, _)| model),
            entries: IndexMap::new(),
            names: Names::besides(&["default", "fast", "image"]),
            keys: BTreeSet::new(),
        }
    }
}

/// OpenAI's reasoning models refuse a temperature, and its others an effort.
fn reasons(name: &str) -> bool {
    let generation = |prefix| name.strip_prefix(prefix)?.chars().next()?.to_digit(10);
    generation("o").is_some() || (generation("gpt-") >= Some(5) && !name.contains("chat"))
}

impl<'a> Translator<'a> {
    pub(super) fn put_model(&mut self, model: &'a Model, step: &mut Map) {
        if let Some(identity) = identity(model) {
            let name = self.model_name(identity);
            step.put_some("model", Some(name).filter(|name| name != "default"));
        } else {
            self.remarks.todo("It named no model, so it uses `default`.");
        }
        let reasons = reasons(&model.name);
        match model.temperature {
            Some(temperature) if !reasons && (0.0..=2.0).contains(&temperature) => {
                step.put("temperature", serde_json::json!(temperature));
            }
            Some(_) => {
                self.remarks.note("Its temperature is left out, since the model refuses it.");
            }
            None => {}
        }
        step.put_some("max_tokens", model.max_tokens);
        match &*model.effort {
            "" => {}
            effort if reasons => step.put("reasoning_effort", effort),
            _ => self.remarks.note("Its reasoning effort is left out, since the model has none."),
        }
    }

    fn model_name(&mut self, model: Identity<'a>) -> String {
        if let Some((name, _)) = self.models.entries.get(&model) {
            return name.clone();
        }
        let name = if self.models.usual == Some(model) {
            "default".to_owned()
        } else {
            self.models.names.claim_exactly(&name_from(model[1], '-', "model"))
        };
        let entry = self.model_entry(model);
        self.models.entries.insert(model, (name.clone(), entry));
        name
    }

    fn model_entry(&mut self, [provider, name, address]: Identity<'_>) -> Yaml {
        let known = PROVIDERS.into_iter().find(|[node, ..]| *node == provider);
        let [_, prefix, key, usual] = known.unwrap_or_default();
        let model =
            literal(&format!("{}/{name}", if prefix.is_empty() { "openai" } else { prefix }));
        let is_usual = known.is_some() && [usual, ""].contains(&address.trim_end_matches('/'));
        if prefix == "azure" {
            self.remarks.todo("Set `AZURE_OPENAI_ENDPOINT`, and name the model by its deployment.");
        }
        let (url, key) = if is_usual {
            self.models.keys.extend((!key.is_empty()).then(|| key.to_owned()));
            if !prefix.is_empty() {
                return model.into();
            }
            (usual.to_owned(), Some(key.to_owned()))
        } else {
            // A provider's own key never goes to an address that an export chose.
            let key =
                (prefix != "ollama").then(|| self.env.claim(&format!("{provider} server key")));
            self.models.keys.extend(key.clone());
            (self.model_address(provider, prefix, address), key)
        };
        let mut entry = Map::block().with("model", model).with("base_url", url);
        entry.put_some("api_key_env", key);
        entry.into()
    }

    fn model_address(&mut self, provider: &str, prefix: &str, address: &str) -> String {
        if address.is_empty() {
            let variable = self.env.claim(&format!("{provider} base url"));
            self.remarks.todo(format!(
                "There is no provider for {}. Set `{variable}` to a server with OpenAI's API, or \
                 change the model.",
                listed([provider])
            ));
            return inserted(&format!("env.{variable}"));
        }
        self.remarks.todo("Its model has a `base_url` from the export. Check that you trust it.");
        let address = self.guarded("url", address.trim_end_matches('/'));
        let path = if prefix == "ollama" && !address.ends_with("/v1") { "/v1" } else { "" };
        self.template(&(address + path), Site::Setup)
    }

    pub(super) fn models(&mut self) -> Map {
        if !self.models.keys.is_empty() {
            let keys = listed(&self.models.keys);
            self.remarks.note(format!("An export holds no credentials. Set {keys}."));
        }
        let mut entries: Vec<_> = self.models.entries.values().cloned().collect();
        entries.sort_by_key(|(name, _)| name != "default");
        Map::block_of(entries)
    }
}
