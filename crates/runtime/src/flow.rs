//! A flow with its roles cast and its models chosen.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;
use redraft_agents::net::names_a_secret;
use redraft_agents::{AnyRole, ModelError, ModelErrorKind};
use redraft_graph::{
    self as graph, Budget, Code, Diagnostic, Kind, Problems, Source, Step, ToolUse,
};
use tokio::sync::OnceCell;

use crate::Bound;
use crate::journal::StoredFlow;
use crate::machine::sha256;
use crate::models::{Choice, LOCAL, Models, Seat, Seated, Terms};
use crate::part::{Director, Part};

/// A loaded flow, ready to run any number of times at once. Cloning it shares it.
#[derive(Clone)]
pub struct Flow(pub(crate) Arc<Plan>);

/// Everything about a flow that is the same for each run.
pub(crate) struct Plan {
    pub graph: Arc<graph::Flow>,
    pub stored: Arc<StoredFlow>,
    pub choice: Choice,
    /// By the step's serial number.
    parts: BTreeMap<usize, Part>,
    rules_sha256: BTreeMap<usize, Arc<str>>,
    /// The environment variables that the flow's keys and secrets are in.
    pub secret_names: BTreeSet<String>,
    seats: Vec<Seat>,
    seated: OnceCell<Arc<[Seated]>>,
    bound: OnceLock<Bound>,
    /// Whether any step reads the transcript. If none does, it is not kept.
    pub keeps_transcript: bool,
    /// Whether workers run it, and so choose its models.
    pub is_for_cluster: bool,
}

impl Flow {
    /// The steps, inputs and warnings of the flow.
    pub fn graph(&self) -> &graph::Flow {
        &self.0.graph
    }

    /// The most that a run can take.
    pub fn bound(&self) -> Bound {
        *self.0.bound.get_or_init(|| Bound::of(&self.0))
    }

    /// The SHA-256 of the text of the flow and of the files that it reads, wherever they lie.
    pub fn version(&self) -> &str {
        &self.0.stored.version
    }

    /// Why the bound has no dollars: a line for each model whose price or cap is unknown.
    pub fn unknown_costs(&self) -> BTreeSet<String> {
        crate::bound::unknown_costs(&self.0)
    }

    /// A line that says which models were chosen, if neither the flow nor the user chose them.
    pub fn model_notice(&self) -> Option<&str> {
        let notice = self.0.seats.iter().find_map(|seat| seat.notice.as_deref());
        notice.filter(|_| !self.0.is_for_cluster)
    }
}

/// The [version](Flow::version) of the flow that was loaded from `source`.
pub fn version_of(source: &Source) -> Arc<str> {
    let folder = Path::new(&source.path).with_file_name("");
    // Each file goes by its path from the flow's folder, and the flow's own by no name.
    let texts = source.files.iter().map(|(path, text)| {
        let path = Path::new(if *path == source.path { "" } else { path });
        (path.strip_prefix(&folder).unwrap_or(path), text)
    });
    sha256(&serde_json::json!(texts.collect::<BTreeMap<_, _>>()).to_string())
}

impl std::fmt::Debug for Flow {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Flow").field(self.0.graph.name()).finish()
    }
}

impl Plan {
    pub(crate) fn new(
        graph: graph::Flow,
        roles: &IndexMap<String, AnyRole>,
        models: &Models,
        choice: Choice,
    ) -> Result<Self, Problems> {
        let mut director = Director::new(&graph, models, &choice);
        let parts = graph.all_steps().filter_map(|step| {
            let spec = step.role()?;
            Some((step.serial, director.cast(step, spec, roles.get(&*spec.role)?)?))
        });
        let parts = parts.collect();
        let (seats, mut problems) = director.finish();
        if let Err(error) = check_prices(&seats, graph.budget()) {
            let hint = "give it one under `models`: `price: { input: 2.5, output: 10 }`, in dollars per million tokens";
            problems.push(Diagnostic::new(
                Code::UnknownPrice,
                graph.budget_location().clone(),
                error.message,
                hint,
            ));
        }
        if problems.has_errors() {
            return Err(problems);
        }
        let keeps_transcript = graph
            .all_steps()
            .filter_map(Step::role)
            .any(|role| role.context == Some(graph::Context::Transcript));
        Ok(Self {
            stored: Arc::new(StoredFlow::new(graph.source())),
            choice,
            parts,
            rules_sha256: graph
                .all_steps()
                .filter_map(|step| Some((step.serial, sha256(&rules(step)?))))
                .collect(),
            secret_names: graph.all_steps().flat_map(secret_names).map(str::to_owned).collect(),
            seats,
            seated: OnceCell::new(),
            bound: OnceLock::new(),
            keeps_transcript,
            is_for_cluster: false,
            graph: Arc::new(graph),
        })
    }

