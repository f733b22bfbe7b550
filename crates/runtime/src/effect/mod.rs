//! What the machine asks to have done, and how each kind is done.

mod call;
mod command;
mod purse;
mod rust;
mod send;
mod watcher;

use std::collections::BTreeSet;
use std::fmt::Display;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use redraft_agents::ModelErrorKind;
use redraft_agents::provider::Env;
use redraft_graph::{Kind, Message, Step};
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(crate) use call::{Call, Receipt};
pub(crate) use command::{COMMAND_TIMEOUT, Execution};
pub(crate) use purse::Purse;
pub(crate) use rust::Answering;
pub(crate) use send::Delivery;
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
    Call(Call),
    Rust(Box<Answering>),
    Command(Box<Execution>),
    Send(Box<Delivery>),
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
}

/// What the effects of one run are performed with.
pub(crate) struct Stage {
    pub world: Arc<World>,
    pub plan: Arc<Plan>,
    pub models: Arc<[Seated]>,
    pub watcher: Watcher,
    /// The budget of the run's batch, if it has one.
    pub purse: Option<Arc<Purse>>,
}

/// What every run of a runtime shares, besides models.
pub(crate) struct World {
    pub env: Env,
    pub outside: Arc<dyn Outside>,
    pub sends_email: bool,
}

impl World {
    fn variable(&self, name: &str) -> Option<String> {
        (self.env)(name).filter(|value| !value.is_empty())
    }

    /// Names everything that the flow's steps would find missing, before any of them is paid for.
    pub(crate) fn provides_for<'a>(
        &self,
        steps: impl Iterator<Item = &'a Step>,
    ) -> Result<(), String> {
        let mut missing = BTreeSet::new();
        for step in steps {
            match &step.kind {
                Kind::Check(check) => missing.extend(
                    check.command.iter().filter_map(|command| command::locate(command).err()),
                ),
                Kind::Send(sending) => {
                    missing.extend(send::misaddressed(sending, self));
                    let unset = sending.required_env().filter(|name| self.variable(name).is_none());
                    missing.extend(
                        unset.map(|name| format!("the environment variable {name} is not set")),
                    );
                    missing.extend(
                        (matches!(sending.message, Message::Email(_)) && !self.sends_email)
                            .then(|| NO_EMAIL.to_owned()),
                    );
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

    pub(crate) async fn perform(self, stage: &Stage) -> Input {
        let work = async {
            match self.work {
                Work::Call(call) => call.perform(stage).await,
                Work::Rust(answering) => answering.perform().await,
                // Boxed, so that every call in flight is not as large as these.
                Work::Command(execution) => Box::pin(execution.perform(stage)).await,
                Work::Send(delivery) => Box::pin(delivery.perform(&stage.world)).await,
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
