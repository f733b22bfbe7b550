//! One visit to a step: starting its workers, and taking in what they produce.

use std::error::Error;
use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use redraft_agents::{Content, Said};
use redraft_graph::{Kind, Meaning, SetKey, Step, StepId, Template};
use serde_json::{Map, Value};

use super::frame::{FrameId, Post, Product, Slot, Visit};
use super::human::Asking;
use super::judging::group_verdict;
use super::task::Job;
use super::{Machine, Move, millis};
use crate::{Event, Reason};

/// Under a time budget, the most steps with no effect between two readings of the clock.
const MOST_UNTIMED_STEPS: u32 = 16;

/// Why a step cannot go on, in words for the run's `error`.
pub(super) type Cause = Box<dyn Error>;

/// How a worker's work begins.
pub(super) enum Start {
    Done(Product),
    Task(Job),
    /// A sub-flow runs once on each of these inputs.
    Children(Vec<Map<String, Value>>),
    /// A supervisor has nothing to choose from.
    NoRoute,
}

impl Machine {
    pub(super) fn blame(&self, id: FrameId, step: &Step, cause: impl Display) -> String {
        format!("step `{}` failed: {cause}", self[id].name(step))
    }

    pub(super) fn enter(&mut self, id: FrameId, step: StepId) -> Result<(), String> {
        let flow = self[id].flow.clone();
        let step = flow.step(step);
        // Every worker starts from the same snapshot.
        let starts = step
            .workers()
            .iter()
            .map(|worker| self.start(id, worker).map_err(|cause| self.blame(id, worker, cause)));
        let starts: Vec<Start> = starts.collect::<Result<_, _>>()?;
        if let [Start::NoRoute] = starts[..] {
            self[id].escalate(Reason::NoRoute);
            return self.end(id);
        }
        let (began, slots) =
            ((self.ledger.time, self.now), starts.iter().map(|_| Slot::default()).collect());
        self[id].visit = Some(Visit { step: step.id, began, timed_from: began.0, slots });
        self.announce(id, false);
        for (worker, (step, start)) in step.workers().iter().zip(starts).enumerate() {
            let post = Post { frame: id, worker };
            match start {
                Start::Done(product) if self.is_clock_due() => {
                    self.add_task(post, step, Job::Timing(Box::new(product)));
                }
                Start::Done(product) => self.deliver(post, product),
                Start::Task(job) => self.add_task(post, step, job),
                Start::Children(inputs) => self.spawn(post, step, &inputs),
                Start::NoRoute => {}
            }
        }
        Ok(())
    }

    /// Counts a step with no effect. The machine learns the time only from an input, so a long
    /// stretch of them has to ask for one.
    fn is_clock_due(&mut self) -> bool {
        self.untimed_steps = self.untimed_steps.saturating_add(1);
        self.ledger.budget.time.is_some() && self.untimed_steps > MOST_UNTIMED_STEPS
    }

    fn start(&self, id: FrameId, step: &Step) -> Result<Start, Cause> {
        let scope = self.scope(id);
        Ok(match &step.kind {
            Kind::Condition | Kind::Parallel(_) => Start::Done(Product::Nothing),
            Kind::Role(spec) => self.start_role(id, step, spec)?,
            Kind::Human(question) => Start::Task(Job::Human(Asking {
                text: question.render(&scope)?,
                since: self.now,
                patience: step.timeout,
            })),
            Kind::Check(check) => self.start_check(id, check)?,
            Kind::Send(sending) => Start::Task(Job::Send(sending.clone(), sending.capture(&scope))),
            Kind::Sleep(pause) => {
                Start::Task(Job::Sleep(self.now.checked_add(self.pause(id, pause)?)?))
            }
            Kind::Flow(sub) => Start::Children(self.child_inputs(id, sub)?),
        })
    }

    fn pause(&self, id: FrameId, pause: &Template) -> Result<Duration, Cause> {
        let text = pause.render(&self.scope(id))?;
        humantime::parse_duration(text.trim())
            .map_err(|_| format!("{text:?} is not a duration, such as `30s`").into())
    }

