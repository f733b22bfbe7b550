//! The order in which Flowise ran a graph's nodes.
//!
//! Flowise takes one node at a time from a queue, so fan-out and joins only ever decide what comes
//! next. Playing that queue through, for every outcome of every node, gives a graph in which each stop
//! has one successor for each outcome, as a step does.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use indexmap::IndexSet;

use crate::Error;
use crate::export::{Edge, Export, Kind, NodeId, shown};

/// A node needs a stop for each different way on from it.
const MOST_COPIES: usize = 16;
const MOST_MOVES: usize = 10_000;

/// The outcomes of a Loop.
pub(crate) const JUMP: usize = 0;
pub(crate) const SPENT: usize = 1;

/// A place in a list of stops. A run begins at the first.
pub(crate) type StopId = usize;

pub(crate) struct Stop {
    pub node: NodeId,
    /// For each outcome, what runs next.
    pub next: Vec<Option<StopId>>,
}

/// All that decides the rest of a run.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Moment {
    queue: VecDeque<NodeId>,
    /// Joins, and those of their groups that have delivered.
    waiting: BTreeMap<NodeId, BTreeSet<NodeId>>,
}

struct Engine<'a> {
    export: &'a Export,
    /// For each node, the decision that it lies below, or else itself.
    groups: Vec<NodeId>,
    /// For each node, how many groups it waits for.
    needs: Vec<usize>,
}

/// The stops of the nodes within an Iteration, or within none.
pub(crate) fn stops(export: &Export, parent: Option<NodeId>) -> Result<Vec<Stop>, Error> {
    refuse_cycles(export, parent)?;
    let engine = Engine::new(export);
    let is_entry = |&node: &NodeId| match parent {
        Some(_) => export.edges_to(node).next().is_none(),
        None => node == export.start,
    };
    let first =
        Moment { queue: export.within(parent).filter(is_entry).collect(), ..Moment::default() };
    let mut moments: IndexSet<Moment> = engine.past_start(first).into_iter().collect();
    let (mut stops, mut moves) = (Vec::new(), 0);
    while let Some(mut moment) = moments.get_index(stops.len()).cloned()
        && let Some(node) = moment.queue.pop_front()
    {
        let kind = &export.nodes[node].kind;
        let outcomes =
            kind.branches().unwrap_or(1 + usize::from(matches!(kind, Kind::Loop { .. })));
        moves += outcomes;
        if moves > MOST_MOVES || moment.queue.len() > export.edges.len() + export.nodes.len() {
            return Err(tangled(export, node));
        }
        let next = (0..outcomes).map(|outcome| {
            let after = engine.past_start(engine.after(moment.clone(), node, outcome))?;
            Some(moments.insert_full(after).0)
        });
        stops.push(Stop { node, next: next.collect() });
    }
    let stops = merged(&stops);
    let mut copies = vec![0; export.nodes.len()];
    for stop in &stops {
        copies[stop.node] += 1;
        if copies[stop.node] > MOST_COPIES {
            return Err(tangled(export, stop.node));
        }
    }
    Ok(stops)
}

fn tangled(export: &Export, node: NodeId) -> Error {
    export.nodes[node].fault(format!(
        "it is on one of several paths that run side by side and loop or branch, in more than \
         {MOST_COPIES} orders; put those paths one after the other"
    ))
}

impl<'a> Engine<'a> {
    fn new(export: &'a Export) -> Self {
        let nodes = 0..export.nodes.len();
        let above: Vec<_> =
            nodes.clone().map(|node| export.edges_to(node).next().map(|edge| edge.from)).collect();
        let group = |node: NodeId| {
            let mut line = std::iter::successors(Some(node), |&node| above[node]).take(above.len());
            line.find(|&node| export.nodes[node].kind.branches().is_some()).unwrap_or(node)
        };
        let groups: Vec<NodeId> = nodes.clone().map(group).collect();
        let needs = nodes.map(|node| {
            export.edges_to(node).map(|edge| groups[edge.from]).collect::<BTreeSet<_>>().len()
        });
        Self { export, needs: needs.collect(), groups }
    }

    /// A Start does nothing, and so is no stop. `None` is the end of the run.
    fn past_start(&self, mut moment: Moment) -> Option<Moment> {
        while let Some(start) = moment.queue.pop_front_if(|node| *node == self.export.start) {
            moment = self.after(moment, start, 0);
        }
        (!moment.queue.is_empty()).then_some(moment)
    }

    fn after(&self, mut moment: Moment, node: NodeId, outcome: usize) -> Moment {
        for target in targets(self.export, node, outcome) {
            let delivered = moment.waiting.entry(target).or_default();
            delivered.insert(self.groups[node]);
            if delivered.len() == self.needs[target] {
                moment.waiting.remove(&target);
                moment.queue.push_back(target);
            }
        }
        if let (Kind::Loop { target, .. }, JUMP) = (&self.export.nodes[node].kind, outcome) {
            moment.queue.push_back(*target);
        }
        moment
    }
}

/// Whom a node delivers to. Of each output not taken, Flowise holds back the first edge's target, by
/// whichever edge it is reached, and no other.
pub(crate) fn targets(export: &Export, node: NodeId, outcome: usize) -> Vec<NodeId> {
    let mut firsts = BTreeMap::new();
    for edge in export.edges_from(node) {
        if let Some(output) = edge.output.filter(|output| *output != outcome) {
            firsts.entry(output).or_insert(edge.to);
        }
    }
    let held: BTreeSet<NodeId> = firsts.into_values().collect();
    export.edges_from(node).map(|edge| edge.to).filter(|to| !held.contains(to)).collect()
}

/// Makes one stop of those that have the same node and the same future.
fn merged(stops: &[Stop]) -> Vec<Stop> {
    let mut classes: Vec<usize> = stops.iter().map(|stop| stop.node).collect();
    loop {
        let mut kinds = IndexSet::new();
        let refined: Vec<usize> = (stops.iter())
            .map(|stop| {
                let next: Vec<_> = stop.next.iter().map(|next| Some(classes[(*next)?])).collect();
                kinds.insert_full((stop.node, next)).0
            })
            .collect();
        if refined == classes {
            return kinds.into_iter().map(|(node, next)| Stop { node, next }).collect();
        }
        classes = refined;
    }
}

/// An edge that is drawn backwards makes its target wait for itself.
fn refuse_cycles(export: &Export, parent: Option<NodeId>) -> Result<(), Error> {
    let mut seen = vec![false; export.nodes.len()];
    let start = parent.is_none().then_some(export.start);
    for node in start.into_iter().chain(export.within(parent)) {
        if let Some(edge) = back_edge(export, node, &mut Vec::new(), &mut seen) {
            let target = shown(&export.nodes[edge.to].label);
            return Err(export.nodes[edge.from].fault(format!(
                "its edge to `{target}` leads backwards, which only a Loop node can do"
            )));
        }
    }
    Ok(())
}

fn back_edge(
    export: &Export,
    node: NodeId,
    path: &mut Vec<NodeId>,
    seen: &mut [bool],
) -> Option<Edge> {
    if std::mem::replace(&mut seen[node], true) {
        return None;
    }
    path.push(node);
    for edge in export.edges_from(node) {
        let found = if path.contains(&edge.to) {
            Some(*edge)
        } else {
            back_edge(export, edge.to, path, seen)
        };
        if found.is_some() {
            return found;
        }
    }
    path.pop();
    None
}
