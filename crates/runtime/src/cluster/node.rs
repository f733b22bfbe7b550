//! Starting, resuming and cancelling a run on a cluster. None of it needs a worker or a key.

use std::sync::Arc;

use jiff::Timestamp;

use super::follower::Follower;
use super::tail::Tail;
use super::transcript::Transcript;
use super::{Charter, Cluster, check_size};
use crate::effect::Interest;
use crate::machine::{Input, Machine};
use crate::models::Choice;
use crate::{
    Error, Event, Flow, Host, Journal, JournalError, Resume, Run, RunResult, Runtime, Status,
};

pub(crate) struct Node<'a> {
    cluster: &'a Arc<dyn Cluster>,
    journal: &'a Journal,
}

impl Runtime {
    pub(crate) fn node(&self) -> Option<Node<'_>> {
        let journal = self.journal();
        Some(Node { cluster: &journal.mirror()?.cluster, journal })
    }
}

impl Node<'_> {
    pub(crate) async fn start(
        self,
        flow: &Flow,
        charter: Charter,
        start: Input,
        interest: Interest,
        host: Option<&Host>,
    ) -> Result<Run, Error> {
        let id = charter.header.id.clone();
        // The cluster forgets a closed run in time, and its key must not start another then.
        if self.journal.copied(&id).await?.is_some() {
            return Err(JournalError::Exists { id: id.to_string() }.into());
        }
        let mut machine = Machine::new(flow.0.clone(), flow.0.terms(), &charter.header);
        let mut transcript = Transcript::new(Arc::new(charter));
        order(&mut transcript, &mut machine, start, Some(flow.0.choice.clone()));
        let page = transcript.write(Vec::new())?;
        check_size(&**self.cluster, "the flow, its files and its inputs", &page)
            .map_err(JournalError::TooLarge)?;
        if let Err(error) = self.cluster.create(&id, &page).await {
            if let JournalError::Exists { .. } = error {
                self.journal.result(&id).await?;
            }
            return Err(error.into());
        }
        let mut tail = Tail::new(self.cluster.clone(), transcript);
        tail.fresh.push(page);
        Ok(self.follow(tail, 0, interest, host).await?)
    }

    /// A run that is at work already is followed, unless it is given something to go on with.
    pub(crate) async fn resume(self, resume: Resume<'_>) -> Result<Run, Error> {
        loop {
            let mut tail = self.read(&resume.run).await?;
            let Transcript { charter, records, .. } = &tail.transcript;
            let (flow, mut machine, with) =
                resume.recall(&charter.header, charter.source.clone(), records)?;
            let earlier = records.len();
            let Some(with) = with else { return Ok(Run::stopped(machine.result())) };
            if tail.transcript.is_stopped() {
                let choice = Some(flow.0.choice.clone());
                order(&mut tail.transcript, &mut machine, Input::Resume(with), choice);
                if !self.offer(&mut tail).await? {
                    continue;
                }
            } else if !with.is_empty() {
                let (id, cluster) = (machine.id().to_string(), self.cluster.name());
                return Err(JournalError::AtWork { id, cluster }.into());
            }
            return Ok(self.follow(tail, earlier, resume.interest, resume.host).await?);
        }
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
                    let run = self.follow(tail, earlier, Interest::Nothing, None).await?;
                    run.canceller().cancel();
                    return run.result().await;
                }
                _ => {
                    let (_, mut machine, _) =
                        resume.recall(&charter.header, charter.source.clone(), records)?;
                    order(&mut tail.transcript, &mut machine, Input::Idled, None);
                    order(&mut tail.transcript, &mut machine, Input::Cancel, None);
                    if self.offer(&mut tail).await? {
                        return Ok(tail.transcript.result());
                    }
                }
            }
        }
    }

    async fn read(&self, run: &str) -> Result<Tail, JournalError> {
        let id = self.journal.result(run).await?.id;
        let mut tail = Tail::whole(self.cluster, &id).await.map_err(|error| match error {
            JournalError::NoSuchRun(_) => self.closed(&id),
            error => error,
        })?;
        tail.copy_to(self.journal).await?;
        Ok(tail)
    }

    /// Offers the transcript's new records. Returns whether they were taken, and not another node's.
    async fn offer(&self, tail: &mut Tail) -> Result<bool, JournalError> {
        let (id, page) = (tail.transcript.id().clone(), tail.transcript.write(Vec::new())?);
        if tail.is_closed {
            return Err(self.closed(&id));
        }
        check_size(&**self.cluster, "the answer", &page).map_err(JournalError::TooLarge)?;
        self.cluster.offer(&id, &page).await?;
        while !tail.has_caught_up() && !tail.has_strayed {
            tail.advance().await?;
        }
        if tail.has_strayed {
            return Ok(false);
        }
        tail.fresh.insert(0, page);
        tail.copy_to(self.journal).await?;
        Ok(true)
    }

    /// Tells of all but the `earlier` records.
    async fn follow(
        &self,
        mut tail: Tail,
        earlier: usize,
        interest: Interest,
        host: Option<&Host>,
    ) -> Result<Run, JournalError> {
        tail.copy_to(self.journal).await?;
        Ok(Follower::spawn(tail, self.journal.clone(), earlier, interest, host.cloned()))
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
