//! Drives a machine through one past run, answering from its recording wherever that can be done.
//!
//! The machine's clock stands still, so a verdict never depends on how fast a rerun is.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use futures_util::future::join_all;
use redraft_agents::ModelErrorKind;
use redraft_graph::{Budget, Message};
use serde_json::{Value, json};
use tokio::time::Instant;

use super::recording::{Recording, is_same};
use super::report::{Halt, HaltKind, Report, Rulings};
use crate::effect::{Effect, Performed, Purse, Receipt, Stage, Work};
use crate::flow::Plan;
use crate::journal::Past;
use crate::machine::{Input, Machine, TaskId, millis};
use crate::{Ending, RunResult, Runtime, Status, Usage};

/// Pays for the changed requests of all the runs.
pub(super) struct Payer {
    purse: Option<Arc<Purse>>,
    paid: Mutex<Usage>,
    /// A bad key or a spent quota, after which no call is tried.
    blocked: OnceLock<Halt>,
}

impl Payer {
    pub(super) fn new(budget: Budget) -> Self {
        let (spent, paid, blocked) = Default::default();
        Self { purse: Purse::new(budget, spent), paid, blocked }
    }

    pub(super) fn paid(&self) -> Usage {
        *self.paid.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn block(&self, message: &str) -> Halt {
        self.blocked.get_or_init(|| HaltKind::Model.because(message)).clone()
    }
}

pub(super) struct Trial<'a> {
    runtime: &'a Runtime,
    payer: &'a Payer,
    machine: Machine,
    recording: Recording,
    old: RunResult,
    rulings: Rulings,
    reused: u64,
    paid: Usage,
    unrecorded: BTreeSet<Arc<str>>,
}

/// Where an effect's result comes from.
enum Origin {
    Known(Result<Input, Halt>),
    Perform(Box<Effect>),
}

fn known(task: TaskId, result: Result<Performed, Halt>) -> Origin {
    Origin::Known(result.map(|result| Input::Done { task, result }))
}

impl<'a> Trial<'a> {
    pub(super) fn new(
        runtime: &'a Runtime,
        plan: &Arc<Plan>,
        payer: &'a Payer,
        past: Past,
    ) -> Self {
        Self {
            runtime,
            payer,
            machine: Machine::new(plan.clone(), plan.terms(), &past.header),
            old: past.result(),
            recording: Recording::of(past.records),
            rulings: Rulings::default(),
            reused: 0,
            paid: Usage::default(),
            unrecorded: BTreeSet::new(),
        }
    }

    pub(super) async fn run(mut self) -> Report {
        let began = Instant::now();
        let inputs = std::mem::take(&mut self.recording.inputs);
        let (halt, result) = match self.machine.plan.graph.accept(inputs.into()) {
            Ok(inputs) => {
                let given = self.recording.given;
                let budget = given.or(self.machine.plan.graph.budget());
                self.recording.rebudget(budget);
                let halt = self.drive(Input::Start { inputs, budget, given }).await.err();
                let (usage, millis) = (self.paid, millis(began.elapsed()));
                (halt, Some(RunResult { usage, millis, ..self.machine.result() }))
            }
            Err(error) => (Some(HaltKind::Inputs.because(error.to_string())), None),
        };
        let ending =
            |result: &RunResult| Ending::new(result.status, result.reason, result.approved);
        let ended = result.as_ref().filter(|_| halt.is_none());
        Report {
            run: self.old.id.clone(),
            before: ending(&self.old),
            after: ended.map(ending),
            halt,
            flips: self.rulings.flips_from(&self.recording.rulings),
            output_changed: ended.map(|result| result.output != self.old.output),
            reused: self.reused,
            paid: self.paid,
            unrecorded: self.unrecorded.into_iter().collect(),
            result,
        }
    }

    /// Goes in waves, so that the order of results does not depend on which of them were paid for.
    async fn drive(&mut self, start: Input) -> Result<(), Halt> {
        let (mut inputs, mut halt) = (vec![start], None);
        while !inputs.is_empty() {
            let (mut effects, mut stopped) = (Vec::new(), None);
            for input in inputs.drain(..) {
                let reaction = self.machine.handle(self.old.started, &input);
                reaction.events.iter().for_each(|event| self.rulings.follow(event));
                effects.extend(reaction.effects);
                stopped = reaction.stopped;
            }
            if let Some(result) = stopped {
                let Some(with) = self.recording.grant(&self.machine, &result.questions) else {
                    return self.check_questions(&result);
                };
                inputs.push(Input::Resume(with));
            }
            let origins: Vec<Origin> = effects.into_iter().map(|it| self.origin(it)).collect();
            for (input, paid) in join_all(origins.into_iter().map(|it| self.obtain(it))).await {
                self.paid += paid;
                match input {
                    Ok(input) => inputs.push(input),
                    Err(cause) => halt = halt.or(Some(cause)),
                }
            }
        }
        halt.map_or(Ok(()), Err)
    }

