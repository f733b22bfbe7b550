//! A model behind an API in the style of OpenAI's, and the one loop that retries its calls.

use std::num::NonZeroU32;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::time::{sleep, timeout};

use super::chat::Chat;
use super::endpoint::{Address, Endpoint};
use super::failure::{Cause, Failure};
use super::pace::Pace;
use super::quirks::{self, Quirks};
use super::transport::{Route, Transport};
use super::vendors::Vendor;
use super::{Env, Settings, embeddings, images, prices};
use crate::net::{Patience, Pool};
use crate::{Delta, Embeddings, Model, ModelError, ModelErrorKind, Reply, Request, Sink};

pub(super) struct HttpModel {
    /// `provider/name`.
    pub label: String,
    pub name: String,
    address_setting: &'static str,
    pub endpoint: Endpoint,
    pub transport: Transport,
    quirks: AtomicU32,
    pub patience: Patience,
    pace: Pace,
}

impl HttpModel {
    pub(super) fn open(
        label: &str,
        vendor: &Vendor,
        settings: &Settings,
        env: &Env,
        pool: &Pool,
    ) -> Result<Self, String> {
        if settings.name.is_empty() {
            return Err("the model's name is missing after the `/`".into());
        }
        if settings.requests_per_minute == Some(0) {
            return Err("`requests_per_minute` must be at least 1".into());
        }
        let patience = Patience::from_env(env)?;
        let address = Address::choose(vendor, settings, env)?;
        let http = pool.client(&address.url, patience.connect)?;
        let endpoint = Endpoint::new(&address, vendor, settings, env)?;
        let uris = Route::ALL.iter().map(|route| route.beside(&endpoint.url));
        let uris = uris.collect::<Result<_, _>>();
        let uris = uris.map_err(|error| format!("{} cannot be used: {error}", address.setting))?;

        let mut quirks = vendor.quirks;
        if !address.is_vendors && prices::lookup(vendor.prefix, &settings.name).is_none() {
            // A stand-in may ignore the newer name in silence, whereas one that needs it says so.
            quirks.remove(Quirks::MAX_COMPLETION_TOKENS | Quirks::FORMAT_WITH_TOOLS);
        }
        // A stand-in may have no Responses API, whereas one that needs it says so.
        if address.is_vendors
            && vendor.has_responses
            && quirks::needs_responses_for_tools(&settings.name)
        {
            quirks.insert(Quirks::RESPONSES_FOR_TOOLS);
        }
        quirks.set(Quirks::NO_IMAGE_FORMAT, settings.name.contains("gpt-image"));
        Ok(Self {
            label: label.to_owned(),
            name: settings.name.clone(),
            address_setting: address.setting,
            transport: Transport::new(http, uris, endpoint.headers.clone())?,
            endpoint,
            quirks: AtomicU32::new(quirks.bits()),
            patience,
            pace: Pace::new(settings.requests_per_minute.and_then(NonZeroU32::new)),
        })
    }
}

#[async_trait]
impl Model for HttpModel {
    async fn reply(&self, request: &Request, sink: Option<Sink<'_>>) -> Result<Reply, ModelError> {
        match &request.image {
            Some(order) => Box::pin(images::draw(self, request, order, sink)).await,
            None => self.persist(Chat { request, sink }).await,
        }
    }

    async fn embed(&self, texts: &[&str]) -> Result<Embeddings, ModelError> {
        embeddings::embed(self, texts).await
    }
}

/// Something to ask of a server, as many times as it takes.
pub(super) trait Call {
    type Answer;

    fn attempt(
        &self,
        model: &HttpModel,
        quirks: Quirks,
    ) -> impl Future<Output = Result<Self::Answer, Failure>> + Send;

    /// See [`Request::billed_once`].
    fn is_billed_once(&self) -> bool {
        false
    }

    /// Who is told of retries.
    fn sink(&self) -> Option<Sink<'_>> {
        None
    }

    /// A quirk, not among `quirks`, that would explain why the server refused.
    fn explain(&self, _quirks: Quirks, _failure: &Failure) -> Option<Quirks> {
        None
    }
}