    /// Whether workers choose any of its models, so that this machine's choice says nothing.
    pub(crate) fn leaves_models_to_workers(&self) -> bool {
        self.is_for_cluster
            && self.choice.forced.is_none()
            && self.seats.iter().any(|it| it.fills.is_some())
    }

    /// Whether it has the local model only because no key is set.
    pub(crate) fn falls_back_on_local(&self) -> bool {
        self.seats.iter().any(|seat| seat.notice.is_some() && *seat.terms.name == *LOCAL)
    }

    pub(crate) fn part(&self, step: &Step) -> Option<&Part> {
        self.part_at(step.serial)
    }

    pub(crate) fn part_at(&self, serial: usize) -> Option<&Part> {
        self.parts.get(&serial)
    }

    pub(crate) fn rules_sha256(&self, step: &Step) -> Option<Arc<str>> {
        self.rules_sha256.get(&step.serial).cloned()
    }

    pub(crate) fn seat(&self, step: &Step) -> Option<&Seat> {
        self.seats.get(self.part(step)?.seat?)
    }

    pub(crate) fn seat_at(&self, place: usize) -> &Seat {
        &self.seats[place]
    }

    pub(crate) fn check_prices(&self, budget: Budget) -> Result<(), ModelError> {
        check_prices(&self.seats, budget)
    }

    pub(crate) fn terms(&self) -> Vec<Terms> {
        self.seats.iter().map(|seat| seat.terms.clone()).collect()
    }

    /// The choice, with the models that really came to fill the open seats.
    pub(crate) fn choice(&self, seated: &[Seated]) -> Choice {
        let filled = self.seats.iter().zip(seated).filter_map(|(seat, seated)| {
            Some((seat.fills.clone()?, seated.terms.name.to_string()))
        });
        Choice { open: filled.collect(), ..self.choice.clone() }
    }

    /// The choice, with the open seats filled as they would be here.
    pub(crate) fn unopened_choice(&self) -> Choice {
        let named = |seat: &Seat| Some((seat.fills.clone()?, seat.terms.name.to_string()));
        Choice { open: self.seats.iter().filter_map(named).collect(), ..self.choice.clone() }
    }

    /// Opens every model, so that a missing key is found before the first call.
    pub(crate) async fn open(
        &self,
        models: &Models,
        budget: Budget,
    ) -> Result<Arc<[Seated]>, ModelError> {
        self.check_prices(budget)?;
        let seated = self.seated.get_or_try_init(|| async {
            let mut seated = Vec::new();
            for seat in &self.seats {
                seated.push(models.open(seat).await?);
            }
            Ok::<_, ModelError>(seated.into())
        });
        seated.await.cloned()
    }
}

fn check_prices(seats: &[Seat], budget: Budget) -> Result<(), ModelError> {
    match seats.iter().find(|seat| budget.usd.is_some() && seat.terms.facts.price.is_none()) {
        Some(seat) => {
            let message = format!(
                "a `usd` budget cannot be kept, because the price of {} is not known",
                seat.terms.name
            );
            Err(ModelError::new(ModelErrorKind::Setup, message))
        }
        None => Ok(()),
    }
}

/// What a gate judges by, as text.
fn rules(step: &Step) -> Option<String> {
    match &step.kind {
        Kind::Check(check) => Some(check.definition.clone()),
        Kind::Role(role) if !role.rules.is_empty() => {
            Some(serde_json::json!(role.rules).to_string())
        }
        _ => None,
    }
}

fn secret_names(step: &Step) -> Vec<&str> {
    let role = match &step.kind {
        Kind::Send(sending) => return sending.env().collect(),
        Kind::Role(role) => role,
        _ => return Vec::new(),
    };
    let embedders = role.knowledge.iter().filter_map(|it| Some(&it.embedding.as_ref()?.1));
    let of_models = role.model_entry.iter().chain(embedders).flat_map(|model| {
        let in_address = model.base_url.iter().flat_map(graph::Template::required_env);
        in_address.chain(model.api_key_env.as_deref())
    });
    // A program's other variables are settings, such as a folder, which its results rightly hold.
    let of_servers = role.tools.iter().filter_map(ToolUse::server).flat_map(|server| {
        let is_remote = matches!(server.address, graph::ToolAddress::Url { .. });
        server.env().filter(move |name| is_remote || names_a_secret(name))
    });
    of_models.chain(of_servers).collect()
}
