//! Work that needs the world: from a task, to an effect, and back.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::frame::{FrameId, Product};
use super::human::Asking;
use super::role::Consultation;
use super::{Machine, Move};
use crate::Event;
use crate::effect::{Effect, Performed, Work};

/// Numbers a run's tasks in the order that they arise.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub(crate) struct TaskId(u32);

impl fmt::Display for TaskId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

pub(super) struct Task {
    pub frame: FrameId,
    pub step: Arc<str>,
    pub job: Job,
    /// When its effect went out, on the run's working clock.
    pub issued: Duration,
}

pub(super) enum Job {
    Role(Box<Consultation>),
    Human(Asking),
}

/// What a result means for its task.
pub(super) enum Progress {
    Done(Product),
    /// It takes another effect.
    Again,
    OverBudget,
    Failed(String),
}

/// Every task that is not done. One that is in none of the three sets is in flight.
#[derive(Default)]
pub(super) struct Tasks {
    open: BTreeMap<TaskId, Task>,
    ready: BTreeSet<TaskId>,
    waiting: BTreeSet<TaskId>,
    failed: IndexMap<TaskId, String>,
    next: TaskId,
}

impl Tasks {
    fn queue(&mut self, id: TaskId, job_is_human: bool) {
        if job_is_human { &mut self.waiting } else { &mut self.ready }.insert(id);
    }

    pub(super) fn any_in_flight(&self) -> bool {
        self.open.len() > self.ready.len() + self.waiting.len() + self.failed.len()
    }

    pub(super) fn first_failure(&self) -> Option<&String> {
        self.failed.values().next()
    }

    pub(super) fn waiting(&self) -> impl Iterator<Item = (TaskId, &Task)> {
        self.waiting.iter().filter_map(|id| Some((*id, self.open.get(id)?)))
    }

    pub(super) fn is_open(&self, id: TaskId) -> bool {
        self.open.contains_key(&id)
    }

    /// Readies whatever was in flight, and gives whatever failed a fresh start.
    pub(super) fn retry_all(&mut self, now: Timestamp) {
        for (id, _) in std::mem::take(&mut self.failed) {
            match self.open.get_mut(&id).map(|task| &mut task.job) {
                Some(Job::Role(consultation)) => consultation.start_afresh(),
                Some(Job::Human(asking)) => asking.since = now,
                None => {}
            }
        }
        let open: Vec<_> =
            self.open.iter().map(|(id, task)| (*id, matches!(task.job, Job::Human(_)))).collect();
        for (id, is_human) in open {
            self.queue(id, is_human);
        }
    }

    /// Drops a frame's tasks.
    pub(super) fn withdraw(&mut self, frame: FrameId) {
        self.open.retain(|_, task| task.frame != frame);
        self.ready.retain(|id| self.open.contains_key(id));
        self.waiting.retain(|id| self.open.contains_key(id));
        self.failed.retain(|id, _| self.open.contains_key(id));
    }
}

impl Machine {
    pub(super) fn add_task(&mut self, task: Task) {
        let id = self.tasks.next;
        self.tasks.next.0 += 1;
        let question = self.question(id, &task);
        self.tasks.queue(id, question.is_some());
        self.events.extend(question.map(|question| Event::Asked { question }));
        self.tasks.open.insert(id, task);
    }

    /// An effect for each ready task that the budget has room for. A replay skips this: it is the
    /// only part of the machine that depends on prices, or on the wording of a prompt.
    pub(super) fn issue_effects(&mut self) -> Vec<Effect> {
        let mut effects = Vec::new();
        while let Some(&id) = self.tasks.ready.first().filter(|_| !self.ledger.is_spent) {
            let Some(mut task) = self.tasks.open.remove(&id) else { break };
            let limit = self.time_limit(&task);
            let work = match (&limit, &task.job) {
                (Some((Duration::ZERO, late)), _) => Some(Work::Refused(late.clone())),
                (_, Job::Role(consultation)) => {
                    self.consult(id, consultation, self.tasks.ready.len())
                }
                (_, Job::Human(_)) => None,
            };
            task.issued = self.ledger.time;
            let step = task.step.clone();
            self.tasks.open.insert(id, task);
            let Some(work) = work else { break };
            self.tasks.ready.remove(&id);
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
            Some((visit.timed_from.saturating_add(timeout).saturating_sub(self.ledger.time), late))
        });
        let budget = self.ledger.time_left().map(|left| (left, Performed::OverBudget));
        budget.into_iter().chain(timeout).min_by_key(|(left, _)| *left)
    }

    /// Takes the result of a task's effect.
    pub(super) fn settle(&mut self, id: TaskId, result: &Performed) {
        let Some(mut task) = self.tasks.open.remove(&id) else { return };
        self.ledger.release(id);
        let progress = match (result, &mut task.job) {
            (Performed::OverBudget, _) => Progress::OverBudget,
            (Performed::Failed { message, .. }, _) => Progress::Failed(message.clone()),
            (Performed::Replied(receipt), Job::Role(consultation)) => {
                self.hear(consultation, receipt, task.issued)
            }
            (Performed::Answered(answer), Job::Role(consultation)) => {
                consultation.accept(answer.clone())
            }
            (_, Job::Human(_)) => Progress::Failed("only a person can answer it".to_owned()),
        };
        self.tasks.open.insert(id, task);
        self.advance(id, progress);
    }

    pub(super) fn advance(&mut self, id: TaskId, progress: Progress) {
        let Some(Task { frame, step, .. }) = self.tasks.open.get(&id) else { return };
        let frame = *frame;
        self.tasks.ready.remove(&id);
        self.tasks.waiting.remove(&id);
        match progress {
            Progress::Done(product) => {
                self.tasks.open.remove(&id);
                self.deliver(frame, product);
            }
            Progress::Again | Progress::OverBudget => {
                self.ledger.is_spent |= matches!(progress, Progress::OverBudget);
                self.tasks.ready.insert(id);
            }
            Progress::Failed(cause) => {
                drop(self.tasks.failed.insert(id, format!("step `{step}` failed: {cause}")))
            }
        }
    }

    /// Hands a step the product of its work.
    pub(super) fn deliver(&mut self, frame: FrameId, product: Product) {
        if let Some(visit) = &mut self[frame].visit {
            visit.product = Some(product);
        }
        self.agenda.push_back(Move::Leave(frame));
    }
}
