//! Whoever is reading a run's events, if anyone is.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use tokio::sync::mpsc::UnboundedSender;

use crate::Event;

pub(crate) struct Watcher {
    events: Option<UnboundedSender<Event>>,
    /// The machine never hears of a transport retry, yet each one begins a new attempt.
    restarts: Mutex<BTreeMap<Arc<str>, u32>>,
}

impl Watcher {
    pub(crate) fn new(events: Option<UnboundedSender<Event>>) -> Self {
        Self { events, restarts: Mutex::default() }
    }

    pub(crate) fn is_watching(&self) -> bool {
        self.events.as_ref().is_some_and(|events| !events.is_closed())
    }

    pub(crate) fn send(&self, event: impl FnOnce() -> Event) {
        if let Some(events) = &self.events {
            // A reader who has left is no concern of the run's.
            let _ = events.send(event());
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
