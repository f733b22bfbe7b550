//! Edges, and the counting that bounds loops.

use std::collections::BTreeMap;
use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::{Map, Value};

use crate::{Expression, Location, Scope, TemplateError};

/// A step's place in its flow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StepId(pub(crate) usize);

impl StepId {
    /// The step where a run starts.
    pub const START: Self = Self(0);

    /// The position in [`Flow::steps`](crate::Flow::steps).
    pub fn index(self) -> usize {
        self.0
    }
}

/// An edge's identity within its flow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct EdgeId(pub(crate) usize);

/// Where an edge leads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// To a step.
    Step(StepId),
    /// Out of the flow.
    End,
}

/// How a step picks its edge.
#[derive(Debug)]
pub enum Routing {
    /// The first edge whose condition holds. The last has none.
    Next(Vec<Edge>),
    /// The edge that the step's decision names. A gate's `alert` may be missing, and then ends the run.
    Routes(IndexMap<Arc<str>, Edge>),
}

/// A way out of a step.
#[derive(Debug)]
pub struct Edge {
    /// Its identity.
    pub id: EdgeId,
    /// Where it leads.
    pub to: Target,
    /// When it is open.
    pub when: Option<Expression>,
    /// How often it may be taken.
    pub limit: Option<Limit>,
    pub(crate) location: Location,
}

/// The bound on an edge.
#[derive(Debug)]
pub struct Limit {
    /// The most times that a run takes the edge.
    pub max: Max,
    /// Where the run goes after that.
    pub exhausted: Target,
    pub(crate) location: Location,
}

/// An edge's `max`.
#[derive(Debug)]
pub struct Max {
    /// The number, or the most that the input can be.
    pub ceiling: u32,
    /// The integer input that sets it for each run.
    pub input: Option<String>,
}

/// An edge, with its route's name if it has one.
type Named<'a> = (Option<&'a Arc<str>>, &'a Edge);

impl Routing {
    /// Every edge, with its route's name if it has one.
    pub fn edges(&self) -> impl Iterator<Item = Named<'_>> {
        let (next, routes) = match self {
            Self::Next(edges) => (edges.as_slice(), None),
            Self::Routes(routes) => (&[][..], Some(routes)),
        };
        let routes = routes.into_iter().flatten().map(|(name, edge)| (Some(name), edge));
        next.iter().map(|edge| (None, edge)).chain(routes)
    }

    /// The edge to take after a step has made `decision`, with its route's name if it has one.
    /// `None` ends the run.
    pub fn choose(
        &self,
        decision: Option<&str>,
        scope: &dyn Scope,
    ) -> Result<Option<Named<'_>>, TemplateError> {
        for (name, edge) in self.edges() {
            let is_chosen = match name {
                Some(name) => decision == Some(name),
                None => edge.is_open(scope)?,
            };
            if is_chosen {
                return Ok(Some((name, edge)));
            }
        }
        Ok(None)
    }
}

impl Edge {
    /// Whether its condition holds.
    pub fn is_open(&self, scope: &dyn Scope) -> Result<bool, TemplateError> {
        self.when.as_ref().map_or(Ok(true), |when| when.holds(scope))
    }
}

/// How often one run has taken each bounded edge.
#[derive(Clone, Debug)]
pub struct Turns {
    /// The inputs that can be a `max`.
    counts: BTreeMap<String, u64>,
    taken: BTreeMap<EdgeId, u32>,
    /// Turns given beyond an edge's `max`.
    granted: BTreeMap<EdgeId, u32>,
}

/// The state of one bounded edge in a run.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize, schemars::JsonSchema,
)]
pub struct Turn {
    /// How many times it has been taken.
    pub taken: u32,
    /// How many times it may be.
    pub max: u32,
}

impl Turns {
    /// None taken yet, in a run with these inputs.
    pub fn new(inputs: &Map<String, Value>) -> Self {
        let counts =
            inputs.iter().filter_map(|(name, value)| Some((name.clone(), value.as_u64()?)));
        Self { counts: counts.collect(), taken: BTreeMap::new(), granted: BTreeMap::new() }
    }

    /// How much of an edge is used, if it is bounded.
    pub fn of(&self, edge: &Edge) -> Option<Turn> {
        let Max { ceiling, input } = &edge.limit.as_ref()?.max;
        let max = input.as_ref().map_or(*ceiling, |name| {
            let given = self.counts.get(name).copied().unwrap_or(0);
            u32::try_from(given).map_or(*ceiling, |given| given.min(*ceiling))
        });
        let count = |counts: &BTreeMap<EdgeId, u32>| counts.get(&edge.id).copied().unwrap_or(0);
        Some(Turn { taken: count(&self.taken), max: max.saturating_add(count(&self.granted)) })
    }

    /// Adds to the edge's `max`, for this run.
    pub fn grant(&mut self, edge: &Edge, more: u32) {
        let granted = self.granted.entry(edge.id).or_default();
        *granted = granted.saturating_add(more);
    }

    /// Takes the edge, unless its `max` is spent.
    #[must_use]
    pub fn take(&mut self, edge: &Edge) -> bool {
        let Some(Turn { taken, max }) = self.of(edge) else { return true };
        if taken < max {
            self.taken.insert(edge.id, taken + 1);
        }
        taken < max
    }
}
