//! What the world told a past run, ready to be told again.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use redraft_agents::Message;
use redraft_graph::Budget;
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use super::report::Rulings;
use super::tools::ToolRecording;
use crate::effect::{Call, Performed};
use crate::journal::{LastPrompts, Record};
use crate::machine::{Input, Machine, Resumption, TaskId};
use crate::{Event, Question, Status};

/// A request's messages and settings.
type Fingerprint = [u8; 32];

#[derive(Default)]
pub(super) struct Recording {
    pub inputs: Map<String, Value>,
    budget: Budget,
    /// The limits that the run was given in place of its flow's.
    pub given: Budget,
    pub rulings: Rulings,
    pub tools: ToolRecording,
    calls: Vec<Recorded>,
    /// The calls that are not yet used, in the order that they went out.
    unused: BTreeMap<Fingerprint, Vec<usize>>,
    /// What came of each `http` or `email` step's visits.
    deliveries: BTreeMap<Arc<str>, VecDeque<Performed>>,
    /// What the run was given when it had stopped, with the question that it answered, if any.
    grants: Vec<(Resumption, Option<Question>)>,
}

struct Recorded {
    step: Arc<str>,
    /// The name asked for, and the model behind it. They differ for `local/default`.
    models: [Arc<str>; 2],
    /// `None` if the run stopped while it was in flight.
    result: Option<Performed>,
}

/// What is needed only while the records are read.
#[derive(Default)]
struct Pending {
    prompts: LastPrompts,
    models: BTreeMap<Arc<str>, Arc<str>>,
    calls: BTreeMap<TaskId, (Fingerprint, usize)>,
    sends: BTreeMap<TaskId, Arc<str>>,
    questions: BTreeMap<String, Question>,
    has_failed: bool,
}

impl Recording {
    pub(super) fn of(records: Vec<Record>) -> Self {
        let (mut this, mut pending) = (Self::default(), Pending::default());
        for Record { input, events, prompts, sends, .. } in records {
            this.take(input, &events, &mut pending);
            for event in events {
                this.rulings.follow(&event);
                if let Event::ToolCalled { step, call } = &event {
                    this.tools.note_call(step, call);
                }
                pending.follow(event);
            }
            for prompt in prompts {
                let key = fingerprint(&pending.prompts.lengthen(&prompt), &prompt.settings);
                let index = this.calls.len();
                // A call that was made again after a crash, an outage or a spent budget is one call.
                if let Some((key, earlier)) = pending.calls.insert(prompt.task, (key, index)) {
                    this.unused.entry(key).or_default().retain(|&other| other != earlier);
                }
                this.unused.entry(key).or_default().push(index);
                let behind = pending.models.get(&prompt.step).unwrap_or(&prompt.model).clone();
                let models = [prompt.model, behind];
                this.calls.push(Recorded { step: prompt.step, models, result: None });
            }
            pending.sends.extend(sends);
        }
        this
    }

    fn take(&mut self, input: Input, events: &[Event], pending: &mut Pending) {
        match input {
            Input::Start { inputs, budget, given } => {
                (self.inputs, self.budget, self.given) = (inputs, budget, given);
            }
            Input::Done { result: Performed::Offered { step, offers }, .. } => {
                self.tools.note_offers(&step, offers);
            }
            Input::Done { task, result } => {
                if let Some(step) = pending.sends.remove(&task) {
                    let results = self.deliveries.entry(step).or_default();
                    results.pop_back_if(|last| !matches!(last, Performed::Answered(_)));
                    results.push_back(result);
                } else if let Some(&(_, index)) = pending.calls.get(&task) {
                    if let Performed::Replied(receipt) = &result {
                        self.calls[index].models[1] = receipt.model.clone();
                        if !receipt.is_starved() {
                            pending.calls.remove(&task);
                        }
                    }
                    self.calls[index].result = Some(result);
                }
            }
            Input::Resume(with) => {
                // An answer that came too late gave no verdict.
                let was_heard = events.iter().any(|event| matches!(event, Event::Judged { .. }));
                let asked = with.answer.as_ref().and_then(|(id, _)| pending.questions.get(id));
                let counts = match asked {
                    Some(_) => was_heard,
                    None => with.more > 0 || with.budget != Budget::default() || pending.has_failed,
                };
                self.grants.extend(counts.then(|| (with, asked.cloned())));
                pending.has_failed = false;
            }
            Input::Staked { .. } | Input::Cancel | Input::Idled => {}
        }
    }

