//! A frame as its templates see it.

use redraft_agents::{Content, Note};
use redraft_graph::{Scope, Variable};
use serde_json::{Value, json};

use super::Machine;
use super::board::Board;
use super::frame::FrameId;

#[derive(Clone, Copy)]
pub(super) struct FrameScope<'a> {
    machine: &'a Machine,
    id: FrameId,
    board: &'a Board,
    output: Option<&'a Content>,
}

impl Machine {
    pub(super) fn scope(&self, id: FrameId) -> FrameScope<'_> {
        FrameScope { machine: self, id, board: &self[id].board, output: None }
    }
}

impl<'a> FrameScope<'a> {
    pub(super) fn after(self, output: Option<&'a Content>) -> Self {
        Self { output, ..self }
    }

    pub(super) fn with_board(self, board: &'a Board) -> Self {
        Self { board, ..self }
    }
}

impl Scope for FrameScope<'_> {
    fn value(&self, variable: &Variable) -> Value {
        let Self { machine, id, board, output } = *self;
        let frame = &machine[id];
        let content =
            |content: Option<&Content>| content.map(Content::to_value).unwrap_or_default();
        match variable {
            Variable::Input(name) => content(
                frame.inputs.iter().find(|(other, _)| **other == **name).map(|(_, value)| value),
            ),
            Variable::State(key) => frame.state.get(key).cloned().unwrap_or_default(),
            Variable::Step(name) => content(frame.outputs.get(&**name)),
            Variable::Visits(name) => frame.visits.get(&**name).copied().unwrap_or(0).into(),
            Variable::Gate(name) if frame.flow.is_group(name) => {
                content(frame.outputs.get(&**name))
            }
            Variable::Gate(name) => json!(board.latest_of(&format!("{}{name}", frame.prefix))),
            Variable::Output => content(output),
            Variable::Draft => board.draft().map_or("".into(), Content::to_value),
            Variable::Feedback => board
                .open_feedback(&frame.prefix)
                .iter()
                .map(Note::to_string)
                .collect::<Vec<_>>()
                .join("\n")
                .into(),
            Variable::Instructions => frame.instructions.as_deref().unwrap_or_default().into(),
            Variable::Verdict => json!(board.verdict()),
            Variable::Run => {
                json!({ "id": machine.id, "started": machine.started, "reason": machine.reason(id), "error": machine.error() })
            }
            // Secrets never enter the machine, and a map gives its own items.
            Variable::Env(_) | Variable::Item => Value::Null,
        }
    }
}
