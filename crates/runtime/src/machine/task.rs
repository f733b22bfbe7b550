//! Work that needs the world: from a task, to an effect, and back.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use jiff::Timestamp;
use redraft_agents::{Image, ModelErrorKind};
use redraft_graph::{Findings, Message, Sending, Step, Variable};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Machine;
use super::board::Board;
use super::check::verdict_with_command;
use super::frame::{FrameId, Post, Product};
use super::human::Asking;
use super::role::Consultation;
use crate::Event;
use crate::effect::{COMMAND_TIMEOUT, Delivery, Effect, Execution, Performed, Work};

/// A call that is cut short under a budget is made this many times in all, and charged for each.
const MOST_UNHEARD: u32 = 3;

/// Numbers a run's tasks in the order that they arise.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub(crate) struct TaskId(u32);

impl TaskId {
    /// The alerter's effect, which belongs to no task.
    pub(crate) const ALERT: Self = Self(u32::MAX);
}

impl fmt::Display for TaskId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

pub(super) struct Task {
    pub post: Post,
    pub step: Arc<str>,
    pub job: Job,
    /// When its effect went out, on the run's working clock.
    pub issued: Duration,
    /// How its model failed, if that was its last result.
    error_kind: Option<ModelErrorKind>,
    /// How many of its calls in a row were cut short.
    unheard: u32,
}

pub(super) enum Job {
    Role(Box<Consultation>),
    Human(Asking),
    /// A check's command, and what the rest of the check has found.
    Command(Box<(Execution, Findings)>),
    Send(Arc<Sending>, BTreeMap<Variable, Value>),
    /// Until this time of day, however often the run is restarted.
    Sleep(Timestamp),
    /// Work that is done already, and goes out only so that the clock is read.
    Timing(Box<Product>),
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
    /// Boxed, since a map makes room for eleven at a time, in every run.
    open: BTreeMap<TaskId, Box<Task>>,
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

    pub(super) fn any_at_work(&self) -> bool {
        self.open.iter().any(|(id, task)| {
            !matches!(task.job, Job::Human(_) | Job::Sleep(_)) && !self.failed.contains_key(id)
        })
    }

    pub(super) fn first_failure(&self) -> Option<&String> {
        self.failed.values().next()
    }

    pub(super) fn first_error_kind(&self) -> Option<ModelErrorKind> {
        self.failed.keys().find_map(|id| self.open.get(id)?.error_kind)
    }

    pub(super) fn waiting(&self) -> impl Iterator<Item = (TaskId, &Task)> {
        self.waiting.iter().filter_map(|id| Some((*id, &**self.open.get(id)?)))
    }

    pub(super) fn step_of(&self, id: TaskId) -> Option<&Arc<str>> {
        self.open.get(&id).map(|task| &task.step)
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
                _ => {}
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
        self.open.retain(|_, task| task.post.frame != frame);
        self.ready.retain(|id| self.open.contains_key(id));
        self.waiting.retain(|id| self.open.contains_key(id));
        self.failed.retain(|id, _| self.open.contains_key(id));
    }
}

