//! Follows a run's events, and says what each step is doing and what it did.

use std::sync::Arc;
use std::time::{Duration, Instant};

use redraft_graph::Turn;
use redraft_runtime::{Content, Event, Status, Usage};

use super::entry::{Entry, Mark};
use super::figures::{count, length, time};
use crate::output::{Line, Tone};

/// More than any window shows of an answer.
const TAIL_BYTES: usize = 4096;

#[derive(Default)]
pub(super) struct Story {
    /// In the order that they started.
    pub at_work: Vec<Work>,
    /// The step that finished last, until the next event has said where it led.
    pub leaving: Option<Work>,
    pub usage: Usage,
    /// The run's time at work until it last stopped.
    pub worked: Duration,
}

/// One visit to a step.
pub(super) struct Work {
    pub entry: Entry,
    pub model: Option<Arc<str>>,
    pub began: Instant,
    /// The end of the answer so far.
    pub tail: String,
    pub repairs: u32,
    /// When a broken call will be made again.
    pub resumes: Option<Instant>,
    is_resumed: bool,
    attempt: u32,
    took: Duration,
}

impl Story {
    /// The entries that `event` completes.
    pub(super) fn follow(&mut self, event: Event) -> Vec<Entry> {
        if let (Event::Routed { from, to, route, turn, spent, .. }, Some(work)) =
            (&event, &mut self.leaving)
            && work.entry.step == *from
        {
            work.route(to, route.as_deref(), turn.filter(|_| spent.is_none()));
        }
        let mut entries = Vec::from_iter(self.leaving.take().map(Work::into_entry));
        match event {
            Event::StepStarted { step, model, .. } => self.at_work.push(Work::new(step, model)),
            Event::StepResumed { step, model, .. } => {
                // A person's answer always comes by a resume, so there it is no news.
                self.at_work.push(Work { is_resumed: model.is_some(), ..Work::new(step, model) });
            }
            Event::Delta { step, attempt, text } => {
                self.with(&step, |work| work.hear(attempt, &text));
            }
            Event::Retrying { step, cause, wait_millis } => {
                let wait = Duration::from_millis(wait_millis);
                self.with(&step, |work| work.start_over(Instant::now().checked_add(wait)));
                entries.push(Entry::trouble(
                    step,
                    format!("trying again in {}", time(wait)),
                    cause,
                ));
            }
            Event::CallFinished { step, usage, fault, .. } => {
                self.usage += usage;
                if let Some(fault) = fault {
                    self.with(&step, Work::repair);
                    entries.push(Entry::trouble(step, "unusable reply", fault));
                }
            }
            Event::Drafted { step, number, draft } => self.with(&step, |work| {
                work.entry.add(Tone::Plain, format!("draft {number}"));
                work.entry.add(Tone::Plain, length(draft.text()));
            }),
            Event::Judged { judgement, repeated } => self.with(&judgement.step, |work| {
                work.entry = Entry::verdict(&judgement);
                if repeated {
                    work.entry.add(Tone::Plain, "same draft as before");
                }
            }),
            Event::StepFinished { step, output, millis } => {
                self.leaving = self.at_work.extract_if(.., |work| work.entry.step == step).next();
                if let Some(work) = &mut self.leaving {
                    work.finish(output.as_ref(), Duration::from_millis(millis));
                }
            }
            Event::Asked { question } => {
                self.at_work.retain(|work| work.entry.step != question.step);
                let mut entry = Entry::new(Mark::Asked, question.step);
                entry.add(Tone::Accent, "asks a person");
                entries.push(entry);
            }
            Event::RunStopped { result } => {
                (self.usage, self.worked) = (result.usage, Duration::from_millis(result.millis));
                // A step that waits for an answer, its own or a child's, has not broken off.
                let broken_off =
                    self.at_work.drain(..).filter(|_| result.status != Status::Waiting);
                entries.extend(broken_off.map(Work::abandon));
            }
            other => entries.extend(Entry::setback(&other)),
        }
        entries
    }

    fn with(&mut self, step: &str, change: impl FnOnce(&mut Work)) {
        if let Some(work) = self.at_work.iter_mut().find(|work| *work.entry.step == *step) {
            change(work);
        }
    }
}

impl Work {
    fn new(step: Arc<str>, model: Option<Arc<str>>) -> Self {
        Self {
            entry: Entry::new(Mark::Done, step),
            model,
            began: Instant::now(),
            tail: String::new(),
            repairs: 0,
            resumes: None,
            is_resumed: false,
            attempt: 0,
            took: Duration::ZERO,
        }
    }

    fn hear(&mut self, attempt: u32, text: &str) {
        if std::mem::replace(&mut self.attempt, attempt) != attempt {
            self.start_over(None);
        }
        self.tail.push_str(text);
        // Seldom, because a cut can move where the rows break.
        if self.tail.len() > 2 * TAIL_BYTES {
            self.tail.drain(..self.tail.floor_char_boundary(self.tail.len() - TAIL_BYTES));
        }
    }

    fn start_over(&mut self, resumes: Option<Instant>) {
        self.tail.clear();
        self.resumes = resumes;
    }

    fn repair(&mut self) {
        self.repairs += 1;
        self.start_over(None);
    }

    /// Describes an output that was neither a draft nor a verdict.
    fn finish(&mut self, output: Option<&Content>, took: Duration) {
        self.took = took;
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

    fn route(&mut self, to: &str, route: Option<&str>, turn: Option<Turn>) {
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

    fn abandon(mut self) -> Entry {
        self.entry.mark = Mark::Stopped;
        self.entry.add(Tone::Bad, "did not finish");
        self.entry.add(Tone::Faint, time(self.began.elapsed()));
        self.entry
    }

    fn into_entry(mut self) -> Entry {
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
