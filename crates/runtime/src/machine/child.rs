//! A `flow` step: child frames, and what their parent takes from them.

use std::borrow::Cow;

use redraft_agents::Content;
use redraft_graph::{Kind, Meaning, Step, StepId, SubFlow, Target, TemplateError};
use serde_json::{Map, Value};

use super::board::Board;
use super::frame::{Frame, FrameId, Post, Product};
use super::visit::Cause;
use super::{Machine, Move};

/// The most sub-flows at work in one run. Maps within maps multiply.
const MOST_CHILDREN: usize = 100_000;

impl Machine {
    /// The inputs of each child, all checked before any of them starts.
    pub(super) fn child_inputs(
        &self,
        id: FrameId,
        sub: &SubFlow,
    ) -> Result<Vec<Map<String, Value>>, Cause> {
        let scope = self.scope(id);
        let accept = |with: Result<Value, TemplateError>| -> Result<_, Cause> {
            Ok(sub.flow.accept(with?)?)
        };
        let Some((list, most)) = &sub.for_each else {
            return Ok(vec![accept(sub.with.render(&scope))?]);
        };
        let Value::Array(items) = list.value(&scope)? else {
            return Err(format!("`{list}` is not a list").into());
        };
        if items.len() > *most as usize {
            return Err(
                format!("`{list}` has {} items, and `max_items` is {most}", items.len()).into()
            );
        }
        if self.children.len() + items.len() > MOST_CHILDREN {
            return Err(
                format!("more than {MOST_CHILDREN} sub-flows would be at work at once").into()
            );
        }
        let each = sub.with.render_each(&scope, &items).map(accept).enumerate();
        each.map(|(index, inputs)| Ok(inputs.map_err(|cause| format!("item {index}: {cause}"))?))
            .collect()
    }

    pub(super) fn spawn(&mut self, post: Post, step: &Step, inputs: &[Map<String, Value>]) {
        let Kind::Flow(sub) = &step.kind else { return };
        let name = self[post.frame].name(step);
        let children = inputs.iter().enumerate().map(|(index, inputs)| {
            let prefix = if sub.for_each.is_some() {
                format!("{name}[{index}]/")
            } else {
                format!("{name}/")
            };
            let transcript = self[post.frame].transcript.clone();
            let mut board = Board::default();
            board.shown = self[post.frame].board.evidence().clone();
            self.last_frame.0 += 1;
            self.children.insert(
                self.last_frame,
                Frame {
                    prefix,
                    parent: Some(post),
                    inherited: transcript.len(),
                    transcript,
                    board,
                    ..Frame::new(sub.flow.clone(), inputs)
                },
            );
            self.agenda.push_back(Move::Enter(self.last_frame, Target::Step(StepId::START)));
            self.last_frame
        });
        let children = children.collect();
        if let Some(slot) = self[post.frame].slot(post.worker) {
            slot.children = children;
        }
        if inputs.is_empty() {
            self.deliver(post, Product::Children);
        }
    }

    pub(super) fn child_completed(&mut self, parent: Post) {
        let Some(slot) = self[parent.frame].slot(parent.worker) else { return };
        slot.children_done += 1;
        if slot.children_done == slot.children.len() {
            self.deliver(parent, Product::Children);
        }
    }

    /// Takes the children's draft, gates and replies, and returns the step's output.
    pub(super) fn take_in_children(
        &mut self,
        id: FrameId,
        step: &Step,
        children: &[FrameId],
    ) -> Result<Option<Content>, TemplateError> {
        let outputs: Vec<Option<Content>> = children
            .iter()
            .map(|&child| self.output(child, &self[child].board))
            .collect::<Result<_, _>>()?;
        let mut board = std::mem::take(&mut self[id].board);
        let is_written = self.adopt(&mut board, id, step, children);
        self[id].board = board;
        if is_written {
            self.note_draft(id, step);
            self[id].drafter = if is_map(step) {
                None
            } else {
                children.first().and_then(|&child| self[child].drafter.clone())
            };
        }
        for child in
            children.iter().filter_map(|child| self.children.remove(child)).collect::<Vec<_>>()
        {
            self[id].transcript.extend(child.transcript.into_iter().skip(child.inherited));
        }
        Ok(gather(step, outputs))
    }

    /// The board as it would be if the frame stopped now: with what its children have so far, and
    /// after a spent budget with the best draft. A copy, so that the run can go on where it was.
    pub(super) fn board_at_stop(&self, id: FrameId) -> Cow<'_, Board> {
        let frame = &self[id];
        let mut board = Cow::Borrowed(&frame.board);
        for (step, slot) in frame.workers().filter(|(_, slot)| !slot.children.is_empty()) {
            self.adopt(board.to_mut(), id, step, &slot.children);
        }
        if self.ledger.is_spent && frame.visit.is_some() {
            board.to_mut().restore_best();
        }
        board
    }

    /// Returns whether the children had a draft to give.
    fn adopt(&self, board: &mut Board, id: FrameId, step: &Step, children: &[FrameId]) -> bool {
        let boards: Vec<_> = children.iter().map(|&child| self.board_at_stop(child)).collect();
        let drafts: Vec<_> = boards.iter().map(|board| board.draft().cloned()).collect();
        // A map over nothing gives an empty list, or the draft that it was to work on would pass for its work.
        let has_draft = drafts.iter().any(Option::is_some)
            || (children.is_empty() && step.meaning == Meaning::Draft);
        let draft = has_draft.then(|| gather(step, drafts)).flatten();
        let (given, is_written) = (board.draft().cloned(), draft.is_some());
        for theirs in &boards {
            board.shown.join(&theirs.shown);
        }
        if let Some(draft) = draft {
            board.write(draft, children.iter().all(|&child| self[child].was_drafted_by_a_writer()));
        }
        if is_map(step) {
            // The last visit may have had more items.
            board.forget_gates(&format!("{}[", self[id].name(step)));
        }
        for (&child, theirs) in children.iter().zip(&boards) {
            let judged_ours = !is_written
                && self[child].inputs.iter().any(|(_, input)| Some(input) == given.as_ref());
            board.adopt(theirs, theirs.draft().is_some() || judged_ours);
        }
        if is_written {
            board.settle(is_map(step) && !boards.iter().all(|theirs| theirs.has_passed()));
        }
        is_written
    }

    /// Drops the step that a frame is at, with its tasks and all its children.
    pub(super) fn abandon_visit(&mut self, id: FrameId) {
        for child in self[id].children().collect::<Vec<_>>() {
            self.abandon_visit(child);
            self.children.remove(&child);
        }
        if self[id].visit.take().is_some() {
            self.tasks.withdraw(id);
        }
    }
}

fn is_map(step: &Step) -> bool {
    matches!(&step.kind, Kind::Flow(sub) if sub.for_each.is_some())
}

/// One child's value as it is, or a map's as a list.
fn gather(step: &Step, mut values: Vec<Option<Content>>) -> Option<Content> {
    if !is_map(step) {
        return values.pop().flatten();
    }
    Some(values.iter().map(|value| value.as_ref().map(Content::to_value)).collect::<Value>().into())
}
