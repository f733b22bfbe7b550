//! What came of a batch's rows, and what to do next.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use redraft_runtime::{RunResult, Skipped, Status, Usage};
use serde::Serialize;

use crate::exit::Exit;
use crate::output::{self, Line, Tone};
use crate::view::figures::{count, short_id, spending};

/// Why rows were left undone.
#[derive(Serialize)]
#[serde(tag = "stopped", content = "error", rename_all = "snake_case")]
pub(super) enum Stop {
    Interrupt,
    Budget,
    /// It would have been the same for every row.
    Error(String),
}

/// Counts every row, whether it was done now or by an earlier command.
#[derive(Serialize)]
pub(crate) struct Summary {
    out: String,
    pub(super) rows: u32,
    completed: u32,
    approved: u32,
    escalated: u32,
    waiting: u32,
    failed: u32,
    /// The failed rows that never ran.
    invalid: u32,
    pub(super) undone: u32,
    pub(super) usage: Usage,
    millis: u128,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    skipped: BTreeSet<Skipped>,
    #[serde(flatten)]
    stop: Option<Stop>,
    /// The first row that did not complete, and its run.
    #[serde(skip)]
    to_review: Option<(u32, Arc<str>)>,
    #[serde(skip)]
    began: Instant,
}

impl Summary {
    pub(super) fn new(rows: u32, out: &str) -> Self {
        Self {
            out: out.to_owned(),
            rows,
            completed: 0,
            approved: 0,
            escalated: 0,
            waiting: 0,
            failed: 0,
            invalid: 0,
            undone: rows,
            usage: Usage::default(),
            millis: 0,
            skipped: BTreeSet::new(),
            stop: None,
            to_review: None,
            began: Instant::now(),
        }
    }

    pub(super) fn count(&mut self, row: u32, result: &RunResult) {
        self.undone -= 1;
        self.skipped.extend(result.skipped.iter().cloned());
        self.approved += u32::from(result.approved);
        *match result.status {
            Status::Completed => &mut self.completed,
            Status::Escalated => &mut self.escalated,
            Status::Waiting => &mut self.waiting,
            Status::Failed | Status::Running | Status::Cancelled => &mut self.failed,
        } += 1;
        if result.status != Status::Completed {
            let rows = self.to_review.take().into_iter().chain([(row, result.id.clone())]);
            self.to_review = rows.min();
        }
    }

    pub(super) fn count_bad_row(&mut self) {
        self.undone -= 1;
        self.failed += 1;
        self.invalid += 1;
    }

    pub(super) fn close(&mut self, stop: Option<Stop>) {
        (self.stop, self.millis) = (stop, self.began.elapsed().as_millis());
    }

    pub(crate) fn exit(&self) -> Exit {
        match self.stop {
            Some(Stop::Interrupt) => Exit::Cancelled,
            Some(Stop::Error(_)) => Exit::Failed,
            _ if self.failed > 0 => Exit::Failed,
            _ if self.completed < self.rows => Exit::Escalated,
            _ => Exit::Success,
        }
    }

    pub(super) fn outcomes(&self) -> impl Iterator<Item = Line> {
        let outcomes = [
            (self.approved, "approved", Tone::Good),
            (self.completed - self.approved, "completed without approval", Tone::Plain),
            (self.escalated, "escalated", Tone::Warning),
            (self.waiting, "waiting", Tone::Warning),
            (self.failed, "failed", Tone::Bad),
        ];
        let seen = outcomes.into_iter().filter(|(rows, ..)| *rows > 0);
        seen.map(|(rows, outcome, tone)| Line::new(tone, format!("{rows} {outcome}")))
    }

    /// `again` is the command that goes on with the batch, and `flow` its flow's file.
    pub(crate) fn tell(&self, program: &str, again: &str, flow: &str) {
        for file in &self.skipped {
            output::tell_as(Tone::Warning, "skipped", &file.to_string());
        }
        match &self.stop {
            Some(Stop::Error(error)) => {
                output::tell_as(Tone::Bad, "error", &format!("the batch stopped: {error}"));
            }
            Some(Stop::Budget) if self.usage.abandoned_calls > 0 => output::tell_as(
                Tone::Warning,
                "stopped",
                "the budget is spent; each abandoned call is charged the most that it could cost, \
                 which `max_tokens` lowers",
            ),
            Some(Stop::Budget) => output::tell_as(Tone::Warning, "stopped", "the budget is spent"),
            Some(Stop::Interrupt) => output::tell_as(Tone::Warning, "stopped", "it was cancelled"),
            None => {}
        }
        let undone = Line::new(Tone::Warning, format!("{} not done", self.undone));
        let outcomes: Vec<_> = self.outcomes().chain((self.undone > 0).then_some(undone)).collect();
        let rows = Line::new(Tone::Strong, count(self.rows, "row")).and(Tone::Plain, ": ");
        let elapsed = Duration::from_millis(self.millis.try_into().unwrap_or(u64::MAX));
        let mut lines = vec![
            rows.then(&Line::join(&outcomes, ", ")),
            Line::plain(spending(&self.usage, elapsed).join(", ")),
        ];
        // Commands are not folded, so that they can be copied.
        let mut add = |label: &str, text: &str| {
            lines.push(Line::new(Tone::Accent, format!("{label}: ")).and(Tone::Plain, text));
        };
        add("results", &self.out);
        match self.stop {
            Some(Stop::Budget) => add("to go on, raise the budget in", again),
            _ if self.undone > 0 => add("to go on", again),
            _ if self.invalid > 0 => add("to retry, mend the bad rows and run", again),
            _ if self.failed > 0 => add("to retry", again),
            _ => {}
        }
        if let Some((row, run)) = &self.to_review {
            add(&format!("to review row {row}"), &format!("{program} show {}", short_id(run)));
        }
        if self.escalated + self.waiting > 0 {
            add(
                "to list what needs a person",
                &format!("{program} runs --status escalated,waiting"),
            );
        }
        if self.usage.calls > 0 {
            add("to see which rules fail", &format!("{program} stats {flow}"));
        }
        output::tell(&lines);
    }
}
