//! Stands in for the driver on a node: mirrors a run while workers do it, and tells its events.

use std::time::Duration;

use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::RETRY_WAIT;
use super::node::Node;
use super::tail::Tail;
use crate::effect::{Interest, Loan, Watcher};
use crate::{Event, Host, JournalError, Run, RunResult, Status};

/// How long a cancel waits for a worker. The cluster holds it for the next, if none comes.
const CANCEL_PATIENCE: Duration = Duration::from_secs(15);

pub(super) struct Follower {
    tail: Tail,
    node: Node,
    /// The run's part of its batch's budget.
    loan: Option<Loan>,
    watcher: Watcher,
    /// How many records have been told of, and how many events those hold.
    told: usize,
    events: u64,
}

impl Follower {
    pub(super) fn spawn(
        tail: Tail,
        node: Node,
        loan: Option<Loan>,
        told: usize,
        interest: Interest,
        host: Option<Host>,
    ) -> Run {
        let (sender, receiver) = mpsc::unbounded_channel();
        let (id, cancel) = (tail.transcript.id().clone(), CancellationToken::new());
        let earlier = &tail.transcript.records[..told];
        let events = earlier.iter().map(|record| record.events.len() as u64).sum();
        let follower =
            Self { tail, node, loan, watcher: Watcher::new(sender, interest), told, events };
        Run::new(id, receiver, cancel.clone(), tokio::spawn(follower.run(cancel, host)))
    }

    async fn run(mut self, cancel: CancellationToken, host: Option<Host>) -> RunResult {
        let (cluster, id) = (self.tail.cluster.clone(), self.tail.transcript.id().clone());
        let unheard_cancel = async {
            cancel.cancelled().await;
            while let Err(error) = cluster.cancel(&id).await {
                tracing::warn!(run = &*id, %error, "the cancel is sent again");
                tokio::time::sleep(RETRY_WAIT).await;
            }
            tokio::time::sleep(CANCEL_PATIENCE).await;
        };
        let (status, error) = tokio::select! {
            stopped = self.until_stopped(&cancel) => match stopped {
                Ok(result) => return result,
                Err(error) => (Status::Failed, Some(format!("it cannot be followed: {error}"))),
            },
            () = unheard_cancel => (Status::Cancelled, None),
            Some(()) = async { host.as_ref()?.lets_go(false).await; Some(()) } => {
                return RunResult { interrupted: true, ..self.tail.transcript.result() };
            }
        };
        let result = RunResult { status, error, ..self.tail.transcript.result() };
        self.watcher.send(|| Event::RunStopped { result: Box::new(result.clone()) });
        result
    }

    async fn until_stopped(
        &mut self,
        cancel: &CancellationToken,
    ) -> Result<RunResult, JournalError> {
        loop {
            // Resuming it may read as far as its next stop, and then there is nothing to wait for.
            while let Some(result) = self.tell() {
                if !self.goes_on(cancel).await {
                    return Ok(result);
                }
            }
            match self.tail.advance().await {
                // The run goes on without this node, so an outage is only waited out.
                Err(error @ JournalError::Cluster(_)) => {
                    tracing::warn!(run = &**self.tail.transcript.id(), %error, "waiting");
                    tokio::time::sleep(RETRY_WAIT).await;
                }
                other => other?,
            }
            if self.tail.has_strayed {
                return Err(JournalError::Cluster("its history was rewritten".to_owned()));
            }
            self.tail.copy_to(self.node.journal()).await?;
        }
    }

    /// Repays a stopped run's loan, and resumes it if it only needs a larger one and can have it.
    async fn goes_on(&mut self, cancel: &CancellationToken) -> bool {
        let Some(loan) = self.loan.take() else { return false };
        let spent = self.tail.transcript.stretch.spent;
        if !self.tail.transcript.needs_allowance() {
            loan.repay(spent);
            return false;
        }
        self.loan = cancel.run_until_cancelled(loan.renew(spent)).await.flatten();
        let Some(loan) = &self.loan else { return false };
        self.node.top_up(&mut self.tail, loan.allowance).await.unwrap_or_else(|error| {
            tracing::warn!(run = &**self.tail.transcript.id(), %error, "it cannot go on");
            false
        })
    }

    /// Passes on the new events as far as the first stop, and returns the result there.
    fn tell(&mut self) -> Option<RunResult> {
        let transcript = &self.tail.transcript;
        for record in &transcript.records[self.told..] {
            self.told += 1;
            let stopped = record.stop().map(|_| transcript.result_after(self.told));
            for event in &record.events {
                self.events += 1;
                self.watcher.send_numbered(Some(self.events), || match (event, &stopped) {
                    // As it is stored, it lacks the path.
                    (Event::RunStopped { .. }, Some(result)) => {
                        Event::RunStopped { result: Box::new(result.clone()) }
                    }
                    _ => event.clone(),
                });
            }
            if stopped.is_some() {
                return stopped;
            }
        }
        None
    }
}
