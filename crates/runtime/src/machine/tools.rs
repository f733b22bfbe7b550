//! One visit's use of tools: listing them, and then a round for each reply that calls some.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use redraft_agents::{
    Attachment, Message, Reply, Request, Speaker, Text, ToolCall, ToolDefinition,
};
use serde_json::{Value, json};

use super::millis;
use crate::effect::{Errand, Listing, Offer, Performed, Work};
use crate::{ToolOutcome, ToolRun};

/// Some servers take no `tool_choice`, so the model is told in words too.
const NO_MORE_CALLS: &str = "\n\n[No more tools can be called. Answer now, from what you have.]";

pub(super) struct Toolwork {
    serial: usize,
    /// Every call counts, run or not, so that each round uses at least one.
    calls_left: u32,
    /// `None` until they are listed.
    offers: Option<Vec<Offer>>,
    definitions: Arc<[ToolDefinition]>,
    /// The model's calls so far, and their results.
    turns: Vec<Message>,
    /// The calls of this round that have no result yet. They run one by one, in order.
    pending: VecDeque<ToolCall>,
}

impl Toolwork {
    pub(super) fn new(serial: usize, most_calls: u32) -> Self {
        let (offers, definitions, turns, pending) = Default::default();
        Self { serial, calls_left: most_calls, offers, definitions, turns, pending }
    }

    /// What must be done before the model is asked, if anything.
    pub(super) fn work(&self, step: &Arc<str>) -> Option<Work> {
        let (serial, step) = (self.serial, step.clone());
        let Some(offers) = &self.offers else {
            return Some(Work::ListTools(Listing { serial, step }));
        };
        let call = self.pending.front()?;
        let offer = offers.iter().find(|offer| offer.definition.name == call.name);
        let why = match (offer.cloned(), arguments(call)) {
            _ if self.calls_left == 0 => "the limit on tool calls is reached".to_owned(),
            (None, _) => format!("there is no tool `{}`", call.name),
            (Some(offer), arguments @ Value::Object(_)) => {
                return Some(Work::UseTool(Box::new(Errand { serial, step, offer, arguments })));
            }
            (Some(_), _) => "the arguments must be one JSON object".to_owned(),
        };
        Some(Work::Refused(Performed::Used { outcome: ToolOutcome::Refused, text: why.into() }))
    }

    pub(super) fn take_offers(&mut self, offers: &[Offer]) {
        self.definitions = offers.iter().map(|offer| offer.definition.clone()).collect();
        self.offers = Some(offers.to_vec());
    }

    /// Puts the rounds so far after the brief, and so before any repair.
    pub(super) fn equip(&self, request: &mut Request) {
        request.messages.splice(2..2, self.turns.iter().cloned());
        request.tools = self.definitions.clone();
        request.forbids_calls = self.calls_left == 0;
    }

    /// Returns whether the reply calls tools, and may.
    pub(super) fn begin_round(&mut self, reply: &Reply) -> bool {
        let Some(calls) = reply.calls().filter(|_| self.calls_left > 0) else { return false };
        self.pending = calls.calls.iter().cloned().collect();
        let turn = Message::new(Speaker::Assistant, reply.text.clone());
        self.turns.push(Message { attachment: reply.attachment.clone(), ..turn });
        true
    }

    /// Takes the result of the first pending call.
    pub(super) fn take_result(
        &mut self,
        outcome: ToolOutcome,
        text: &Arc<str>,
        took: Duration,
    ) -> Option<ToolRun> {
        let call = self.pending.pop_front()?;
        self.calls_left = self.calls_left.saturating_sub(1);
        let mut content = Text::from(match outcome {
            // Providers refuse an empty turn.
            ToolOutcome::Answered if text.trim().is_empty() => "(no output)",
            ToolOutcome::Answered => "",
            ToolOutcome::Failed => "Error: ",
            ToolOutcome::Refused => "Not run: ",
        });
        content.push(text.clone());
        if self.calls_left == 0 && self.pending.is_empty() {
            content.push(NO_MORE_CALLS);
        }
        let attachment = Some(Attachment::ResultOf(call.id.clone()));
        self.turns.push(Message { role: Speaker::Tool, content, attachment });
        let (arguments, text) = (arguments(&call), text.clone());
        Some(ToolRun { tool: call.name, arguments, outcome, text, millis: millis(took) })
    }
}

/// Models write nothing for a tool that takes nothing.
fn arguments(call: &ToolCall) -> Value {
    match call.arguments.trim() {
        "" => json!({}),
        written => serde_json::from_str(written).unwrap_or_else(|_| written.into()),
    }
}
