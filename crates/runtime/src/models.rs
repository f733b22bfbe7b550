//! Decides which model stands behind each name in a flow, and opens each one once.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, PoisonError};

use redraft_agents::provider::{Catalog, Env, Facts, Opened, Price, Provider, Settings};
use redraft_agents::{Ability, Model, ModelError, ModelErrorKind};
use redraft_graph::{Code, Diagnostic, Flow, ModelEntry, Template, Variable, did_you_mean};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::OnceCell;

use crate::journal::Record;

pub(crate) const LOCAL: &str = "local/default";
/// Stands behind `image` when no key is set, so that the error names one to set.
const IMAGE: &str = "openai/gpt-image-2.5-flare";
/// What an image may take where its model's limit is unknown: the most of any in the price table.
const MOST_IMAGE_TOKENS: u32 = 32_768;
/// About 20,000 documents of 500 words, at a token a byte.
const MOST_EMBEDDED_TOKENS: u32 = 64_000_000;

type Opening = Arc<OnceCell<Opened>>;
/// A message and a hint.
type Complaint = (String, String);

pub(crate) struct Models {
    catalog: Catalog,
    env: Env,
    /// Replaces every chat model of a flow.
    forced: Option<String>,
    /// Answers for every model of a flow.
    stand_in: Option<Arc<dyn Model>>,
    /// Flows share a model, and with it its connections, its rate limit or its weights.
    opened: Mutex<BTreeMap<(String, Settings), Opening>>,
}

/// The models that were chosen for a run from outside its flow. A resume keeps them, so that a run
/// does not change models because it goes on in another shell.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Choice {
    /// Replaces every chat model of the flow.
    pub forced: Option<String>,
    /// What stands behind `default`, `fast` and `image`, where the flow leaves them open.
    pub open: BTreeMap<String, String>,
    /// In a rerun, the models that the flow has come to name since. `forced` does not replace them.
    #[serde(skip)]
    pub spared: BTreeSet<String>,
}

impl Choice {
    pub(crate) fn last_of(records: &[Record]) -> Self {
        records.iter().rev().find_map(|record| record.models.clone()).unwrap_or_default()
    }
}

/// A model that a flow will call. Choosing it takes no key and no network, so `check` can.
pub(crate) struct Seat {
    pub terms: Terms,
    /// What to tell the user, where neither they nor the flow chose it.
    pub notice: Option<String>,
    /// `default`, `fast` or `image`, where the flow leaves it open and a provider fills it.
    pub fills: Option<String>,
    /// What it is sure to be asked for besides text.
    pub needs: BTreeSet<Ability>,
    /// An error here is for a run to report: the flow itself is sound.
    source: Result<(Arc<dyn Provider>, Settings), ModelError>,
}

/// What a call to a model may take and will cost.
#[derive(Clone, Debug, Default)]
pub(crate) struct Terms {
    /// `provider/name`.
    pub name: Arc<str>,
    /// The flow's price, or else what is known of the model.
    pub facts: Facts,
    /// The flow's cap on an answer.
    pub max_tokens: Option<u32>,
    /// The flow's cap on a prompt.
    pub max_input_tokens: Option<u32>,
}

impl Terms {
    /// With the caps of a flow that did not choose the model, and so may ask for more than it takes.
    fn capped_by(self, entry: Option<&ModelEntry>) -> Self {
        let Some(entry) = entry else { return self };
        let lower = |cap: Option<u32>, own: Option<u32>| Some(cap?.min(own.unwrap_or(u32::MAX)));
        Self {
            max_tokens: lower(entry.max_tokens, self.facts.max_output_tokens),
            max_input_tokens: lower(entry.max_input_tokens, self.facts.max_input_tokens),
            ..self
        }
    }

    /// The most tokens of new passages that one search may embed.
    pub(crate) fn most_embedded(&self) -> u32 {
        self.max_input_tokens.unwrap_or(MOST_EMBEDDED_TOKENS)
    }
}

/// A model that is ready for calls.
#[derive(Clone)]
pub(crate) struct Seated {
    pub terms: Terms,
    pub model: Arc<dyn Model>,
}

fn setup_error(message: String) -> ModelError {
    ModelError::new(ModelErrorKind::Setup, message)
}

