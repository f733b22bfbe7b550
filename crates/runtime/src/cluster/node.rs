//! Starting, resuming and cancelling a run on a cluster. None of it needs a worker or a key.

use std::sync::Arc;

use jiff::Timestamp;

use super::follower::Follower;
use super::tail::Tail;
use super::transcript::Transcript;
use super::{Charter, Cluster, Page, check_size};
use crate::effect::{Allowance, Interest, Loan};
use crate::machine::{Input, Machine, Resumption};
use crate::models::Choice;
use crate::{
    Batch, Error, Event, Flow, Host, Journal, JournalError, Resume, Run, RunResult, Runtime, Status,
};

#[derive(Clone)]
pub(crate) struct Node {
    pub(super) cluster: Arc<dyn Cluster>,
    runtime: Runtime,
}

impl Runtime {
    pub(crate) fn node(&self) -> Option<Node> {
        Some(Node { cluster: self.journal().mirror()?.cluster.clone(), runtime: self.clone() })
    }
}

impl Node {
    pub(super) fn journal(&self) -> &Journal {
        self.runtime.journal()
    }

    pub(crate) async fn start(
        self,
        flow: &Flow,
        charter: Charter,
        start: Input,
        interest: Interest,
        batch: Option<&Batch>,
        host: Option<&Host>,
    ) -> Result<Run, Error> {
        let id = charter.header.id.clone();
        // The cluster forgets a closed run in time, and its key must not start another then.
        if self.journal().copied(&id).await?.is_some() {
            return Err(JournalError::Exists { id: id.to_string() }.into());
        }
        let mut machine = Machine::new(flow.0.clone(), flow.0.terms(), &charter.header);
        let mut transcript = Transcript::new(Arc::new(charter));
        order(&mut transcript, &mut machine, start, Some(flow.0.choice.clone()));
        let loan = batch.and_then(Batch::lend);
        let allowance = loan.as_ref().map(|loan| loan.allowance);
        let page = Page { allowance, ..transcript.write(Vec::new())? };
        check_size(&*self.cluster, "the flow, its files and its inputs", &page)
            .map_err(JournalError::TooLarge)?;
        if let Err(error) = self.cluster.create(&id, &page).await {
            if let JournalError::Exists { .. } = error {
                self.journal().result(&id).await?;
            }
            return Err(error.into());
        }
        let mut tail = Tail::new(self.cluster.clone(), transcript);
        tail.fresh.push(page);
        Ok(self.follow(tail, 0, loan, interest, host).await?)
    }

    /// A run that is at work already is followed, unless it is given something to go on with.
    pub(crate) async fn resume(self, resume: Resume<'_>) -> Result<Run, Error> {
        loop {
            let mut tail = self.read(&resume.run).await?;
            let Transcript { charter, records, .. } = &tail.transcript;
            let (flow, mut machine, with) =
                resume.recall(&charter.header, charter.source.clone(), records)?;
            let earlier = records.len();
            let is_unfunded = resume.batch.is_some() && tail.transcript.needs_allowance();
            let Some(with) = with.or_else(|| is_unfunded.then(Resumption::default)) else {
                return Ok(Run::stopped(machine.result()));
            };
            let mut loan = None;
            if tail.transcript.is_stopped() {
                let choice = Some(flow.0.choice.clone());
                order(&mut tail.transcript, &mut machine, Input::Resume(with), choice);
                loan = resume.batch.and_then(Batch::lend);
                if !self.offer(&mut tail, loan.as_ref().map(|loan| loan.allowance)).await? {
                    continue;
                }
            } else if !with.is_empty() {
                let (id, cluster) = (machine.id().to_string(), self.cluster.name());
                return Err(JournalError::AtWork { id, cluster }.into());
            }
            return Ok(self.follow(tail, earlier, loan, resume.interest, resume.host).await?);
        }
    }

