//! What nodes, workers and the cluster pass between them.

use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use redraft_graph::Source;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::grant::Grant;
use crate::effect::{Allowance, Effect, Performed, Work};
use crate::journal::{Header, Line};
use crate::machine::{Input, Spend, TaskId};
use crate::{Reason, Status};

/// Records of a run that are stored together, and the work that follows from them.
#[derive(Clone, Serialize, Deserialize)]
pub struct Page {
    /// On a run's first page.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) charter: Option<Arc<Charter>>,
    /// How many records come before it.
    pub(crate) first: u32,
    /// Random, since two pages can be written for one place, and only one is kept.
    pub(super) stamp: Arc<str>,
    pub(crate) lines: Vec<Line>,
    /// The status, the reason and whether the run is approved, if it stops here.
    pub(crate) stop: Option<(Status, Option<Reason>, bool)>,
    /// The work to begin once it is stored.
    pub errands: Vec<Errand>,
    /// On a page that starts or resumes a run of a batch with a budget.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) allowance: Option<Allowance>,
    /// Whether its worker stopped the run without taking the reports. They, and those of the
    /// errands that are still out, belong in the run's next [`Turn`](super::Turn).
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub leaves_reports: bool,
}

/// What never changes about a run.
#[derive(Serialize, Deserialize)]
pub(crate) struct Charter {
    pub header: Header,
    pub source: Source,
    pub batch: Option<Arc<str>>,
    pub host: Option<Arc<str>>,
}

/// The end of a [`Page`].
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark {
    /// How many records the run has by then.
    pub records: u32,
    pub(super) stamp: Arc<str>,
}

/// Names an effect, which any worker can rebuild and perform.
#[derive(Clone, Serialize, Deserialize)]
pub struct Errand {
    pub(super) task: TaskId,
    /// The step that it is for.
    pub step: Arc<str>,
    /// For a sleep, which needs no worker: how long it is, and what to report after it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pause: Option<(Duration, Report)>,
    /// Tools may keep state, so all such errands of a run should go to one worker.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub uses_tools: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) grant: Option<Grant>,
    /// For a call under a budget, what it is charged if it is abandoned.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) stake: Option<Spend>,
}

/// Something to tell a run, which is most often the result of an [`Errand`].
///
/// It is JSON within a string, so that an engine need not parse it, however deep it is.
#[derive(Clone, Serialize, Deserialize)]
pub struct Report(String);

impl Page {
    /// Where it ends.
    pub fn mark(&self) -> Mark {
        let lines = u32::try_from(self.lines.len()).unwrap_or(u32::MAX);
        Mark { records: self.first.saturating_add(lines), stamp: self.stamp.clone() }
    }

    /// Whether it begins at `mark`.
    pub fn follows(&self, mark: &Mark) -> bool {
        self.first == mark.records
    }

    /// The run's status after it.
    pub fn status(&self) -> Status {
        self.stop.map_or(Status::Running, |(status, ..)| status)
    }

    /// The size of its records.
    pub fn bytes(&self) -> usize {
        self.lines.iter().map(Line::bytes).sum()
    }
}

impl Errand {
    pub(super) fn of(effect: &Effect) -> Self {
        let pause = match (&effect.work, &effect.limit) {
            (Work::Sleep(pause), Some((limit, late))) if limit < pause => {
                Some((*limit, late.clone()))
            }
            (Work::Sleep(pause), _) => Some((*pause, Performed::Answered(Value::Null))),
            _ => None,
        };
        let task = effect.task;
        let pause = pause.map(|(pause, result)| (pause, Report::of(&Input::Done { task, result })));
        let uses_tools = matches!(effect.work, Work::ListTools(_) | Work::UseTool(_));
        Self { task, step: effect.step.clone(), pause, uses_tools, grant: None, stake: None }
    }

    /// A name that no other errand of the run has. `mark` is the end of its page.
    pub fn id(&self, mark: &Mark) -> String {
        format!("{}-{}", mark.records, self.task)
    }

    /// What to report in place of another attempt, where budgets must first be charged for the last.
    pub fn abandoned(&self) -> Option<Report> {
        let result = Performed::Abandoned { stake: self.stake?, result: Performed::Unheard.into() };
        Some(Report::of(&Input::Done { task: self.task, result }))
    }

    /// The report that it could not be done.
    pub fn failed(&self, cause: impl Display) -> Report {
        Report::of(&Input::Done { task: self.task, result: Performed::failed(cause) })
    }
}

impl Report {
    /// Stops the run as cancelled.
    pub fn cancel() -> Self {
        Self::of(&Input::Cancel)
    }

    /// Its size.
    pub fn bytes(&self) -> usize {
        self.0.len()
    }

    pub(super) fn of(input: &Input) -> Self {
        Self(json!(input).to_string())
    }

    /// The same with only what its reply cost, if it holds a reply.
    pub(super) fn without_reply(&self, why: &str) -> Option<Self> {
        let mut input = self.input().ok()?;
        let Input::Done { result: Performed::Replied(receipt), .. } = &mut input else {
            return None;
        };
        (receipt.reply.text, receipt.reply.attachment) = (Arc::default(), None);
        receipt.withheld.replace(why.into()).is_none().then(|| Self::of(&input))
    }

    pub(super) fn input(&self) -> Result<Input, serde_json::Error> {
        let mut reader = serde_json::Deserializer::from_str(&self.0);
        // A reply that was within the limit when it came in now sits a few levels deeper.
        reader.disable_recursion_limit();
        Input::deserialize(&mut reader)
    }
}
