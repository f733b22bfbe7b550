//! A role step: setting its scene, asking, and repairing the reply.

use std::sync::Arc;
use std::time::Duration;

use redraft_agents::{Agent, Attempt, Fault, ModelErrorKind, Repair, Route, Scene};
use redraft_graph::{Context, Meaning, RoleStep, Step, Target, TemplateError};
use serde_json::Value;

use super::frame::{FrameId, Product};
use super::ledger::Admission;
use super::task::{Job, Progress, TaskId};
use super::visit::Start;
use super::{Machine, millis};
use crate::Event;
use crate::effect::{Answering, Call, Performed, Receipt, Work};

/// One call, and two repairs.
const TRIES: u32 = 3;

/// The most calls in one visit: tries for edits, if the step asks for them, and for the whole answer.
pub(crate) fn most_calls(step: &RoleStep) -> u32 {
    if step.revises_by_edits { 2 * TRIES } else { TRIES }
}

/// Ordinary text has about this many bytes to a token.
const BYTES_PER_TOKEN: usize = 4;

/// One visit's exchange with a role.
pub(super) struct Consultation {
    agent: Arc<Agent>,
    seat: Option<usize>,
    scene: Scene,
    attempt: Attempt,
    /// Calls made for this kind of attempt.
    calls: u32,
    /// The cap that the provider has counted this prompt to be over. A resume must not buy it again.
    over_cap: Option<u32>,
}

impl Machine {
    pub(super) fn start_role(
        &self,
        id: FrameId,
        step: &Step,
        spec: &RoleStep,
    ) -> Result<Start, TemplateError> {
        let Some(part) = self.plan.part(step) else { return Ok(Start::Done(Product::Nothing)) };
        if let Some((judgement, output)) = self.rejection(id, step) {
            return Ok(Start::Done(Product::Repeated(judgement.clone(), output.clone())));
        }
        let scene = self.scene(id, step, spec)?;
        if step.meaning == Meaning::Choice && !step.routes.is_empty() && scene.routes.is_empty() {
            return Ok(Start::NoRoute);
        }
        let consultation = Consultation {
            agent: part.agent.clone(),
            seat: part.seat,
            attempt: part.agent.first_attempt(&scene),
            scene,
            calls: 0,
            over_cap: None,
        };
        Ok(Start::Task(Job::Role(Box::new(consultation))))
    }

    fn scene(&self, id: FrameId, step: &Step, spec: &RoleStep) -> Result<Scene, TemplateError> {
        let (frame, scope) = (&self[id], self.scope(id));
        let mut scene = Scene::default();
        scene.step = frame.name(step);
        scene.system = spec.system.as_ref().map(|system| system.render(&scope)).transpose()?;
        scene.prompt = spec.prompt.as_ref().map(|prompt| prompt.render(&scope)).transpose()?;
        scene.with =
            spec.with.as_ref().map(|with| with.render(&scope)).transpose()?.unwrap_or_default();
        scene.inputs = frame.inputs.clone();
        scene.answers.clone_from(&frame.answers);
        scene.draft = frame.board.draft().cloned();
        scene.feedback = frame.board.open_feedback(&frame.prefix);
        scene.instructions.clone_from(&frame.instructions);
        scene.recent = frame.recent.iter().cloned().collect();
        scene.gated = frame.flow.has_gate();
        if spec.context == Some(Context::Transcript) {
            scene.transcript.clone_from(&frame.transcript);
            scene.draft_is_unsaid = scene.draft != frame.last_said_draft;
        }
        for (name, edge) in step.routing.edges().filter(|_| step.meaning == Meaning::Choice) {
            if let Some(name) = name
                && edge.is_open(&scope)?
            {
                scene
                    .routes
                    .push(Route { name: name.clone(), description: self.describe(id, edge.to) });
            }
        }
        Ok(scene)
    }

    fn describe(&self, id: FrameId, target: Target) -> Option<Arc<str>> {
        let Target::Step(step) = target else { return Some("ends the run".into()) };
        let step = self[id].flow.step(step);
        step.description.clone().or_else(|| self.plan.part(step)?.agent.role().description.clone())
    }

