//! Leaving a step by an edge.

use std::sync::Arc;

use redraft_agents::Content;
use redraft_graph::{Edge, Step, Target, TemplateError};

use super::frame::{FrameId, SpentEdge};
use super::{Machine, Move};
use crate::{Event, Reason};

impl Machine {
    pub(super) fn route(
        &mut self,
        id: FrameId,
        step: &Step,
        output: Option<&Content>,
    ) -> Result<(), TemplateError> {
        // Only now, when every gate of a group has spoken.
        if step.judges() {
            self[id].clear_if_passed();
        }
        let field = if step.is_gate() { "action" } else { "next" };
        let decision = output.and_then(Content::data).and_then(|output| output[field].as_str());
        let (route, edge) = step.routing.choose(decision, &self.scope(id).after(output))?.unzip();
        self.follow(id, step, route.flatten(), edge);
        Ok(())
    }

    /// Takes the edge, or its way out if it is spent. With no edge, the flow ends.
    pub(super) fn follow(
        &mut self,
        id: FrameId,
        step: &Step,
        route: Option<&Arc<str>>,
        edge: Option<&Edge>,
    ) {
        let (target, spent) = edge.map_or((Target::End, None), |edge| self.take(id, edge));
        let frame = &mut self[id];
        let to = match target {
            Target::Step(step) => frame.name(frame.flow.step(step)),
            Target::End => "end".into(),
        };
        let from = frame.name(step);
        let turn = edge.and_then(|edge| frame.turns.of(edge));
        let restored =
            (spent.is_some() && frame.board.restore_best()).then(|| frame.board.number());
        if let (Some(edge), Some(_)) = (edge, spent) {
            frame.spent.get_or_insert(SpentEdge {
                from: step.id,
                edge: edge.id,
                draft: frame.board.number(),
            });
        }
        self.events.push(Event::Routed {
            from: from.clone(),
            to,
            edge: edge.and_then(|edge| step.routing.edges().position(|(_, it)| it.id == edge.id)),
            route: route.cloned(),
            turn,
            spent,
        });
        self.events.extend(restored.map(|number| Event::Restored { step: from, number }));
        self.agenda.push_back(Move::Enter(id, target));
    }

    /// Where the edge leads now, and why, if that is not its `to`.
    fn take(&mut self, id: FrameId, edge: &Edge) -> (Target, Option<Reason>) {
        let frame = &mut self[id];
        let Some(limit) = &edge.limit else { return (edge.to, None) };
        // An edge with a condition counts rounds that were asked for, so a stall leaves it open.
        let reason = if frame.board.stalled && edge.when.is_none() {
            Reason::Stalled
        } else if frame.turns.take(edge) {
            return (edge.to, None);
        } else {
            Reason::LoopLimit
        };
        frame.escalate(reason);
        (limit.exhausted, Some(reason))
    }
}
