//! What a call may cost if its reply is never heard.
//!
//! A provider may bill a call that a timeout, a cancel or a crash cuts short. A crash leaves no time
//! to say so, and so under a budget each stake is journaled before its call is made.

use std::sync::{Mutex, MutexGuard, PoisonError};

use tokio::sync::{mpsc, oneshot};

use super::purse::Hold;
use crate::machine::{Input, Spend, TaskId};

/// A stake to journal, and the call that waits for that.
type Notice = (TaskId, Spend, oneshot::Sender<()>);

/// The stakes of one run's calls.
#[derive(Default)]
pub(crate) struct Stakes {
    ahead: Option<mpsc::UnboundedSender<Notice>>,
    /// Those whose calls were dropped, until the machine is told.
    lost: Mutex<Vec<(TaskId, Spend)>>,
}

/// A call that is under way. Unless it is settled, it counts as abandoned.
pub(super) struct Stake<'a> {
    stakes: &'a Stakes,
    open: Option<(TaskId, Spend)>,
    hold: Option<Hold<'a>>,
}

/// The driver's end: stakes that must be on disk before their calls go on.
#[derive(Default)]
pub(crate) struct Notices {
    receiver: Option<mpsc::UnboundedReceiver<Notice>>,
    waiting: Vec<oneshot::Sender<()>>,
}

impl Stakes {
    /// From now on, each call waits until its stake is taken from the notices and they are released.
    pub(crate) fn write_ahead(&mut self) -> Notices {
        let (sender, receiver) = mpsc::unbounded_channel();
        self.ahead = Some(sender);
        Notices { receiver: Some(receiver), waiting: Vec::new() }
    }

    /// Returns when the call may be made. One that is dropped before then has cost nothing.
    pub(super) async fn put_up<'a>(
        &'a self,
        task: TaskId,
        spend: Spend,
        hold: Option<Hold<'a>>,
    ) -> Stake<'a> {
        if let Some(ahead) = &self.ahead {
            let (release, released) = oneshot::channel();
            let _ = ahead.send((task, spend, release));
            let _ = released.await;
        }
        Stake { stakes: self, open: Some((task, spend)), hold }
    }

    pub(super) fn take_lost(&self, task: TaskId) -> Option<Spend> {
        self.lost().extract_if(.., |(lost, _)| *lost == task).next().map(|(_, spend)| spend)
    }

    /// What a machine must hear of the dropped calls before it is cancelled.
    pub(crate) fn take_all_lost(&self) -> impl Iterator<Item = Input> {
        let lost = std::mem::take(&mut *self.lost());
        lost.into_iter().map(|(task, spend)| Input::Staked { task, spend })
    }

    fn lost(&self) -> MutexGuard<'_, Vec<(TaskId, Spend)>> {
        self.lost.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Stake<'_> {
    /// The call has ended, and is known to have cost `charge`.
    pub(super) fn settle(mut self, charge: Spend) {
        self.open = None;
        self.pay(charge);
    }

    fn pay(&mut self, charge: Spend) {
        if let Some(hold) = self.hold.take() {
            hold.pay(charge);
        }
    }
}

impl Drop for Stake<'_> {
    fn drop(&mut self) {
        if let Some((task, spend)) = self.open {
            self.pay(spend);
            self.stakes.lost().push((task, spend));
        }
    }
}

impl Notices {
    /// The next stake whose call still waits. `None` at once if none is written ahead.
    pub(crate) async fn next(&mut self) -> Option<Input> {
        loop {
            let (task, spend, release) = self.receiver.as_mut()?.recv().await?;
            if !release.is_closed() {
                self.waiting.push(release);
                return Some(Input::Staked { task, spend });
            }
        }
    }

    /// Lets the calls go on whose stakes have been taken.
    pub(crate) fn release(&mut self) {
        self.waiting.clear();
    }
}
