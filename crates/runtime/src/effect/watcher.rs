//! Whoever is reading a run's events, if anyone is.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use tokio::sync::mpsc::UnboundedSender;

use crate::Event;

/// How much of a run its caller wants to hear.
#[derive(Default)]
pub(crate) enum Interest {
    #[default]
    Nothing,
    /// Every event but the streamed text.
    Steps,
    Text,
    /// Every event, with the text of the calls that begin while this says yes.
    TextWhile(Box<dyn Fn() -> bool + Send + Sync>),
}

/// An event, and its number if it is stored.
/// Boxed, since a channel makes room for 32 at a time, in every run.
pub(crate) type Numbered = Box<(Option<u64>, Event)>;

#[derive(Default)]
pub(crate) struct Watcher {
    events: Option<UnboundedSender<Numbered>>,
    interest: Interest,
    /// The machine never hears of a transport retry, yet each one begins a new attempt.
    restarts: Mutex<BTreeMap<Arc<str>, u32>>,
}

impl Watcher {
    pub(crate) fn new(events: UnboundedSender<Numbered>, interest: Interest) -> Self {
        let events = (!matches!(interest, Interest::Nothing)).then_some(events);
        Self { events, interest, restarts: Mutex::default() }
    }

    pub(super) fn is_listening(&self) -> bool {
        self.events.is_some()
    }

    pub(super) fn wants_text(&self) -> bool {
        self.events.as_ref().is_some_and(|events| !events.is_closed())
            && match &self.interest {
                Interest::Nothing | Interest::Steps => false,
                Interest::Text => true,
                Interest::TextWhile(is_wanted) => is_wanted(),
            }
    }

    /// Passes on an event that is not stored.
    pub(crate) fn send(&self, event: impl FnOnce() -> Event) {
        self.send_numbered(None, event);
    }

    pub(crate) fn send_numbered(&self, number: Option<u64>, event: impl FnOnce() -> Event) {
        if let Some(events) = &self.events {
            // A reader who has left is no concern of the run's.
            let _ = events.send(Box::new((number, event())));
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
