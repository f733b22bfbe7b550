//! One visit to a step: starting its work, taking in the product, and leaving by an edge.

use std::sync::Arc;

use redraft_agents::{self as agents, Action, Content, Said, Verdict};
use redraft_graph::{Kind, Meaning, SetKey, Step, StepId};
use serde::Deserialize;
use serde_json::{Value, json};

use super::board::Mark;
use super::frame::{FrameId, Product, Visit};
use super::human::{Asking, Decision};
use super::task::{Job, Task};
use super::{Machine, millis};
use crate::{Event, Judgement, Reason};

/// How a step's work begins.
pub(super) enum Start {
    Done(Product),
    Task(Job),
    /// A supervisor has nothing to choose from.
    NoRoute,
}

fn blame(step: &Step, cause: impl std::fmt::Display) -> String {
    format!("step `{}` failed: {cause}", step.name)
}

impl Machine {
    pub(super) fn enter(&mut self, id: FrameId, step: StepId) -> Result<(), String> {
        let flow = self[id].flow.clone();
        let step = flow.step(step);
        let start = match &step.kind {
            Kind::Condition => Ok(Start::Done(Product::Nothing)),
            Kind::Role(spec) => self.start_role(id, step, spec),
            Kind::Human(question) => question.render(&self.scope(id, None)).map(|text| {
                Start::Task(Job::Human(Asking { text, since: self.now, patience: step.timeout }))
            }),
        };
        let start = start.map_err(|error| blame(step, error))?;
        if matches!(start, Start::NoRoute) {
            self[id].escalate(Reason::NoRoute);
            return self.end(id);
        }
        self.announce(id, step, false);
        let began = self.ledger.time;
        self[id].visit = Some(Visit { step: step.id, began, timed_from: began, product: None });
        match start {
            Start::Done(product) => self.deliver(id, product),
            Start::Task(job) => {
                self.add_task(Task { frame: id, step: step.name.clone(), job, issued: began });
            }
            Start::NoRoute => {}
        }
        Ok(())
    }

    pub(super) fn announce(&mut self, id: FrameId, step: &Step, is_resumed: bool) {
        let visit = self[id].visits.get(&step.name).map_or(1, |visits| visits + 1);
        let role = step.role().map(|spec| spec.role.clone());
        let model =
            self.plan.part(step).and_then(|part| Some(self.terms.get(part.seat?)?.name.clone()));
        let step = step.name.clone();
        self.events.push(if is_resumed {
            Event::StepResumed { step, visit, role, model }
        } else {
            Event::StepStarted { step, visit, role, model }
        });
    }

    pub(super) fn leave(&mut self, id: FrameId) -> Result<(), String> {
        let Some(Visit { step, began, product: Some(product), .. }) = self[id].visit.take() else {
            return Ok(());
        };
        let flow = self[id].flow.clone();
        let step = flow.step(step);
        let output = self.take_in(id, step, product).map_err(|error| blame(step, error))?;
        self.assign(id, step, output.as_ref()).map_err(|error| blame(step, error))?;
        let millis = millis(self.ledger.time.saturating_sub(began));
        self.events.push(Event::StepFinished {
            step: step.name.clone(),
            output: output.clone(),
            millis,
        });
        self.route(id, step, output.as_ref()).map_err(|error| blame(step, error))
    }

    pub(super) fn end(&mut self, id: FrameId) -> Result<(), String> {
        if self[id].board.is_rejected() {
            self[id].escalate(Reason::Rejected);
        }
        self.output(id, &self[id].board)
            .map(drop)
            .map_err(|error| format!("the flow's `result` failed: {error}"))
    }

    /// Acts on what the product means, and returns the step's output.
    fn take_in(
        &mut self,
        id: FrameId,
        step: &Step,
        product: Product,
    ) -> Result<Option<Content>, serde_json::Error> {
        let name = &step.name;
        let output = match (product, step.meaning) {
            (Product::Nothing, _) => None,
            (Product::Repeated(judgement, output), _) => {
                Some(self.judge(id, step, judgement, output, true))
            }
            (Product::Decided(decision), _) => Some(self.decide(id, step, decision)),
            (Product::Output(output), Meaning::Verdict) => {
                let (judgement, output) = self.ruling(id, step, &output)?;
                Some(self.judge(id, step, judgement, output, false))
            }
            (Product::Output(draft), Meaning::Draft) => {
                let drafter = self.plan.part(step).map(|part| part.agent.clone());
                let can_stall = drafter
                    .as_ref()
                    .is_some_and(|drafter| drafter.role().meaning == agents::Meaning::Draft);
                self[id].drafter = drafter;
                self.write(id, step, draft.clone(), can_stall);
                self[id].last_said_draft = Some(draft.clone());
                Some(draft)
            }
            (Product::Output(choice), Meaning::Choice) => {
                self[id].instructions =
                    choice.data().and_then(|choice| choice["instructions"].as_str()).map(Arc::from);
                Some(choice)
            }
            (Product::Output(answer), Meaning::Data) => {
                self[id].note_answer(Said { step: name.clone(), content: answer.clone() });
                self[id].remember(format!("{name} answered"));
                Some(answer)
            }
        };
        *self[id].visits.entry(name.clone()).or_default() += 1;
        self.path.push(name.clone());
        if let Some(output) = &output {
            self[id].outputs.insert(name.clone(), output.clone());
            self[id].last_output = Some(output.clone());
            if self.plan.keeps_transcript {
                self.transcript.push(Said { step: name.clone(), content: output.clone() });
            }
        }
        Ok(output)
    }

