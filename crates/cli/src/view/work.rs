//! One visit to a step, from its start to the entry that it leaves.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use redraft_graph::Turn;
use redraft_runtime::{Content, StepKind, Verdict};
use serde::Deserialize;
use serde_json::Value;

use super::entry::{Entry, Mark};
use super::figures::{count, time};
use crate::output::{Line, Tone};

/// More than any window shows of an answer.
const TAIL_BYTES: usize = 4096;

pub(super) struct Work {
    pub entry: Entry,
    pub model: Option<Arc<str>>,
    pub began: Instant,
    /// The end of the answer so far.
    pub tail: String,
    /// The number and length of its last draft. A `set` can replace the one that a role wrote.
    pub draft: Option<[String; 2]>,
    pub repairs: u32,
    /// When a broken call will be made again.
    pub resumes: Option<Instant>,
    pub is_resumed: bool,
    /// The items of a map that have begun, and how many of them have ended.
    pub items: BTreeSet<usize>,
    pub items_done: usize,
    kind: StepKind,
    attempt: u32,
    took: Duration,
}

impl Work {
    pub(super) fn new(step: Arc<str>, kind: StepKind, model: Option<Arc<str>>) -> Self {
        Self {
            entry: Entry::new(Mark::Done, step),
            model,
            began: Instant::now(),
            tail: String::new(),
            draft: None,
            repairs: 0,
            resumes: None,
            is_resumed: false,
            items: BTreeSet::new(),
            items_done: 0,
            kind,
            attempt: 0,
            took: Duration::ZERO,
        }
    }

    pub(super) fn hear(&mut self, attempt: u32, text: &str) {
        if std::mem::replace(&mut self.attempt, attempt) != attempt {
            self.start_over(None);
        }
        self.tail.push_str(text);
        // Seldom, because a cut can move where the rows break.
        if self.tail.len() > 2 * TAIL_BYTES {
            self.tail.drain(..self.tail.floor_char_boundary(self.tail.len() - TAIL_BYTES));
        }
    }

    pub(super) fn start_over(&mut self, resumes: Option<Instant>) {
        self.tail.clear();
        self.resumes = resumes;
    }

    pub(super) fn repair(&mut self) {
        self.repairs += 1;
        self.start_over(None);
    }

    /// What it is doing, where no model's name says so.
    pub(super) fn activity(&self) -> Option<String> {
        let words = match self.kind {
            StepKind::Check => "checking",
            StepKind::Http => "sending a request",
            StepKind::Email => "sending an email",
            StepKind::Sleep => "pausing",
            StepKind::Parallel => "in parallel",
            StepKind::Flow if self.items.is_empty() => "running a sub-flow",
            StepKind::Flow => {
                let items = count(self.items.len() as u64, "item");
                return Some(format!("{} of {items} done", self.items_done));
            }
            _ => return None,
        };
        Some(words.to_owned())
    }

    pub(super) fn finish(&mut self, output: Option<&Content>, took: Duration) {
        self.took = took;
        for fact in self.draft.take().into_iter().flatten() {
            self.entry.add(Tone::Plain, fact);
        }
        let data = output.and_then(Content::data).unwrap_or(&Value::Null);
        match (self.kind, data) {
            (StepKind::Http, _) => self.entry.add(Tone::Plain, format!("HTTP {}", data["status"])),
            (StepKind::Email, _) => self.entry.add(Tone::Plain, "email sent"),
            (StepKind::Sleep, _) => self.entry.add(Tone::Plain, "paused"),
            // Its members have given their own feedback.
            (StepKind::Parallel, _) if let Ok(verdict) = Verdict::deserialize(data) => {
                self.entry = Entry::action(self.entry.step.clone(), verdict.action);
            }
            (StepKind::Flow, Value::Array(items)) if !self.items.is_empty() => {
                self.entry.facts = vec![Line::plain(count(items.len() as u64, "item"))];
            }
            (StepKind::Parallel | StepKind::Flow, _) if self.entry.facts.is_empty() => {
                self.entry.add(Tone::Plain, "finished");
            }
            _ => self.describe(output),
        }
    }

    /// Describes an output that was neither a draft nor a verdict.
    fn describe(&mut self, output: Option<&Content>) {
        let Some(output) = output.filter(|_| self.entry.facts.is_empty()) else { return };
        let field = |name| output.data().and_then(|data| data[name].as_str());
        if let Some(choice) = field("next") {
            self.choose(choice);
            field("instructions").unwrap_or_default().clone_into(&mut self.entry.detail);
        } else {
            self.entry.add(Tone::Plain, "answered");
            self.entry.detail = output.to_string();
        }
    }

    fn choose(&mut self, choice: &str) {
        self.entry.mark = Mark::Chose;
        self.entry.facts = vec![Line::plain("chose ").and(Tone::Accent, choice)];
    }

    pub(super) fn route(&mut self, to: &str, route: Option<&str>, turn: Option<Turn>) {
        match route {
            // With one route open, that one is taken whatever was named.
            Some(route) if self.entry.mark == Mark::Chose => self.choose(route),
            _ if self.entry.facts.is_empty() => self.choose(to),
            _ => {}
        }
        if let Some(Turn { taken, max }) = turn {
            self.entry.add(Tone::Plain, format!("loop {taken}/{max}"));
        }
    }

    pub(super) fn abandon(mut self) -> Entry {
        self.entry.mark = Mark::Stopped;
        self.entry.add(Tone::Bad, "did not finish");
        self.entry.add(Tone::Faint, time(self.began.elapsed()));
        self.entry
    }

    pub(super) fn into_entry(mut self) -> Entry {
        if self.is_resumed {
            self.entry.add(Tone::Plain, "resumed");
        }
        if self.repairs > 0 {
            self.entry.add(Tone::Plain, count(self.repairs, "repair"));
        }
        self.entry.add(Tone::Faint, time(self.took));
        self.entry
    }
}
