//! Calls whose replies will never be heard. Each is charged what was staked on it.

use super::{Machine, Spend, TaskId};
use crate::{Event, Usage};

impl Machine {
    pub(super) fn forfeit(&mut self, task: TaskId, stake: Spend) {
        self.ledger.charge(stake, Usage::abandoned());
        let step = self.tasks.step_of(task).cloned().unwrap_or_default();
        self.events.push(Event::CallAbandoned { step, tokens: stake.tokens, usd: stake.usd });
    }

    /// Gives up the calls that were under way at a cancel or a crash.
    pub(super) fn forfeit_all(&mut self) {
        for (task, stake) in std::mem::take(&mut self.stakes) {
            self.forfeit(task, stake);
        }
    }
}
