//! The routes of a flow, and which of them its cases have taken.

use std::fmt;

use indexmap::IndexMap;
use redraft_graph::{Flow, Step, Target, without_items};
use serde::Serialize;

/// By step, edge, and whether it is the edge's jump to `exhausted`.
#[derive(Default, Serialize)]
pub(super) struct Routes {
    pub total: usize,
    #[serde(serialize_with = "values")]
    pub untaken: IndexMap<(String, usize, bool), Route>,
}

#[derive(Serialize)]
pub(super) struct Route {
    from: String,
    to: String,
    #[serde(rename = "route")]
    decision: Option<String>,
    when: Option<String>,
    exhausted: bool,
}

impl Routes {
    pub(super) fn of(flow: &Flow) -> Self {
        let mut routes = Self::default();
        routes.add_flow(flow, "");
        Self { total: routes.untaken.len(), ..routes }
    }

    fn add_flow(&mut self, flow: &Flow, prefix: &str) {
        for step in flow.steps() {
            self.add_edges(flow, prefix, step);
            for worker in step.workers() {
                if let redraft_graph::Kind::Flow(sub) = &worker.kind {
                    self.add_flow(&sub.flow, &format!("{prefix}{}/", worker.name));
                }
            }
        }
    }

    fn add_edges(&mut self, flow: &Flow, prefix: &str, step: &Step) {
        let from = format!("{prefix}{}", step.name);
        for (index, (route, edge)) in step.routing.edges().enumerate() {
            let jump = edge.limit.as_ref().map(|limit| (limit.exhausted, true));
            for (target, exhausted) in [(edge.to, false)].into_iter().chain(jump) {
                let to = match target {
                    Target::Step(id) => format!("{prefix}{}", flow.step(id).name),
                    Target::End => "end".to_owned(),
                };
                let when = edge.when.as_ref().map(ToString::to_string);
                let decision = route.map(ToString::to_string);
                let route = Route { from: from.clone(), to, decision, when, exhausted };
                self.untaken.insert((from.clone(), index, exhausted), route);
            }
        }
    }

    /// Whether a route that no case has taken is written this way.
    pub(super) fn is_untaken(&self, name: &str) -> bool {
        self.untaken.values().any(|route| route.to_string() == name)
    }

    /// Stops counting the untaken routes that have these names.
    pub(super) fn leave_out(&mut self, names: &[String]) {
        let before = self.untaken.len();
        self.untaken.retain(|_, route| !names.contains(&route.to_string()));
        self.total -= before - self.untaken.len();
    }

    pub(super) fn take(&mut self, step: &str, edge: usize, exhausted: bool) {
        self.untaken.shift_remove(&(without_items(step), edge, exhausted));
    }
}

fn values<K, S: serde::Serializer>(routes: &IndexMap<K, Route>, to: S) -> Result<S::Ok, S::Error> {
    to.collect_seq(routes.values())
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let when = self.when.as_ref().map(|when| format!("when {when}"));
        let exhausted = self.exhausted.then(|| "exhausted".to_owned());
        let labels: Vec<String> =
            [self.decision.clone(), when, exhausted].into_iter().flatten().collect();
        write!(f, "{} -> {}", self.from, self.to)?;
        if labels.is_empty() { Ok(()) } else { write!(f, " ({})", labels.join(", ")) }
    }
}
