//! A `check` step: a gate with no model.

use std::path::PathBuf;

use indexmap::IndexMap;
use jsonschema::Validator;
use serde_json::Value;

use crate::{Expression, Scope, Template, TemplateError, Variable};

/// The most faults reported for one schema.
const MOST_SCHEMA_FAULTS: usize = 20;

/// What a draft is checked against.
#[derive(Debug)]
pub struct Check {
    pub(crate) rules: IndexMap<String, Rule>,
    pub(crate) schema: Option<Validator>,
    pub(crate) score: Option<Expression>,
    /// A program that must accept the draft. Running it is the caller's work.
    pub command: Option<Command>,
    /// The rules, the schema, the command and the score as they were written, to tell versions apart.
    pub definition: String,
}

#[derive(Debug)]
pub(crate) struct Rule {
    pub assert: Expression,
    pub feedback: Option<Template>,
    pub alerts: bool,
}

/// A program to run.
#[derive(Clone, Debug)]
pub struct Command {
    /// The program, then its arguments.
    pub arguments: Vec<String>,
    /// The folder of the flow file.
    pub folder: PathBuf,
}

/// What a check has found so far.
#[derive(Clone, Debug, Default)]
pub struct Findings {
    /// How many things were checked: each rule, the schema and the command.
    pub checked: usize,
    /// Those that failed.
    pub failures: Vec<Failure>,
    /// The value of the check's `score`, if it has one.
    pub score: Option<f64>,
}

/// One thing that a draft failed.
#[derive(Clone, Debug)]
pub struct Failure {
    /// The rule's id, or `schema`, or `command`.
    pub id: String,
    /// What is wrong.
    pub feedback: String,
    /// Whether it calls for a person.
    pub alerts: bool,
}

impl Check {
    /// The ids of its rules.
    pub fn rule_ids(&self) -> impl Iterator<Item = &str> {
        self.rules.keys().map(String::as_str)
    }

    /// Whether it has a schema.
    pub fn has_schema(&self) -> bool {
        self.schema.is_some()
    }

    /// Checks the draft against the schema and every rule.
    pub fn examine(&self, scope: &dyn Scope) -> Result<Findings, TemplateError> {
        let unfit =
            self.schema.as_ref().and_then(|schema| misfit(schema, scope.value(&Variable::Draft)));
        // Rules may count on the schema. Where it does not hold, one that cannot be worked out has
        // simply not passed, and the writer can mend both.
        let is_malformed = unfit.is_some();
        let mut failures = Vec::from_iter(unfit.map(|feedback| Failure {
            id: "schema".to_owned(),
            feedback,
            alerts: false,
        }));
        for (id, rule) in &self.rules {
            let (feedback, needs_person) = match rule.complaint(scope) {
                Ok(None) => continue,
                Ok(Some(feedback)) => (feedback, rule.alerts),
                Err(_) if is_malformed => {
                    ("it cannot be checked until the draft fits the schema".to_owned(), false)
                }
                Err(error) => return Err(TemplateError::new(format!("rule `{id}`: {error}"))),
            };
            failures.push(Failure { id: id.clone(), feedback, alerts: needs_person });
        }
        let points = self.score.as_ref().map(|expression| match number(expression, scope) {
            Err(_) if is_malformed => Ok(0.0),
            points => points,
        });
        Ok(Findings {
            checked: self.rules.len() + usize::from(self.schema.is_some()),
            failures,
            score: points.transpose()?,
        })
    }
}

impl Rule {
    fn complaint(&self, scope: &dyn Scope) -> Result<Option<String>, TemplateError> {
        if self.assert.holds(scope)? {
            return Ok(None);
        }
        Ok(Some(match &self.feedback {
            Some(feedback) => feedback.render(scope)?.trim().to_owned(),
            None => format!("`{}` does not hold", self.assert),
        }))
    }
}

fn number(expression: &Expression, scope: &dyn Scope) -> Result<f64, TemplateError> {
    expression
        .value(scope)?
        .as_f64()
        .ok_or_else(|| TemplateError::new(format!("the score `{expression}` is not a number")))
}

fn misfit(schema: &Validator, draft: Value) -> Option<String> {
    // A prose draft that is JSON counts as that JSON.
    let draft = draft.as_str().and_then(|text| serde_json::from_str(text).ok()).unwrap_or(draft);
    let faults = schema.iter_errors(&draft).take(MOST_SCHEMA_FAULTS).map(|error| {
        let place = format!("`draft{}`", error.instance_path().as_str().replace('/', "."));
        let fault = error.masked_with(&place).to_string();
        if fault.contains(&place) { fault } else { format!("in {place}, {fault}") }
    });
    Some(faults.collect::<Vec<_>>().join("; ")).filter(|faults| !faults.is_empty())
}
