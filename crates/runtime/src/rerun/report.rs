//! What a rerun found.

use std::sync::Arc;

use indexmap::IndexMap;
use redraft_agents::Action;
use serde::{Deserialize, Serialize};

use crate::{Ending, Event, RunResult, Usage};

/// What the edited flow made of one past run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// The past run's id.
    pub run: Arc<str>,
    /// How it ended.
    pub before: Ending,
    /// How it ends now. `None` if the rerun halted.
    pub after: Option<Ending>,
    /// Why it could not be followed to an end.
    pub halt: Option<Halt>,
    /// The verdicts that differ, in the order that they were given.
    pub flips: Vec<Flip>,
    /// Whether it ends with another output. `None` if the rerun halted.
    pub output_changed: Option<bool>,
    /// How many recorded replies were used.
    pub reused: u64,
    /// What the other calls took.
    pub paid: Usage,
    /// The `http` steps that had no recorded reply, and were given an empty one.
    pub unrecorded: Vec<Arc<str>>,
    /// Where the rerun got to, with `paid` as its usage. `None` if it could not begin.
    pub result: Option<RunResult>,
}

impl Report {
    /// Whether it was followed to an end, and that is another.
    pub fn ending_changed(&self) -> bool {
        self.after.is_some_and(|after| after != self.before)
    }
}

/// Why a rerun stopped short.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Halt {
    /// The kind of cause.
    pub kind: HaltKind,
    /// The cause, in words.
    pub message: String,
}

/// The kinds of [`Halt`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum HaltKind {
    /// The run's inputs do not fit the edited flow.
    Inputs,
    /// Nobody has answered this question about this draft.
    Person,
    /// It takes a tool, or a call to one, that the run has no record of.
    Tool,
    /// The run itself was stopped during this very request.
    Unanswered,
    /// A request changed, and the rerun's budget has no room for it.
    Budget,
    /// A request changed, and its model has no key, no quota or no such name.
    Model,
}

impl HaltKind {
    pub(super) fn because(self, message: impl Into<String>) -> Halt {
        Halt { kind: self, message: message.into() }
    }
}

/// A verdict whose action or broken rules differ from the same gate's in the same round.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Flip {
    /// The gate.
    pub gate: Arc<str>,
    /// Which of its verdicts this is, from 1.
    pub round: usize,
    /// `None` for a gate that the run never met. Its verdicts are listed unless they pass.
    pub before: Option<Ruling>,
    /// The verdict now.
    pub after: Ruling,
}

/// A verdict without its feedback.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Ruling {
    /// What it decided.
    pub action: Action,
    /// A person gives none.
    pub score: Option<u8>,
    /// The ids of the broken rules, sorted.
    pub failed: Vec<String>,
}

/// A run's verdicts in order, by gate and round.
#[derive(Default)]
pub(super) struct Rulings {
    all: IndexMap<(Arc<str>, usize), Ruling>,
    rounds: IndexMap<Arc<str>, usize>,
}

impl Rulings {
    pub(super) fn follow(&mut self, event: &Event) {
        let Event::Judged { judgement, repeated: false } = event else { return };
        let round = self.rounds.entry(judgement.step.clone()).or_default();
        *round += 1;
        let mut failed = judgement.failed.clone();
        failed.sort();
        failed.dedup();
        let ruling = Ruling { action: judgement.action, score: judgement.score, failed };
        self.all.insert((judgement.step.clone(), *round), ruling);
    }

    pub(super) fn flips_from(self, old: &Self) -> Vec<Flip> {
        let flips = self.all.into_iter().filter_map(|(key, after)| {
            let (before, (gate, round)) = (old.all.get(&key).cloned(), key);
            let differs = match &before {
                Some(before) => (before.action, &before.failed) != (after.action, &after.failed),
                None => !old.rounds.contains_key(&gate) && after.action != Action::Proceed,
            };
            differs.then_some(Flip { gate, round, before, after })
        });
        flips.collect()
    }
}

/// Many [`Report`]s together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Totals {
    /// The runs tried.
    pub runs: u64,
    /// The verdicts that flipped.
    pub flips: u64,
    /// The runs that end another way.
    pub endings_changed: u64,
    /// The runs that end with another output.
    pub outputs_changed: u64,
    /// The runs that could not be followed to an end.
    pub halted: u64,
    /// The recorded replies used.
    pub reused: u64,
    /// What the other calls took.
    pub paid: Usage,
}

impl std::ops::AddAssign<&Report> for Totals {
    fn add_assign(&mut self, report: &Report) {
        self.runs += 1;
        self.flips += report.flips.len() as u64;
        self.endings_changed += u64::from(report.ending_changed());
        self.outputs_changed += u64::from(report.output_changed == Some(true));
        self.halted += u64::from(report.halt.is_some());
        self.reused += report.reused;
        self.paid += report.paid;
    }
}
