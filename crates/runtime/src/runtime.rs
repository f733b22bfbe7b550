//! The entry point for programs that embed Redraft.

use std::path::PathBuf;
use std::sync::Arc;

use indexmap::IndexMap;
use redraft_agents::{AnyRole, Meaning};
use redraft_graph::{self as graph, Budget, Problems, RoleInfo, Source};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::driver::Driver;
use crate::flow::Plan;
use crate::machine::{Machine, Origin};
use crate::models::Models;
use crate::{Builder, Error, Flow, Outcome, Run};

/// Loads flows and runs them. Cloning it shares it.
#[derive(Clone)]
pub struct Runtime(Arc<Shared>);

struct Shared {
    roles: IndexMap<String, AnyRole>,
    role_infos: Vec<RoleInfo>,
    models: Models,
}

impl Runtime {
    /// Starts from the built-in roles and providers.
    pub fn builder() -> Builder {
        Builder::default()
    }

    pub(crate) fn new(roles: IndexMap<String, AnyRole>, models: Models) -> Self {
        let role_infos = roles.iter().map(|(name, role)| role_info(name, role)).collect();
        Self(Arc::new(Shared { roles, role_infos, models }))
    }

    /// Reads and checks a flow file.
    pub fn load(&self, path: impl Into<PathBuf>) -> Result<Flow, Problems> {
        self.load_source(Source::on_disk(path))
    }

    /// Checks a flow held in memory. `path` names it, and is what its own paths are relative to.
    pub fn load_str(&self, path: impl Into<PathBuf>, yaml: &str) -> Result<Flow, Problems> {
        self.load_source(Source::new(path, yaml))
    }

    fn load_source(&self, source: Source) -> Result<Flow, Problems> {
        let graph = graph::Flow::load(source, &self.0.role_infos)?;
        Ok(Flow(Arc::new(Plan::new(graph, &self.0.roles, &self.0.models)?)))
    }

    /// Runs a flow until it stops. Dropping the future cancels the run.
    pub async fn run(&self, flow: &Flow, inputs: Value) -> Result<Outcome, Error> {
        let run = self.launch(flow, inputs, Budget::default(), false).await?;
        let _cancel_on_drop = run.canceller().0.drop_guard();
        run.outcome().await
    }

    /// Starts a run that goes on even if its handle is dropped. The limits in `budget` replace the
    /// flow's own.
    pub async fn start(&self, flow: &Flow, inputs: Value, budget: Budget) -> Result<Run, Error> {
        self.launch(flow, inputs, budget, true).await
    }

    async fn launch(
        &self,
        flow: &Flow,
        inputs: Value,
        budget: Budget,
        watched: bool,
    ) -> Result<Run, Error> {
        let plan = &flow.0;
        let inputs = plan.graph.inputs().accept(inputs)?;
        let budget = budget.or(plan.graph.budget());
        let seated = plan.open(&self.0.models, budget).await?;
        let id: Arc<str> = uuid::Uuid::new_v4().simple().to_string().into();
        let origin = Origin { id: id.clone(), started: jiff::Timestamp::now(), inputs, budget };
        let machine = Machine::new(
            plan.clone(),
            seated.iter().map(|seated| seated.terms.clone()).collect(),
            origin,
        );

        let (sender, events) = tokio::sync::mpsc::unbounded_channel();
        let cancel = CancellationToken::new();
        let driver = Driver::new(machine, seated, watched.then_some(sender), cancel.clone());
        Ok(Run::new(id, events, cancel, tokio::spawn(driver.drive())))
    }
}

fn role_info(name: &str, role: &AnyRole) -> RoleInfo {
    RoleInfo {
        name: name.to_owned(),
        meaning: match role.meaning {
            Meaning::Draft | Meaning::LastDraft => graph::Meaning::Draft,
            Meaning::Verdict => graph::Meaning::Verdict,
            Meaning::Choice => graph::Meaning::Choice,
            Meaning::Data => graph::Meaning::Data,
        },
        output: role.output.clone(),
        settings: role.settings.clone(),
        calls_model: role.calls_model(),
    }
}