    /// Resumes a run that needs nothing but a new allowance. Returns whether that was taken.
    pub(super) async fn top_up(
        &self,
        tail: &mut Tail,
        allowance: Allowance,
    ) -> Result<bool, Error> {
        let Transcript { charter, records, .. } = &tail.transcript;
        let resume = self.runtime.resume(&charter.header.id);
        let (flow, mut machine, _) =
            resume.recall(&charter.header, charter.source.clone(), records)?;
        let (with, choice) = (Input::Resume(Resumption::default()), flow.0.choice.clone());
        order(&mut tail.transcript, &mut machine, with, Some(choice));
        Ok(self.offer(tail, Some(allowance)).await?)
    }

    pub(crate) async fn cancel(self, resume: &Resume<'_>) -> Result<RunResult, Error> {
        loop {
            let mut tail = self.read(&resume.run).await?;
            let result = tail.transcript.result();
            let Transcript { charter, records, .. } = &tail.transcript;
            match result.status {
                Status::Completed | Status::Cancelled => return Ok(result),
                Status::Running => {
                    let earlier = records.len();
                    let run = self.follow(tail, earlier, None, Interest::Nothing, None).await?;
                    run.canceller().cancel();
                    return run.result().await;
                }
                _ => {
                    let (_, mut machine, _) =
                        resume.recall(&charter.header, charter.source.clone(), records)?;
                    order(&mut tail.transcript, &mut machine, Input::Idled, None);
                    order(&mut tail.transcript, &mut machine, Input::Cancel, None);
                    if self.offer(&mut tail, None).await? {
                        return Ok(tail.transcript.result());
                    }
                }
            }
        }
    }

    async fn read(&self, run: &str) -> Result<Tail, JournalError> {
        let id = self.journal().result(run).await?.id;
        let mut tail = Tail::whole(&self.cluster, &id).await.map_err(|error| match error {
            JournalError::NoSuchRun(_) => self.closed(&id),
            error => error,
        })?;
        tail.copy_to(self.journal()).await?;
        Ok(tail)
    }

    /// Offers the transcript's new records. Returns whether they were taken, and not another node's.
    async fn offer(
        &self,
        tail: &mut Tail,
        allowance: Option<Allowance>,
    ) -> Result<bool, JournalError> {
        let id = tail.transcript.id().clone();
        let page = Page { allowance, ..tail.transcript.write(Vec::new())? };
        if tail.is_closed {
            return Err(self.closed(&id));
        }
        check_size(&*self.cluster, "the answer", &page).map_err(JournalError::TooLarge)?;
        self.cluster.offer(&id, &page).await?;
        while !tail.has_caught_up() && !tail.has_strayed {
            tail.advance().await?;
        }
        if tail.has_strayed {
            return Ok(false);
        }
        tail.fresh.insert(0, page);
        tail.copy_to(self.journal()).await?;
        Ok(true)
    }

    /// Tells of all but the `earlier` records.
    async fn follow(
        &self,
        mut tail: Tail,
        earlier: usize,
        loan: Option<Loan>,
        interest: Interest,
        host: Option<&Host>,
    ) -> Result<Run, JournalError> {
        tail.copy_to(self.journal()).await?;
        Ok(Follower::spawn(tail, self.clone(), loan, earlier, interest, host.cloned()))
    }

    fn closed(&self, run: &str) -> JournalError {
        let cluster = self.cluster.name();
        JournalError::Cluster(format!("run {run} is closed on {cluster}, and cannot go on"))
    }
}

/// Records a node's input. Prices and models are the workers' to know, so what goes out after it,
/// and whether the run then stops, is left for the worker that takes it up.
fn order(transcript: &mut Transcript, machine: &mut Machine, input: Input, models: Option<Choice>) {
    let at = Timestamp::now();
    let mut events = machine.handle(at, &input).events;
    if !matches!(input, Input::Cancel) {
        events.pop_if(|event| matches!(event, Event::RunStopped { .. }));
    }
    for event in &mut events {
        if let Event::StepStarted { model, .. } | Event::StepResumed { model, .. } = event {
            *model = None;
        }
    }
    let record = transcript.scroll.prompts.record(at, input, events, &[], models);
    transcript.push(record);
}
