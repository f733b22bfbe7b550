//! Going on with a stored run.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use redraft_agents::Content;
use redraft_graph::{Budget, Source};
use serde::{Deserialize, Serialize};

use crate::driver::Driver;
use crate::effect::Interest;
use crate::journal::{Header, Record, RunWriter};
use crate::machine::{Input, Machine, Resumption};
use crate::models::Choice;
use crate::{Batch, Error, Flow, Host, Run, RunResult, Runtime, Status};

/// A run that is about to go on. Awaiting it gives the [`Run`].
///
/// A run that has nothing more to do, or still lacks its answer, stops again at once, unchanged.
#[must_use = "a run resumes when this is awaited"]
pub struct Resume<'a> {
    pub(crate) runtime: &'a Runtime,
    pub(crate) run: String,
    pub(crate) with: Resumption,
    pub(crate) seen_calls: Option<u64>,
    pub(crate) interest: Interest,
    pub(crate) batch: Option<&'a Batch>,
    pub(crate) host: Option<&'a Host>,
}

type Recalled = (Flow, Machine, Option<Resumption>);

/// A person's answer to a `human` step.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    /// The draft may proceed.
    Approve,
    /// The draft may proceed, with these words as feedback for the steps that follow.
    ApproveWith(String),
    /// This corrected draft may proceed. For a structured draft, text is read as JSON.
    Edit(Content),
    /// The draft goes back, with these words as feedback.
    Reject(String),
}

/// Why a run cannot go on as asked. Nothing was changed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ResumeError {
    /// The question was answered already, or was never asked.
    #[error("the run is not waiting for an answer to question `{0}`")]
    NotAsked(String),
    /// The run has gone on since the caller saw it.
    #[error("the run has gone on since it was seen: its count of calls is {now}, not {seen}")]
    Stale {
        /// The calls that the caller saw.
        seen: u64,
        /// The calls that it has made.
        now: u64,
    },
    /// The answer holds nothing, or an edit does not fit the draft's fields.
    #[error("the answer cannot be used: {0}")]
    BadAnswer(String),
    /// More rounds were given, but no loop has run out.
    #[error("no loop of this run has run out, so there is none to give more rounds")]
    NoSpentLoop,
    /// The run's records do not follow from its flow under these roles.
    #[error(
        "the run cannot be resumed here: it went another way at record {0}, so a role that it uses must have changed"
    )]
    Diverged(usize),
}

impl<'a> Resume<'a> {
    /// Answers the [`Question`](crate::Question) with this id.
    pub fn answer(mut self, question: impl Into<String>, answer: Answer) -> Self {
        self.with.answer = Some((question.into(), answer));
        self
    }

    /// Goes back to the edge that ran out, with the best draft, and adds `rounds` to its `max`.
    pub fn more(mut self, rounds: u32) -> Self {
        self.with.more = rounds;
        self
    }

    /// Goes on only if the run has made exactly this many calls, abandoned ones included, so that a
    /// repeat pays for none.
    pub fn seen_calls(self, calls: u64) -> Self {
        Self { seen_calls: Some(calls), ..self }
    }

    /// Replaces the limits that `budget` has. What the run has spent still counts.
    pub fn budget(mut self, budget: Budget) -> Self {
        self.with.budget = budget;
        self
    }

    /// Leaves out [`Event::Delta`](crate::Event::Delta), so that models need not stream.
    pub fn without_text(self) -> Self {
        Self { interest: Interest::Steps, ..self }
    }

    /// Leaves out every event, for a caller who wants only the result.
    pub fn without_events(self) -> Self {
        Self { interest: Interest::Nothing, ..self }
    }

    /// Goes on under the budget of the run's batch, which may have room that it lacked before.
    pub fn within(self, batch: &'a Batch) -> Self {
        Self { batch: Some(batch), ..self }
    }

    /// Works when it has a place on `host`. The name that the run is stored under does not change.
    pub fn on(self, host: &'a Host) -> Self {
        Self { host: Some(host), ..self }
    }

    /// Streams only the calls that begin while `is_wanted` says yes.
    pub fn text_while(self, is_wanted: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        Self { interest: Interest::TextWhile(Box::new(is_wanted)), ..self }
    }

    async fn launch(self) -> Result<Run, Error> {
        if let Some(node) = self.runtime.node() {
            return Box::pin(node.resume(self)).await;
        }
        let (writer, (flow, machine, with)) = self.take().await?;
        // Which budget stopped it is not on record, but its own would refuse again at once.
        let as_it_was = (with.is_none() && self.batch.is_some() && machine.is_out_of_budget())
            .then(|| machine.result());
        let Some(with) = with.or(as_it_was.as_ref().map(|_| Resumption::default())) else {
            writer.release().await?;
            return Ok(Run::stopped(machine.result()));
        };
        let mut driver = Driver::new(machine, writer);
        driver.join(self.batch);
        driver.host = self.host.cloned();
        // A last approval needs no model, and so no key.
        let seated = if driver.tell(Input::Resume(with), Some(flow.0.choice.clone())) {
            self.runtime.prepare(&flow, driver.machine.budget()).await
        } else {
            Ok(Arc::default())
        };
        if let Some(result) = as_it_was.filter(|_| driver.is_refused()) {
            driver.abandon().await?;
            return Ok(Run::stopped(result));
        }
        match seated {
            Ok(seated) => {
                Ok(driver.spawn(self.runtime.world().clone(), seated, self.interest).await?)
            }
            Err(error) => driver.abandon().await.map_err(Error::from).and(Err(error)),
        }
    }

    /// Stops the run as cancelled, where it would have gone on.
    pub(crate) async fn cancel(self) -> Result<RunResult, Error> {
        if let Some(node) = self.runtime.node() {
            return Box::pin(node.cancel(&self)).await;
        }
        let (writer, (_, machine, _)) = self.take().await?;
        let result = machine.result();
        if !matches!(result.status, Status::Completed | Status::Cancelled) {
            return Ok(Driver::new(machine, writer).cancel().await?);
        }
        writer.release().await?;
        Ok(result)
    }

    async fn take(&self) -> Result<(RunWriter, Recalled), Error> {
        let (writer, stored) = self.runtime.journal().take(&self.run).await?;
        match self.recall(&stored.header, stored.source, &stored.records) {
            Ok(recalled) => Ok((writer, recalled)),
            Err(error) => writer.release().await.map_err(Error::from).and(Err(error)),
        }
    }

    /// The run's own flow, its machine as it was left, and what there is to tell it, if anything.
    pub(crate) fn recall(
        &self,
        header: &Header,
        source: Source,
        records: &[Record],
    ) -> Result<Recalled, Error> {
        let flow = self.runtime.load_source(source, Choice::last_of(records))?;
        let mut machine = Machine::new(flow.0.clone(), flow.0.terms(), header);
        for (number, record) in records.iter().enumerate() {
            if !machine.replay(record.at, &record.input, &record.events) {
                return Err(ResumeError::Diverged(number).into());
            }
        }
        if let Some(seen) = self.seen_calls {
            let now = machine.result().usage.calls_made();
            if seen != now {
                return Err(ResumeError::Stale { seen, now }.into());
            }
        }
        let with = machine.vet(self.with.clone())?;
        Ok((flow, machine, with))
    }
}

impl<'a> IntoFuture for Resume<'a> {
    type Output = Result<Run, Error>;
    type IntoFuture = BoxFuture<'a, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(self.launch())
    }
}
