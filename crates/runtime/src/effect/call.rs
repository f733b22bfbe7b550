//! A call to a model.

use std::sync::{Arc, Mutex, PoisonError};

use redraft_agents::{
    Attachment, Delta, Finish, Image, ModelErrorKind, ProseStream, Reply, Request,
};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tracing::Instrument;

use super::purse::Hold;
use super::stake::Stake;
use super::{Performed, Purse, Stage, Watcher};
use crate::machine::{Reservation, Spend, TaskId, millis, sha256};
use crate::models::{Seated, Terms};
use crate::{Event, Usage, spans};

pub(crate) struct Call {
    pub task: TaskId,
    pub seat: usize,
    pub request: Request,
    /// The model as it is named before it is opened.
    pub model: Arc<str>,
    /// The cap on the answer before any budget lowered it.
    pub cap: Option<u32>,
    /// How many calls the step has made in this run, with this one.
    pub number: u32,
    /// Whether the answer is prose, which is worth watching as it comes.
    pub is_prose: bool,
    /// The bytes of new passages that it may embed, besides the request's own text.
    pub backlog: u64,
    pub reservation: Reservation,
}

/// A reply, and what it cost at the prices of the day.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Receipt {
    pub model: Arc<str>,
    pub reply: Reply,
    pub usd: Option<f64>,
    /// What budgets are charged: the call's usage, or its reservation if that is unknown.
    pub charge: Spend,
    /// Whether the budget had lowered the cap on the answer.
    pub squeezed: bool,
    /// The flow's cap on a prompt, if the provider counted more than that.
    pub input_over: Option<u32>,
    /// Why the reply was left out, if it could not be stored. It was paid for all the same.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub withheld: Option<Arc<str>>,
}

impl Receipt {
    pub(crate) fn usage(&self) -> Usage {
        let tokens = self.reply.tokens;
        Usage {
            calls: 1,
            input_tokens: tokens.map(|tokens| tokens.input),
            output_tokens: tokens.map(|tokens| tokens.output),
            cached_tokens: tokens.and_then(|tokens| tokens.cached),
            usd: self.usd,
            ..Usage::default()
        }
    }

    /// Whether the call ran into a cap that is not the budget's.
    pub(crate) fn is_over_cap(&self) -> bool {
        self.input_over.is_some() || (!self.squeezed && self.reply.finish == Finish::CutOff)
    }

    /// Whether the reply was cut off where a budget ran out.
    pub(crate) fn is_starved(&self) -> bool {
        self.squeezed && self.reply.finish == Finish::CutOff
    }
}

impl Call {
    /// A hash of all that shapes the reply, besides the model and the messages' text.
    pub(crate) fn settings(&self) -> Arc<str> {
        let Request { schema, temperature, reasoning_effort, .. } = &self.request;
        let schema = schema.as_ref().map(|schema| schema.json());
        let settings = serde_json::to_string(&(schema, temperature, reasoning_effort, self.cap));
        let mut settings = settings.unwrap_or_default();
        let Request { messages, tools, forbids_calls, image, .. } = &self.request;
        if self.request.needs().next().is_some() {
            let attached = messages.iter().map(|message| match &message.attachment {
                Some(Attachment::Images(images)) => images.iter().map(Image::sha256).collect(),
                other => json!(other),
            });
            settings +=
                &json!((tools, forbids_calls, image, attached.collect::<Vec<_>>())).to_string();
        }
        sha256(&settings)[..16].into()
    }

    pub(crate) fn receipt(&self, reply: Reply, terms: &Terms) -> Receipt {
        let usd = reply.tokens.zip(terms.facts.price).map(|(tokens, price)| price.of(tokens));
        let charge = reply.tokens.map_or(self.reservation.spend, |tokens| Spend {
            calls: 1,
            tokens: tokens.input.saturating_add(tokens.output),
            usd: usd.unwrap_or(0.0),
        });
        let input_over = terms
            .max_input_tokens
            .filter(|&cap| reply.tokens.is_some_and(|tokens| tokens.input > cap.into()));
        let squeezed = self.reservation.squeezed;
        Receipt {
            model: terms.name.clone(),
            reply,
            usd,
            charge,
            squeezed,
            input_over,
            withheld: None,
        }
    }

