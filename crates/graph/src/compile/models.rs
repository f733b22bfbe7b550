//! Checks `models`, and each step's `model`.

use std::sync::Arc;

use indexmap::IndexMap;

use super::{Compiler, Site};
use crate::read::Place;
use crate::spec::{ModelSettings, ModelSpec};
use crate::{Code, ModelEntry, did_you_mean};

pub(super) const ALWAYS_THERE: [&str; 3] = ["default", "fast", "image"];

impl Compiler<'_> {
    pub(super) fn declare_models(&mut self, specs: IndexMap<String, ModelSpec>, at: Place<'_>) {
        for (name, spec) in specs {
            let entry = self.model_entry(spec, at.key(&name));
            if entry.model.is_none() {
                self.check_open(&name, at.key(&name));
                // Caps alone must not hide the model that a parent flow has named.
                if self.local.models.contains_key(&name) {
                    continue;
                }
            }
            self.local.models.insert(name, Arc::new(entry));
        }
    }

    /// An address, a key, a price or a rate belongs to one model, which the entry must then name.
    fn check_open(&mut self, name: &str, at: Place<'_>) {
        let is_caps = at.keys().all(|key| ["max_tokens", "max_input_tokens"].contains(&key));
        if !(at.is_damaged() || (is_caps && ["default", "fast"].contains(&name))) {
            self.problems.report(
                Code::MissingKey,
                at.key_location(),
                format!("`{name}` has no `model`"),
                "add `model`; only `default` and `fast` can do without, and then set only token caps",
            );
        }
    }

    /// A step's `model` is a name from `models`, or `provider/name` itself.
    pub(super) fn step_model(&mut self, name: String, at: Place<'_>) -> String {
        if self.local.models.contains_key(&name) || ALWAYS_THERE.contains(&name.as_str()) {
            return name;
        }
        if name.contains('/') {
            let entry = self.model_entry(ModelSpec::Name(name.clone()), at);
            self.local.models.insert(name.clone(), Arc::new(entry));
        } else {
            let declared = self
                .local
                .models
                .keys()
                .map(String::as_str)
                .filter(|name| !ALWAYS_THERE.contains(name));
            let known = did_you_mean(&name, ALWAYS_THERE.into_iter().chain(declared));
            let hint = format!("{known} (or write `provider/name`, such as `openai/gpt-4o`)");
            self.problems.report(
                Code::UnknownModel,
                at.location(),
                format!("unknown model `{name}`"),
                hint,
            );
        }
        name
    }

    fn model_entry(&mut self, spec: ModelSpec, at: Place<'_>) -> ModelEntry {
        let settings = match spec {
            ModelSpec::Name(model) => {
                ModelSettings { model: Some(model), ..ModelSettings::default() }
            }
            ModelSpec::Settings(settings) => settings,
        };
        ModelEntry {
            model: settings.model.map(|model| self.template(&model, at.key("model"), Site::Setup)),
            base_url: settings
                .base_url
                .map(|url| self.template(&url, at.key("base_url"), Site::Setup)),
            api_key_env: settings.api_key_env,
            price: settings.price,
            max_tokens: settings.max_tokens,
            max_input_tokens: settings.max_input_tokens,
            requests_per_minute: settings.requests_per_minute,
            location: at.key("model").location(),
        }
    }
}
