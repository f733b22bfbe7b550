//! Starting a run.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use redraft_graph::Budget;
use serde_json::Value;

use crate::driver::Driver;
use crate::effect::Interest;
use crate::journal::Header;
use crate::machine::{Input, Machine};
use crate::{Error, Flow, Run, Runtime};

/// A run that is about to start. Awaiting it gives the [`Run`], once that is stored.
#[must_use = "a run starts when this is awaited"]
pub struct Start<'a> {
    pub(crate) runtime: &'a Runtime,
    pub(crate) flow: &'a Flow,
    pub(crate) inputs: Value,
    pub(crate) budget: Budget,
    pub(crate) interest: Interest,
}

impl Start<'_> {
    /// Leaves out [`Event::Delta`](crate::Event::Delta), so that models need not stream.
    pub fn without_text(self) -> Self {
        Self { interest: Interest::Steps, ..self }
    }

    async fn launch(self) -> Result<Run, Error> {
        let plan = &self.flow.0;
        let inputs = plan.graph.inputs().accept(self.inputs)?;
        let budget = self.budget.or(plan.graph.budget());
        let seated = self.runtime.prepare(self.flow, budget).await?;

        let id: Arc<str> = uuid::Uuid::new_v4().simple().to_string().into();
        let header =
            Header { id, name: plan.graph.name().clone(), started: jiff::Timestamp::now() };
        let machine = Machine::new(
            plan.clone(),
            seated.iter().map(|seated| seated.terms.clone()).collect(),
            &header,
        );
        let writer = self.runtime.journal().create(header, plan.stored.clone()).await?;
        let mut driver = Driver::new(machine, writer);
        driver.tell(Input::Start { inputs, budget }, Some(plan.choice(&seated)));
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