    /// Under another budget, what the old one cut short has to be asked again.
    pub(super) fn rebudget(&mut self, budget: Budget) {
        let was_cut_short = |index: usize| match &self.calls[index].result {
            Some(Performed::Replied(receipt)) => receipt.is_starved(),
            result => matches!(result.as_ref().map(Performed::bare), Some(Performed::OverBudget)),
        };
        for unused in self.unused.values_mut().filter(|_| budget != self.budget) {
            unused.retain(|&index| !was_cut_short(index));
        }
    }

    /// What came of the same request, once for each time that it was made. `Some(None)` if the run
    /// stopped before anything did.
    #[expect(clippy::option_option, reason = "not made, and made but not answered")]
    pub(super) fn result_of(&mut self, call: &Call) -> Option<Option<Performed>> {
        let key = fingerprint(&call.request.messages, &call.settings());
        let (unused, calls) = (self.unused.get_mut(&key)?, &mut self.calls);
        let fitting = unused
            .iter()
            .enumerate()
            .filter(|(_, index)| calls[**index].models.contains(&call.model));
        // Steps that ask the same each get their own reply back, whichever is first this time.
        let (place, _) =
            fitting.min_by_key(|(_, index)| calls[**index].step != call.request.step)?;
        Some(calls[unused.remove(place)].result.take())
    }

    /// What came of the step's next visit. The last stands in for any further ones.
    pub(super) fn delivery(&mut self, step: &str) -> Option<Performed> {
        next_or_last(self.deliveries.get_mut(step)?)
    }

    /// The first thing that the run was given which lets this machine go on.
    pub(super) fn grant(&mut self, machine: &Machine, asked: &[Question]) -> Option<Resumption> {
        let (place, with) =
            self.grants.iter().enumerate().find_map(|(place, (with, question))| {
                let mut with = with.clone();
                if let (Some((id, _)), Some(question)) = (&mut with.answer, question) {
                    id.clone_from(&asked.iter().find(|asked| is_same(asked, question))?.id);
                }
                Some((place, machine.vet(with).ok()??))
            })?;
        self.grants.remove(place);
        Some(with)
    }
}

impl Pending {
    fn follow(&mut self, event: Event) {
        match event {
            Event::StepStarted { step, model: Some(model), .. } => {
                self.models.insert(step, model);
            }
            Event::Asked { question } => drop(self.questions.insert(question.id.clone(), question)),
            Event::RunStopped { result } => self.has_failed = result.status == Status::Failed,
            _ => {}
        }
    }
}

pub(super) fn next_or_last(results: &mut VecDeque<Performed>) -> Option<Performed> {
    if results.len() > 1 { results.pop_front() } else { results.front().cloned() }
}

pub(super) fn is_same(one: &Question, other: &Question) -> bool {
    (&one.step, &one.text, &one.draft) == (&other.step, &other.text, &other.draft)
}

/// How many times over a rerun could take its flow's bound. Each round that the run was granted, and
/// each fresh start after a failure, is at most the whole flow again.
pub(super) fn most_passes(records: &[Record]) -> u64 {
    let extra = records.iter().zip(records.iter().skip(1)).map(|(last, record)| {
        let Input::Resume(with) = &record.input else { return 0 };
        let had_failed = matches!(last.events.last(),
            Some(Event::RunStopped { result }) if result.status == Status::Failed);
        u64::from(with.more.max((had_failed || with.budget != Budget::default()).into()))
    });
    1 + extra.sum::<u64>()
}

fn fingerprint(messages: &[Message], settings: &str) -> Fingerprint {
    let mut hash = Sha256::new_with_prefix(settings);
    for Message { role, content, .. } in messages {
        hash.update([*role as u8]);
        hash.update(content.len().to_le_bytes());
        content.pieces().for_each(|piece| hash.update(piece.as_bytes()));
    }
    hash.finalize().into()
}
