//! The worst case of a flow, as a maximum-weight network flow.
//!
//! Cut a run at each bounded edge that it takes, and it falls into stretches of unbounded edges.
//! Those edges hold no cycle, so the stretches are paths in an acyclic network. One path begins at
//! the first step and one stops anywhere; an edge with `max: n` ends n paths and begins n, and a
//! turn that the run does not use is a path straight from that beginning to that end. The heaviest
//! such set of paths weighs at least as much as any run, whatever the conditions say.

use std::collections::VecDeque;

use crate::{Kind, Step, StepId, Target};

const UNBOUNDED: u64 = u64::MAX / 2;

fn with_inner(step: &Step, cost: &dyn Fn(&Step) -> u64) -> u64 {
    let inner = match &step.kind {
        Kind::Flow(sub) => {
            let runs = sub.for_each.as_ref().map_or(1, |(_, most)| u64::from(*most));
            worst_case(sub.flow.steps(), cost).saturating_mul(runs)
        }
        _ => step.inner().map(|member| with_inner(member, cost)).fold(0, u64::saturating_add),
    };
    cost(step).saturating_add(inner)
}

pub(crate) fn worst_case(steps: &[Step], cost: &dyn Fn(&Step) -> u64) -> u64 {
    let mut network = Network { out: vec![Vec::new(); steps.len()], arcs: Vec::new() };
    let (source, sink, end) = (network.node(), network.node(), network.node());
    let costs: Vec<i128> = steps.iter().map(|step| with_inner(step, cost).into()).collect();
    let enter = |network: &mut Network, from, target, room| match target {
        Target::Step(step) => network.arc(from, step.index(), room, costs[step.index()]),
        Target::End => network.arc(from, end, room, 0),
    };

    enter(&mut network, source, Target::Step(StepId::START), 1);
    network.arc(end, sink, 1, 0);
    for (from, step) in steps.iter().enumerate() {
        // Any step can fail, and so be the last.
        enter(&mut network, from, Target::End, 1);
        for (_, edge) in step.routing.edges() {
            let Some(limit) = &edge.limit else {
                enter(&mut network, from, edge.to, UNBOUNDED);
                continue;
            };
            let (leaving, arriving, turns) =
                (network.node(), network.node(), limit.max.ceiling.into());
            network.arc(from, leaving, turns, 0);
            network.arc(leaving, sink, turns, 0);
            network.arc(source, arriving, turns, 0);
            network.arc(arriving, leaving, turns, 0);
            enter(&mut network, arriving, edge.to, turns);
            enter(&mut network, from, limit.exhausted, UNBOUNDED);
        }
    }
    network.heaviest_flow(source, sink).try_into().unwrap_or(u64::MAX)
}

/// A residual network. Arc `i ^ 1` undoes arc `i`.
struct Network {
    out: Vec<Vec<usize>>,
    arcs: Vec<Arc>,
}

struct Arc {
    to: usize,
    room: u64,
    weight: i128,
}

impl Network {
    fn node(&mut self) -> usize {
        self.out.push(Vec::new());
        self.out.len() - 1
    }

    fn arc(&mut self, from: usize, to: usize, room: u64, weight: i128) {
        for (from, arc) in
            [(from, Arc { to, room, weight }), (to, Arc { to: from, room: 0, weight: -weight })]
        {
            self.out[from].push(self.arcs.len());
            self.arcs.push(arc);
        }
    }

    /// Fills the heaviest path that has room until none is left. Each pass places at least one turn,
    /// and `max` has a ceiling, so the passes are linear in the number of edges.
    fn heaviest_flow(&mut self, source: usize, sink: usize) -> i128 {
        let mut total = 0;
        while let Some(path) = self.heaviest_path(source, sink) {
            let amount = path.iter().map(|&arc| self.arcs[arc].room).min().unwrap_or(0);
            for arc in path {
                self.arcs[arc].room -= amount;
                self.arcs[arc ^ 1].room += amount;
                total += self.arcs[arc].weight * i128::from(amount);
            }
        }
        total
    }

    /// Bellman-Ford with a queue, since undoing an arc has a negative weight.
    fn heaviest_path(&self, source: usize, sink: usize) -> Option<Vec<usize>> {
        let mut weight = vec![i128::MIN; self.out.len()];
        let mut reached_by = vec![None; self.out.len()];
        let mut queued = vec![false; self.out.len()];
        let mut queue = VecDeque::from([source]);
        weight[source] = 0;
        while let Some(node) = queue.pop_front() {
            queued[node] = false;
            for &index in &self.out[node] {
                let arc = &self.arcs[index];
                if arc.room > 0 && weight[node] + arc.weight > weight[arc.to] {
                    (weight[arc.to], reached_by[arc.to]) = (weight[node] + arc.weight, Some(index));
                    if !std::mem::replace(&mut queued[arc.to], true) {
                        queue.push_back(arc.to);
                    }
                }
            }
        }
        let last = reached_by[sink]?;
        Some(std::iter::successors(Some(last), |&arc| reached_by[self.arcs[arc ^ 1].to]).collect())
    }
}
