//! A worker's two jobs: deciding a run's next page, and performing an errand.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use indexmap::IndexMap;
use jiff::Timestamp;
use redraft_agents::ModelErrorKind;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::replica::Replica;
use super::stages::Stages;
use super::tail::Tail;
use super::transcript::{Blame, Transcript};
use super::{Cluster, Errand, Mark, Page, Report, check_size, lock};
use crate::effect::{Effect, Performed, Stage};
use crate::machine::{Input, TaskId, sha256};
use crate::models::Choice;
use crate::{Budget, Error, Flow, JournalError, Runtime};

const MOST_RUNS: usize = 1_000;
const MOST_FLOWS: usize = 100;
/// Otherwise one worker that was deployed without its key would quietly do some runs far worse.
const NO_KEY: &str =
    "no API key is set; set one such as OPENAI_API_KEY there, or add `--model local/default`";

/// The runs that a worker has seen lately. It is only a cache: any worker can do any job.
pub struct Replicas {
    runtime: Runtime,
    cluster: Arc<dyn Cluster>,
    /// The one that was used longest ago comes first.
    runs: Mutex<IndexMap<String, Arc<Slot>>>,
    flows: Mutex<BTreeMap<(Arc<str>, Choice), Flow>>,
    stages: Stages,
}

type Slot = tokio::sync::Mutex<Option<Held>>;

struct Held {
    tail: Tail,
    replica: Option<Replica>,
}

/// What a run's next page is decided from.
#[derive(Serialize, Deserialize)]
pub struct Turn {
    /// The end of its last page.
    pub after: Mark,
    /// The time of day.
    pub at: Timestamp,
    /// What has happened since.
    pub reports: Vec<Report>,
    /// Why the run is too long to go on. It fails, unless these reports stop it.
    pub halt: Option<String>,
}

impl Replicas {
    /// Works for `cluster` with the roles, keys and environment of `runtime`.
    pub fn new(runtime: Runtime, cluster: impl Cluster) -> Self {
        let cluster = Arc::new(cluster);
        Self {
            runtime,
            cluster,
            runs: Mutex::default(),
            flows: Mutex::default(),
            stages: Stages::default(),
        }
    }

    /// The run's next page. It performs nothing, so it may be tried again after an error, which
    /// means that the run could not be read. A run that this worker cannot do is failed on the page.
    pub async fn decide(&self, run: &str, mut turn: Turn) -> Result<Page, JournalError> {
        let slot = self.slot(run);
        let mut slot = slot.lock().await;
        // A page that was decided here may have been lost before it was stored.
        let kept = slot.take().filter(|held| held.tail.transcript.len() <= turn.after.records);
        let mut held = self.reach(run, kept, &turn.after).await?;
        if held.tail.transcript.len() != turn.after.records {
            return Err(JournalError::Cluster(format!("run {run} has gone on elsewhere")));
        }
        let mut page = self.next_page(&mut held, &turn)?;
        while let Err(error) = check_size(&*self.cluster, "the run's next record", &page) {
            held = self.reach(run, None, &turn.after).await?;
            let largest = turn.reports.iter_mut().max_by_key(|report| report.bytes());
            let lighter = largest.and_then(|report| Some((report.without_reply(&error)?, report)));
            let Some((lighter, report)) = lighter else {
                held.tail.transcript.halt(turn.at, error, Blame::Nobody);
                page = held.tail.transcript.write(Vec::new())?;
                break;
            };
            *report = lighter;
            page = self.next_page(&mut held, &turn)?;
        }
        if held.tail.transcript.is_stopped() {
            lock(&self.runs).shift_remove(run);
        } else {
            *slot = Some(held);
        }
        Ok(page)
    }

    fn next_page(&self, held: &mut Held, turn: &Turn) -> Result<Page, JournalError> {
        let inputs: Result<_, _> = turn.reports.iter().map(Report::input).collect();
        let replica = self.replica(held.replica.take(), &held.tail.transcript);
        let transcript = &mut held.tail.transcript;
        let (mut errands, at, leaves_reports) = (Vec::new(), turn.at, replica.is_err());
        match (replica, inputs) {
            (Ok(replica), Ok(inputs)) => {
                errands = held.replica.insert(replica).decide(transcript, at, inputs);
            }
            (Err(error), _) => transcript.halt(at, unable(&error), Blame::Worker),
            (_, Err(error)) => {
                transcript.halt(at, format!("a result cannot be read: {error}"), Blame::Nobody);
            }
        }
        if let Some(error) = turn.halt.clone().filter(|_| !transcript.is_stopped()) {
            transcript.halt(at, error, Blame::Flow);
            errands.clear();
        }
        Ok(Page { leaves_reports, ..transcript.write(errands)? })
    }

