//! Whoever is reading a run's events, if anyone is.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use tokio::sync::mpsc::UnboundedSender;

use crate::Event;

/// How much of a run its caller wants to hear.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Interest {
    Nothing,
    /// Every event but the streamed text.
    Steps,
    Text,
}

pub(crate) struct Watcher {
    events: UnboundedSender<Event>,
    interest: Interest,
    /// The machine never hears of a transport retry, yet each one begins a new attempt.
    restarts: Mutex<BTreeMap<Arc<str>, u32>>,
}

impl Watcher {
    pub(crate) fn new(events: UnboundedSender<Event>, interest: Interest) -> Self {
        Self { events, interest, restarts: Mutex::default() }
    }

    pub(super) fn is_listening(&self) -> bool {
        self.interest != Interest::Nothing
    }

    pub(super) fn wants_text(&self) -> bool {
        self.interest == Interest::Text && !self.events.is_closed()
    }

    pub(crate) fn send(&self, event: impl FnOnce() -> Event) {
        if self.is_listening() {
            // A reader who has left is no concern of the run's.
            let _ = self.events.send(event());
        }
    }

    pub(super) fn note_restart(&self, step: &Arc<str>) {
        *self
            .restarts
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(step.clone())
            .or_default() += 1;
    }

    pub(super) fn restarts(&self, step: &str) -> u32 {
        self.restarts.lock().unwrap_or_else(PoisonError::into_inner).get(step).copied().unwrap_or(0)
    }
}
