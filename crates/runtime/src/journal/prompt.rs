//! Requests as they are stored.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use redraft_agents::{Message, Speaker, Text};
use serde::{Deserialize, Serialize};

use super::Record;
use crate::Event;
use crate::effect::{Call, Effect, Work};
use crate::machine::{Input, TaskId};
use crate::models::Choice;

/// A request's messages, told as a change to the last request of the same step. A transcript grows
/// by a few pieces a round, and would otherwise be stored in the square of its length.
#[derive(Serialize, Deserialize)]
pub(crate) struct Prompt {
    pub task: TaskId,
    pub step: Arc<str>,
    pub model: Arc<str>,
    /// See [`Call::settings`].
    pub settings: Arc<str>,
    /// How many of its first messages are as before, as all earlier rounds of tool calls are.
    #[serde(default)]
    repeated: usize,
    turns: Vec<Turn>,
}

/// One message: its speaker; how many of its first pieces are as before; how many bytes of the
/// next are, which matters where a template quotes state that grows; and the rest.
#[derive(Serialize, Deserialize)]
struct Turn(Speaker, usize, usize, Text);

impl Turn {
    fn between(before: &[&Arc<str>], now: &Message) -> Self {
        let same =
            now.content.pieces().zip(before).take_while(|(now, before)| now == *before).count();
        let mut rest: Vec<Arc<str>> = now.content.pieces().skip(same).cloned().collect();
        let mut kept = 0;
        if let (Some(piece), Some(before)) = (rest.first_mut(), before.get(same)) {
            let common =
                piece.bytes().zip(before.bytes()).take_while(|(now, before)| now == before).count();
            // A piece that is mostly new stays whole, since it may be a draft that is stored already.
            if common > piece.len() / 2 {
                kept = piece.floor_char_boundary(common);
                *piece = piece[kept..].into();
            }
        }
        Self(now.role, same, kept, rest.into_iter().collect())
    }

    fn after(&self, before: &[&Arc<str>]) -> Message {
        let Self(role, same, kept, rest) = self;
        let mut rest: Vec<Arc<str>> = rest.pieces().cloned().collect();
        if let (Some(piece), Some(start)) =
            (rest.first_mut(), before.get(*same).and_then(|before| before.get(..*kept)))
        {
            *piece = format!("{start}{piece}").into();
        }
        Message {
            role: *role,
            content: before.iter().take(*same).copied().cloned().chain(rest).collect(),
            attachment: None,
        }
    }
}

fn pieces(messages: &[Message], index: usize) -> Vec<&Arc<str>> {
    messages.get(index).into_iter().flat_map(|message| message.content.pieces()).collect()
}

/// The last request of each step.
#[derive(Default)]
pub(crate) struct LastPrompts(BTreeMap<Arc<str>, Vec<Message>>);

impl LastPrompts {
    /// The record of an input, with the calls and requests among the `effects` that follow it.
    pub(crate) fn record(
        &mut self,
        at: Timestamp,
        input: Input,
        events: Vec<Event>,
        effects: &[Effect],
        models: Option<Choice>,
    ) -> Record {
        let (mut prompts, mut sends) = (Vec::new(), Vec::new());
        for Effect { task, step, work, .. } in effects {
            match work {
                Work::Call(call) => prompts.push(self.shorten(*task, step, call)),
                Work::Send(_) => sends.push((*task, step.clone())),
                _ => {}
            }
        }
        Record { at, input, events, prompts, sends, models }
    }

    fn shorten(&mut self, task: TaskId, step: &Arc<str>, call: &Call) -> Prompt {
        let messages = &call.request.messages;
        let last = self.0.insert(step.clone(), messages.clone()).unwrap_or_default();
        let is_same = |(now, before): &(&Message, &Message)| {
            (now.role, &now.content) == (before.role, &before.content)
        };
        let repeated = messages.iter().zip(&last).take_while(is_same).count();
        let turns = (repeated..messages.len())
            .map(|index| Turn::between(&pieces(&last, index), &messages[index]));
        let (model, settings) = (call.model.clone(), call.settings());
        Prompt { task, step: step.clone(), model, settings, repeated, turns: turns.collect() }
    }

    pub(crate) fn lengthen(&mut self, prompt: &Prompt) -> Vec<Message> {
        let last = self.0.entry(prompt.step.clone()).or_default();
        let turns = prompt.turns.iter().zip(prompt.repeated..);
        let changed: Vec<_> = turns.map(|(turn, index)| turn.after(&pieces(last, index))).collect();
        last.truncate(prompt.repeated);
        last.extend(changed);
        last.clone()
    }
}
