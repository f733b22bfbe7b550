//! What the machine asks to have done, and how each kind is done.

mod absent;
mod call;
mod command;
#[cfg(feature = "knowledge")]
mod library;
mod loan;
mod meter;
mod payload;
mod purse;
mod rust;
mod search;
mod send;
#[cfg(feature = "mcp")]
mod servers;
mod stage;
mod stake;
mod tools;
mod watcher;
mod world;

use std::fmt::Display;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use redraft_agents::ModelErrorKind;
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[cfg(not(feature = "knowledge"))]
use absent::library;
#[cfg(not(feature = "mcp"))]
use absent::servers;
pub(crate) use call::{Call, Receipt};
pub(crate) use command::{COMMAND_TIMEOUT, Execution};
pub(crate) use library::Library;
pub(crate) use loan::{Allowance, Loan};
pub(crate) use purse::Purse;
pub(crate) use rust::Answering;
pub use search::Skipped;
pub(crate) use search::{BrokenOff, Found, Query, Search};
pub(crate) use send::Delivery;
pub(crate) use servers::Servers;
pub(crate) use stage::Stage;
pub(crate) use stake::{Notices, Stakes};
pub(crate) use tools::{Errand, Listing, Offer};
pub use tools::{ToolOutcome, ToolRun, ToolStandIn};
pub(crate) use watcher::{Interest, Numbered, Watcher};
pub(crate) use world::World;

use crate::machine::{Input, Spend, TaskId};

/// Work for a driver to do. Its result goes back to the machine under `task`.
pub(crate) struct Effect {
    pub task: TaskId,
    pub step: Arc<str>,
    pub work: Work,
    /// How long it may take, and its result if it takes longer.
    pub limit: Option<(Duration, Performed)>,
}

pub(crate) enum Work {
    Call(Box<Call>),
    Rust(Box<Answering>),
    Command(Box<Execution>),
    Send(Box<Delivery>),
    Search(Box<Search>),
    ListTools(Listing),
    UseTool(Box<Errand>),
    Sleep(Duration),
    /// Nothing: the machine has the result already, most often a refusal. It makes the round trip so
    /// that it is on record like any other, and a replay need not reach the same decision again.
    Refused(Performed),
}

/// The result of an effect.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Performed {
    /// A model replied.
    Replied(Receipt),
    /// A folder was searched.
    Found(Box<Found>),
    /// It has this many bytes of passages to embed, which budgets must first make room for.
    Backlog(u64),
    /// Its search failed part of the way.
    BrokenOff(Box<BrokenOff>),
    /// A step's tools were listed.
    Offered { step: Arc<str>, offers: Vec<Offer> },
    /// A model's call to a tool came to this.
    Used { outcome: ToolOutcome, text: Arc<str> },
    /// Anything else gave this output.
    Answered(Value),
    /// It could not be done.
    Failed { message: String, kind: Option<ModelErrorKind> },
    /// The budget has no room for it.
    OverBudget,
    /// Its call to a model was cut short, with this `result`, and may be billed all the same.
    Abandoned { stake: Spend, result: Box<Performed> },
    /// Its worker was lost, and it is to be done again.
    Unheard,
}

impl Performed {
    pub(crate) fn failed(message: impl Display) -> Self {
        Self::Failed { message: message.to_string(), kind: None }
    }

    /// The result, whether or not a call was abandoned for it.
    pub(crate) fn bare(&self) -> &Self {
        if let Self::Abandoned { result, .. } = self { result } else { self }
    }

    /// What it cost, if a model was paid.
    pub(crate) fn receipt(&self) -> Option<&Receipt> {
        match self {
            Self::Replied(receipt) => Some(receipt),
            Self::Found(found) => found.receipt.as_ref(),
            Self::BrokenOff(search) => Some(&search.receipt),
            _ => None,
        }
    }
}

impl Effect {
    pub(crate) fn is_sleep(&self) -> bool {
        matches!(self.work, Work::Sleep(_))
    }

    /// The call to a model that it makes, if any.
    pub(crate) fn call_mut(&mut self) -> Option<&mut Call> {
        match &mut self.work {
            Work::Call(call) => Some(call),
            Work::Search(search) => search.embedding.as_mut(),
            _ => None,
        }
    }

    pub(crate) async fn perform(mut self, stage: &Stage) -> Input {
        // Before its time begins, since other runs' calls may hold all the room.
        let mut hold = None;
        if let (Some(call), Some(purse)) = (self.call_mut(), &stage.purse) {
            hold = call.hold(purse, stage).await;
            if hold.is_none() {
                self.work = Work::Refused(Performed::OverBudget);
            }
        }
        let work = async {
            match self.work {
                Work::Call(call) => call.perform(stage, hold).await,
                Work::Rust(answering) => answering.perform().await,
                // Boxed, so that every call in flight is not as large as these.
                Work::Command(execution) => Box::pin(execution.perform(stage)).await,
                Work::Send(delivery) => Box::pin(delivery.perform(&stage.world)).await,
                Work::Search(search) => Box::pin(search.perform(stage, hold)).await,
                Work::ListTools(listing) => Box::pin(listing.perform(stage)).await,
                Work::UseTool(errand) => Box::pin(errand.perform(stage)).await,
                Work::Sleep(pause) => {
                    stage
                        .world
                        .outside
                        .sleep(pause)
                        .map(|()| Performed::Answered(Value::Null))
                        .await
                }
                Work::Refused(result) => result,
            }
        };
        // Users' roles and models run in here. A panic in one costs its step, not the draft.
        let work = AssertUnwindSafe(work).catch_unwind().map(|result| {
            result.unwrap_or_else(|panic| {
                let said = panic
                    .downcast_ref::<String>()
                    .map(String::as_str)
                    .or(panic.downcast_ref::<&str>().copied());
                Performed::failed(format!("it panicked: {}", said.unwrap_or("no message")))
            })
        });
        let (limit, late) = self.limit.unzip();
        let mut result = tokio::select! {
            biased;
            result = work => result,
            Some(late) = async { tokio::time::sleep(limit?).await; late } => late,
        };
        if let Some(stake) = stage.stakes.take_lost(self.task) {
            result = Performed::Abandoned { stake, result: Box::new(result) };
        }
        Input::Done { task: self.task, result }
    }
}
