//! A role step: setting its scene, asking, and repairing the reply.

use std::sync::Arc;
use std::time::Duration;

use redraft_agents::{
    Agent, Attempt, Fault, Finish, ModelErrorKind, Repair, Request, Route, Scene,
};
use redraft_graph::{Context, Meaning, RoleStep, Step, Target, TemplateError};
use serde_json::Value;

use super::frame::{FrameId, Post, Product};
use super::ledger::Admission;
use super::task::{Job, Progress, TaskId};
use super::tools::Toolwork;
use super::visit::Start;
use super::{Machine, millis};
use crate::Event;
use crate::effect::{Answering, Call, Performed, Receipt, Work};

/// One call, and two repairs.
const TRIES: u32 = 3;

/// The most calls in one visit: one for each round of tools, tries for edits if the step asks for
/// them, and tries for the whole answer. An image cannot be repaired.
pub(crate) fn most_calls(step: &RoleStep) -> u32 {
    let tries = if step.revises_by_edits { 2 * TRIES } else { TRIES };
    if step.makes_images { 1 } else { step.max_tool_calls + tries }
}

/// Ordinary text has about this many bytes to a token.
const BYTES_PER_TOKEN: usize = 4;

/// One visit's exchange with a role.
pub(super) struct Consultation {
    pub serial: usize,
    agent: Arc<Agent>,
    seat: Option<usize>,
    pub scene: Scene,
    /// How many of the step's folders have been searched.
    pub searched: usize,
    /// The bytes of new passages that the next one was found to have.
    pub backlog: u64,
    tools: Option<Box<Toolwork>>,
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
            serial: step.serial,
            searched: 0,
            backlog: 0,
            tools: (!spec.tools.is_empty())
                .then(|| Box::new(Toolwork::new(step.serial, spec.max_tool_calls))),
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
        let given = frame.inputs.iter().map(|(_, input)| input);
        scene.images = self.images.within(scene.draft.iter().chain(given));
        if step.is_gate() && spec.context != Some(Context::None) {
            scene.passages = frame.board.evidence().passages().to_vec();
        }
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
        let Consultation { agent, seat, scene, attempt, tools, .. } = consultation;
        let part = self.plan.part_at(consultation.serial);
        if let Some(&(_, embedder)) = part.and_then(|it| it.knowledge.get(consultation.searched)) {
            return self.search(task, consultation, embedder);
        }
        if let Some(work) = tools.as_ref().and_then(|tools| tools.work(&scene.step)) {
            return Some(work);
        }
        let (Some(seat), Some(mut request)) = (*seat, agent.request(scene, attempt)) else {
            return Some(Work::Rust(Box::new(Answering {
                agent: agent.clone(),
                scene: scene.clone(),
            })));
        };
        if let Some(tools) = tools {
            tools.equip(&mut request);
        }
        let (terms, estimate) = (&self.terms[seat], request.text_bytes() / BYTES_PER_TOKEN);
        if let Some(cap) = terms
            .max_input_tokens
            .filter(|&cap| estimate > cap as usize || consultation.over_cap == Some(cap))
        {
            let kind = Some(ModelErrorKind::Cap);
            return Some(Work::Refused(Performed::Failed { message: too_long(cap), kind }));
        }
        request.max_tokens = request.max_tokens.or(terms.max_tokens);
        let is_prose = agent.writes_prose() && !attempt.by_edits;
        self.afford(task, seat, request, 0, |call| Work::Call(Call { is_prose, ..call }.into()))
    }

    /// The `work` that makes a call, if the budget has room for it. `None` if it may have later.
    pub(super) fn afford(
        &mut self,
        task: TaskId,
        seat: usize,
        mut request: Request,
        backlog: u64,
        work: impl FnOnce(Call) -> Work,
    ) -> Option<Work> {
        let cap = request.max_tokens;
        match self.ledger.admit(task, &mut request, backlog, &self.terms[seat]) {
            Admission::Granted(reservation) => {
                let number = self.calls.get(&request.step).map_or(1, |calls| calls + 1);
                let model = self.plan.seat_at(seat).terms.name.clone();
                Some(work(Call {
                    task,
                    seat,
                    request,
                    model,
                    cap,
                    number,
                    is_prose: false,
                    backlog,
                    reservation,
                }))
            }
            Admission::Later => None,
            Admission::Refused => Some(Work::Refused(Performed::OverBudget)),
        }
    }

    pub(super) fn account_for(
        &mut self,
        step: &Arc<str>,
        receipt: &Receipt,
        issued: Duration,
        fault: Option<String>,
    ) {
        let (model, usage) = (receipt.model.clone(), receipt.usage());
        self.ledger.charge(receipt.charge, usage);
        let millis = millis(self.ledger.time.saturating_sub(issued));
        self.events.push(Event::CallFinished { step: step.clone(), model, usage, millis, fault });
    }

    /// Takes the result of whatever was done for a consultation.
    pub(super) fn confer(
        &mut self,
        post: Post,
        consultation: &mut Consultation,
        result: &Performed,
        issued: Duration,
    ) -> Option<Progress> {
        Some(match result {
            Performed::Replied(receipt) => self.hear(consultation, receipt, issued),
            Performed::Answered(answer) => consultation.accept(answer.clone()),
            Performed::Found(found) => self.take_found(post, consultation, found, issued),
            Performed::Backlog(bytes) => {
                consultation.backlog = *bytes;
                Progress::Again
            }
            Performed::BrokenOff(search) => {
                self.account_for(&consultation.scene.step, &search.receipt, issued, None);
                consultation.backlog = search.backlog.unwrap_or(consultation.backlog);
                Progress::Failed(search.message.clone())
            }
            Performed::Offered { offers, .. } => {
                consultation.tools.as_mut()?.take_offers(offers);
                Progress::Again
            }
            Performed::Used { outcome, text } => {
                let took = self.ledger.time.saturating_sub(issued);
                let call = consultation.tools.as_mut()?.take_result(*outcome, text, took)?;
                self.events.push(Event::ToolCalled { step: consultation.scene.step.clone(), call });
                Progress::Again
            }
            Performed::Failed { .. }
            | Performed::OverBudget
            | Performed::Abandoned { .. }
            | Performed::Unheard => {
                return None;
            }
        })
    }

    /// Takes a model's reply.
    fn hear(
        &mut self,
        consultation: &mut Consultation,
        receipt: &Receipt,
        issued: Duration,
    ) -> Progress {
        let Receipt { reply, squeezed, input_over, .. } = receipt.clone();
        let step = &consultation.scene.step;
        *self.calls.entry(step.clone()).or_default() += 1;
        if let Some(why) = &receipt.withheld {
            self.account_for(step, receipt, issued, Some(why.to_string()));
            return Progress::Failed(why.to_string());
        }
        self.images.add(reply.images());

        let is_whole = reply.finish == Finish::Complete && input_over.is_none();
        if is_whole && consultation.tools.as_mut().is_some_and(|tools| tools.begin_round(&reply)) {
            self.account_for(step, receipt, issued, None);
            consultation.attempt.repair = None;
            return Progress::Again;
        }
        let answer = consultation.agent.read(&reply, &consultation.scene, &consultation.attempt);
        let fault = match &answer {
            Err(Fault::CutOff) if squeezed => {
                Some("the reply was cut off where the budget ran out".to_owned())
            }
            _ => answer.as_ref().err().map(Fault::to_string),
        };
        self.account_for(step, receipt, issued, fault);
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
    fn accept(&self, answer: Value) -> Progress {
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
