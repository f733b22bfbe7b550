//! What the machine asks to have done, and how each kind is done.

mod call;
mod rust;
mod watcher;

use std::fmt::Display;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use redraft_agents::ModelErrorKind;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(crate) use call::{Call, Receipt};
pub(crate) use rust::Answering;
pub(crate) use watcher::{Interest, Watcher};

use crate::machine::{Input, TaskId};
use crate::models::Seated;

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
    pub models: Arc<[Seated]>,
    pub watcher: Watcher,
}

impl Effect {
    pub(crate) async fn perform(self, stage: &Stage) -> Input {
        let work = async {
            match self.work {
                Work::Call(call) => call.perform(stage).await,
                Work::Rust(answering) => answering.perform().await,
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
