//! The entry point for programs that embed Redraft.

use std::path::Path;
use std::sync::Arc;

use indexmap::IndexMap;
use redraft_agents::{AnyRole, Meaning};
use redraft_graph::{self as graph, Budget, Problems, RoleInfo, Source};
use serde_json::Value;

use crate::effect::{Interest, World};
use crate::flow::Plan;
use crate::machine::Resumption;
use crate::models::{Choice, Models, Seated};
use crate::{Builder, Error, Flow, Journal, Outcome, Resume, RunResult, Start};

/// Loads flows and runs them. Cloning it shares it.
#[derive(Clone)]
pub struct Runtime(Arc<Shared>);

struct Shared {
    roles: IndexMap<String, AnyRole>,
    role_infos: Vec<RoleInfo>,
    models: Models,
    world: Arc<World>,
    journal: Journal,
}

impl Runtime {
    /// Starts from the built-in roles and providers.
    pub fn builder() -> Builder {
        Builder::default()
    }

    pub(crate) fn new(
        roles: IndexMap<String, AnyRole>,
        models: Models,
        world: World,
        journal: Journal,
    ) -> Self {
        let role_infos = roles.iter().map(|(name, role)| role_info(name, role)).collect();
        Self(Arc::new(Shared { roles, role_infos, models, world: Arc::new(world), journal }))
    }

    /// Reads and checks a flow file.
    pub fn load(&self, path: impl AsRef<Path>) -> Result<Flow, Problems> {
        self.load_source(Source::on_disk(path), Choice::default())
    }

    /// Checks a flow held in memory. `path` names it, and is what its own paths are relative to.
    pub fn load_str(&self, path: impl AsRef<Path>, yaml: &str) -> Result<Flow, Problems> {
        self.load_source(Source::new(path, yaml), Choice::default())
    }

    /// Checks a flow against the roles, and chooses no models for it.
    pub fn graph(&self, source: Source) -> Result<graph::Flow, Problems> {
        let functions: Vec<&str> = self.0.world.functions.keys().map(String::as_str).collect();
        graph::Flow::load_with(source, &self.0.role_infos, &functions)
    }

    pub(crate) fn load_source(&self, source: Source, earlier: Choice) -> Result<Flow, Problems> {
        let graph = self.graph(source)?;
        let choice = self.0.models.choice(earlier);
        let mut plan = Plan::new(graph, &self.0.roles, &self.0.models, choice)?;
        plan.is_for_cluster = self.is_on_cluster();
        Ok(Flow(Arc::new(plan)))
    }

    /// Runs a flow until it stops. Dropping the future cancels the run.
    pub async fn run(&self, flow: &Flow, inputs: Value) -> Result<Outcome, Error> {
        let run = self.start(flow, inputs, Budget::default()).without_events().await?;
        let _cancel_on_drop = run.canceller().0.drop_guard();
        run.outcome().await
    }

    /// Starts a run that goes on even if its handle is dropped. The limits in `budget` replace the
    /// flow's own.
    pub fn start<'a>(&'a self, flow: &'a Flow, inputs: Value, budget: Budget) -> Start<'a> {
        Start {
            runtime: self,
            flow,
            inputs,
            budget,
            interest: Interest::Text,
            id: None,
            batch: None,
            host: None,
        }
    }

    /// Goes on with a stored run, on its own copy of its flow. No recorded call is made again.
    /// `run` is an id, a unique beginning of one, or `last`.
    pub fn resume(&self, run: &str) -> Resume<'_> {
        Resume {
            runtime: self,
            run: run.to_owned(),
            with: Resumption::default(),
            seen_calls: None,
            interest: Interest::Text,
            batch: None,
            host: None,
        }
    }

    /// Cancels a stored run that has not completed, with no call and no alert. One that is at work,
    /// unless on a cluster, is refused: its [`Canceller`](crate::Canceller) stops it.
    pub async fn cancel(&self, run: &str) -> Result<RunResult, Error> {
        self.resume(run).cancel().await
    }

    /// The stored runs.
    pub fn journal(&self) -> &Journal {
        &self.0.journal
    }

    /// Whether its runs are done by the workers of a [cluster](crate::Builder::cluster).
    pub fn is_on_cluster(&self) -> bool {
        self.0.journal.mirror().is_some()
    }

    pub(crate) fn models(&self) -> &Models {
        &self.0.models
    }

    pub(crate) fn world(&self) -> &Arc<World> {
        &self.0.world
    }

    /// Finds all that a run of the flow will need, so that nothing is missed after the first call.
    pub(crate) async fn prepare(
        &self,
        flow: &Flow,
        budget: Budget,
    ) -> Result<Arc<[Seated]>, Error> {
        self.0.world.provides_for(flow.graph().all_steps()).map_err(Error::Missing)?;
        Ok(flow.0.open(&self.0.models, budget).await?)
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
