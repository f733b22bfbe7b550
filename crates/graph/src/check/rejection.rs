//! Where a draft can go while a rejection of it stands.
//!
//! As for `approved`, one gate's pass does not undo another's rejection. That takes the same gate, a
//! person, or a rewrite that is then judged.

use std::collections::BTreeSet;

use crate::{Kind, Step, Target, Variable};

/// What is wrong with a draft, the lesser first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Doubt {
    /// It follows a rejection or a spent loop, and no gate has seen it since.
    Unjudged,
    Rejected,
}

/// One way out of a step.
#[derive(Clone, Copy)]
pub(super) struct Way<'a> {
    pub to: Target,
    pub route: Option<&'a str>,
    /// Whether it is the jump that follows a spent `max`.
    pub is_spent: bool,
}

/// The search from one step.
pub(super) struct Trail<'a> {
    steps: &'a [Step],
    origin: &'a Step,
    /// The variables that hold the origin's verdict.
    verdicts: Vec<Variable>,
    /// For each step and then `end`, whether it was reached in each doubt.
    seen: Vec<[bool; 2]>,
}

impl<'a> Trail<'a> {
    pub(super) fn new(steps: &'a [Step], origin: &'a Step) -> Self {
        let gates = origin.workers().iter().chain([origin]).filter(|step| step.is_gate());
        let named = gates
            .flat_map(|gate| [Variable::Gate, Variable::Step].map(|of| of(gate.name.to_string())));
        let verdicts = named.chain([Variable::Verdict, Variable::Feedback]).collect();
        Self { steps, origin, verdicts, seen: vec![[false; 2]; steps.len() + 1] }
    }

    /// The ways by which a draft that was rejected at the origin leaves it.
    pub(super) fn starts(&self) -> Vec<(Way<'a>, Doubt)> {
        let doubt = if self.origin.is_gate() {
            Some(Doubt::Rejected)
        } else {
            self.origin.workers().iter().filter_map(handed_up).max()
        };
        let Some(doubt) = doubt else { return Vec::new() };
        let ways = self.ways(self.origin, doubt).filter(|way| way.route != Some("proceed"));
        ways.map(|way| (way, doubt)).collect()
    }

    /// Each place that a draft gets to from `start` by `open` ways, and that is new to this trail.
    pub(super) fn follow(
        &mut self,
        start: (Target, Doubt),
        open: impl Fn(&Way<'_>) -> bool,
    ) -> Vec<(Target, Doubt)> {
        let (mut ahead, mut reached) = (vec![start], Vec::new());
        while let Some((target, doubt)) = ahead.pop() {
            let index = if let Target::Step(id) = target { id.index() } else { self.steps.len() };
            if std::mem::replace(&mut self.seen[index][doubt as usize], true) {
                continue;
            }
            reached.push((target, doubt));
            let Some(step) = self.steps.get(index) else { continue };
            let doubt = if step.writes_draft() { Doubt::Unjudged } else { doubt };
            let decides =
                doubt == Doubt::Unjudged || step.id == self.origin.id || asks_a_person(step);
            // What that gate rejects is on a trail of its own.
            if !(decides && step.judges()) {
                ahead.extend(self.ways(step, doubt).filter(&open).map(|way| (way.to, doubt)));
            }
        }
        reached
    }

    /// The ways out that no condition on the verdict guards: their own, or one before them.
    fn ways(&self, step: &'a Step, doubt: Doubt) -> impl Iterator<Item = Way<'a>> {
        let mut is_guarded = false;
        step.routing.edges().flat_map(move |(route, edge)| {
            is_guarded = (is_guarded && route.is_none())
                || edge.when.as_ref().is_some_and(|it| self.heeds(&it.variables.all, step, doubt));
            let way = |to, is_spent| Way { to, route: route.map(|route| &**route), is_spent };
            let spent = edge.limit.as_ref().map(|limit| way(limit.exhausted, true));
            (!is_guarded).then(|| way(edge.to, false)).into_iter().chain(spent)
        })
    }

    fn heeds(&self, read: &BTreeSet<Variable>, reader: &Step, doubt: Doubt) -> bool {
        self.verdicts.iter().any(|verdict| read.contains(verdict))
            || (reader.id == self.origin.id && reader.is_gate() && read.contains(&Variable::Output))
            || (doubt == Doubt::Unjudged && read.iter().any(|it| matches!(it, Variable::Gate(_))))
    }
}

/// The worst draft with which a sub-flow can complete. One that escalates stops its parent.
fn handed_up(step: &Step) -> Option<Doubt> {
    let Kind::Flow(sub) = &step.kind else { return None };
    let completes = |way: &Way<'_>| !way.is_spent && way.route != Some("alert");
    let steps = sub.flow.steps();
    let endings = steps.iter().filter(|step| step.judges()).flat_map(|gate| {
        let mut trail = Trail::new(steps, gate);
        let starts = trail.starts().into_iter().filter(|(way, _)| completes(way));
        starts
            .flat_map(move |(way, doubt)| trail.follow((way.to, doubt), completes))
            .filter(|&(target, _)| target == Target::End)
            .map(|(_, doubt)| doubt)
            .filter(|&doubt| doubt == Doubt::Unjudged || !gate.is_routing_gate())
    });
    endings.max()
}

fn asks_a_person(step: &Step) -> bool {
    matches!(step.kind, Kind::Human(_)) || step.inner().any(asks_a_person)
}
