//! One flow in the making: the export's own, or the one within an Iteration.

use std::collections::{BTreeMap, BTreeSet};

use super::Translator;
use super::answer::Answer;
use crate::Error;
use crate::export::{Kind, NodeId};
use crate::order::{self, Stop, StopId};
use crate::yaml::Map;

#[derive(Default)]
pub(super) struct Scope {
    /// The Iteration.
    pub parent: Option<NodeId>,
    pub stops: Vec<Stop>,
    /// For each stop, its step's name, and the stops that lead to it.
    pub names: Vec<String>,
    pub sources: Vec<Vec<StopId>>,
    /// The stops of each node that runs.
    pub copies: BTreeMap<NodeId, Vec<StopId>>,
    /// The state keys that hold a node's output, where no one step has it.
    pub kept: BTreeMap<NodeId, String>,
    pub answer: Answer,
    /// The stop that is being written.
    pub here: StopId,
    pub inputs: Map,
    pub state: Map,
    /// What the outer flow gives as `inputs`.
    pub with: Map,
    /// The inputs that hold the outer flow's values, by those values' expressions.
    pub passed: BTreeMap<String, String>,
    /// Flowise's state keys that this flow takes over from the outer one, and hands back.
    pub carried: BTreeSet<String>,
}

impl Scope {
    /// The stops that a walk reaches from `first`, going on from each as `onward` says.
    pub(super) fn walk<I: IntoIterator<Item = StopId>>(
        first: impl IntoIterator<Item = StopId>,
        onward: impl Fn(StopId) -> Option<I>,
    ) -> BTreeSet<StopId> {
        let (mut seen, mut left) = (BTreeSet::new(), Vec::from_iter(first));
        while let Some(stop) = left.pop() {
            if seen.insert(stop) {
                left.extend(onward(stop).into_iter().flatten());
            }
        }
        seen
    }

    pub(super) fn after(&self, stop: StopId) -> impl Iterator<Item = StopId> {
        self.stops[stop].next.iter().flatten().copied()
    }

    pub(super) fn before(&self, stop: StopId) -> impl Iterator<Item = StopId> {
        self.sources[stop].iter().copied()
    }
}

impl<'a> Translator<'a> {
    pub(super) fn kind(&self, stop: StopId) -> &'a Kind {
        &self.export.nodes[self.scope.stops[stop].node].kind
    }

    /// Begins the flow of the nodes within `parent`.
    pub(super) fn open(&mut self, parent: Option<NodeId>) -> Result<(), Error> {
        let stops = order::stops(self.export, parent)?;
        if stops.is_empty() {
            let node = &self.export.nodes[parent.unwrap_or(self.export.start)];
            return Err(node.fault("it has no node to run"));
        }
        let (inputs, state) = (Map::block(), Map::block());
        let sources = vec![Vec::new(); stops.len()];
        let mut scope = Scope { parent, sources, inputs, state, ..Scope::default() };
        for (id, stop) in stops.iter().enumerate() {
            let (name, copies) =
                (&self.names[stop.node], scope.copies.entry(stop.node).or_default());
            let is_first = copies.is_empty();
            copies.push(id);
            scope.names.push(if is_first {
                name.clone()
            } else {
                self.step_names.claim_exactly(name)
            });
            for &next in stop.next.iter().flatten() {
                scope.sources[next].push(id);
            }
        }
        for (&node, copies) in &scope.copies {
            let kind = &self.export.nodes[node].kind;
            let has_output = kind.has_answer() && !matches!(kind, Kind::Reply(_));
            if (has_output && copies.len() > 1) || self.goes_in_turn(node) {
                let key = self.state.claim(&format!("{}_output", self.names[node]));
                scope.state.put(&key, "");
                scope.kept.insert(node, key);
            }
        }
        self.scope = Scope { stops, ..scope };
        self.scope.answer = self.plan_answer();
        Ok(())
    }
}
