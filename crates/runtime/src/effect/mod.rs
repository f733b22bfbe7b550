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
mod tools;
mod watcher;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use redraft_agents::net::{Secrets, names_a_secret};
use redraft_agents::provider::Env;
use redraft_agents::{Function, ModelErrorKind};
use redraft_graph::{Kind, Message, Step, ToolUse};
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
pub(crate) use tools::{Errand, Listing, Offer};
pub use tools::{ToolOutcome, ToolRun, ToolStandIn};
pub(crate) use watcher::{Interest, Numbered, Watcher};

use crate::flow::Plan;
use crate::machine::{Input, TaskId};
use crate::models::Seated;
use crate::outside::{NO_EMAIL, Outside};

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
    /// Nothing: the machine has refused the work, and this is the result. It makes the round trip so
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
}

impl Performed {
    pub(crate) fn failed(message: impl Display) -> Self {
        Self::Failed { message: message.to_string(), kind: None }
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

/// What the effects of one run are performed with.
pub(crate) struct Stage {
    pub world: Arc<World>,
    pub plan: Arc<Plan>,
    pub models: Arc<[Seated]>,
    pub watcher: Watcher,
    /// The budget of the run's batch, if it has one.
    pub purse: Option<Arc<Purse>>,
    pub servers: Servers,
}

impl Stage {
    /// The environment variables that hold keys and secrets, whether or not the flow reads them.
    fn secret_names(&self) -> impl Iterator<Item = String> {
        let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
        let evident = names.filter(|name| name.ends_with("_BASE_URL") || names_a_secret(name));
        evident.chain(self.plan.secret_names.iter().cloned())
    }

    fn secret_values(&self) -> impl Iterator<Item = String> {
        self.secret_names().filter_map(|name| self.world.variable(&name))
    }

    /// For what a program says. It may have found them elsewhere, such as in a `.env` file.
    fn secrets(&self) -> Secrets {
        let mut secrets = Secrets::default();
        self.secret_values().for_each(|value| secrets.add(value.trim()));
        // A program is given these, since it may need a proxy or a database.
        secrets.add_logins(std::env::vars_os().filter_map(|(_, value)| value.into_string().ok()));
        secrets
    }
}

/// What every run of a runtime shares, besides models.
pub(crate) struct World {
    pub env: Env,
    pub outside: Arc<dyn Outside>,
    pub sends_email: bool,
    pub library: Library,
    pub functions: BTreeMap<String, Function>,
    pub tool_stand_in: Option<Arc<dyn ToolStandIn>>,
}

impl World {
    fn variable(&self, name: &str) -> Option<String> {
        (self.env)(name).filter(|value| !value.is_empty())
    }

    fn unset<'a>(&self, names: impl Iterator<Item = &'a str>) -> impl Iterator<Item = String> {
        let unset = names.filter(|name| self.variable(name).is_none());
        unset.map(|name| format!("the environment variable {name} is not set"))
    }

    /// Names everything that the flow's steps would find missing, before any of them is paid for.
    pub(crate) fn provides_for<'a>(
        &self,
        steps: impl Iterator<Item = &'a Step>,
    ) -> Result<(), String> {
        self.provides(steps, self.tool_stand_in.is_none())
    }

    /// The same for a rerun, which sends nothing and starts no server.
    pub(crate) fn provides_for_rerun<'a>(
        &self,
        steps: impl Iterator<Item = &'a Step>,
    ) -> Result<(), String> {
        self.provides(steps.filter(|step| !matches!(step.kind, Kind::Send(_))), false)
    }

    fn provides<'a>(
        &self,
        steps: impl Iterator<Item = &'a Step>,
        with_servers: bool,
    ) -> Result<(), String> {
        let mut missing = BTreeSet::new();
        for step in steps {
            match &step.kind {
                Kind::Check(check) => missing.extend(
                    check.command.iter().filter_map(|command| command::locate(command).err()),
                ),
                Kind::Send(sending) => {
                    missing.extend(send::misaddressed(sending, self));
                    missing.extend(self.unset(sending.required_env()));
                    missing.extend(
                        (matches!(sending.message, Message::Email(_)) && !self.sends_email)
                            .then(|| NO_EMAIL.to_owned()),
                    );
                }
                Kind::Role(role) => {
                    missing.extend(role.knowledge.iter().filter_map(|it| library::lacks(it)));
                    let listed = role.tools.iter().filter(|_| with_servers);
                    let used = listed.filter_map(ToolUse::server);
                    missing.extend(used.flat_map(|server| servers::lacks(server, self)));
                }
                _ => {}
            }
        }
        if missing.is_empty() { Ok(()) } else { Err(Vec::from_iter(missing).join("; ")) }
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

    pub(crate) async fn perform(self, stage: &Stage) -> Input {
        let work = async {
            match self.work {
                Work::Call(call) => call.perform(stage).await,
                Work::Rust(answering) => answering.perform().await,
                // Boxed, so that every call in flight is not as large as these.
                Work::Command(execution) => Box::pin(execution.perform(stage)).await,
                Work::Send(delivery) => Box::pin(delivery.perform(&stage.world)).await,
                Work::Search(search) => Box::pin(search.perform(stage)).await,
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
        let result = tokio::select! {
            biased;
            result = work => result,
            Some(late) = async { tokio::time::sleep(limit?).await; late } => late,
        };
        Input::Done { task: self.task, result }
    }
}
