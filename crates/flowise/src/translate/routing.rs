//! Where each step leads, and the bounds of loops.

use std::collections::BTreeSet;

use super::Translator;
use super::names::{listed, member};
use super::reference::{Reference, Shape};
use super::scope::Scope;
use super::template::inserted;
use crate::Error;
use crate::export::Kind;
use crate::order::{self, JUMP, SPENT, StopId};
use crate::text::quoted;
use crate::yaml::{Map, Yaml};

/// For a loop that Flowise never ended.
const ROUNDS_WITH_A_PERSON: u32 = 100;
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

    fn target(&self, stop: Option<StopId>) -> Option<String> {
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

    fn is_loop(&self, stop: StopId) -> bool {
        matches!(self.kind(stop), Kind::Loop { .. })
    }

    fn is_human(&self, stop: StopId) -> bool {
        matches!(self.kind(stop), Kind::Human { .. })
    }

    /// Whether a stop is a Loop that needs no step. One that two edges share does, for its one count.
    pub(super) fn is_only_an_edge(&self, stop: StopId) -> bool {
        let (scope, node) = (&self.scope, self.scope.stops[stop].node);
        self.is_loop(stop)
            && stop > 0
            && !self.export.counts_loops
            && self.export.nodes[node].updates.is_empty()
            && scope.copies[&node].len() == 1
            && matches!(scope.sources[stop][..], [source] if !self.is_loop(source))
    }

    /// A body that may run N times is jumped back to N - 1 times.
    fn jump(&mut self, stop: StopId) -> Edge {
        let Kind::Loop { runs, has_fallback, .. } = *self.kind(stop) else {
            return Edge::default();
        };
        if has_fallback {
            self.remarks.note(
                "A spent loop returns the work as `escalated`, in place of Flowise's fallback \
                 message.",
            );
        }
        let (scope, next) = (&self.scope, self.scope.stops[stop].next.clone());
        let unattended =
            Scope::walk(next[JUMP], |it| (!self.is_human(it)).then(|| scope.after(it)));
        let later = Scope::walk(next[JUMP], |it| Some(scope.after(it)));
        let earlier = Scope::walk([stop], |it| Some(scope.before(it)));
        let mut max = runs - 1;
        if max > 0 && later.intersection(&earlier).any(|&it| self.is_human(it)) {
            let restart = "Flowise counted this loop afresh after each answer from a person";
            if unattended.contains(&stop) {
                self.remarks.note(format!("{restart}. Here `max` is for the whole run."));
            } else {
                max = max.max(ROUNDS_WITH_A_PERSON);
                self.remarks
                    .note(format!("{restart}, so it never ran out. Here it has {max} rounds."));
            }
        }
        let to = self.target(next[JUMP]).unwrap_or_default();
        Edge { when: None, to, max: Some(max), exhausted: self.target(next[SPENT]) }
    }

    /// The copies of one Loop have one count between them.
    fn shared_jump(&mut self, stop: StopId) -> Yaml {
        let jump = self.jump(stop);
        let copies = &self.scope.copies[&self.scope.stops[stop].node];
        if copies.len() == 1 {
            return jump.into();
        }
        let visits = self.visits(copies.iter().copied()).expression;
        let is_open = format!("{visits} <= {}", jump.max.unwrap_or(0));
        vec![jump.clone().when(is_open), Edge { max: Some(0), ..jump }].into()
    }

    /// No fewer than the visits that a run can make to the stop at hand.
    pub(super) fn most_visits(&self) -> u32 {
        let scope = &self.scope;
        let earlier = Scope::walk([scope.here], |stop| Some(scope.before(stop)));
        let has_person = earlier.iter().any(|&stop| self.is_human(stop));
        let jumps = earlier.into_iter().map(|stop| match *self.kind(stop) {
            Kind::Loop { runs, .. } if has_person => runs.max(ROUNDS_WITH_A_PERSON),
            Kind::Loop { runs, .. } => runs - 1,
            _ => 0,
        });
        1 + jumps.sum::<u32>()
    }

    fn loops(&self) -> Vec<StopId> {
        (0..self.scope.stops.len()).filter(|&stop| self.is_loop(stop)).collect()
    }

    /// `loop_count`: the jumps of the Loop that ran last.
    pub(super) fn loop_count(&mut self) -> Reference {
        match self.loops() {
            loops if loops.len() <= 1 => self.visits(loops),
            _ => Reference::new(member("state", self.state.loop_count()), Shape::Number),
        }
    }

    pub(super) fn count_loop(&mut self, stop: StopId, set: &mut Map) {
        if self.export.counts_loops && self.loops().len() > 1 {
            let visits = self.visits(self.scope.copies[&self.scope.stops[stop].node].clone());
            self.scope.state.put(self.state.loop_count(), 0);
            set.put(self.state.loop_count(), inserted(&visits.expression));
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
