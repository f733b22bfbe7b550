//! A run's output. Flowise's is that of the last node, and ours that of the last to do any work.

use std::collections::BTreeSet;

use super::Translator;
use super::names::member;
use super::reference::field_shape;
use super::scope::Scope;
use super::template::inserted;
use crate::export::{Kind, NodeId};
use crate::order::StopId;

#[derive(Default)]
pub(super) enum Answer {
    /// The last step's output is right as it is.
    #[default]
    LastOutput,
    /// It always comes from this node.
    Of(NodeId),
    /// Each of these nodes leaves its own in this state key.
    Kept(BTreeSet<NodeId>, String),
}

impl Translator<'_> {
    /// The stops from `lasts` back to the nearest that do work.
    pub(super) fn back_to_work(&self, lasts: impl Iterator<Item = StopId>) -> BTreeSet<StopId> {
        Scope::walk(lasts, |stop| (!self.kind(stop).has_answer()).then(|| self.scope.before(stop)))
    }

    pub(super) fn workers_among(&self, stops: &BTreeSet<StopId>) -> BTreeSet<NodeId> {
        let workers = stops.iter().filter(|&&stop| self.kind(stop).has_answer());
        workers.map(|&stop| self.scope.stops[stop].node).collect()
    }

    /// The stops from each ending back to its last work.
    fn tail(&self) -> BTreeSet<StopId> {
        let stops = &self.scope.stops;
        self.back_to_work((0..stops.len()).filter(|&stop| stops[stop].next.contains(&None)))
    }

    pub(super) fn answers_in_text(&self) -> bool {
        let mut workers = self.workers_among(&self.tail()).into_iter();
        workers.all(|node| field_shape(&self.export.nodes[node].kind, "content").is_text())
    }

    pub(super) fn plan_answer(&mut self) -> Answer {
        let tail = self.tail();
        let is_plain = |&stop: &StopId| {
            !matches!(
                self.kind(stop),
                Kind::Choose(..)
                    | Kind::Human { .. }
                    | Kind::Reply(_)
                    | Kind::Http(_)
                    | Kind::Iteration(_)
            )
        };
        // An Iteration may have to make text of its answer, or hand it back beside its state.
        let must_name =
            self.scope.parent.is_some_and(|it| self.goes_in_turn(it) || !self.answers_in_text());
        if tail.iter().all(is_plain) && !must_name {
            return Answer::LastOutput;
        }
        let workers = self.workers_among(&tail);
        match workers.first() {
            Some(&only)
                if workers.len() == 1
                    && !matches!(self.export.nodes[only].kind, Kind::Reply(_)) =>
            {
                Answer::Of(only)
            }
            _ => Answer::Kept(workers, self.state.claim("answer")),
        }
    }

    pub(super) fn result(&mut self) -> Option<String> {
        match &self.scope.answer {
            Answer::LastOutput => None,
            Answer::Of(node) => Some(inserted(&self.text_of(*node, &self.output_of(*node)))),
            Answer::Kept(_, key) => {
                self.scope.state.put(key, "");
                Some(inserted(&member("state", key)))
            }
        }
    }
}
