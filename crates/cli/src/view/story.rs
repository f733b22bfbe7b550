//! Follows a run's events, and says what each step is doing and what it did.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use redraft_runtime::{Event, Status, Usage};

use super::entry::{Entry, Mark};
use super::figures::{length, time};
use super::work::Work;
use crate::output::Tone;

#[derive(Default)]
pub(super) struct Story {
    /// In the order that they started.
    pub at_work: BTreeMap<usize, Work>,
    /// The key in `at_work` of each step. A map can have thousands at work.
    keys: BTreeMap<Arc<str>, usize>,
    /// The step that finished last, until the next event has said where it led.
    pub leaving: Option<Work>,
    pub usage: Usage,
    /// The run's time at work until it last stopped.
    pub worked: Duration,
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
        if let Event::Routed { from, to, .. } = &event
            && let (Some((map, _)), "end") = (item_of(from), &**to)
        {
            self.with(map, |map| map.items_done += 1);
        }
        let mut entries = Vec::from_iter(self.leaving.take().map(Work::into_entry));
        match event {
            Event::StepStarted { step, kind, model, .. } => {
                self.begin(Work::new(step, kind, model));
            }
            Event::StepResumed { step, kind, model, .. } => {
                let mut work = Work::new(step, kind, model);
                // A person's answer always comes by a resume, so there it is no news.
                work.is_resumed = work.model.is_some();
                self.begin(work);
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
            Event::Searched { step, knowledge, passages, embedded } => {
                entries.push(Entry::search(step, &knowledge, &passages, embedded));
            }
            Event::ToolCalled { step, call } => {
                self.with(&step, |work| work.start_over(None));
                entries.push(Entry::tool_call(step, &call));
            }
            Event::Drafted { step, number, draft } => {
                self.with(&step, |work| {
                    work.draft = Some([format!("draft {number}"), length(&draft)]);
                });
            }
            Event::Judged { judgement, repeated } => self.with(&judgement.step, |work| {
                (work.entry, work.draft) = (Entry::verdict(&judgement), None);
                if repeated {
                    work.entry.add(Tone::Plain, "same draft as before");
                }
            }),
            Event::StepFinished { step, output, millis } => {
                self.leaving = self.end(&step);
                if let Some(work) = &mut self.leaving {
                    work.finish(output.as_ref(), Duration::from_millis(millis));
                }
            }
            Event::Asked { question } => {
                self.end(&question.step);
                let mut entry = Entry::new(Mark::Asked, question.step);
                entry.add(Tone::Accent, "asks a person");
                entries.push(entry);
            }
            Event::RunStopped { result } => {
                (self.usage, self.worked) = (result.usage, Duration::from_millis(result.millis));
                // A step that waits for an answer, its own or a child's, has not broken off.
                self.keys.clear();
                let broken_off = std::mem::take(&mut self.at_work)
                    .into_values()
                    .filter(|_| result.status != Status::Waiting);
                entries.extend(broken_off.map(Work::abandon));
            }
            Event::Alerted { error } => entries.push(Entry::alert(error)),
            other => entries.extend(Entry::setback(&other)),
        }
        entries
    }

    fn begin(&mut self, work: Work) {
        if let Some((map, item)) = item_of(&work.entry.step) {
            self.with(map, |map| map.items.extend([item]));
        }
        let key = self.at_work.last_key_value().map_or(0, |(last, _)| last + 1);
        self.keys.insert(work.entry.step.clone(), key);
        self.at_work.insert(key, work);
    }

    fn end(&mut self, step: &str) -> Option<Work> {
        self.at_work.remove(&self.keys.remove(step)?)
    }

    fn with(&mut self, step: &str, change: impl FnOnce(&mut Work)) {
        if let Some(work) = self.keys.get(step).and_then(|key| self.at_work.get_mut(key)) {
            change(work);
        }
    }
}

/// The map and the item that a step belongs to: `each[2]/writer` gives `each` and 2.
fn item_of(step: &str) -> Option<(&str, usize)> {
    let (map, index) = step.rsplit_once('/')?.0.strip_suffix(']')?.rsplit_once('[')?;
    Some((map, index.parse().ok()?))
}
