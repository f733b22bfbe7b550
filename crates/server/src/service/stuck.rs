//! Interrupted runs that could not be taken up: why, and when to try again.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use redraft_runtime::{Interrupted, RunResult};
use tokio::time::Instant;

const FIRST_WAIT: Duration = Duration::from_secs(1);
const LONGEST_WAIT: Duration = Duration::from_mins(1);

#[derive(Default)]
pub(super) struct Stuck(BTreeMap<String, Setback>);

struct Setback {
    cause: String,
    at: Instant,
    wait: Duration,
}

impl Stuck {
    /// Notes a failed try, and doubles the wait. Returns whether the cause is news.
    pub(super) fn note(&mut self, id: &str, cause: &str) -> bool {
        let last = self.0.get(id);
        let is_news = last.is_none_or(|last| last.cause != cause);
        let wait = last.map_or(FIRST_WAIT, |last| LONGEST_WAIT.min(last.wait * 2));
        self.0.insert(id.to_owned(), Setback { cause: cause.to_owned(), at: Instant::now(), wait });
        is_news
    }

    /// Those of `interrupted` that are due a try. Runs that are no longer among them are forgotten.
    pub(super) fn due(&mut self, mut interrupted: Vec<Interrupted>) -> Vec<Interrupted> {
        let listed: BTreeSet<_> = interrupted.iter().map(|run| &run.id).collect();
        self.0.retain(|id, _| listed.contains(id));
        interrupted
            .retain(|run| self.0.get(&run.id).is_none_or(|last| last.at.elapsed() >= last.wait));
        interrupted
    }

    pub(super) fn remove(&mut self, id: &str) {
        self.0.remove(id);
    }

    pub(super) fn ids(&self) -> Vec<String> {
        self.0.keys().cloned().collect()
    }

    /// Gives a stuck run the cause as its `error`.
    pub(super) fn explain(&self, run: &mut RunResult) {
        if let Some(setback) = self.0.get(&*run.id).filter(|_| run.interrupted) {
            run.error = Some(setback.cause.clone());
        }
    }
}