impl Models {
    pub(crate) fn new(
        catalog: Catalog,
        env: Env,
        forced: Option<String>,
        stand_in: Option<Arc<dyn Model>>,
    ) -> Result<Self, ModelError> {
        let forced = forced
            .or_else(|| env("REDRAFT_MODEL").filter(|name| !name.is_empty() && stand_in.is_none()));
        let models = Self { catalog, env, forced, stand_in, opened: Mutex::default() };
        if let Some(Err((message, hint))) =
            models.forced.as_deref().map(|name| models.provider(name))
        {
            return Err(setup_error(format!("{message}; {hint}")));
        }
        Ok(models)
    }

    /// A run's earlier choice, unless this runtime forces a model.
    pub(crate) fn choice(&self, earlier: Choice) -> Choice {
        match self.forced.clone() {
            None => earlier,
            forced => Choice { forced, spared: BTreeSet::new(), ..earlier },
        }
    }

    /// The models that a flow names.
    pub(crate) fn named_by(&self, flow: &Flow) -> BTreeSet<String> {
        let entries = flow.all_steps().filter_map(|step| step.role()?.model_entry.as_ref());
        entries.filter_map(|entry| self.render(entry.model.as_ref()?).ok()).collect()
    }

    /// The seat for a step's `model`, which is `entry` unless the flow leaves it open.
    pub(crate) fn seat(
        &self,
        key: &str,
        entry: Option<&ModelEntry>,
        choice: &Choice,
    ) -> Result<Seat, Box<Diagnostic>> {
        let Some((entry, model)) = entry.and_then(|it| Some((it, it.model.as_ref()?))) else {
            let chosen = choice.forced.as_ref().or(choice.open.get(key));
            let (name, notice) =
                chosen.map_or_else(|| self.unnamed(key), |name| (name.clone(), None));
            let fills = self.stand_in.is_none().then(|| key.to_owned());
            let seat = self.plain_seat(&name, Ok(Settings::default()));
            return Ok(Seat { notice, fills, terms: seat.terms.capped_by(entry), ..seat });
        };
        let name = self.render(model);
        if let (Ok(name), None) = (&name, &self.stand_in)
            && name != LOCAL
            && let Err((message, hint)) = self.provider(name)
        {
            return Err(Box::new(Diagnostic::new(
                Code::UnknownModel,
                entry.location.clone(),
                message,
                hint,
            )));
        }
        let is_spared = name.as_ref().is_ok_and(|name| choice.spared.contains(name));
        let mut seat = match (choice.forced.as_ref().filter(|_| !is_spared), name) {
            // The flow's address, key and price belong to the model that it named.
            (Some(forced), name) if name.as_ref() != Ok(forced) => {
                self.forced_seat(forced, key, entry)
            }
            (_, Err(missing)) => {
                Seat { source: Err(missing), ..self.plain_seat(key, Ok(Settings::default())) }
            }
            (_, Ok(name)) => {
                let mut seat = self.plain_seat(&name, self.settings(entry));
                let price = entry.price.map(|price| Price {
                    input: price.input,
                    output: price.output,
                    ..Price::default()
                });
                seat.terms.facts.price = price.or(seat.terms.facts.price);
                seat
            }
        };
        (seat.terms.max_tokens, seat.terms.max_input_tokens) =
            (entry.max_tokens, entry.max_input_tokens);
        Ok(seat)
    }

    /// A flow that gives a model an address may mean its text to go nowhere else, and a forced
    /// model may come from a forgotten variable.
    fn forced_seat(&self, forced: &str, key: &str, entry: &ModelEntry) -> Seat {
        let seat = self.plain_seat(forced, Ok(Settings::default()));
        let (Ok((provider, settings)), Some(_)) = (&seat.source, &entry.base_url) else {
            return seat;
        };
        let allowed = self.settings(entry).ok().and_then(|own| provider.remote_server(&own));
        if provider.remote_server(settings).is_none_or(|server| Some(server) == allowed) {
            return seat;
        }
        let refusal = format!(
            "{forced} cannot replace the flow's `{key}` model, since text that is meant for its \
             `base_url` would go to another server; leave out --model and REDRAFT_MODEL, or \
             change the flow's `models`"
        );
        Seat { source: Err(setup_error(refusal)), ..seat }
    }

    /// The seat for a model that does not chat, and so is never replaced by a forced one.
    pub(crate) fn seat_for(
        &self,
        trade: Ability,
        key: &str,
        entry: Option<&ModelEntry>,
        choice: &Choice,
    ) -> Result<Seat, Box<Diagnostic>> {
        let usual = || self.catalog.image_default().unwrap_or(IMAGE).to_owned();
        let open = [(key.to_owned(), choice.open.get(key).cloned().unwrap_or_else(usual))].into();
        let mut seat = self.seat(key, entry, &Choice { open, ..Choice::default() })?;
        if trade == Ability::MakeImages {
            // The endpoint takes no cap, so a lower one in the flow would hold nothing back.
            let most = seat.terms.facts.max_output_tokens.unwrap_or(MOST_IMAGE_TOKENS);
            seat.terms.max_tokens = seat.terms.max_tokens.max(Some(most));
        }
        Ok(Seat { needs: [trade].into(), ..seat })
    }

