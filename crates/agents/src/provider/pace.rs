//! When the callers of one model may start their requests.

use std::num::NonZeroU32;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use tokio::time::{Instant, sleep_until};

pub(super) struct Pace {
    /// The least time between two starts. Providers enforce a minute's limit by the second, so
    /// requests are spread out and not sent in a burst.
    gap: Duration,
    next_start: Mutex<Instant>,
    /// Callers wait in order, and one that is dropped takes up no turn.
    queue: tokio::sync::Mutex<()>,
}

impl Pace {
    pub(super) fn new(requests_per_minute: Option<NonZeroU32>) -> Self {
        Self {
            gap: requests_per_minute.map_or(Duration::ZERO, |n| Duration::from_mins(1) / n.get()),
            next_start: Mutex::new(Instant::now()),
            queue: tokio::sync::Mutex::default(),
        }
    }

    /// Holds every caller back for `wait`.
    pub(super) fn pause(&self, wait: Duration) {
        let mut next_start = self.next_start.lock().unwrap_or_else(PoisonError::into_inner);
        *next_start = (*next_start).max(Instant::now() + wait);
    }

    /// Returns when the caller may start a request.
    pub(super) async fn turn(&self) {
        if self.gap.is_zero() && self.held_until().is_none() {
            return;
        }
        let _first_in_line = self.queue.lock().await;
        while let Some(start) = self.held_until() {
            sleep_until(start).await;
        }
        self.pause(self.gap);
    }

    fn held_until(&self) -> Option<Instant> {
        let next_start = *self.next_start.lock().unwrap_or_else(PoisonError::into_inner);
        (next_start > Instant::now()).then_some(next_start)
    }
}
