//! A worker's machine for one run, which follows the run's records wherever they were written.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::grant::Grants;
use super::transcript::{Transcript, is_order};
use super::{Errand, Page};
use crate::effect::{Effect, Performed};
use crate::machine::{Input, Machine, Reaction, TaskId};
use crate::models::Choice;
use crate::{Error, Flow, ResumeError, RunResult, Runtime};

pub(super) struct Replica {
    pub flow: Flow,
    pub machine: Machine,
    /// The effects that are issued, and neither done nor taken to be performed here.
    pub effects: BTreeMap<TaskId, Effect>,
    /// How many records the machine has had.
    heard: usize,
}

impl Replica {
    pub(super) fn new(flow: Flow, transcript: &Transcript) -> Self {
        let charter = &transcript.charter;
        let mut machine = Machine::new(flow.0.clone(), flow.0.terms(), &charter.header);
        if charter.batch.is_some() {
            machine.join_batch();
        }
        Self { flow, machine, effects: BTreeMap::new(), heard: 0 }
    }

    /// Whether the records that it has not heard leave the run's models as they were.
    pub(super) fn can_follow(&self, transcript: &Transcript) -> bool {
        transcript.records[self.heard..].iter().all(|record| record.models.is_none())
    }

    pub(super) fn follow(&mut self, transcript: &Transcript) -> Result<(), ResumeError> {
        let records = transcript.records.iter().enumerate().skip(self.heard);
        for (number, record) in records {
            if !self.machine.replay(record.at, &record.input, &record.events) {
                return Err(ResumeError::Diverged(number));
            }
            // Nothing from before the last order is still in flight, so no request is built for it.
            if number > transcript.stretch.order {
                let reaction = self.machine.react();
                self.track(&record.input, reaction.effects, reaction.stopped.is_some());
            }
        }
        self.heard = transcript.records.len();
        Ok(())
    }

    /// Records what follows from `inputs`, and returns the errands that are not out yet.
    pub(super) fn decide(
        &mut self,
        transcript: &mut Transcript,
        at: Timestamp,
        mut inputs: Vec<Input>,
    ) -> Vec<Errand> {
        if transcript.records.last().is_some_and(is_order) {
            // The wait for a worker was no work.
            self.machine.handle(at, &Input::Idled);
            let (reaction, choice) = (self.machine.react(), self.flow.0.unopened_choice());
            self.record(transcript, at, Input::Idled, reaction, Some(choice));
            inputs.retain(|input| self.outlasts_a_stop(input));
        }
        for input in inputs {
            if matches!(input, Input::Cancel) {
                self.record_stakes(transcript, at);
            }
            if !transcript.is_stopped() {
                let reaction = self.machine.handle(at, &input);
                self.record(transcript, at, input, reaction, None);
            }
        }
        let unsent = self.effects.values_mut().filter(|it| !transcript.out.contains_key(&it.task));
        let is_budgeted = self.machine.has_limit_on_calls();
        let errand = |effect: &mut Effect| {
            let call = effect.call_mut().filter(|_| is_budgeted);
            Errand { stake: call.map(|call| call.reservation.stake()), ..Errand::of(effect) }
        };
        match Grants::of(transcript, at) {
            Some(mut grants) => unsent.filter_map(|it| grants.errand(it, &self.flow.0)).collect(),
            None => unsent.map(errand).collect(),
        }
    }

    /// Tells the machine of the calls that are out, any of which a worker may have begun.
    fn record_stakes(&mut self, transcript: &mut Transcript, at: Timestamp) {
        let stakes = transcript
            .out
            .iter()
            .filter_map(|(&task, errand)| Some(Input::Staked { task, spend: errand.stake? }));
        for input in stakes.collect::<Vec<_>>() {
            let reaction = self.machine.handle(at, &input);
            self.record(transcript, at, input, reaction, None);
        }
    }

    /// Of the reports that were left at the last stop, what failed is tried again.
    fn outlasts_a_stop(&self, input: &Input) -> bool {
        let Input::Done { task, result } = input else { return true };
        self.machine.awaits(*task)
            && !matches!(result, Performed::Failed { .. } | Performed::OverBudget)
    }

    fn record(
        &mut self,
        transcript: &mut Transcript,
        at: Timestamp,
        input: Input,
        Reaction { events, effects, stopped }: Reaction,
        models: Option<Choice>,
    ) {
        let record = transcript.scroll.prompts.record(at, input, events, &effects, models);
        self.track(&record.input, effects, stopped.is_some());
        transcript.push(record);
        self.heard += 1;
    }

    fn track(&mut self, input: &Input, issued: Vec<Effect>, is_stopped: bool) {
        if let Input::Done { task, .. } = input {
            self.effects.remove(task);
        }
        self.effects.extend(issued.into_iter().map(|effect| (effect.task, effect)));
        if is_stopped {
            self.effects.clear();
        }
    }
}

impl Runtime {
    /// Follows a run's pages as a worker would, and returns where its machine then stands.
    pub fn replay(&self, pages: &[Page]) -> Result<RunResult, Error> {
        let charter = pages.first().and_then(|page| page.charter.clone());
        let mut transcript = Transcript::new(charter.ok_or(ResumeError::Diverged(0))?);
        for page in pages {
            if page.first == transcript.len() {
                transcript.read(page)?;
            }
        }
        let choice = Choice::last_of(&transcript.records);
        let flow = self.load_source(transcript.charter.source.clone(), choice)?;
        let mut replica = Replica::new(flow, &transcript);
        replica.follow(&transcript)?;
        Ok(replica.machine.result())
    }
}