    /// The model for `default` or `fast`, and what to say about it.
    fn unnamed(&self, key: &str) -> (String, Option<String>) {
        match self.catalog.defaults() {
            _ if self.stand_in.is_some() => (key.to_owned(), None),
            Some(found) => {
                let notice = format!(
                    "{} is set: using {}, and {} for `fast` steps",
                    found.key_env, found.default, found.fast
                );
                ((if key == "fast" { found.fast } else { found.default }).to_owned(), Some(notice))
            }
            None => {
                let notice = "no API key is set: using the local model (set OPENAI_API_KEY, or see --model, for real work)";
                (LOCAL.to_owned(), Some(notice.to_owned()))
            }
        }
    }

    fn plain_seat(&self, name: &str, settings: Result<Settings, ModelError>) -> Seat {
        let source = match self.provider(name) {
            Ok((provider, model)) => settings.map(|settings| (provider.clone(), Settings { name: model.to_owned(), ..settings })),
            Err(_) => Err(setup_error(
                "no model to call: set a provider's key, such as OPENAI_API_KEY, or name a model; this program has no local model".to_owned(),
            )),
        };
        let facts = source
            .as_ref()
            .map(|(provider, settings)| provider.facts(settings))
            .unwrap_or_default();
        Seat {
            terms: Terms { name: name.into(), facts, ..Terms::default() },
            notice: None,
            fills: None,
            needs: BTreeSet::new(),
            source,
        }
    }

    fn settings(&self, entry: &ModelEntry) -> Result<Settings, ModelError> {
        Ok(Settings {
            name: String::new(),
            base_url: entry.base_url.as_ref().map(|url| self.render(url)).transpose()?,
            api_key_env: entry.api_key_env.clone(),
            requests_per_minute: entry.requests_per_minute,
        })
    }

    /// The provider of `provider/name` and the rest of the name.
    fn provider<'n>(&self, name: &'n str) -> Result<(&Arc<dyn Provider>, &'n str), Complaint> {
        let Some((prefix, model)) = name.split_once('/').filter(|(_, model)| !model.is_empty())
        else {
            return Err((
                format!("`{name}` is not a model's name"),
                "write `provider/name`, such as `openai/gpt-4o`".to_owned(),
            ));
        };
        let unknown = || {
            (format!("unknown provider `{prefix}`"), did_you_mean(prefix, self.catalog.prefixes()))
        };
        Ok((self.catalog.get(prefix).ok_or_else(unknown)?, model))
    }

    fn render(&self, template: &Template) -> Result<String, ModelError> {
        let text = template.render(&|variable: &Variable| match variable {
            Variable::Env(name) => (self.env)(name).into(),
            _ => Value::Null,
        });
        let unset = template
            .required_env()
            .find(|name| (self.env)(name).is_none_or(|value| value.is_empty()));
        match (unset, text) {
            (Some(name), _) => Err(setup_error(format!(
                "the flow's `models` need the environment variable {name}, which is not set"
            ))),
            (None, text) => text
                .map(|text| text.trim().to_owned())
                .map_err(|error| setup_error(error.to_string())),
        }
    }

    pub(crate) async fn open(&self, seat: &Seat) -> Result<Seated, ModelError> {
        let terms = seat.terms.clone();
        if let Some(model) = &self.stand_in {
            return Ok(Seated { terms, model: model.clone() });
        }
        let (provider, settings) = seat.source.as_ref().map_err(Clone::clone)?;
        if let Some(ability) = seat.needs.iter().find(|it| !provider.may(settings, **it)) {
            return Err(setup_error(format!(
                "{} cannot {ability}, which the flow needs; name a model that can",
                terms.name
            )));
        }
        let prefix = terms.name.split('/').next().unwrap_or_default().to_owned();
        let key = (prefix.clone(), settings.clone());
        let cell = self
            .opened
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(key)
            .or_default()
            .clone();
        let Opened { name, model } = cell.get_or_try_init(|| provider.open(settings)).await?;
        Ok(Seated {
            terms: Terms { name: format!("{prefix}/{name}").into(), ..terms },
            model: model.clone(),
        })
    }
}
