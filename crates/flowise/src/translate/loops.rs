//! A Loop as an edge with a bound, and the count of its jumps.

use super::Translator;
use super::names::member;
use super::reference::{Reference, Shape};
use super::routing::Edge;
use super::scope::Scope;
use super::template::inserted;
use crate::export::Kind;
use crate::order::{JUMP, SPENT, StopId};
use crate::yaml::{Map, Yaml};

/// For a loop that Flowise never ended.
const ROUNDS_WITH_A_PERSON: u32 = 100;

impl Translator<'_> {
    pub(super) fn is_loop(&self, stop: StopId) -> bool {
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
    pub(super) fn jump(&mut self, stop: StopId) -> Edge {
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
    pub(super) fn shared_jump(&mut self, stop: StopId) -> Yaml {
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
}
