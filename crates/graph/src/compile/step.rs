//! Checks what every step has, whatever its kind.

use serde_json::{Map, Value, json};

use super::names::verdict_schema;
use super::{Compiler, Site, role};
use crate::read::Place;
use crate::spec::StepSpec;
use crate::{Code, Kind, Meaning, SetKey, Step, StepId, ValueTemplate, did_you_mean};

impl Compiler<'_> {
    /// Makes the step's name and output known.
    pub(super) fn declare_step(&mut self, name: &str, spec: &StepSpec, at: Place<'_>) {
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
        let (meaning, output) = match &spec.role {
            Some(role) => self.role_output(role, spec, at),
            None if spec.human.is_some() => (Meaning::Verdict, verdict_schema()),
            None if at.is_damaged() => (Meaning::Data, json!({})),
            None => (Meaning::Data, json!({ "type": "null" })),
        };
        self.names.declare_step(name, meaning, output);
        if spec.set.contains_key("draft") {
            self.names.declare_draft(&json!({}));
        }
    }

    pub(super) fn step(&mut self, name: &str, mut spec: StepSpec, at: Place<'_>) -> Step {
        let (index, _, &meaning) =
            self.names.steps.get_full(name).unwrap_or((0, &String::new(), &Meaning::Data));
        // What a step of an unknown kind may hold cannot be told.
        let is_known =
            spec.role.as_ref().map_or(!at.is_damaged(), |role| self.role(role).is_some());
        if is_known && spec.min_score.is_some() && meaning != Meaning::Verdict {
            self.misplaced(at, "min_score", "a step that is not a gate", "put it on the reviewer");
        }
        let kind = if spec.role.is_some() {
            self.role_step(name, &mut spec, at)
                .map_or(Kind::Condition, |role| Kind::Role(Box::new(role)))
        } else {
            for key in at.keys().filter(|key| is_known && role::KEYS.contains(key)) {
                self.misplaced(at, key, "a step without a role", "add one, such as `role: agent`");
            }
            spec.human.as_ref().map_or(Kind::Condition, |question| {
                Kind::Human(self.template(question, at.key("human"), Site::Run))
            })
        };
        if spec.human.is_some() {
            for key in at.keys().filter(|key| ["role", "min_score"].contains(key)) {
                self.misplaced(
                    at,
                    key,
                    "a `human` step",
                    "a person decides alone, and gives no score",
                );
            }
        }
        Step {
            id: StepId(index),
            name: name.into(),
            description: spec.description.map(Into::into),
            timeout: spec.timeout.and_then(|timeout| self.duration(&timeout, at.key("timeout"))),
            kind,
            meaning,
            min_score: spec.min_score,
            set: self.assignments(name, spec.set, at.key("set")),
            routing: self.routing(name, is_known.then_some(meaning), spec.next, spec.routes, at),
            location: at.key_location(),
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