    fn write(&mut self, id: FrameId, step: &Step, draft: Content, can_stall: bool) {
        let frame = &mut self[id];
        frame.board.write(draft.clone(), can_stall);
        let number = frame.board.number();
        frame.remember(format!("{} wrote draft {number}", step.name));
        self.events.push(Event::Drafted { step: step.name.clone(), number, draft });
    }

    /// A gate's answer as the engine rules on it: a broken rule or a low score is no pass, whatever
    /// the gate called it. The output is made to agree, since `set` and `when` read that.
    fn ruling(
        &self,
        id: FrameId,
        step: &Step,
        answer: &Content,
    ) -> Result<(Judgement, Content), serde_json::Error> {
        let mut output = answer.to_value();
        let Verdict { mut feedback, failed, score, mut action } = Verdict::deserialize(&output)?;
        let missed_bar = step.min_score.filter(|&bar| score < bar);
        if action == Action::Proceed && (missed_bar.is_some() || !failed.is_empty()) {
            action = Action::Retry;
            if let Some(bar) = missed_bar {
                feedback = format!("Scored {score}; needs {bar}. {feedback}");
            }
            (output["action"], output["feedback"]) =
                (action.as_str().into(), feedback.as_str().into());
        }
        let judgement = Judgement {
            step: step.name.clone(),
            action,
            score: Some(score),
            failed,
            feedback: feedback.into(),
            draft_sha256: self[id].board.draft_sha256(),
            rules_sha256: self.plan.part(step).and_then(|part| part.rules_sha256.clone()),
        };
        Ok((judgement, output.into()))
    }

    fn decide(&mut self, id: FrameId, step: &Step, decision: Decision) -> Content {
        let Decision { action, feedback, edit } = decision;
        if let Some(edit) = edit.filter(|edit| Some(edit) != self[id].board.draft()) {
            self.write(id, step, edit, false);
        }
        let output = json!({ "feedback": feedback, "failed": [], "score": null, "action": action });
        let draft_sha256 = self[id].board.draft_sha256();
        let judgement = Judgement {
            step: step.name.clone(),
            action,
            score: None,
            failed: Vec::new(),
            feedback,
            draft_sha256,
            rules_sha256: None,
        };
        self.judge(id, step, judgement, output.into(), false)
    }

    fn judge(
        &mut self,
        id: FrameId,
        step: &Step,
        judgement: Judgement,
        output: Content,
        repeated: bool,
    ) -> Content {
        let frame = &mut self[id];
        let overrides = matches!(step.kind, Kind::Human(_)) && judgement.action == Action::Proceed;
        frame.board.judge(Mark {
            judgement: judgement.clone(),
            output: output.clone(),
            binding: step.is_routing_gate(),
            overrides,
        });
        frame.reasons.retain(|reason| !(overrides && *reason == Reason::Alert));
        frame.remember(format!("{} said {}", step.name, judgement.action));
        if judgement.action == Action::Alert {
            frame.escalate(Reason::Alert);
        } else if frame.board.has_passed() {
            frame.reasons.retain(|reason| !matches!(reason, Reason::LoopLimit | Reason::Stalled));
            frame.spent = None;
        }
        self.events.push(Event::Judged { judgement, repeated });
        output
    }

    /// Applies the step's `set`. Every template sees the run as it was before any of them.
    fn assign(
        &mut self,
        id: FrameId,
        step: &Step,
        output: Option<&Content>,
    ) -> Result<(), Box<dyn std::error::Error>> {
        let scope = self.scope(id, output);
        let values: Vec<Value> =
            step.set.iter().map(|(_, value)| value.render(&scope)).collect::<Result<_, _>>()?;
        for ((key, _), value) in step.set.iter().zip(values) {
            match key {
                SetKey::State(key) => drop(self[id].state.insert(key.clone(), value)),
                SetKey::Draft => {
                    self[id].drafter = None;
                    let draft = Some(Content::from(value)).filter(|draft| !draft.is_blank());
                    self.write(id, step, draft.ok_or("its `set` gives an empty draft")?, false);
                }
            }
        }
        Ok(())
    }
}
