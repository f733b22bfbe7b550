//! Following a run: from the log while it is in hand, and from the journal otherwise.

use std::collections::VecDeque;
use std::time::Duration;

use futures_util::{Stream, stream};
use redraft_runtime::{JournalError, RunResult, Status};

use super::Service;
use super::live::{Cursor, Numbered};

/// How often to look at a run that another process is at work on.
const POLL: Duration = Duration::from_millis(250);

struct Follower {
    service: Service,
    id: String,
    /// The number of the last stored event that it has, or has in `backlog`.
    after: u64,
    backlog: VecDeque<Numbered>,
    rest: Rest,
}

/// Where the events after the backlog will come from.
enum Rest {
    Log(Cursor),
    Journal,
    Nowhere,
}

impl Service {
    /// A run's events behind the stored one numbered `after`, until the run or the server stops.
    /// While anyone follows a run, its models stream.
    pub(crate) async fn follow(
        &self,
        id: &str,
        after: u64,
    ) -> Result<impl Stream<Item = Numbered> + Send + use<>, JournalError> {
        let (service, id) = (self.clone(), id.to_owned());
        let mut follower =
            Follower { service, id, after, backlog: VecDeque::new(), rest: Rest::Journal };
        follower.catch_up().await?;
        Ok(stream::unfold(follower, async |mut follower| Some((follower.next().await?, follower))))
    }

    /// Waits for a run to stop. It is still `running` if the server stops first.
    pub(crate) async fn wait(&self, id: &str) -> Result<RunResult, JournalError> {
        loop {
            if let Some(live) = self.live(id)
                && let Ok(result) = live.result.clone().wait_for(Option::is_some).await
                && let Some(result) = &*result
            {
                return Ok(result.clone());
            }
            let result = self.result(id).await?;
            if !self.expects_more(&result) {
                return Ok(result);
            }
            tokio::time::sleep(POLL).await;
        }
    }

    fn expects_more(&self, result: &RunResult) -> bool {
        let is_stuck = result.interrupted && result.error.is_some();
        result.status == Status::Running && !is_stuck && !self.is_stopping()
    }
}

impl Follower {
    async fn next(&mut self) -> Option<Numbered> {
        loop {
            if let Some(entry) = self.backlog.pop_front() {
                return Some(entry);
            }
            match &mut self.rest {
                Rest::Log(cursor) => return cursor.next().await,
                Rest::Nowhere => return None,
                Rest::Journal => {
                    tokio::time::sleep(POLL).await;
                    Box::pin(self.catch_up()).await.ok()?;
                }
            }
        }
    }

    async fn catch_up(&mut self) -> Result<(), JournalError> {
        let live = self.service.live(&self.id);
        let cursor = live.map(|live| Cursor::new(live.log.subscribe(), self.after));
        let until = cursor.as_ref().and_then(Cursor::earlier_events);
        self.rest = cursor.filter(|_| until.is_some()).map_or(Rest::Journal, Rest::Log);
        if until.is_some_and(|until| until <= self.after) {
            return Ok(());
        }
        let history = self.service.history(&self.id).await?;
        if until.is_none() && !self.service.expects_more(&history.result) {
            self.rest = Rest::Nowhere;
        }
        for (number, (_, event)) in (1..=until.unwrap_or(u64::MAX)).zip(history.events) {
            if number > self.after {
                self.backlog.push_back((Some(number), event));
                self.after = number;
            }
        }
        Ok(())
    }
}
