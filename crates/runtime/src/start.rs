//! Starting a run.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use jiff::Timestamp;
use redraft_graph::Budget;
use serde_json::Value;

use crate::cluster::Charter;
use crate::driver::Driver;
use crate::effect::Interest;
use crate::journal::{Header, random_id};
use crate::machine::{Input, Machine, sha256};
use crate::{Batch, Error, Flow, Host, Run, Runtime};

/// A run that is about to start. Awaiting it gives the [`Run`], once that is stored.
#[must_use = "a run starts when this is awaited"]
pub struct Start<'a> {
    pub(crate) runtime: &'a Runtime,
    pub(crate) flow: &'a Flow,
    pub(crate) inputs: Value,
    pub(crate) budget: Budget,
    pub(crate) interest: Interest,
    pub(crate) id: Option<Arc<str>>,
    pub(crate) batch: Option<&'a Batch>,
    pub(crate) host: Option<&'a Host>,
}

impl<'a> Start<'a> {
    /// The id of the run that has, or will have, this [`key`](Self::key).
    pub fn id_for(key: &str) -> Arc<str> {
        sha256(key)[..32].into()
    }

    /// Derives the run's id from `key`. While that run is stored, another start with the same key
    /// is refused with [`JournalError::Exists`](crate::JournalError::Exists), before any call.
    pub fn key(self, key: &str) -> Self {
        Self { id: Some(Self::id_for(key)), ..self }
    }

    /// Makes the run one of `batch`, under that budget as well as its own.
    pub fn within(self, batch: &'a Batch) -> Self {
        Self { batch: Some(batch), ..self }
    }

    /// Stores the run as one of `host`'s, to work when it has a place there.
    pub fn on(self, host: &'a Host) -> Self {
        Self { host: Some(host), ..self }
    }

    /// Leaves out every event, for a caller who wants only the result.
    pub fn without_events(self) -> Self {
        Self { interest: Interest::Nothing, ..self }
    }

    /// Leaves out [`Event::Delta`](crate::Event::Delta), so that models need not stream.
    pub fn without_text(self) -> Self {
        Self { interest: Interest::Steps, ..self }
    }

    /// Streams only the calls that begin while `is_wanted` says yes.
    pub fn text_while(self, is_wanted: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        Self { interest: Interest::TextWhile(Box::new(is_wanted)), ..self }
    }

    async fn launch(self) -> Result<Run, Error> {
        let plan = &self.flow.0;
        let inputs = plan.graph.accept(self.inputs)?;
        let budget = self.budget.or(plan.graph.budget());
        let start = Input::Start { inputs, budget, given: self.budget };
        let id = self.id.unwrap_or_else(random_id);
        let header = || Header { id, name: plan.graph.name().clone(), started: Timestamp::now() };
        let batch = self.batch.map(|batch| batch.id().clone());
        let host = self.host.map(|host| host.name().clone());
        if let Some(node) = self.runtime.node() {
            let source = plan.graph.source().clone();
            let charter = Charter { header: header(), source, batch, host };
            let run = node.start(self.flow, charter, start, self.interest, self.batch, self.host);
            return Box::pin(run).await;
        }

        let seated = self.runtime.prepare(self.flow, budget).await?;
        let header = header();
        let machine = Machine::new(
            plan.clone(),
            seated.iter().map(|seated| seated.terms.clone()).collect(),
            &header,
        );
        let writer =
            self.runtime.journal().create(header, plan.stored.clone(), batch, host).await?;
        let mut driver = Driver::new(machine, writer);
        driver.join(self.batch);
        driver.host = self.host.cloned();
        driver.tell(start, Some(plan.choice(&seated)));
        Ok(driver.spawn(self.runtime.world().clone(), seated, self.interest).await?)
    }
}

impl<'a> IntoFuture for Start<'a> {
    type Output = Result<Run, Error>;
    type IntoFuture = BoxFuture<'a, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(self.launch())
    }
}
