//! Turns a name such as `openai/gpt-4o` into a [`Model`].

mod answer;
mod calls;
mod catalog;
mod chat;
mod completion;
mod embeddings;
mod endpoint;
mod events;
mod failure;
mod http_model;
mod images;
mod pace;
mod payload;
mod prices;
mod quirks;
mod responses;
mod schemas;
mod transport;
mod turns;
mod vendors;

use std::sync::Arc;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

pub use self::catalog::{Catalog, Defaults};
use crate::{Ability, Model, ModelError, Tokens};

/// A source of models, registered under the prefix before the `/` of their names.
#[async_trait]
pub trait Provider: Send + Sync + 'static {
    /// What is known of a model without a key or the network.
    fn facts(&self, settings: &Settings) -> Facts;

    /// Whether the model may be able to do this. A no stops a run before any call is paid for.
    fn may(&self, _settings: &Settings, _ability: Ability) -> bool {
        true
    }

    /// The server that the model's requests go to, as an origin, unless they stay on this machine.
    fn remote_server(&self, _settings: &Settings) -> Option<String> {
        None
    }

    /// Gets a model ready for its first call, or says what is missing.
    async fn open(&self, settings: &Settings) -> Result<Opened, ModelError>;
}

/// Which model is wanted from a provider, and how to reach it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Settings {
    /// The name after the provider's prefix.
    pub name: String,
    /// An address to use in place of the provider's own.
    pub base_url: Option<String>,
    /// The environment variable that holds the key for that address.
    pub api_key_env: Option<String>,
    /// The most requests to start in a minute.
    pub requests_per_minute: Option<u32>,
}

/// A model that is ready for calls.
#[derive(Clone)]
pub struct Opened {
    /// The name of the model really used, after the provider's prefix.
    pub name: String,
    /// The model.
    pub model: Arc<dyn Model>,
}

/// A model's price and limits. What is unknown is `None`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Facts {
    /// What it costs.
    pub price: Option<Price>,
    /// The longest prompt that it takes.
    pub max_input_tokens: Option<u32>,
    /// The longest answer that it gives.
    pub max_output_tokens: Option<u32>,
}

/// Dollars per million tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Price {
    /// For the prompt.
    pub input: f64,
    /// For the answer.
    pub output: f64,
    /// For prompt tokens read from the cache. Default: `input`.
    pub cached: Option<f64>,
    /// For prompt tokens written to the cache. Default: `input`.
    pub cache_written: Option<f64>,
    /// The rates for a long prompt, if they differ.
    pub long_context: Option<LongContext>,
}

/// The rates that replace those of a [`Price`], for the whole call, when its prompt is long.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LongContext {
    /// They apply to a prompt of more tokens than this, cached ones included.
    pub above: u64,
    /// For the prompt.
    pub input: f64,
    /// For the answer.
    pub output: f64,
    /// For prompt tokens read from the cache. Default: `input`.
    pub cached: Option<f64>,
    /// For prompt tokens written to the cache. Default: `input`.
    pub cache_written: Option<f64>,
}

#[expect(clippy::cast_precision_loss, reason = "token counts are far below 2^52")]
impl Price {
    /// The dollars that a call took.
    pub fn of(&self, tokens: Tokens) -> f64 {
        let rates = self.tier(tokens.input);
        let (read, written) = (tokens.cached.unwrap_or(0), tokens.cache_written.unwrap_or(0));
        let plain = tokens.input.saturating_sub(read).saturating_sub(written);
        (plain as f64 * rates.input
            + read as f64 * rates.cached.unwrap_or(rates.input)
            + written as f64 * rates.cache_written.unwrap_or(rates.input)
            + tokens.output as f64 * rates.output)
            / 1e6
    }

    /// The most dollars that a call of this size or less can take, whatever the cache does.
    pub fn at_most(&self, input: u64, output: u64) -> f64 {
        self.ceiling(input).of(Tokens { input, output, ..Tokens::default() })
    }

    /// A flat price, at the dearest rates that a prompt of up to `input` tokens can meet.
    #[must_use]
    pub fn ceiling(&self, input: u64) -> Self {
        let long = self.tier(input);
        let prompt = [self.cached, self.cache_written, long.cached, long.cache_written];
        Self {
            input: prompt.into_iter().flatten().fold(self.input.max(long.input), f64::max),
            output: self.output.max(long.output),
            ..Self::default()
        }
    }

    fn tier(&self, prompt: u64) -> Self {
        match self.long_context {
            Some(LongContext { above, input, output, cached, cache_written }) if prompt > above => {
                Self { input, output, cached, cache_written, long_context: None }
            }
            _ => *self,
        }
    }
}

/// Reads an environment variable. Tests and embedders pass their own.
pub type Env = Arc<dyn Fn(&str) -> Option<String> + Send + Sync>;

/// A variable's value without the space around it. An empty variable counts as unset.
pub(crate) fn variable(env: &Env, name: &str) -> Option<String> {
    env(name).map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}