    /// A run that still waits for the same answers has not halted: that is its ending.
    fn check_questions(&self, result: &RunResult) -> Result<(), Halt> {
        let is_new = |asked: &&_| !self.old.questions.iter().any(|old| is_same(asked, old));
        match result.questions.iter().find(is_new) {
            Some(asked) if result.status == Status::Waiting => {
                Err(HaltKind::Person.because(format!(
                    "`{}` needs a person: nobody has answered this question about this draft",
                    asked.step
                )))
            }
            _ => Ok(()),
        }
    }

    fn origin(&mut self, effect: Effect) -> Origin {
        let result = match &effect.work {
            Work::Call(call) => match self.recording.result_of(call) {
                // At today's terms, for the run's own budget counts it as if it were made now.
                Some(Some(Performed::Replied(old))) => {
                    self.reused += 1;
                    let terms = &self.machine.plan.seat_at(call.seat).terms;
                    let squeezed = old.squeezed;
                    Performed::Replied(Receipt { squeezed, ..call.receipt(old.reply, terms) })
                }
                Some(Some(failure)) => failure,
                Some(None) => {
                    let cause = format!("the run itself was stopped during `{}`", effect.step);
                    return Origin::Known(Err(HaltKind::Unanswered.because(cause)));
                }
                None => return Origin::Perform(effect.into()),
            },
            Work::Send(delivery) => self.recording.delivery(&effect.step).unwrap_or_else(|| {
                let is_http = matches!(delivery.sending.message, Message::Http(_));
                let is_read = is_http && effect.task != TaskId::ALERT;
                self.unrecorded.extend(is_read.then(|| effect.step.clone()));
                Performed::Answered(if is_http {
                    json!({ "status": 200, "body": null })
                } else {
                    Value::Null
                })
            }),
            Work::Sleep(_) => Performed::Answered(Value::Null),
            Work::ListTools(listing) => {
                let part = self.machine.plan.part_at(listing.serial);
                let listed = part.map_or(&[][..], |part| &part.tools);
                return known(effect.task, self.recording.tools.offers(listing, listed));
            }
            Work::UseTool(errand) => {
                return known(effect.task, self.recording.tools.result(errand));
            }
            Work::Rust(_) | Work::Command(_) | Work::Search(_) | Work::Refused(_) => {
                return Origin::Perform(effect.into());
            }
        };
        known(effect.task, Ok(result))
    }

    /// The result, and what was paid for it.
    async fn obtain(&self, origin: Origin) -> (Result<Input, Halt>, Usage) {
        let mut paid = Usage::default();
        let input = match origin {
            Origin::Known(input) => input,
            Origin::Perform(effect) => Box::pin(self.perform(*effect, &mut paid)).await,
        };
        *self.payer.paid.lock().unwrap_or_else(PoisonError::into_inner) += paid;
        (input, paid)
    }

    async fn perform(&self, mut effect: Effect, paid: &mut Usage) -> Result<Input, Halt> {
        let (world, plan) = (self.runtime.world().clone(), self.machine.plan.clone());
        let mut stage = Stage::new(world, plan, Arc::default());
        stage.purse.clone_from(&self.payer.purse);
        let Some(call) = effect.call_mut() else { return Ok(effect.perform(&stage).await) };
        self.payer.blocked.get().cloned().map_or(Ok(()), Err)?;
        // Only this call's model is opened, and only now.
        let seated = self.runtime.models().open(stage.plan.seat_at(call.seat)).await;
        stage.models = [seated.map_err(|error| self.payer.block(&error.message))?].into();
        call.seat = 0;

        let was_squeezed = call.reservation.squeezed;
        let input = effect.perform(&stage).await;
        let Input::Done { result, .. } = &input else { return Ok(input) };
        *paid = match result {
            Performed::Abandoned { .. } => Usage::abandoned(),
            other => other.receipt().map(Receipt::usage).unwrap_or_default(),
        };
        let is_over_budget = match result {
            Performed::Replied(receipt) => receipt.is_starved() && !was_squeezed,
            Performed::Failed {
                message,
                kind:
                    Some(ModelErrorKind::Setup | ModelErrorKind::Quota | ModelErrorKind::Forbidden),
            } => {
                return Err(self.payer.block(message));
            }
            Performed::OverBudget => stage.purse.is_some_and(|purse| purse.is_spent()),
            _ => false,
        };
        if is_over_budget {
            Err(HaltKind::Budget.because("the rerun's budget is spent"))
        } else {
            Ok(input)
        }
    }
}