impl Machine {
    pub(super) fn add_task(&mut self, post: Post, step: &Step, job: Job) {
        let task = Task {
            post,
            step: self[post.frame].name(step),
            job,
            issued: self.ledger.time,
            error_kind: None,
            unheard: 0,
        };
        let id = self.tasks.next;
        self.tasks.next.0 += 1;
        let question = self.question(id, &task);
        self.tasks.queue(id, question.is_some());
        self.events.extend(question.map(|question| Event::Asked { question }));
        self.tasks.open.insert(id, task.into());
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
                (_, Job::Role(consultation)) => self.consult(id, consultation),
                (_, Job::Command(job)) => Some(Work::Command(Box::new(job.0.clone()))),
                (_, Job::Send(sending, values)) => Some(Work::Send(Box::new(Delivery {
                    step: task.step.clone(),
                    sending: sending.clone(),
                    values: values.clone(),
                    images: self.attachments(sending, &self[task.post.frame].board),
                    key: format!("{}-{id}", self.id),
                }))),
                (_, Job::Sleep(until)) => {
                    Some(Work::Sleep(until.duration_since(self.now).try_into().unwrap_or_default()))
                }
                (_, Job::Timing(_)) => Some(Work::Refused(Performed::Answered(Value::Null))),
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

    pub(super) fn attachments(&self, sending: &Sending, board: &Board) -> Vec<Image> {
        self.images.within(board.draft().filter(|_| matches!(sending.message, Message::Email(_))))
    }

    /// The nearest of the time budget's end and the `timeout` of each step that the task is within.
    fn time_limit(&self, task: &Task) -> Option<(Duration, Performed)> {
        let posts = std::iter::successors(Some(task.post), |post| self[post.frame].parent);
        let timeouts = posts.filter_map(|post| {
            let visit = self[post.frame].visit.as_ref()?;
            let step = self[post.frame].flow.step(visit.step);
            let timeout =
                step.timeout.into_iter().chain(step.workers().get(post.worker)?.timeout).min()?;
            Some((
                visit.timed_from.saturating_add(timeout).saturating_sub(self.ledger.time),
                timeout,
            ))
        });
        let unset =
            matches!(task.job, Job::Command(_)).then_some((COMMAND_TIMEOUT, COMMAND_TIMEOUT));
        let timeout = timeouts.min().or(unset).map(|(left, timeout)| (left, timed_out(timeout)));
        let budget = self.ledger.time_left().filter(|_| !matches!(task.job, Job::Sleep(_)));
        budget
            .map(|left| (left, Performed::OverBudget))
            .into_iter()
            .chain(timeout)
            .min_by_key(|(left, _)| *left)
    }

    /// Takes the result of a task's effect.
    pub(super) fn settle(&mut self, id: TaskId, result: &Performed) {
        self.stakes.remove(&id);
        if let Performed::Abandoned { stake, result } = result {
            self.forfeit(id, *stake);
            return self.settle(id, result);
        }
        let Some(mut task) = self.tasks.open.remove(&id) else { return };
        self.ledger.release(&id);
        task.error_kind = match result {
            Performed::Failed { kind, .. } => *kind,
            Performed::BrokenOff(search) => search.kind,
            Performed::Replied(receipt) => receipt.is_over_cap().then_some(ModelErrorKind::Cap),
            _ => None,
        };
        let is_unheard = matches!(result, Performed::Unheard)
            || task.error_kind == Some(ModelErrorKind::CutShort);
        task.unheard = if is_unheard { (task.unheard + 1) % MOST_UNHEARD } else { 0 };
        let progress = match (result, &mut task.job) {
            _ if task.unheard > 0 => Progress::Again,
            (Performed::OverBudget, _) => Progress::OverBudget,
            (Performed::Unheard, _) => {
                Progress::Failed(format!("{MOST_UNHEARD} of its calls in a row were cut short"))
            }
            (Performed::Failed { message, .. }, _) => Progress::Failed(message.clone()),
            (_, Job::Role(consultation)) => {
                self.confer(task.post, consultation, result, task.issued).unwrap_or_else(misfit)
            }
            (_, Job::Timing(product)) => {
                Progress::Done(std::mem::replace(product, Product::Nothing))
            }
            (Performed::Answered(complaint), Job::Command(job)) => {
                Progress::Done(verdict_with_command(&job.1, complaint.as_str()))
            }
            (Performed::Answered(Value::Null), Job::Send(..) | Job::Sleep(_)) => {
                Progress::Done(Product::Nothing)
            }
            (Performed::Answered(reply), Job::Send(..)) => {
                Progress::Done(Product::Output(reply.clone().into()))
            }
            _ => misfit(),
        };
        self.tasks.open.insert(id, task);
        self.advance(id, progress);
    }

    pub(super) fn advance(&mut self, id: TaskId, progress: Progress) {
        let Some(Task { post, step, .. }) = self.tasks.open.get(&id).map(Box::as_ref) else {
            return;
        };
        let post = *post;
        self.tasks.ready.remove(&id);
        self.tasks.waiting.remove(&id);
        match progress {
            Progress::Done(product) => {
                self.tasks.open.remove(&id);
                self.deliver(post, product);
            }
            Progress::Again | Progress::OverBudget => {
                self.ledger.is_spent |= matches!(progress, Progress::OverBudget);
                self.tasks.ready.insert(id);
            }
            Progress::Failed(cause) => {
                drop(self.tasks.failed.insert(id, format!("step `{step}` failed: {cause}")));
            }
        }
    }
}

fn misfit() -> Progress {
    Progress::Failed("it was given the result of another kind of work".to_owned())
}

pub(super) fn timed_out(timeout: Duration) -> Performed {
    Performed::failed(format!(
        "it took longer than its `timeout` of {}",
        humantime::format_duration(timeout)
    ))
}