    /// Does an errand of the page that ends at `mark`. An error means that the run could not be
    /// read, and nothing was done. Every other failure is in the report.
    pub async fn perform(
        &self,
        run: &str,
        mark: &Mark,
        errand: &Errand,
    ) -> Result<Report, JournalError> {
        let slot = self.slot(run);
        let mut slot = slot.lock().await;
        let held = self.reach(run, slot.take(), mark).await?;
        let order = held.tail.transcript.stretch.order;
        let taken = self.take_effect(slot.insert(held), errand);
        drop(slot);
        let staged = async {
            let (effect, flow, budget) = taken?;
            let mut stage = Arc::new(self.stage(flow, budget, errand.task).await?);
            if errand.uses_tools {
                stage = self.stages.keep(&self.cluster, run, order, stage);
            }
            Ok((effect, stage))
        };
        let report = Report::of(&match staged.await {
            Ok((effect, stage)) => effect.perform(&stage).await,
            Err(error) => {
                let kind = Some(ModelErrorKind::Setup);
                let result = Performed::Failed { message: unable(&error), kind };
                Input::Done { task: errand.task, result }
            }
        });
        Ok(match check_size(&*self.cluster, "its result", &report) {
            Ok(()) => report,
            Err(error) => report.without_reply(&error).unwrap_or_else(|| errand.failed(error)),
        })
    }

    async fn stage(&self, flow: Flow, budget: Budget, task: TaskId) -> Result<Stage, Error> {
        let models = match self.runtime.prepare(&flow, budget).await {
            // The alert may be about the very thing that is missing.
            Err(_) if task == TaskId::ALERT => Arc::default(),
            models => models?,
        };
        Ok(Stage::new(self.runtime.world().clone(), flow.0, models))
    }

    /// The effect, its flow, and the limits that the flow's models must be able to keep.
    fn take_effect(
        &self,
        held: &mut Held,
        errand: &Errand,
    ) -> Result<(Effect, Flow, Budget), Error> {
        let mut replica = self.replica(held.replica.take(), &held.tail.transcript)?;
        if !replica.effects.contains_key(&errand.task) {
            // An earlier attempt on this worker has taken it.
            replica = self.replica(None, &held.tail.transcript)?;
        }
        let replica = held.replica.insert(replica);
        let mut effect = replica.effects.remove(&errand.task).ok_or_else(|| {
            Error::Missing("by this worker's prices, the budget has no room yet".to_owned())
        })?;
        if let Some(grant) = errand.grant {
            grant.apply(&mut effect);
        }
        let shared = held.tail.transcript.stretch.allowance.map(|allowance| allowance.budget);
        Ok((effect, replica.flow.clone(), replica.machine.budget().or(shared.unwrap_or_default())))
    }

    fn slot(&self, run: &str) -> Arc<Slot> {
        let mut runs = lock(&self.runs);
        let slot = runs.shift_remove(run).unwrap_or_default();
        if runs.len() >= MOST_RUNS {
            runs.shift_remove_index(0);
        }
        runs.insert(run.to_owned(), slot.clone());
        slot
    }

    /// Reads the run as far as `mark` at least, going on from `kept` if that has not strayed.
    async fn reach(
        &self,
        run: &str,
        kept: Option<Held>,
        mark: &Mark,
    ) -> Result<Held, JournalError> {
        if let Some(mut held) = kept
            && held.tail.reach(mark).await?
        {
            return Ok(held);
        }
        let mut tail = Tail::open(&self.cluster, run).await?;
        if tail.reach(mark).await? {
            return Ok(Held { tail, replica: None });
        }
        Err(JournalError::Cluster(format!("run {run} has gone another way")))
    }

    /// A replica that has heard every record: `kept`, if it can be used.
    fn replica(&self, kept: Option<Replica>, transcript: &Transcript) -> Result<Replica, Error> {
        let mut replica = match kept.filter(|kept| kept.can_follow(transcript)) {
            Some(kept) => kept,
            None => Replica::new(self.flow(transcript)?, transcript),
        };
        replica.follow(transcript)?;
        Ok(replica)
    }

    fn flow(&self, transcript: &Transcript) -> Result<Flow, Error> {
        let source = &transcript.charter.source;
        let key = (sha256(&json!(source).to_string()), Choice::last_of(&transcript.records));
        if let Some(flow) = lock(&self.flows).get(&key) {
            return Ok(flow.clone());
        }
        let flow = self.runtime.load_source(source.clone(), key.1.clone())?;
        if flow.0.falls_back_on_local() {
            return Err(Error::Missing(NO_KEY.to_owned()));
        }
        let mut flows = lock(&self.flows);
        if flows.len() >= MOST_FLOWS {
            flows.clear();
        }
        flows.insert(key, flow.clone());
        Ok(flow)
    }
}

fn unable(error: &Error) -> String {
    format!("on its worker, {error}")
}
