//! Checks what every step has, whatever its kind.

use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::names::verdict_schema;
use super::{Compiler, Site, role};
use crate::read::Place;
use crate::spec::StepSpec;
use crate::{Code, Kind, Meaning, Routing, SetKey, Step, StepId, ValueTemplate, did_you_mean};

/// A step has at most one of these keys.
const KINDS: [&str; 8] = ["role", "check", "human", "http", "email", "sleep", "parallel", "flow"];

/// What a member of a group takes from it.
#[derive(Clone, Copy)]
pub(super) struct Group<'a> {
    pub id: StepId,
    pub routes: &'a [Arc<str>],
    pub min_score: Option<u8>,
}

impl Compiler<'_> {
    /// Makes the step's name and output known.
    pub(super) fn declare_step(
        &mut self,
        name: &str,
        spec: &mut StepSpec,
        at: Place<'_>,
    ) -> Meaning {
        let is_plain =
            !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
        if name == "end" || !is_plain {
            let hint = "use letters, digits, `_` and `-`; `end` is the way out of a flow";
            self.problems.report(
                Code::InvalidValue,
                at.key_location(),
                format!("a step cannot be named `{name}`"),
                hint,
            );
        }
        let (meaning, output) = match kind_of(at) {
            Some("role") => self.role_output(spec, at),
            Some("check" | "human") => (Meaning::Verdict, verdict_schema()),
            Some("http") => (
                Meaning::Data,
                json!({ "properties": { "status": { "type": "integer" }, "body": {} } }),
            ),
            Some("parallel") => self.declare_group(spec, at.key("parallel")),
            Some("flow") => self.declare_sub_flow(name, spec, at),
            _ if at.is_damaged() => (Meaning::Data, json!({})),
            _ => (Meaning::Data, json!({ "type": "null" })),
        };
        if !self.names.declare_step(name, meaning, output) {
            let hint = "members of a group are named in templates as steps are; rename one";
            self.problems.report(
                Code::InvalidValue,
                at.key_location(),
                format!("another step is named `{name}` too"),
                hint,
            );
        }
        if spec.set.contains_key("draft") {
            self.names.declare_draft(&json!({}));
        }
        meaning
    }

    pub(super) fn step(
        &mut self,
        name: &str,
        mut spec: StepSpec,
        at: Place<'_>,
        group: Option<Group<'_>>,
    ) -> Step {
        let meaning = self.names.meaning(name);
        // What a step of an unknown kind may hold cannot be told.
        let is_known = match &spec.role {
            Some(role) => self.role(role).is_some(),
            None => kind_of(at).is_some() || !at.is_damaged(),
        };
        if is_known {
            self.check_keys(meaning, at, group.is_some());
        }
        let own_routes: Vec<Arc<str>> =
            spec.routes.iter().flatten().map(|(route, _)| route.as_str().into()).collect();
        let own = Group {
            id: self.names.step_id(name).unwrap_or(StepId::START),
            routes: &own_routes,
            min_score: None,
        };
        let mut place = group.unwrap_or(own);
        place.min_score = place.min_score.max(spec.min_score);
        self.serial += 1;
        Step {
            id: place.id,
            serial: self.serial - 1,
            name: name.into(),
            kind: self.kind(name, &mut spec, at, place).unwrap_or(Kind::Condition),
            description: spec.description.map(Into::into),
            timeout: spec.timeout.and_then(|timeout| self.duration(&timeout, at.key("timeout"))),
            meaning,
            min_score: place.min_score.filter(|_| meaning == Meaning::Verdict),
            set: self.assignments(name, spec.set, at.key("set")),
            routing: match group {
                Some(_) => Routing::Next(Vec::new()),
                None => self.routing(name, is_known.then_some(meaning), spec.next, spec.routes, at),
            },
            routes: place.routes.to_vec(),
            location: at.key_location(),
        }
    }

    /// `None` for a step with no work, or whose work is a mistake.
    fn kind(
        &mut self,
        name: &str,
        spec: &mut StepSpec,
        at: Place<'_>,
        group: Group<'_>,
    ) -> Option<Kind> {
        let key = kind_of(at)?;
        let inside = at.key(key);
        Some(match key {
            "role" => Kind::Role(Box::new(self.role_step(name, spec, at)?)),
            "check" => Kind::Check(Box::new(self.check(spec.check.take()?, inside))),
            "human" => Kind::Human(self.template(spec.human.as_ref()?, inside, Site::Run)),
            "http" => Kind::Send(self.http(spec.http.take()?, inside)),
            "email" => Kind::Send(self.email(spec.email.take()?, inside)),
            "parallel" => Kind::Parallel(self.members(spec.parallel.take()?, inside, group)),
            "flow" => Kind::Flow(Box::new(self.sub_flow(name, spec, at)?)),
            _ => {
                let pause = self.template(spec.sleep.as_ref()?, inside, Site::Run);
                if let Some(literal) = pause.literal() {
                    self.duration(literal, inside);
                }
                Kind::Sleep(pause)
            }
        })
    }

    /// Reports the keys that do not go with the step's kind.
    fn check_keys(&mut self, meaning: Meaning, at: Place<'_>, is_member: bool) {
        let kind = kind_of(at);
        let this_kind =
            kind.map_or("a step without a role".to_owned(), |kind| format!("a step with `{kind}`"));
        for key in at.keys() {
            let (place, hint) = match key {
                "next" | "routes" if is_member => (
                    "a step that has no routing",
                    "a group routes for its members, and the alerter ends the run",
                ),
                "min_score" if kind == Some("human") => (&*this_kind, "a person gives no score"),
                "min_score" if meaning != Meaning::Verdict => {
                    ("a step that is not a gate", "put it on the reviewer or the check")
                }
                "for_each" | "max_items" if kind != Some("flow") => {
                    (&*this_kind, "it belongs beside `flow`")
                }
                "with" if kind == Some("flow") => continue,
                "rules" if kind == Some("check") => (&*this_kind, "indent it under `check`"),
                _ if KINDS.contains(&key) && kind != Some(key) => {
                    (&*this_kind, "a step does one thing; make this a step of its own")
                }
                _ if role::KEYS.contains(&key) && kind != Some("role") => {
                    (&*this_kind, "it needs a role, such as `role: agent`")
                }
                _ => continue,
            };
            self.misplaced(at, key, place, hint);
        }
    }

    fn assignments(
        &mut self,
        step: &str,
        set: Map<String, Value>,
        at: Place<'_>,
    ) -> Vec<(SetKey, ValueTemplate)> {
        let assignments = set.into_iter().map(|(key, value)| {
            let state = self.names.members("state");
            if key != "draft" && state.get(&key).is_none() {
                let known = state
                    .as_object()
                    .into_iter()
                    .flat_map(Map::keys)
                    .map(String::as_str)
                    .chain(["draft"]);
                let hint = format!("{} (or declare it under `state`)", did_you_mean(&key, known));
                self.problems.report(
                    Code::UnknownVariable,
                    at.key(&key).key_location(),
                    format!("unknown state key `{key}`"),
                    hint,
                );
            }
            let value = self.value_template(value, at.key(&key), Site::After(step));
            (if key == "draft" { SetKey::Draft } else { SetKey::State(key) }, value)
        });
        assignments.collect()
    }
}

/// The first key that gives the step a kind.
pub(super) fn kind_of(step: Place<'_>) -> Option<&str> {
    step.keys().find(|key| KINDS.contains(key))
}
