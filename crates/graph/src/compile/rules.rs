//! Checks a `check` step.

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::{Compiler, Site};
use crate::read::Place;
use crate::rules::Rule;
use crate::spec::{CheckSpec, RuleAction, RuleSpec};
use crate::{Check, Command};

impl Compiler<'_> {
    pub(super) fn check(&mut self, spec: CheckSpec, at: Place<'_>) -> Check {
        let mut definition = json!({ "command": spec.command, "score": spec.score });
        let rules = spec.rules.and_then(|rules| {
            self.or_file(rules, at.key("rules"), |this, rules, at| {
                definition["rules"] = json!(rules);
                this.rules(rules, at)
            })
        });
        let schema = spec.schema.and_then(|schema| {
            self.or_file(schema, at.key("schema"), |this, schema, at| {
                definition["schema"] = Value::Object(schema);
                this.validator(&definition["schema"], at)
            })
        });
        let check = Check {
            rules: rules.unwrap_or_default(),
            schema: schema.flatten(),
            score: spec.score.and_then(|score| self.expression(&score, at.key("score"), Site::Run)),
            command: spec.command.map(|arguments| self.command(arguments, at.key("command"))),
            definition: definition.to_string(),
        };
        let is_empty = check.rules.is_empty()
            && check.schema.is_none()
            && check.score.is_none()
            && check.command.is_none();
        if is_empty && !self.problems.has_errors() {
            self.invalid(
                at,
                "this check would pass anything",
                "give it `rules`, a `schema` or a `command`",
            );
        }
        check
    }

    fn rules(
        &mut self,
        specs: IndexMap<String, RuleSpec>,
        at: Place<'_>,
    ) -> IndexMap<String, Rule> {
        let rules = specs.into_iter().filter_map(|(id, spec)| {
            let at = at.key(&id);
            let feedback = spec
                .feedback
                .map(|feedback| self.template(&feedback, at.key("feedback"), Site::Run));
            let assert = self.expression(&spec.assert, at.key("assert"), Site::Run)?;
            Some((
                id,
                Rule { assert, feedback, alerts: matches!(spec.action, Some(RuleAction::Alert)) },
            ))
        });
        rules.collect()
    }

    fn command(&mut self, arguments: Vec<String>, at: Place<'_>) -> Command {
        if arguments.is_empty() {
            self.invalid(
                at,
                "the command is empty",
                "list the program and its arguments: `[cargo, test]`",
            );
        }
        for (index, argument) in arguments.iter().enumerate() {
            let mut inserts = argument
                .split("{{")
                .skip(1)
                .map(|inside| inside.trim_start().split(|c: char| !c.is_alphabetic()).next());
            if inserts
                .any(|root| root.is_some_and(|root| crate::Variable::named(root, "").is_some()))
            {
                let hint = "no value of a run reaches a command line; the command reads the draft on standard input";
                self.invalid(at.item(index), "an argument is not a template", hint);
            }
        }
        Command { arguments, folder: self.files.folder_of(&at.location()) }
    }
}
