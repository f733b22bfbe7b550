//! The worst case of a flow, as a maximum-weight network flow.
//!
//! Cut a run at each bounded edge that it takes, and it falls into stretches of unbounded edges.
//! Those edges hold no cycle, so the stretches are paths in an acyclic network. One path begins at
//! the first step and one stops anywhere; an edge with `max: n` ends n paths and begins n, and a
//! turn that the run does not use is a path straight from that beginning to that end. The heaviest
//! such set of paths weighs at least as much as any run, whatever the conditions say.
//!
//! Every path but the first closes a cycle, and so stays among steps that all lead to each other.
//! Each such knot is solved by itself, and the first path is then laid through what they leave.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashSet, VecDeque};

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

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
    let costs: Vec<i128> = steps.iter().map(|step| with_inner(step, cost).into()).collect();
    let mut network = Network { nodes: vec![Node::default(); steps.len()], arcs: Vec::new() };
    let (mut total, mut exits) = (0, Vec::new());
    for knot in knots(steps) {
        let (source, sink) = (network.node(), network.node());
        for (from, to, turns) in knot.iter().flat_map(|&from| moves(steps, from)) {
            if knot.binary_search(&to).is_err() {
                exits.push((from, to, turns));
            } else if let Some(turns) = turns {
                let (leaving, arriving) = (network.node(), network.node());
                network.arc(from, leaving, turns, 0);
                network.arc(leaving, sink, turns, 0);
                network.arc(source, arriving, turns, 0);
                network.arc(arriving, leaving, turns, 0);
                network.arc(arriving, to, turns, costs[to]);
            } else {
                network.arc(from, to, UNBOUNDED, costs[to]);
            }
        }
        total += network.heaviest_flow(source, sink);
    }

    for (from, to, turns) in exits {
        network.arc(from, to, turns.unwrap_or(UNBOUNDED), costs[to]);
    }
    let (source, sink, start) = (network.node(), network.node(), StepId::START.index());
    network.arc(source, start, 1, costs[start]);
    // Any step can fail, and so be the last.
    (0..steps.len()).for_each(|step| network.arc(step, sink, 1, 0));
    (total + network.heaviest_flow(source, sink)).try_into().unwrap_or(u64::MAX)
}

/// Each way from a step to a step, with its `max` if it has one.
fn moves(steps: &[Step], from: usize) -> impl Iterator<Item = (usize, usize, Option<u64>)> {
    let targets = steps[from].routing.edges().flat_map(|(_, edge)| {
        let turns = edge.limit.as_ref().map(|limit| limit.max.ceiling.into());
        [(edge.to, turns)].into_iter().chain(edge.limit.iter().map(|limit| (limit.exhausted, None)))
    });
    targets.filter_map(move |(target, turns)| match target {
        Target::Step(to) => Some((from, to.index(), turns)),
        Target::End => None,
    })
}

/// The sets of steps that all lead to each other, each in order.
fn knots(steps: &[Step]) -> impl Iterator<Item = Vec<usize>> {
    let moves =
        (0..steps.len()).flat_map(|from| moves(steps, from)).map(|(from, to, _)| (from, to));
    // A step with no edge is a knot too.
    let edges = moves.chain((0..steps.len()).map(|step| (step, step)));
    kosaraju_scc(&DiGraph::<(), (), usize>::from_edges(edges)).into_iter().map(|knot| {
        let mut knot: Vec<usize> = knot.into_iter().map(NodeIndex::index).collect();
        knot.sort_unstable();
        knot
    })
}

/// A residual network. Arc `i ^ 1` undoes arc `i`.
struct Network {
    nodes: Vec<Node>,
    arcs: Vec<Arc>,
}

#[derive(Clone, Default)]
struct Node {
    out: Vec<usize>,
    /// No arc with room weighs more than the rise in height along it.
    height: i128,
    /// During a search, the least slack of a path here so far, and its last arc.
    best: Option<(i128, usize)>,
}

struct Arc {
    to: usize,
    room: u64,
    weight: i128,
}

impl Network {
    fn node(&mut self) -> usize {
        self.nodes.push(Node::default());
        self.nodes.len() - 1
    }

    fn arc(&mut self, from: usize, to: usize, room: u64, weight: i128) {
        for (from, arc) in
            [(from, Arc { to, room, weight }), (to, Arc { to: from, room: 0, weight: -weight })]
        {
            self.nodes[from].out.push(self.arcs.len());
            self.arcs.push(arc);
        }
    }

    /// Fills the heaviest path that has room until none is left. Each pass places at least one turn,
    /// and `max` has a ceiling, so the passes are linear in the number of edges.
    fn heaviest_flow(&mut self, source: usize, sink: usize) -> i128 {
        self.set_heights(source);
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

    /// Makes each node that `source` leads to as high as its heaviest path, by Bellman-Ford.
    fn set_heights(&mut self, source: usize) {
        let (mut queue, mut queued) = (VecDeque::from([source]), HashSet::new());
        let mut reached = HashSet::from([source]);
        while let Some(from) = queue.pop_front() {
            queued.remove(&from);
            for place in 0..self.nodes[from].out.len() {
                let Arc { to, room, weight } = self.arcs[self.nodes[from].out[place]];
                let height = self.nodes[from].height + weight;
                if room > 0 && (reached.insert(to) || height > self.nodes[to].height) {
                    self.nodes[to].height = height;
                    queue.extend(queued.insert(to).then_some(to));
                }
            }
        }
    }

    /// Dijkstra's search by slack, which is how much less an arc weighs than its rise in height. The
    /// heights are then moved so that the path has none, and so stay true once it is filled.
    fn heaviest_path(&mut self, source: usize, sink: usize) -> Option<Vec<usize>> {
        let (mut queue, mut reached) = (BinaryHeap::from([(Reverse(0), source)]), Vec::new());
        while let Some((Reverse(so_far), from)) = queue.pop().filter(|&(_, node)| node != sink) {
            if self.nodes[from].best.is_some_and(|(least, _)| least < so_far) {
                continue;
            }
            for place in 0..self.nodes[from].out.len() {
                let (index, height) = (self.nodes[from].out[place], self.nodes[from].height);
                let Arc { to, room, weight } = self.arcs[index];
                let node = &mut self.nodes[to];
                let slack = so_far + node.height - height - weight;
                if room > 0 && to != source && node.best.is_none_or(|(least, _)| slack < least) {
                    reached.extend(node.best.replace((slack, index)).is_none().then_some(to));
                    queue.push((Reverse(slack), to));
                }
            }
        }
        let last_arc = |node: usize| Some(self.nodes[node].best?.1);
        let path = std::iter::successors(last_arc(sink), |&arc| last_arc(self.arcs[arc ^ 1].to));
        let (path, found) = (path.collect(), self.nodes[sink].best);
        let to_sink = found.map_or(0, |(slack, _)| slack);
        for node in reached.into_iter().chain([source]) {
            let slack = self.nodes[node].best.take().map_or(0, |(slack, _)| slack);
            self.nodes[node].height += (to_sink - slack).max(0);
        }
        found.and(Some(path))
    }
}
