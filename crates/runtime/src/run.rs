//! A handle on a run that is under way.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use futures_util::Stream;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use crate::effect::Numbered;
use crate::{Error, Event, Outcome, RunResult};

/// A run that is under way, and the [`Stream`] of its events from the first.
///
/// The run never waits for its reader, and goes on if the handle is dropped.
#[derive(Debug)]
pub struct Run {
    id: Arc<str>,
    events: UnboundedReceiver<Numbered>,
    cancel: CancellationToken,
    driver: JoinHandle<RunResult>,
}

/// Cancels one run, from anywhere.
#[derive(Clone, Debug)]
pub struct Canceller(pub(crate) CancellationToken);

impl Canceller {
    /// Abandons the calls in flight, and stops the run as cancelled.
    pub fn cancel(&self) {
        self.0.cancel();
    }
}

impl Run {
    pub(crate) fn new(
        id: Arc<str>,
        events: UnboundedReceiver<Numbered>,
        cancel: CancellationToken,
        driver: JoinHandle<RunResult>,
    ) -> Self {
        Self { id, events, cancel, driver }
    }

    /// A handle on a run that has nothing to do but say where it stands.
    pub(crate) fn stopped(result: RunResult) -> Self {
        let (sender, events) = tokio::sync::mpsc::unbounded_channel();
        let _ =
            sender.send(Box::new((None, Event::RunStopped { result: Box::new(result.clone()) })));
        Self::new(
            result.id.clone(),
            events,
            CancellationToken::new(),
            tokio::spawn(async { result }),
        )
    }

    /// The run's id.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// A way to cancel the run.
    pub fn canceller(&self) -> Canceller {
        Canceller(self.cancel.clone())
    }

    /// The next event, or `None` once there will be no more.
    pub async fn next_event(&mut self) -> Option<Event> {
        self.next_numbered().await.map(|(_, event)| event)
    }

    /// The next event, with its number if it is stored. That is its place in
    /// [`History::events`](crate::History::events), from 1, and so holds across processes.
    pub async fn next_numbered(&mut self) -> Option<(Option<u64>, Event)> {
        self.events.recv().await.map(|next| *next)
    }

    /// Waits for the run to stop. Failing and being cancelled are errors.
    pub async fn outcome(self) -> Result<Outcome, Error> {
        self.result().await?.try_into()
    }

    /// Waits for the run to stop, however it does.
    pub async fn result(self) -> Result<RunResult, Error> {
        // With nobody left to read them, answers need no longer be streamed.
        drop(self.events);
        Ok(self.driver.await?)
    }
}

impl Stream for Run {
    type Item = Event;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Event>> {
        self.events.poll_recv(context).map(|next| next.map(|next| next.1))
    }
}
