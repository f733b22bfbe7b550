//! Checks a `parallel` step.

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::Compiler;
use super::names::verdict_schema;
use super::step::{Group, kind_of};
use crate::read::Place;
use crate::spec::StepSpec;
use crate::{Code, Meaning, Step};

impl Compiler<'_> {
    /// A group's output holds each member's, and a verdict too if any member is a gate.
    pub(super) fn declare_group(&mut self, spec: &mut StepSpec, at: Place<'_>) -> (Meaning, Value) {
        let (mut meaning, mut output) = (Meaning::Data, json!({ "properties": {} }));
        for (name, member) in spec.parallel.iter_mut().flatten() {
            let at = at.key(name);
            let member_meaning = self.declare_step(name, member, at);
            if member_meaning == Meaning::Choice
                || matches!(kind_of(at), Some("human" | "parallel"))
            {
                let hint = "make it a step of its own, or put it in a `flow`";
                self.problems.report(
                    Code::InvalidValue,
                    at.key_location(),
                    "a person, a supervisor or a group cannot be in a group",
                    hint,
                );
            }
            if member_meaning == Meaning::Verdict {
                meaning = Meaning::Verdict;
            }
            output["properties"][name] = self.names.members("steps")[name].clone();
        }
        let verdict = verdict_schema();
        for (field, schema) in verdict["properties"]
            .as_object()
            .into_iter()
            .flatten()
            .filter(|_| meaning == Meaning::Verdict)
        {
            output["properties"][field] = schema.clone();
        }
        (meaning, output)
    }

    pub(super) fn members(
        &mut self,
        specs: IndexMap<String, StepSpec>,
        at: Place<'_>,
        group: Group<'_>,
    ) -> Vec<Step> {
        if specs.is_empty() && !at.is_damaged() {
            self.invalid(
                at,
                "this group has no members",
                "list its steps by name under `parallel`",
            );
        }
        let members: Vec<Step> = specs
            .into_iter()
            .map(|(name, spec)| self.step(&name, spec, at.key(&name), Some(group)))
            .collect();
        if let Some(writer) = members.iter().find(|member| member.writes_draft()) {
            for other in members.iter().filter(|other| {
                other.serial != writer.serial && (other.writes_draft() || other.judges())
            }) {
                let verb = if other.writes_draft() { "write" } else { "judge" };
                let message = format!(
                    "`{}` would {verb} the draft while `{}` replaces it",
                    other.name, writer.name
                );
                self.problems.report(
                    Code::InvalidValue,
                    other.location.clone(),
                    message,
                    "run one after the other",
                );
            }
        }
        members
    }
}