    /// Says that the frame's step, and each member of it, is at work.
    pub(super) fn announce(&mut self, id: FrameId, is_resumed: bool) {
        let frame = &self[id];
        let Some(visit) = &frame.visit else { return };
        let step = frame.flow.step(visit.step);
        let members = step.workers().iter().filter(|worker| worker.serial != step.serial);
        let events = [step].into_iter().chain(members).map(|step| {
            let visit = frame.visits.get(&step.name).map_or(1, |visits| visits + 1);
            let role = step.role().map(|spec| spec.role.clone());
            let model = self
                .plan
                .part(step)
                .and_then(|part| Some(self.terms.get(part.seat?)?.name.clone()));
            let (kind, step) = ((&step.kind).into(), frame.name(step));
            if is_resumed {
                Event::StepResumed { step, visit, kind, role, model }
            } else {
                Event::StepStarted { step, visit, kind, role, model }
            }
        });
        let events: Vec<Event> = events.collect();
        self.events.extend(events);
    }

    /// Hands a worker the product of its work. The step is left once every worker has one.
    pub(super) fn deliver(&mut self, post: Post, product: Product) {
        let (worked, now) = (self.ledger.time, self.now);
        let slept = self[post.frame]
            .workers()
            .nth(post.worker)
            .is_some_and(|(step, _)| matches!(step.kind, Kind::Sleep(_)));
        let Some(visit) = &mut self[post.frame].visit else { return };
        let took = if slept {
            now.duration_since(visit.began.1).unsigned_abs()
        } else {
            worked.saturating_sub(visit.began.0)
        };
        if let Some(slot) = visit.slots.get_mut(post.worker) {
            slot.done = Some((product, took));
        }
        if visit.slots.iter().all(|slot| slot.done.is_some()) {
            self.agenda.push_back(Move::Leave(post.frame));
        }
    }

    /// Takes in the workers' products in the order of the file, whichever came first, and routes.
    pub(super) fn leave(&mut self, id: FrameId) -> Result<(), String> {
        let Some(visit) = self[id].visit.take() else { return Ok(()) };
        let flow = self[id].flow.clone();
        let step = flow.step(visit.step);
        let (mut outputs, mut longest) = (Vec::new(), Duration::ZERO);
        for (worker, Slot { done, children, passages, .. }) in
            step.workers().iter().zip(visit.slots)
        {
            let Some((product, took)) = done else { continue };
            if !worker.is_gate() {
                self[id].board.shown.add(&passages);
            }
            let output = self.take_in(id, worker, product, &children);
            let output = output.and_then(|output| self.finish(id, worker, output, took));
            outputs.push(output.map_err(|cause| self.blame(id, worker, cause))?);
            longest = longest.max(took);
        }
        let output = match &step.kind {
            Kind::Parallel(members) => {
                self.finish(id, step, Some(group_output(members, &outputs)), longest)
            }
            _ => Ok(outputs.pop().flatten()),
        };
        let routed = output.and_then(|output| Ok(self.route(id, step, output.as_ref())?));
        routed.map_err(|cause| self.blame(id, step, cause))
    }

    pub(super) fn end(&mut self, id: FrameId) -> Result<(), String> {
        if self[id].board.is_rejected() {
            self[id].escalate(Reason::Rejected);
        }
        let frame = &self[id];
        self.output(id, &frame.board).map_err(|error| {
            format!("the `result` of the flow `{}` failed: {error}", frame.flow.name())
        })?;
        // A child that needs a person holds its parent where it is, so that it can still go on.
        if let (Some(parent), true) = (frame.parent, frame.reasons.is_empty()) {
            self.child_completed(parent);
        }
        Ok(())
    }

