//! A model behind a Chat Completions endpoint, and the one loop that retries its calls.

use std::num::NonZeroU32;
use std::sync::atomic::{AtomicU16, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use tokio::time::{sleep, timeout};

use super::answer::Answer;
use super::endpoint::{Address, Endpoint};
use super::failure::{Cause, Failure};
use super::pace::Pace;
use super::payload::Payload;
use super::quirks::{self, Quirks};
use super::transport::Transport;
use super::vendors::Vendor;
use super::{Env, Settings, prices};
use crate::net::{Patience, Pool};
use crate::{Delta, Model, ModelError, Reply, Request, Sink};

pub(super) struct ChatModel {
    /// `provider/name`.
    label: String,
    name: String,
    address_setting: &'static str,
    endpoint: Endpoint,
    transport: Transport,
    quirks: AtomicU16,
    patience: Patience,
    pace: Pace,
}

impl ChatModel {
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
        let uri = endpoint.url.as_str().parse();
        let uri = uri.map_err(|error| format!("{} cannot be used: {error}", address.setting))?;

        let mut quirks = vendor.quirks;
        if !address.is_vendors && prices::lookup(vendor.prefix, &settings.name).is_none() {
            // A stand-in may ignore the newer name in silence, whereas one that needs it says so.
            quirks.remove(Quirks::MAX_COMPLETION_TOKENS);
        }
        Ok(Self {
            label: label.to_owned(),
            name: settings.name.clone(),
            address_setting: address.setting,
            transport: Transport::new(http, uri, endpoint.headers.clone())?,
            endpoint,
            quirks: AtomicU16::new(quirks.bits()),
            patience,
            pace: Pace::new(settings.requests_per_minute.and_then(NonZeroU32::new)),
        })
    }
}

#[async_trait]
impl Model for ChatModel {
    async fn reply(&self, request: &Request, sink: Option<Sink<'_>>) -> Result<Reply, ModelError> {
        // A guess at a quirk is shared with other callers only once it has led to a reply.
        let (mut guessed, mut lasting) = (Quirks::empty(), Quirks::empty());
        let mut retried = 0;
        loop {
            self.pace.turn().await;
            let quirks = Quirks::from_bits_retain(self.quirks.load(Ordering::Relaxed)) | guessed;
            let stream = sink.is_some() && !request.unwatched && quirks.can_stream(request);
            let payload = Payload { model: &self.name, request, quirks, stream };
            let failure = match self.attempt(&payload, sink).await {
                Ok(reply) => {
                    self.quirks.fetch_or(lasting.bits(), Ordering::Relaxed);
                    return Ok(reply);
                }
                Err(failure) => failure,
            };
            let wait = if let Some(quirk) = quirks.explain(&failure, request, stream) {
                guessed |= quirk;
                lasting.set(quirk, quirks::is_lasting(&failure));
                Duration::ZERO
            } else {
                let wait = self.wait_after(&failure, retried)?;
                retried += 1;
                wait
            };
            self.announce_retry(failure, wait, sink);
            sleep(wait).await;
        }
    }
}

impl ChatModel {
    async fn attempt(
        &self,
        payload: &Payload<'_>,
        sink: Option<Sink<'_>>,
    ) -> Result<Reply, Failure> {
        let mut answer = Answer::new(&self.endpoint.secrets, sink);
        let outcome = if payload.stream {
            // Boxed so that calls which do not stream are not as large as those that do.
            Box::pin(self.read_stream(payload, &mut answer)).await
        } else {
            self.read_whole(payload, &mut answer).await
        };
        match outcome {
            Err(Failure { cause: Cause::Answered(text, finish), .. }) => {
                Ok(answer.salvage(&text, finish))
            }
            // Only the usage follows a finish reason, and that is not worth paying twice for.
            Err(failure) if !answer.is_finished() => Err(failure),
            _ => answer.into_reply(),
        }
    }

    async fn read_whole(
        &self,
        payload: &Payload<'_>,
        answer: &mut Answer<'_>,
    ) -> Result<(), Failure> {
        let completion = timeout(self.patience.reply, self.transport.whole(payload)).await;
        answer.absorb(completion.map_err(|_| self.silence(false))??)
    }

    async fn read_stream(
        &self,
        payload: &Payload<'_>,
        answer: &mut Answer<'_>,
    ) -> Result<(), Failure> {
        let opening = timeout(self.patience.reply, self.transport.events(payload));
        let mut events = opening.await.map_err(|_| self.silence(false))??;
        loop {
            let begun = answer.has_begun() || answer.is_finished();
            let limit = if begun { self.patience.idle } else { self.patience.reply };
            match timeout(limit, events.next()).await.map_err(|_| self.silence(begun))?? {
                Some(event) => answer.absorb(event)?,
                None => return Ok(()),
            }
        }
    }

    fn silence(&self, begun: bool) -> Failure {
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
            Cause::BadRequest | Cause::Answered(..) => {
                "Change the step's settings, or use another model".into()
            }
            Cause::Unreachable => format!("Check that {server} is up and reachable ({setting})"),
            Cause::Untrusted => format!(
                "Check that {server} speaks TLS, with a certificate that this machine trusts"
            ),
            Cause::Silence(variable) => format!("If the model is only slow, raise {variable}"),
            Cause::Broken => format!("Try again later, or check the server at {server}"),
        }
    }
}
