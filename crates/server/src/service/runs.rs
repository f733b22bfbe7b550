//! Starting, resuming and cancelling runs.

use std::sync::Arc;

use redraft_runtime::{Answer, Budget, Error, Flow, JournalError, Reason, RunResult, Status};
use serde_json::{Map, Value};
use tokio::sync::{OwnedSemaphorePermit, watch};
use tracing::Instrument;

use super::holding::is_followed;
use super::{Service, lock};
use crate::error::{ApiError, Code};

/// A run to start.
#[derive(Default)]
pub(crate) struct Order {
    pub inputs: Map<String, Value>,
    /// The same key gives the same run.
    pub key: Option<String>,
    /// Whether its models stream even before anyone follows it.
    pub streams: bool,
}

/// What a run goes on with.
#[derive(Default)]
pub(crate) struct Continuation {
    /// A question's id, and its answer.
    pub answer: Option<(String, Answer)>,
    /// How many calls the run had made when the caller saw it.
    pub seen_calls: Option<u64>,
    pub more: u32,
    pub budget: Budget,
    /// As for an [`Order`].
    pub streams: bool,
}

impl Service {
    /// Returns the run's id once it is stored.
    pub(crate) async fn start(&self, flow: &Flow, order: Order) -> Result<Arc<str>, ApiError> {
        let (service, flow) = (self.clone(), flow.clone());
        self.see_through(async move { service.admit(&flow, order).await }).await
    }

    /// A handler is dropped when its client hangs up, which must not part a stored run from its permit.
    async fn see_through<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T, ApiError>> + Send + 'static,
    ) -> Result<T, ApiError> {
        self.0.tasks.spawn(work.in_current_span()).await.map_err(Error::from)?
    }

    async fn admit(&self, flow: &Flow, order: Order) -> Result<Arc<str>, ApiError> {
        let (name, sent) = (flow.graph().name(), order.inputs);
        let key = order.key.map(|key| self.own_key(flow, &key));
        // Before the queue is looked at, since a repeat takes no room.
        if let Some(id) = self.started_with(key.as_deref(), &sent).await? {
            return Ok(id);
        }
        let inputs = flow.graph().accept(sent.clone().into())?;
        let (room, log) = (self.room()?, watch::Sender::default());
        let mut start = self.runtime().start(flow, inputs.into(), Budget::default());
        if let Some(key) = &key {
            start = start.key(key);
        }
        match start.on(&self.0.host).text_while(is_followed(&log, order.streams)).await {
            Ok(run) => {
                let id = run.id().into();
                self.hold(run, name.clone(), log, Some(room)).await;
                Ok(id)
            }
            Err(Error::Journal(error @ JournalError::Exists { .. })) => {
                self.started_with(key.as_deref(), &sent).await?.ok_or_else(|| error.into())
            }
            Err(error) => Err(error.into()),
        }
    }

    /// Goes on with a run of a flow that is still served. Returns once that is stored.
    pub(crate) async fn resume(&self, id: &str, with: Continuation) -> Result<(), ApiError> {
        let (service, id) = (self.clone(), id.to_owned());
        self.see_through(async move { service.readmit(&id, with).await }).await
    }

    async fn readmit(&self, id: &str, with: Continuation) -> Result<(), ApiError> {
        let RunResult { flow, status, interrupted, .. } = self.result(id).await?;
        if status == Status::Running && !interrupted {
            return Err(ApiError::new(Code::Conflict, "the run has not stopped"));
        }
        // Whoever answers may not have seen that, and must not undo it by the way.
        if status == Status::Cancelled && with.answer.is_some() {
            let message = "the run was cancelled; resume it to be asked again";
            return Err(ApiError::new(Code::StaleAnswer, message).at("question"));
        }
        if self.flow(&flow).is_err() {
            let message = format!(
                "the run's flow `{flow}` is no longer served; restore its file, and try again"
            );
            return Err(ApiError::new(Code::Conflict, message));
        }
        self.takes_runs()?;
        // A person's answer is never turned away for want of room.
        let room = if with.answer.is_some() { self.spare_room() } else { Some(self.room()?) };
        if self.go_on(id, flow, with, room).await? {
            return Ok(());
        }
        let message = format!("that changed nothing: {}", need(&self.result(id).await?));
        Err(ApiError::new(Code::Conflict, message))
    }

    /// Returns whether the run had anything to do.
    pub(super) async fn go_on(
        &self,
        id: &str,
        flow: Arc<str>,
        with: Continuation,
        room: Option<OwnedSemaphorePermit>,
    ) -> Result<bool, Error> {
        let log = watch::Sender::default();
        let mut resume = self.runtime().resume(id).more(with.more).budget(with.budget);
        if let Some((question, answer)) = with.answer {
            resume = resume.answer(question, answer);
        }
        if let Some(calls) = with.seen_calls {
            resume = resume.seen_calls(calls);
        }
        let run = resume.on(&self.0.host).text_while(is_followed(&log, with.streams)).await?;
        lock(&self.0.stuck).remove(id);
        Ok(self.hold(run, flow, log, room).await)
    }

    /// Cancels a run that has not completed, and returns it as it then stands.
    pub(crate) async fn cancel(&self, id: &str) -> Result<RunResult, ApiError> {
        let mut result = match self.live(id) {
            Some(live) => {
                live.canceller.cancel();
                self.wait(id).await?
            }
            None => self.result(id).await?,
        };
        if !matches!(result.status, Status::Completed | Status::Cancelled) {
            result = self.runtime().cancel(id).await?;
            lock(&self.0.stuck).remove(id);
        }
        match result.status {
            Status::Cancelled => Ok(result),
            status => Err(ApiError::new(Code::Conflict, format!("the run is already {status}"))),
        }
    }

    pub(crate) fn takes_runs(&self) -> Result<(), ApiError> {
        if self.is_stopping() {
            return Err(ApiError::new(Code::Stopping, "the server is stopping"));
        }
        Ok(())
    }

    fn room(&self) -> Result<OwnedSemaphorePermit, ApiError> {
        self.takes_runs()?;
        let room = self.spare_room();
        room.ok_or_else(|| ApiError::new(Code::QueueFull, "the queue is full; try again later"))
    }

    pub(super) fn spare_room(&self) -> Option<OwnedSemaphorePermit> {
        self.0.room.clone().try_acquire_owned().ok()
    }
}

/// What a stopped run must be given to go on.
fn need(run: &RunResult) -> &'static str {
    match run.status {
        Status::Completed => "the run is already completed",
        Status::Waiting => "the run needs a `question` with `approve`, `edit` or `reject`",
        _ if run.spent_budget.is_some() => "the run needs a higher `budget`",
        _ if run.reason.is_some_and(Reason::is_spent_loop) => "the run needs `more` rounds",
        _ => "the run has no way on; cancel it, or start another",
    }
}