    /// Acts on what the product means, and returns the worker's output.
    fn take_in(
        &mut self,
        id: FrameId,
        step: &Step,
        product: Product,
        children: &[FrameId],
    ) -> Result<Option<Content>, Cause> {
        let output = match (product, step.meaning) {
            (Product::Nothing, _) => return Ok(None),
            (Product::Children, _) => return Ok(self.take_in_children(id, step, children)?),
            (Product::Output(reply), _) if matches!(step.kind, Kind::Send(_)) => {
                return Ok(Some(reply));
            }
            (Product::Repeated(judgement, output), _) => {
                self.judge(id, step, judgement, output, true)
            }
            (Product::Decided(decision), _) => self.decide(id, step, decision),
            (Product::Output(verdict), Meaning::Verdict) => self.rule_on(id, step, &verdict)?,
            (Product::Output(draft), Meaning::Draft) => {
                self[id].drafter = self.plan.part(step).map(|part| part.agent.clone());
                self[id].last_said_draft = Some(draft.clone());
                self.write(id, step, draft.clone(), self[id].was_drafted_by_a_writer());
                draft
            }
            (Product::Output(choice), Meaning::Choice) => {
                self[id].instructions =
                    choice.data().and_then(|choice| choice["instructions"].as_str()).map(Arc::from);
                choice
            }
            (Product::Output(answer), Meaning::Data) => {
                self[id].note_answer(Said { step: step.name.clone(), content: answer.clone() });
                self[id].remember(format!("{} answered", step.name));
                answer
            }
        };
        if self.plan.keeps_transcript {
            let said = Said { step: self[id].name(step), content: output.clone() };
            self[id].transcript.push(said);
        }
        Ok(Some(output))
    }

    /// Counts the visit, and applies the step's `set`.
    fn finish(
        &mut self,
        id: FrameId,
        step: &Step,
        output: Option<Content>,
        took: Duration,
    ) -> Result<Option<Content>, Cause> {
        let frame = &mut self[id];
        *frame.visits.entry(step.name.clone()).or_default() += 1;
        if let Some(output) = &output {
            frame.outputs.insert(step.name.clone(), output.clone());
            frame.last_output = Some(output.clone());
        }
        self.assign(id, step, output.as_ref())?;
        let step = self[id].name(step);
        self.path.push(step.clone());
        self.events.push(Event::StepFinished {
            step,
            output: output.clone(),
            millis: millis(took),
        });
        Ok(output)
    }

    pub(super) fn write(&mut self, id: FrameId, step: &Step, draft: Content, can_stall: bool) {
        self[id].board.write(draft, can_stall);
        self.note_draft(id, step);
    }

    pub(super) fn note_draft(&mut self, id: FrameId, step: &Step) {
        let frame = &mut self[id];
        let (number, draft) =
            (frame.board.number(), frame.board.draft().cloned().unwrap_or_default());
        frame.remember(format!("{} wrote draft {number}", step.name));
        let step = frame.name(step);
        self.events.push(Event::Drafted { step, number, draft });
    }

    /// Every template of a `set` sees the run as it was before any of them.
    fn assign(&mut self, id: FrameId, step: &Step, output: Option<&Content>) -> Result<(), Cause> {
        let scope = self.scope(id).after(output);
        let values: Vec<Value> =
            step.set.iter().map(|(_, value)| value.render(&scope)).collect::<Result<_, _>>()?;
        for ((key, _), value) in step.set.iter().zip(values) {
            match key {
                SetKey::State(key) => drop(self[id].state.insert(key.clone(), value)),
                SetKey::Draft => {
                    let draft = Some(Content::from(value)).filter(|draft| !draft.is_blank());
                    self.write(id, step, draft.ok_or("its `set` gives an empty draft")?, false);
                    self[id].drafter = None;
                }
            }
        }
        Ok(())
    }
}

/// Each member's output by its name, and the verdict of the gates among them.
fn group_output(members: &[Step], outputs: &[Option<Content>]) -> Content {
    let named = || members.iter().zip(outputs.iter().map(Option::as_ref));
    let mut fields: Map<String, Value> = named()
        .map(|(member, output)| {
            (member.name.to_string(), output.map(Content::to_value).unwrap_or_default())
        })
        .collect();
    fields.extend(group_verdict(
        named()
            .filter(|(member, _)| member.is_gate())
            .filter_map(|(member, output)| Some((member, output?.data()?))),
    ));
    Value::Object(fields).into()
}