impl HttpModel {
    pub(super) async fn persist<C: Call>(&self, call: C) -> Result<C::Answer, ModelError> {
        // A guess at a quirk is shared with other callers only once it has led to a reply.
        let (mut guessed, mut lasting) = (Quirks::empty(), Quirks::empty());
        let mut retried = 0;
        loop {
            self.pace.turn().await;
            let quirks = Quirks::from_bits_retain(self.quirks.load(Ordering::Relaxed)) | guessed;
            let failure = match call.attempt(self, quirks).await {
                Ok(answer) => {
                    self.quirks.fetch_or(lasting.bits(), Ordering::Relaxed);
                    return Ok(answer);
                }
                Err(failure) => failure,
            };
            if call.is_billed_once() && failure.may_be_billed() {
                let error = self.error(&failure, retried, &self.cure(&failure.cause));
                return Err(ModelError { kind: ModelErrorKind::CutShort, ..error });
            }
            let is_refusal = matches!(failure.status, Some(400 | 404 | 422));
            let wait = if is_refusal && let Some(quirk) = call.explain(quirks, &failure) {
                guessed |= quirk;
                lasting.set(quirk, quirks::is_lasting(&failure));
                Duration::ZERO
            } else {
                let wait = self.wait_after(&failure, retried)?;
                retried += 1;
                wait
            };
            self.announce_retry(failure, wait, call.sink());
            sleep(wait).await;
        }
    }

    /// Posts a request whose reply comes whole.
    pub(super) async fn fetch<T: DeserializeOwned>(
        &self,
        route: Route,
        body: impl Serialize,
    ) -> Result<T, Failure> {
        let fetched = timeout(self.patience.reply, self.transport.whole(route, body)).await;
        fetched.map_err(|_| self.silence(false))?
    }

    pub(super) fn silence(&self, begun: bool) -> Failure {
        if begun {
            Failure::silence("REDRAFT_IDLE_TIMEOUT", self.patience.idle)
        } else {
            Failure::silence("REDRAFT_REPLY_TIMEOUT", self.patience.reply)
        }
    }

    /// The pause before the next attempt, or the error if there is to be none.
    fn wait_after(&self, failure: &Failure, retried: u32) -> Result<Duration, ModelError> {
        if !failure.is_retryable() {
            return Err(self.error(failure, retried, &self.cure(&failure.cause)));
        }
        if let Some(asked) = failure.retry_after.filter(|it| *it > self.patience.longest_wait) {
            let asked = humantime::format_duration(Duration::from_secs(asked.as_secs().max(1)));
            let cure = format!(
                "The provider asks for a wait of {asked}: try again then, or raise \
                 REDRAFT_MAX_RETRY_AFTER"
            );
            return Err(self.error(failure, retried, &cure));
        }
        let wait = self.patience.wait(retried, failure.retry_after);
        if failure.cause == Cause::RateLimit {
            self.pace.pause(failure.retry_after.unwrap_or(wait));
        }
        if retried == self.patience.retries {
            return Err(self.error(failure, retried, &self.cure(&failure.cause)));
        }
        Ok(wait)
    }

    fn announce_retry(&self, failure: Failure, wait: Duration, sink: Option<Sink<'_>>) {
        let Failure { message, .. } = failure;
        let cause = self.endpoint.secrets.quote(&message);
        tracing::info!(model = self.label, cause, ?wait, "asking again");
        if let Some(sink) = sink {
            sink(Delta::Restart { cause: &cause, wait });
        }
    }

    fn error(&self, failure: &Failure, retried: u32, cure: &str) -> ModelError {
        let cause = self.endpoint.secrets.quote(&failure.message);
        let cause = cause.trim_end_matches('.');
        let attempts =
            if retried == 0 { String::new() } else { format!(" ({} attempts)", retried + 1) };
        ModelError::new(failure.kind(), format!("{}: {cause}{attempts}. {cure}.", self.label))
    }

    fn cure(&self, cause: &Cause) -> String {
        let (server, setting) =
            (self.endpoint.url.origin().ascii_serialization(), self.address_setting);
        match cause {
            Cause::Key => match &self.endpoint.key_env {
                Some(name) => format!("Check that {name} holds a key that may use this model"),
                None => "Name the variable that holds this server's key in `api_key_env`".into(),
            },
            Cause::Forbidden => {
                let key = self.cure(&Cause::Key);
                format!("A filter may have blocked this text. {key}, if every request is refused")
            }
            Cause::Address => {
                format!("Set {setting} to the exact address; no redirect is followed")
            }
            Cause::UnknownModel => format!("Check the model's name, and the address ({setting})"),
            Cause::Quota => "Add credit to the account, or raise its spending limit".into(),
            Cause::RateLimit => "Try again later, or set the model's `requests_per_minute`".into(),
            Cause::PromptTooLong => "Shorten the input, or use a model that takes more".into(),
            Cause::ReplyTooLarge => "Set a lower `max_tokens`".into(),
            Cause::BadRequest | Cause::Unusable | Cause::Answered(..) => {
                "Change the step's settings, or use another model".into()
            }
            Cause::Unreachable => format!("Check that {server} is up and reachable ({setting})"),
            Cause::Untrusted => format!(
                "Check that {server} speaks TLS, with a certificate that this machine trusts"
            ),
            Cause::Silence(variable) => format!("If the model is only slow, raise {variable}"),
            Cause::Broken | Cause::BrokenOff => {
                format!("Try again later, or check the server at {server}")
            }
        }
    }
}
