//! Tracing spans for a run, its steps and their calls, in OpenTelemetry's conventions for
//! generative AI. None holds an input, a prompt or a reply.

use std::collections::BTreeMap;
use std::sync::Arc;

use redraft_agents::{ModelError, Reply, Request};
use tracing::{Span, field};

use crate::{Event, Status};

pub(crate) fn run(id: &str, flow: &str) -> Span {
    tracing::info_span!(
        "run",
        id,
        flow,
        status = field::Empty,
        gen_ai.operation.name = "invoke_workflow",
        gen_ai.workflow.name = flow,
        otel.name = format!("invoke_workflow {flow}"),
        otel.status_code = field::Empty,
    )
}

pub(crate) fn stopped(run: &Span, status: Status) {
    run.record("status", field::display(status));
    if status == Status::Failed {
        run.record("otel.status_code", "error");
    }
}

pub(crate) fn call(model: &str, request: &Request) -> Span {
    let (provider, model) = model.split_once('/').unwrap_or(("custom", model));
    let operation = if request.image.is_some() { "generate_content" } else { "chat" };
    tracing::info_span!(
        "call",
        gen_ai.operation.name = operation,
        gen_ai.provider.name = provider,
        gen_ai.request.model = model,
        gen_ai.request.max_tokens = request.max_tokens.map(i64::from),
        gen_ai.request.temperature = request.temperature,
        gen_ai.usage.input_tokens = field::Empty,
        gen_ai.usage.output_tokens = field::Empty,
        "error.type" = field::Empty,
        otel.name = format!("{operation} {model}"),
        otel.kind = "client",
        otel.status_code = field::Empty,
    )
}

/// Only an error's kind is recorded, since a provider's message may quote the prompt.
pub(crate) fn replied(call: &Span, reply: &Result<Reply, ModelError>) {
    match reply {
        Ok(Reply { tokens: Some(tokens), .. }) => {
            // OpenTelemetry's integers are signed.
            call.record("gen_ai.usage.input_tokens", tokens.input.cast_signed());
            call.record("gen_ai.usage.output_tokens", tokens.output.cast_signed());
        }
        Ok(_) => {}
        Err(error) => {
            call.record("error.type", field::debug(error.kind)).record("otel.status_code", "error");
        }
    }
}

pub(crate) fn tool(name: &str) -> Span {
    tracing::info_span!(
        "tool",
        gen_ai.operation.name = "execute_tool",
        gen_ai.tool.name = name,
        otel.name = format!("execute_tool {name}"),
        otel.status_code = field::Empty,
    )
}

pub(crate) fn tool_failed(tool: &Span) {
    tool.record("otel.status_code", "error");
}

pub(crate) fn search(knowledge: &str) -> Span {
    tracing::info_span!(
        "search",
        gen_ai.operation.name = "retrieval",
        gen_ai.data_source.id = knowledge,
        otel.name = format!("retrieval {knowledge}"),
    )
}

/// A tracing span for each step that is at work.
pub(crate) struct StepSpans<'a> {
    run: &'a Span,
    open: BTreeMap<Arc<str>, Span>,
}

impl<'a> StepSpans<'a> {
    pub(crate) fn within(run: &'a Span) -> Self {
        Self { run, open: BTreeMap::new() }
    }

    pub(crate) fn follow(&mut self, event: &Event) {
        match event {
            Event::StepStarted { step, visit, role, model, .. }
            | Event::StepResumed { step, visit, role, model, .. }
                if !self.run.is_disabled() =>
            {
                let operation = role.as_ref().map(|_| "invoke_agent");
                let span = tracing::info_span!(
                    parent: self.run,
                    "step",
                    step = &**step,
                    visit,
                    model = model.as_deref(),
                    gen_ai.operation.name = operation,
                    gen_ai.agent.name = operation.map(|_| &**step),
                    otel.name = format!("{} {step}", operation.unwrap_or("step")),
                );
                self.open.insert(step.clone(), span);
            }
            Event::CallFinished { step, usage, millis, fault, .. } => {
                let (input_tokens, output_tokens) = (usage.input_tokens, usage.output_tokens);
                tracing::debug!(parent: &self.of(step), input_tokens, output_tokens, millis, usable = fault.is_none(), "call finished");
            }
            Event::StepFinished { step, .. } => drop(self.open.remove(step)),
            _ => {}
        }
    }

    pub(crate) fn of(&self, step: &str) -> Span {
        self.open.get(step).unwrap_or(self.run).clone()
    }
}