    /// The next piece of work for a consultation, or `None` while the budget is tied up.
    pub(super) fn consult(&mut self, task: TaskId, consultation: &Consultation) -> Option<Work> {
        let Consultation { agent, seat, scene, attempt, .. } = consultation;
        let (Some(seat), Some(mut request)) = (*seat, agent.request(scene, attempt)) else {
            return Some(Work::Rust(Box::new(Answering {
                agent: agent.clone(),
                scene: scene.clone(),
            })));
        };
        let terms = &self.terms[seat];
        let estimate = request.messages.iter().map(|message| message.content.len()).sum::<usize>()
            / BYTES_PER_TOKEN;
        if let Some(cap) = terms
            .max_input_tokens
            .filter(|&cap| estimate > cap as usize || consultation.over_cap == Some(cap))
        {
            let kind = Some(ModelErrorKind::Cap);
            return Some(Work::Refused(Performed::Failed { message: too_long(cap), kind }));
        }
        request.max_tokens = request.max_tokens.or(terms.max_tokens);
        let cap = request.max_tokens;
        match self.ledger.admit(task, &mut request, terms) {
            Admission::Granted(reservation) => {
                let number = self.calls.get(&scene.step).map_or(1, |calls| calls + 1);
                Some(Work::Call(Call {
                    seat,
                    request,
                    model: self.plan.seat_at(seat).terms.name.clone(),
                    cap,
                    number,
                    is_prose: agent.writes_prose() && !attempt.by_edits,
                    reservation,
                }))
            }
            Admission::Later => None,
            Admission::Refused => Some(Work::Refused(Performed::OverBudget)),
        }
    }

    /// Takes a model's reply.
    pub(super) fn hear(
        &mut self,
        consultation: &mut Consultation,
        receipt: &Receipt,
        issued: Duration,
    ) -> Progress {
        let Receipt { model, reply, charge, squeezed, input_over, .. } = receipt.clone();
        let step = &consultation.scene.step;
        let usage = receipt.usage();
        self.ledger.charge(charge, usage);
        *self.calls.entry(step.clone()).or_default() += 1;

        let answer = consultation.agent.read(&reply, &consultation.scene, &consultation.attempt);
        let fault = match &answer {
            Err(Fault::CutOff) if squeezed => {
                Some("the reply was cut off where the budget ran out".to_owned())
            }
            _ => answer.as_ref().err().map(Fault::to_string),
        };
        let millis = millis(self.ledger.time.saturating_sub(issued));
        self.events.push(Event::CallFinished { step: step.clone(), model, usage, millis, fault });
        // A cut-off for want of budget is no fault of the model's, and uses up no repair.
        consultation.calls += u32::from(answer != Err(Fault::CutOff));
        consultation.over_cap = input_over;
        match answer {
            _ if let Some(cap) = input_over => Progress::Failed(too_long(cap)),
            Ok(output) => Progress::Done(Product::Output(output)),
            Err(Fault::CutOff) if squeezed => Progress::OverBudget,
            Err(Fault::Invalid(fault)) if consultation.calls < TRIES => {
                consultation.attempt.repair = Some(Repair { reply: reply.text, fault });
                Progress::Again
            }
            Err(Fault::Invalid(_) | Fault::Unapplied(_)) if consultation.attempt.by_edits => {
                (consultation.attempt, consultation.calls) = (Attempt::default(), 0);
                Progress::Again
            }
            Err(Fault::Invalid(fault)) => {
                Progress::Failed(format!("no usable reply in {TRIES} calls; in the last, {fault}"))
            }
            Err(fault) => Progress::Failed(fault.to_string()),
        }
    }
}

impl Consultation {
    pub(super) fn start_afresh(&mut self) {
        (self.calls, self.attempt.repair) = (0, None);
    }

    /// Takes an answer given in Rust, which gets no repair.
    pub(super) fn accept(&self, answer: Value) -> Progress {
        self.agent
            .accept(answer, &self.scene.routes)
            .map_or_else(Progress::Failed, |output| Progress::Done(Product::Output(output)))
    }
}

fn too_long(cap: u32) -> String {
    format!(
        "its prompt is over the model's `max_input_tokens` of {cap}; raise that, or show the step less"
    )
}