    /// Waits for room in the budget of the run's batch. `None` if there will be none.
    pub(super) async fn hold<'a>(&mut self, purse: &'a Purse, stage: &Stage) -> Option<Hold<'a>> {
        let terms = &stage.models.get(self.seat)?.terms;
        let hold = purse.hold(&mut self.request, self.backlog, terms).await?;
        self.keep_to(hold.reservation);
        Some(hold)
    }

    /// Its model, once its stake is put up.
    pub(super) async fn seat<'a>(
        &self,
        stage: &'a Stage,
        hold: Option<Hold<'a>>,
    ) -> Result<(&'a Seated, Stake<'a>), Performed> {
        let seated =
            stage.models.get(self.seat).ok_or_else(|| Performed::failed("it has no model"))?;
        Ok((seated, stage.stakes.put_up(self.task, self.reservation.stake(), hold).await))
    }

    /// Takes on what its batch's budget has reserved for it.
    pub(crate) fn keep_to(&mut self, reservation: Reservation) {
        self.reservation = self.reservation.within(reservation);
    }

    pub(super) async fn perform(
        mut self: Box<Self>,
        stage: &Stage,
        hold: Option<Hold<'_>>,
    ) -> Performed {
        self.request.billed_once = self.reservation.is_limited;
        self.request.unwatched = !stage.watcher.wants_text();
        self.is_prose &= !self.request.unwatched;
        let (seated, under_way) = match self.seat(stage, hold).await {
            Ok(seat) => seat,
            Err(refusal) => return refusal,
        };
        let span = spans::call(&seated.terms.name, &self.request);
        let reply = if stage.watcher.is_listening() {
            let narrator =
                Narrator { call: &self, watcher: &stage.watcher, prose: Mutex::default() };
            let reply = seated
                .model
                .reply(&self.request, Some(&|delta| narrator.relay(delta)))
                .instrument(span.clone())
                .await;
            reply.inspect(|reply| narrator.conclude(reply))
        } else {
            seated.model.reply(&self.request, None).instrument(span.clone()).await
        };
        spans::replied(&span, &reply);
        let receipt = reply.map(|reply| self.receipt(reply, &seated.terms));
        match &receipt {
            Ok(receipt) => under_way.settle(receipt.charge),
            Err(error) if error.kind == ModelErrorKind::CutShort => {
                stage.watcher.note_restart(&self.request.step);
                drop(under_way);
            }
            Err(_) => under_way.settle(Spend::default()),
        }
        match receipt {
            Ok(receipt) => Performed::Replied(receipt),
            Err(error) => Performed::Failed { message: error.message, kind: Some(error.kind) },
        }
    }
}

/// Turns what a model streams into events.
struct Narrator<'a> {
    call: &'a Call,
    watcher: &'a Watcher,
    prose: Mutex<ProseStream>,
}

impl Narrator<'_> {
    fn relay(&self, delta: Delta<'_>) {
        let mut prose = self.prose.lock().unwrap_or_else(PoisonError::into_inner);
        let step = &self.call.request.step;
        match delta {
            Delta::Text(piece) if self.call.is_prose => self.say(prose.push(piece)),
            Delta::Text(_) => {}
            Delta::Restart { cause, wait } => {
                *prose = ProseStream::default();
                self.watcher.note_restart(step);
                self.watcher.send(|| Event::Retrying {
                    step: step.clone(),
                    cause: cause.to_owned(),
                    wait_millis: millis(wait),
                });
            }
        }
    }

    /// Makes the last attempt's pieces join to the answer, even for a model that does not stream.
    fn conclude(&self, reply: &Reply) {
        if self.call.is_prose {
            let rest =
                self.prose.lock().unwrap_or_else(PoisonError::into_inner).finish(&reply.text);
            self.say(&rest.unwrap_or_else(|answer| {
                self.watcher.note_restart(&self.call.request.step);
                answer
            }));
        }
    }

    fn say(&self, text: &str) {
        let step = &self.call.request.step;
        if !text.is_empty() {
            let attempt = self.call.number + self.watcher.restarts(step);
            self.watcher.send(|| Event::Delta {
                step: step.clone(),
                attempt,
                text: text.to_owned(),
            });
        }
    }
}
