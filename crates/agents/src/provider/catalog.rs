//! The providers that a flow can name.

use std::sync::Arc;

use async_trait::async_trait;

use super::endpoint::Address;
use super::http_model::HttpModel;
use super::vendors::{VENDORS, Vendor};
use super::{Env, Facts, Opened, Price, Provider, Settings, prices, variable};
use crate::net::{Pool, is_loopback};
use crate::{Ability, ModelError, ModelErrorKind};

/// Providers by prefix. Clones share their connections.
#[derive(Clone)]
pub struct Catalog {
    env: Env,
    providers: Vec<(String, Arc<dyn Provider>)>,
}

/// The models for a flow that leaves `default` or `fast` open.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Defaults {
    /// The model that writes, as `provider/name`.
    pub default: &'static str,
    /// A cheaper one, as `provider/name`.
    pub fast: &'static str,
    /// The variable whose key led to this choice.
    pub key_env: &'static str,
}

impl Catalog {
    /// The built-in HTTP providers, which read their keys and addresses from `env`.
    pub fn new(env: Env) -> Self {
        // The least, since there may be thousands of calls in flight.
        let pool = Arc::new(Pool::new(8 << 10));
        let providers = VENDORS.iter().map(|vendor| {
            let provider = HttpProvider { vendor, env: env.clone(), pool: pool.clone() };
            (vendor.prefix.to_owned(), Arc::new(provider) as Arc<dyn Provider>)
        });
        Self { providers: providers.collect(), env }
    }

    /// Adds a provider, in place of any that has the same prefix.
    pub fn register(&mut self, prefix: &str, provider: Arc<dyn Provider>) {
        match self.providers.iter_mut().find(|(known, _)| known == prefix) {
            Some((_, slot)) => *slot = provider,
            None => self.providers.push((prefix.to_owned(), provider)),
        }
    }

    /// The provider of the models named `prefix/…`.
    pub fn get(&self, prefix: &str) -> Option<&Arc<dyn Provider>> {
        self.providers.iter().find(|(known, _)| known == prefix).map(|(_, provider)| provider)
    }

    /// Every prefix, in the order of registration.
    pub fn prefixes(&self) -> impl Iterator<Item = &str> {
        self.providers.iter().map(|(prefix, _)| prefix.as_str())
    }

    /// The models of the first built-in provider whose key is set.
    ///
    /// An address without a key chooses nothing: the names of that server's models are unknown.
    pub fn defaults(&self) -> Option<Defaults> {
        VENDORS.iter().find_map(|vendor| {
            let (default, fast) = vendor.defaults?;
            variable(&self.env, vendor.key_env)?;
            Some(Defaults { default, fast, key_env: vendor.key_env })
        })
    }

    /// The image model, as `provider/name`, of the first built-in provider that has one and a key.
    pub fn image_default(&self) -> Option<&'static str> {
        VENDORS
            .iter()
            .find_map(|vendor| variable(&self.env, vendor.key_env).and(vendor.image_model))
    }
}

/// A vendor that speaks Chat Completions.
struct HttpProvider {
    vendor: &'static Vendor,
    env: Env,
    pool: Arc<Pool>,
}

#[async_trait]
impl Provider for HttpProvider {
    fn facts(&self, settings: &Settings) -> Facts {
        if self.is_free(settings) {
            Facts { price: Some(Price::default()), ..Facts::default() }
        } else if settings.base_url.is_some() {
            Facts::default()
        } else {
            prices::lookup(self.vendor.prefix, &settings.name).unwrap_or_default()
        }
    }

    fn may(&self, settings: &Settings, ability: Ability) -> bool {
        settings.base_url.is_some()
            || !(self.vendor.only_chats && matches!(ability, Ability::MakeImages | Ability::Embed))
    }

    fn remote_server(&self, settings: &Settings) -> Option<String> {
        if self.is_passed_on(settings) {
            return Some("https://ollama.com".to_owned());
        }
        let url = Address::choose(self.vendor, settings, &self.env).ok()?.url;
        (!is_loopback(&url)).then(|| url.origin().ascii_serialization())
    }

    async fn open(&self, settings: &Settings) -> Result<Opened, ModelError> {
        let label = format!("{}/{}", self.vendor.prefix, settings.name);
        let model = HttpModel::open(&label, self.vendor, settings, &self.env, &self.pool).map_err(
            |problem| ModelError::new(ModelErrorKind::Setup, format!("{label}: {problem}")),
        )?;
        Ok(Opened { name: settings.name.clone(), model: Arc::new(model) })
    }
}

impl HttpProvider {
    /// Ollama passes models tagged `cloud` on to its paid service.
    fn is_passed_on(&self, settings: &Settings) -> bool {
        self.vendor.self_hosted && settings.name.ends_with("cloud")
    }

    fn is_free(&self, settings: &Settings) -> bool {
        self.vendor.self_hosted && self.remote_server(settings).is_none()
    }
}
