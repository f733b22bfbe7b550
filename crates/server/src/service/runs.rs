//! Starting, resuming and cancelling runs.

use std::sync::Arc;

use redraft_runtime::{Answer, Budget, Error, Flow, JournalError, Run, RunResult, Start, Status};
use serde_json::{Map, Value};
use tokio::sync::{OwnedSemaphorePermit, watch};

use super::live::{Live, Log};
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
    pub more: u32,
    pub budget: Budget,
    /// As for an [`Order`].
    pub streams: bool,
}

impl Service {
    /// Returns the run's id once it is stored.
    pub(crate) async fn start(&self, flow: &Flow, order: Order) -> Result<Arc<str>, ApiError> {
        let name = flow.graph().name();
        let inputs = flow.graph().inputs().accept(order.inputs.into())?;
        let key =
            order.key.map(|key| serde_json::json!([self.0.host.name(), name, key]).to_string());
        // Before the queue is looked at, since a repeat takes no room.
        if let Some(id) = self.started_with(key.as_deref(), &inputs).await? {
            return Ok(id);
        }
        let (room, log) = (self.room()?, watch::Sender::default());
        let mut start = self.runtime().start(flow, inputs.clone().into(), Budget::default());
        if let Some(key) = &key {
            start = start.key(key);
        }
        match start.on(&self.0.host).text_while(is_followed(&log, order.streams)).await {
            Ok(run) => Ok(self.hold(run, name.clone(), log, Some(room)).await),
            Err(Error::Journal(error @ JournalError::Exists { .. })) => {
                self.started_with(key.as_deref(), &inputs).await?.ok_or_else(|| error.into())
            }
            Err(error) => Err(error.into()),
        }
    }

    async fn started_with(
        &self,
        key: Option<&str>,
        inputs: &Map<String, Value>,
    ) -> Result<Option<Arc<str>>, ApiError> {
        let Some(id) = key.map(Start::id_for) else { return Ok(None) };
        match self.history(&id).await {
            Ok(history) if history.inputs == *inputs => Ok(Some(id)),
            Ok(_) => {
                let message = format!("this key started run {id}, which has other inputs");
                Err(ApiError::new(Code::KeyReused, message).at("Idempotency-Key"))
            }
            Err(JournalError::NoSuchRun(_)) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    /// Goes on with a run of a flow that is still served. Returns once that is stored.
    pub(crate) async fn resume(&self, id: &str, with: Continuation) -> Result<(), ApiError> {
        let RunResult { flow, status, interrupted, .. } = self.result(id).await?;
        if status == Status::Running && !interrupted {
            return Err(ApiError::new(Code::Conflict, "the run has not stopped"));
        }
        // Whoever answers may not have seen that, and must not undo it by the way.
        if status == Status::Cancelled && with.answer.is_some() {
            let message = "the run was cancelled; resume it to be asked again";
            return Err(ApiError::new(Code::StaleAnswer, message).at("question"));
        }
        self.flow(&flow)?;
        Ok(self.go_on(id, flow, with, Some(self.room()?)).await?)
    }

    pub(super) async fn go_on(
        &self,
        id: &str,
        flow: Arc<str>,
        with: Continuation,
        room: Option<OwnedSemaphorePermit>,
    ) -> Result<(), Error> {
        let log = watch::Sender::default();
        let mut resume = self.runtime().resume(id).more(with.more).budget(with.budget);
        if let Some((question, answer)) = with.answer {
            resume = resume.answer(question, answer);
        }
        let run = resume.on(&self.0.host).text_while(is_followed(&log, with.streams)).await?;
        self.hold(run, flow, log, room).await;
        Ok(())
    }

    /// Cancels a run that is queued, at work or waiting, and returns it as it then stands.
    pub(crate) async fn cancel(&self, id: &str) -> Result<RunResult, ApiError> {
        let mut result = match self.live(id) {
            Some(live) => {
                live.canceller.cancel();
                self.wait(id).await?
            }
            None => self.result(id).await?,
        };
        if matches!(result.status, Status::Running | Status::Waiting) {
            result = self.runtime().cancel(id).await?;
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
        let room = self.0.room.clone().try_acquire_owned();
        room.map_err(|_| ApiError::new(Code::QueueFull, "the queue is full; try again later"))
    }

    /// Keeps a run's log until the run stops.
    async fn hold(
        &self,
        mut run: Run,
        flow: Arc<str>,
        log: watch::Sender<Log>,
        room: Option<OwnedSemaphorePermit>,
    ) -> Arc<str> {
        let (id, service) = (Arc::<str>::from(run.id()), self.clone());
        let (held, is_held) = tokio::sync::oneshot::channel();
        let key = id.clone();
        self.0.tasks.spawn(async move {
            // A run that had nothing to do stores nothing, and is not taken in hand.
            let Some(first @ (Some(_), _)) = run.next_numbered().await else { return };
            log.send_modify(|log| log.push(first));
            let (ended, result) = watch::channel(None);
            let live = Arc::new(Live { log, result, canceller: run.canceller() });
            lock(&service.0.live).insert(key.clone(), live.clone());
            let _ = held.send(());
            while let Some(entry) = run.next_numbered().await {
                service.0.metrics.count_event(&flow, &entry.1);
                live.log.send_modify(|log| log.push(entry));
            }
            let result = run.result().await.inspect(log_stop).ok();
            drop(room);
            service.let_go(&key, &live);
            live.log.send_modify(|log| log.is_closed = true);
            ended.send_replace(result);
        });
        let _ = is_held.await;
        id
    }

    fn let_go(&self, id: &str, live: &Arc<Live>) {
        let mut runs = lock(&self.0.live);
        // It may have been resumed already.
        if runs.get(id).is_some_and(|current| Arc::ptr_eq(current, live)) {
            runs.remove(id);
        }
    }
}

fn is_followed(log: &watch::Sender<Log>, always: bool) -> impl Fn() -> bool + use<> {
    let log = log.clone();
    move || always || !log.is_closed()
}

fn log_stop(result: &RunResult) {
    tracing::info!(
        run = &*result.id,
        flow = &*result.flow,
        status = %result.status,
        reason = result.reason.map(tracing::field::display),
        approved = result.approved,
        calls = result.usage.calls,
        millis = result.millis,
        "{}",
        if result.interrupted { "run left for the next server" } else { "run stopped" }
    );
}
