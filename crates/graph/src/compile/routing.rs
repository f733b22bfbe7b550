//! Checks `next` and `routes`.

use indexmap::IndexMap;

use super::{Compiler, Site};
use crate::read::Place;
use crate::spec::{EdgeSpec, FullEdge, MOST_TURNS, MaxSpec, NextSpec};
use crate::{Code, Edge, EdgeId, Limit, Max, Meaning, Routing, Target, did_you_mean};

const ACTIONS: [&str; 3] = ["proceed", "retry", "alert"];

impl Compiler<'_> {
    /// `meaning` is `None` for a step whose kind is itself a mistake.
    pub(super) fn routing(
        &mut self,
        step: &str,
        meaning: Option<Meaning>,
        next: Option<NextSpec>,
        routes: Option<IndexMap<String, EdgeSpec>>,
        at: Place<'_>,
    ) -> Routing {
        self.local.edges_lost |=
            at.key(if routes.is_some() { "routes" } else { "next" }).is_damaged();
        match (next, routes) {
            (next, Some(routes)) => {
                if next.is_some() {
                    self.local.edges_lost = true;
                    self.misplaced(at, "next", "a step that has `routes`", "keep one of the two");
                }
                self.check_route_names(meaning, &routes, at);
                self.routes(routes, at.key("routes"))
            }
            (Some(NextSpec::One(edge)), None) => self.next(step, vec![edge], at.key("next")),
            (Some(NextSpec::List(edges)), None) => self.next(step, edges, at.key("next")),
            (None, None) => {
                self.missing_route(
                    at,
                    format!("`{step}` leads nowhere"),
                    "add `next: STEP`, or `next: end`",
                );
                Routing::Next(Vec::new())
            }
        }
    }

    fn next(&mut self, step: &str, specs: Vec<EdgeSpec>, at: Place<'_>) -> Routing {
        let defaults: Vec<usize> =
            (0..specs.len()).filter(|&index| specs[index].when().is_none()).collect();
        match defaults.first() {
            None => self.missing_route(
                at,
                format!("`{step}` has no edge for when no condition holds"),
                "end the list with an edge that has no `when`, such as `end`",
            ),
            Some(&index) if index + 1 < specs.len() && !at.is_damaged() => {
                let hint =
                    "give it a `when`; to go elsewhere once its `max` is spent, use `exhausted`";
                self.invalid(
                    at.item(index).key("to"),
                    "this edge is always taken, so those after it never are",
                    hint,
                );
            }
            Some(_) => {}
        }
        let edges = specs.into_iter().enumerate();
        Routing::Next(
            edges
                .filter_map(|(index, spec)| self.edge(spec, at.item(index), Site::After(step)))
                .collect(),
        )
    }

    fn routes(&mut self, specs: IndexMap<String, EdgeSpec>, at: Place<'_>) -> Routing {
        // A route's condition is read before the step, to know what to offer.
        let routes = specs.into_iter().filter_map(|(name, spec)| {
            Some((name.as_str().into(), self.edge(spec, at.key(&name), Site::Run)?))
        });
        Routing::Routes(routes.collect())
    }

    fn check_route_names(
        &mut self,
        meaning: Option<Meaning>,
        routes: &IndexMap<String, EdgeSpec>,
        step: Place<'_>,
    ) {
        let at = step.key("routes");
        match meaning {
            Some(Meaning::Verdict) => self.check_gate_routes(routes, at),
            Some(Meaning::Choice) if routes.is_empty() => self.missing_route(
                at,
                "there is no route to choose",
                "add one, such as `FINISH: end`",
            ),
            Some(Meaning::Draft | Meaning::Data) => {
                self.misplaced(
                    step,
                    "routes",
                    "a step that decides nothing",
                    "only gates and supervisors have routes; use `next` with `when`",
                );
            }
            Some(Meaning::Choice) | None => {}
        }
    }

    fn check_gate_routes(&mut self, routes: &IndexMap<String, EdgeSpec>, at: Place<'_>) {
        for (name, edge) in routes {
            if !ACTIONS.contains(&name.as_str()) {
                self.problems.report(
                    Code::UnknownKey,
                    at.key(name).key_location(),
                    format!("a gate never decides `{name}`"),
                    did_you_mean(name, ACTIONS),
                );
            }
            if edge.when().is_some() {
                self.misplaced(
                    at.key(name),
                    "when",
                    "a gate's route",
                    "route to a step that has only `next`, and put the condition there",
                );
            }
        }
        for (action, example) in [("proceed", "end"), ("retry", "{ to: STEP, max: 2 }")] {
            if !routes.contains_key(action) {
                self.missing_route(
                    at,
                    format!("this gate has no route for `{action}`"),
                    format!("add `{action}: {example}`"),
                );
            }
        }
    }

    fn missing_route(
        &mut self,
        at: Place<'_>,
        message: impl Into<String>,
        hint: impl Into<String>,
    ) {
        if !at.is_damaged() {
            self.problems.report(Code::MissingRoute, at.key_location(), message, hint);
        }
    }

    fn edge(&mut self, spec: EdgeSpec, at: Place<'_>, site: Site<'_>) -> Option<Edge> {
        let spec = match spec {
            EdgeSpec::Target(to) => FullEdge { to, when: None, max: None, exhausted: None },
            EdgeSpec::Full(edge) => edge,
        };
        let when = spec.when.and_then(|when| self.expression(&when, at.key("when"), site));
        let exhausted =
            spec.exhausted.as_ref().and_then(|name| self.target(name, at.key("exhausted")));
        let max = match spec.max {
            Some(max) => Some(self.max(max, at.key("max"))),
            // The `max` may be what was cut out, and then the cycle is no news.
            None if at.is_damaged() => Some(Max { ceiling: 0, input: None }),
            None => None,
        };
        if max.is_none() && spec.exhausted.is_some() {
            self.local.edges_lost = true;
            self.misplaced(at, "exhausted", "an edge without `max`", "add a `max`");
        }
        let limit = max.map(|max| Limit {
            max,
            exhausted: exhausted.unwrap_or(Target::End),
            location: at.key("exhausted").location(),
        });
        let to = self.target(&spec.to, at.key("to"))?;
        self.edges += 1;
        Some(Edge { id: EdgeId(self.edges), to, when, limit, location: at.key("to").location() })
    }

    fn target(&mut self, name: &str, at: Place<'_>) -> Option<Target> {
        if name == "end" {
            return Some(Target::End);
        }
        let step = self.names.step_id(name);
        if step.is_none() && !self.problems.is_full() {
            let hint =
                did_you_mean(name, self.names.targets.iter().map(String::as_str).chain(["end"]));
            self.problems.report(
                Code::UnknownStep,
                at.location(),
                format!("unknown step `{name}`"),
                hint,
            );
        }
        step.map(Target::Step)
    }

    fn max(&mut self, spec: MaxSpec, at: Place<'_>) -> Max {
        let text = match spec {
            MaxSpec::Fixed(ceiling) => return Max { ceiling, input: None },
            MaxSpec::Input(text) => text,
        };
        let inputs = self.names.members("inputs");
        let input = text.strip_prefix("inputs.");
        let schema = input.and_then(|name| inputs.get(name));
        let maximum = schema
            .filter(|schema| schema["type"] == "integer")
            .and_then(|schema| schema["maximum"].as_u64());
        let ceiling = maximum
            .and_then(|maximum| u32::try_from(maximum).ok())
            .filter(|maximum| *maximum <= MOST_TURNS);
        match (input, schema, ceiling) {
            (None, ..) => self.invalid(
                at,
                format!("`max` cannot be \"{text}\""),
                "write a whole number, or `inputs.NAME`",
            ),
            (Some(name), None, _) => {
                let hint = did_you_mean(
                    name,
                    inputs.as_object().into_iter().flat_map(|inputs| inputs.keys()),
                );
                self.problems.report(
                    Code::UnknownVariable,
                    at.location(),
                    format!("unknown variable `{text}`"),
                    hint,
                );
            }
            (Some(name), Some(_), None) => {
                let message = format!(
                    "`{text}` must be an integer with a `maximum` of at most {MOST_TURNS}, or it bounds nothing"
                );
                self.invalid(
                    at,
                    message,
                    format!("declare `{name}: {{ type: integer, default: 2, maximum: 10 }}`"),
                );
            }
            _ => {}
        }
        Max { ceiling: ceiling.unwrap_or(0), input: input.map(str::to_owned) }
    }
}

impl EdgeSpec {
    fn when(&self) -> Option<&str> {
        match self {
            Self::Target(_) => None,
            Self::Full(edge) => edge.when.as_deref(),
        }
    }
}
