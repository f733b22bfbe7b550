//! Where each step leads.

use std::collections::BTreeSet;

use super::Translator;
use super::names::listed;
use super::scope::Scope;
use crate::Error;
use crate::export::Kind;
use crate::order::{self, StopId};
use crate::text::quoted;
use crate::yaml::{Map, Yaml};

const PROCEED: usize = 0;
const REJECT: usize = 1;

#[derive(Clone, Default)]
pub(super) struct Edge {
    pub when: Option<String>,
    pub to: String,
    pub max: Option<u32>,
    pub exhausted: Option<String>,
}

impl Edge {
    pub(super) fn to(target: &str) -> Self {
        Self { to: target.to_owned(), ..Self::default() }
    }

    pub(super) fn when(self, condition: String) -> Self {
        Self { when: Some(condition), ..self }
    }
}

impl From<Edge> for Yaml {
    fn from(Edge { when, to, max, exhausted }: Edge) -> Self {
        if when.is_none() && max.is_none() {
            return to.into();
        }
        let mut edge = Map::default();
        edge.put_some("when", when);
        edge.put("to", to);
        edge.put_some("max", max);
        edge.put_some("exhausted", exhausted);
        edge.into()
    }
}

impl Translator<'_> {
    pub(super) fn route(&mut self, stop: StopId, keys: &mut Map) -> Result<(), Error> {
        self.remark_on_branches(stop);
        let conditions: Vec<String> = match self.kind(stop) {
            Kind::Condition(tests) => {
                let node = &self.export.nodes[self.scope.stops[stop].node];
                let conditions = tests.iter().map(|test| self.condition(test));
                conditions.collect::<Result<_, _>>().map_err(|cause| node.fault(cause))?
            }
            Kind::Choose(_, scenarios) => (scenarios.iter().take(scenarios.len() - 1))
                .map(|scenario| format!("output.scenario == {}", quoted(scenario)))
                .collect(),
            // Under `routes`, a run that goes on to its end after a rejection is escalated.
            Kind::Human { .. } if self.ends_after_rejection(stop) => {
                vec![r#"output.action == "proceed""#.to_owned()]
            }
            Kind::Human { .. } => {
                let routes = Map::block().with("proceed", self.edge(stop, PROCEED));
                keys.put("routes", routes.with("retry", self.edge(stop, REJECT)));
                return Ok(());
            }
            Kind::Loop { .. } => {
                keys.put("next", self.shared_jump(stop));
                return Ok(());
            }
            _ => Vec::new(),
        };
        let mut edges: Vec<Edge> = (conditions.into_iter().enumerate())
            .map(|(outcome, condition)| self.edge(stop, outcome).when(condition))
            .collect();
        let last = self.edge(stop, edges.len());
        if edges.is_empty() {
            keys.put("next", last);
        } else {
            edges.push(last);
            keys.put("next", edges);
        }
        Ok(())
    }

    pub(super) fn target(&self, stop: Option<StopId>) -> Option<String> {
        stop.map(|stop| self.scope.names[stop].clone())
    }

    fn edge(&mut self, stop: StopId, outcome: usize) -> Edge {
        match self.scope.stops[stop].next[outcome] {
            Some(next) if self.is_only_an_edge(next) => {
                self.remarks.notes(&self.export.nodes[self.scope.stops[next].node]);
                self.jump(next)
            }
            next => Edge::to(self.target(next).as_deref().unwrap_or("end")),
        }
    }

    fn ends_after_rejection(&self, human: StopId) -> bool {
        let scope = &self.scope;
        let onward = |stop| (stop != human).then(|| scope.after(stop));
        Scope::walk(scope.stops[human].next[REJECT], onward).into_iter().any(|stop| {
            stop != human && !self.is_loop(stop) && scope.stops[stop].next.contains(&None)
        })
    }

    /// Says where Flowise did not go as the drawing suggests.
    fn remark_on_branches(&mut self, stop: StopId) {
        let (export, node) = (self.export, self.scope.stops[stop].node);
        let Some(branches) = self.kind(stop).branches() else {
            if export.edges_from(node).count() > 1 {
                self.remarks
                    .comment("Flowise ran the paths from here one step at a time, in this order.");
            }
            return;
        };
        let (mut odd, mut unwired) = (BTreeSet::new(), Vec::new());
        for outcome in 0..branches {
            let drawn = export.edges_from(node).filter(|edge| edge.output == Some(outcome));
            let drawn: BTreeSet<_> = drawn.map(|edge| edge.to).collect();
            let taken = BTreeSet::from_iter(order::targets(export, node, outcome));
            odd.extend(drawn.symmetric_difference(&taken).map(|&it| &export.nodes[it].label));
            unwired.extend(drawn.is_empty().then(|| outcome.to_string()));
        }
        if !unwired.is_empty() {
            self.remarks
                .note(format!("In Flowise, nothing was wired to output {}.", unwired.join(" or ")));
        }
        if !odd.is_empty() {
            self.remarks.todo(format!(
                "As in Flowise, the way to {} is not as it was drawn. Of an output not taken, \
                 Flowise held back the first edge's target, even from the output taken, and let \
                 the others run.",
                listed(odd)
            ));
        }
    }
}
