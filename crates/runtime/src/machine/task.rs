//! Work that needs the world: from a task, to an effect, and back.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::frame::{FrameId, Product};
use super::role::Consultation;
use super::{Machine, Move};
use crate::effect::{Effect, Performed, Work};

/// Numbers a run's tasks in the order that they arise.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct TaskId(u32);

pub(super) struct Task {
    pub frame: FrameId,
    pub step: Arc<str>,
    pub job: Job,
    /// When its effect went out, on the run's working clock.
    pub issued: Duration,
}

pub(super) enum Job {
    Role(Box<Consultation>),
}

/// What a result means for its task.
pub(super) enum Progress {
    Done(Product),
    /// It takes another effect.
    Again,
    OverBudget,
    Failed(String),
}

/// Every task that is not done. One that is neither ready nor failed is in flight.
#[derive(Default)]
pub(super) struct Tasks {
    open: BTreeMap<TaskId, Task>,
    ready: VecDeque<TaskId>,
    failed: Vec<(TaskId, String)>,
    next: TaskId,
}

impl Tasks {
    pub(super) fn add(&mut self, task: Task) {
        self.open.insert(self.next, task);
        self.ready.push_back(self.next);
        self.next.0 += 1;
    }

    pub(super) fn any_in_flight(&self) -> bool {
        self.open.len() > self.ready.len() + self.failed.len()
    }

    pub(super) fn first_failure(&self) -> Option<&String> {
        self.failed.first().map(|(_, error)| error)
    }
}

impl Machine {
    /// An effect for each ready task that the budget has room for.
    pub(super) fn issue_effects(&mut self) -> Vec<Effect> {
        let mut effects = Vec::new();
        while let Some(&id) = self.tasks.ready.front().filter(|_| !self.ledger.is_spent) {
            let Some(mut task) = self.tasks.open.remove(&id) else { break };
            let limit = self.time_limit(&task);
            let work = match (&limit, &task.job) {
                (Some((Duration::ZERO, late)), _) => Some(Work::Refused(late.clone())),
                (_, Job::Role(consultation)) => {
                    self.consult(id, consultation, self.tasks.ready.len())
                }
            };
            task.issued = self.ledger.time;
            let step = task.step.clone();
            self.tasks.open.insert(id, task);
            let Some(work) = work else { break };
            self.tasks.ready.pop_front();
            effects.push(Effect { task: id, step, work, limit });
        }
        effects
    }

    /// The nearer of the step's `timeout` and the end of the time budget.
    fn time_limit(&self, task: &Task) -> Option<(Duration, Performed)> {
        let frame = &self[task.frame];
        let timeout = frame.visit.as_ref().and_then(|visit| {
            let timeout = frame.flow.step(visit.step).timeout?;
            let late = Performed::failed(format!(
                "it took longer than its `timeout` of {}",
                humantime::format_duration(timeout)
            ));
            Some((visit.began.saturating_add(timeout).saturating_sub(self.ledger.time), late))
        });
        let budget = self.ledger.time_left().map(|left| (left, Performed::OverBudget));
        budget.into_iter().chain(timeout).min_by_key(|(left, _)| *left)
    }

    /// Takes the result of a task's effect.
    pub(super) fn settle(&mut self, id: TaskId, result: Performed) {
        let Some(mut task) = self.tasks.open.remove(&id) else { return };
        self.ledger.release(id);
        let progress = match (result, &mut task.job) {
            (Performed::OverBudget, _) => Progress::OverBudget,
            (Performed::Failed { message, .. }, _) => Progress::Failed(message),
            (Performed::Replied(receipt), Job::Role(consultation)) => {
                self.hear(consultation, receipt, task.issued)
            }
            (Performed::Answered(answer), Job::Role(consultation)) => consultation.accept(answer),
        };
        match progress {
            Progress::Done(product) => return self.deliver(task.frame, product),
            Progress::Again => self.tasks.ready.push_back(id),
            Progress::OverBudget => {
                self.ledger.is_spent = true;
                self.tasks.ready.push_back(id);
            }
            Progress::Failed(cause) => {
                self.tasks.failed.push((id, format!("step `{}` failed: {cause}", task.step)))
            }
        }
        self.tasks.open.insert(id, task);
    }

    /// Hands a step the product of its work.
    pub(super) fn deliver(&mut self, frame: FrameId, product: Product) {
        if let Some(visit) = &mut self[frame].visit {
            visit.product = Some(product);
        }
        self.agenda.push_back(Move::Leave(frame));
    }
}
