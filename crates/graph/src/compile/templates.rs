//! Compiles templates and conditions, and checks every name in them.

use std::collections::BTreeSet;

use minijinja::machinery::{CodeGenerator, get_compiled_template, parse_expr};
use minijinja::{Environment, ErrorKind};
use serde_json::Value;

use super::names::Misuse;
use super::{Compiler, Site};
use crate::read::Place;
use crate::template::limits::check_length;
use crate::template::uses::Uses;
use crate::template::{Body, ENGINE, MAIN, Shape, Variables};
use crate::{Code, Expression, Location, Template, TemplateError, ValueTemplate, Variable};

impl Compiler<'_> {
    pub(super) fn template(&mut self, source: &str, at: Place<'_>, site: Site<'_>) -> Template {
        if !["{{", "{%", "{#"].iter().any(|opening| source.contains(opening)) {
            return Template(Body::Literal(source.into()));
        }
        let (mut environment, mut parts) = (ENGINE.clone(), Vec::new());
        let mut pending = vec![(MAIN.to_owned(), source.to_owned(), at.location())];
        let mut included = BTreeSet::new();
        while let Some((name, source, location)) = pending.pop() {
            let Some(uses) = self.add_template(&mut environment, &name, &source, &location) else {
                continue;
            };
            for path in &uses.includes {
                let Some(path) = path else {
                    let hint = "write the path in quotes: `{% include \"style.md\" %}`";
                    self.problems.report(
                        Code::InvalidTemplate,
                        location.narrowed_to("include"),
                        "an included path must be a literal",
                        hint,
                    );
                    continue;
                };
                // Every include is relative to the flow file, so one path is one file.
                let mention = at.location().narrowed_to(path);
                if included.insert(path.clone())
                    && let Some(file) = self.files.beside(mention, path, &mut self.problems)
                {
                    pending.push((path.clone(), file.text.to_string(), file));
                }
            }
            parts.push((uses, location));
        }
        Template(Body::Jinja(Box::new(environment), self.variables(&parts, site)))
    }

    fn add_template(
        &mut self,
        environment: &mut Environment<'static>,
        name: &str,
        source: &str,
        at: &Location,
    ) -> Option<Uses> {
        let added = check_length(source, false)
            .and_then(|()| environment.add_template_owned(name.to_owned(), source.to_owned()));
        match added.and_then(|()| environment.get_template(name)) {
            Ok(template) => {
                let compiled = get_compiled_template(&template);
                Some(Uses::of([&compiled.instructions].into_iter().chain(compiled.blocks.values())))
            }
            Err(error) => {
                let line = error.line().and_then(|line| source.lines().nth(line.saturating_sub(1)));
                let hint = "to send `{{`, `{%` or `{#` as they are, put them between `{% raw %}` and `{% endraw %}`";
                let location = line.map_or(at.clone(), |line| at.narrowed_to(line.trim()));
                self.problems.report(
                    Code::InvalidTemplate,
                    location,
                    TemplateError::from(error).to_string(),
                    hint,
                );
                None
            }
        }
    }

    pub(super) fn expression(
        &mut self,
        source: &str,
        at: Place<'_>,
        site: Site<'_>,
    ) -> Option<Expression> {
        let source = sole_expression(source).unwrap_or(source).trim();
        let compiled = check_length(source, true).and_then(|()| {
            let compiled = ENGINE.compile_expression_owned(source.to_owned())?;
            let mut generator = CodeGenerator::new(MAIN, source);
            generator.compile_expr(&parse_expr(source)?);
            Ok((compiled, Uses::of([&generator.finish().0])))
        });
        match compiled {
            Ok((compiled, uses)) => {
                let variables = self.variables(&[(uses, at.location())], site);
                Some(Expression { source: source.to_owned(), compiled, variables })
            }
            Err(error) => {
                let hint = "a condition is a Jinja expression, such as `verdict == \"retry\" and not draft`";
                self.problems.report(
                    Code::InvalidTemplate,
                    at.location(),
                    TemplateError::from(error).to_string(),
                    hint,
                );
                None
            }
        }
    }

    pub(super) fn value_template(
        &mut self,
        value: Value,
        at: Place<'_>,
        site: Site<'_>,
    ) -> ValueTemplate {
        ValueTemplate(match value {
            Value::String(source) if sole_expression(&source).is_some() => {
                let expression = self.expression(&source, at, site);
                expression.map_or(Shape::Constant(Value::Null), |expression| {
                    Shape::Expression(Box::new(expression))
                })
            }
            Value::String(source) => Shape::Text(self.template(&source, at, site)),
            Value::Array(items) => {
                let items = items.into_iter().enumerate();
                Shape::List(
                    items
                        .map(|(index, item)| self.value_template(item, at.item(index), site))
                        .collect(),
                )
            }
            Value::Object(entries) => {
                let entries = entries.into_iter().map(|(key, item)| {
                    let item = self.value_template(item, at.key(&key), site);
                    (key, item)
                });
                Shape::Map(entries.collect())
            }
            constant => Shape::Constant(constant),
        })
    }

    /// Checks a template's parts, which share the names that any of them binds.
    fn variables(&mut self, parts: &[(Uses, Location)], site: Site<'_>) -> Variables {
        let is_bound = |name: &str| {
            parts.iter().any(|(uses, _)| uses.locals.contains(name))
                || ENGINE.globals().any(|(global, _)| global == name)
        };
        let mut variables = Variables::default();
        for (uses, location) in parts {
            let mut misuses: Vec<Misuse> =
                unknown_callables(uses, is_bound).chain(bad_patterns(uses)).collect();
            for read in &uses.reads {
                match self.names.resolve(read, site) {
                    Ok(found) => {
                        if let ([Variable::Env(name)], false) = (&found[..], read.has_default) {
                            variables.required_env.insert(name.clone());
                        }
                        variables.all.extend(found);
                        variables.tells_a_verdict |= self.names.tells_a_verdict(read);
                    }
                    Err(_) if is_bound(&read.path[0]) => {}
                    Err(misuse) => misuses.push(misuse),
                }
            }
            let mut seen = BTreeSet::new();
            for misuse in misuses.into_iter().filter(|misuse| seen.insert(misuse.message.clone())) {
                self.problems.report(
                    misuse.code,
                    location.narrowed_to(&misuse.words),
                    misuse.message,
                    misuse.hint,
                );
            }
        }
        self.read.all.extend(variables.all.iter().cloned());
        self.read.tells_a_verdict |= variables.tells_a_verdict;
        self.read.required_env.extend(variables.required_env.iter().cloned());
        variables
    }
}

/// The inside of a template that is exactly one `{{ expression }}`.
fn sole_expression(source: &str) -> Option<&str> {
    let inside = source.trim().strip_prefix("{{")?.strip_suffix("}}")?;
    let is_one = check_length(inside, true).and_then(|()| parse_expr(inside)).is_ok();
    (is_one && !inside.starts_with(['-', '+'])).then_some(inside)
}

fn unknown_callables<'a>(
    uses: &'a Uses,
    is_bound: impl Fn(&str) -> bool + 'a,
) -> impl Iterator<Item = Misuse> + 'a {
    let misuse = |kind: &'static str, hint: &'static str| {
        move |name: &String| Misuse {
            code: Code::InvalidTemplate,
            words: name.clone(),
            message: format!("unknown {kind} `{name}`"),
            hint: hint.to_owned(),
        }
    };
    // The engine cannot list its filters and tests, but says when it is asked for one that it lacks.
    let lacks =
        |error: Option<minijinja::Error>, kind| error.is_some_and(|error| error.kind() == kind);
    let filters = uses.filters.iter().filter(move |name| {
        lacks(ENGINE.empty_state().apply_filter(name, &[]).err(), ErrorKind::UnknownFilter)
    });
    let tests = uses.tests.iter().filter(move |name| {
        lacks(ENGINE.empty_state().perform_test(name, &[]).err(), ErrorKind::UnknownTest)
    });
    // Only `loop` and imported macros have methods, and both bind a name.
    let methods = uses.methods.iter().filter(|_| uses.locals.is_empty());
    let functions = uses.functions.iter().filter(move |name| !is_bound(name) && *name != "caller");
    let filter_hint = "the filters are Jinja's, such as `length`, `lower` and `join`, with `words`, `matches`, `plain`, `number` and `fromjson`";
    (filters.map(misuse("filter", filter_hint)))
        .chain(tests.map(misuse("test", "the tests are Jinja's, such as `defined` and `none`")))
        .chain(methods.map(misuse("method", "values have filters, not methods: `draft | lower`")))
        .chain(functions.map(misuse("function", "most are filters here: `draft | length`")))
}

fn bad_patterns(uses: &Uses) -> impl Iterator<Item = Misuse> {
    uses.patterns.iter().filter_map(|pattern| {
        let error = regex::Regex::new(pattern).err()?.to_string();
        let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
        Some(Misuse {
            code: Code::InvalidTemplate,
            words: "matches".to_owned(),
            message: format!("`{pattern}` is not a regular expression: {cause}"),
            hint: "the syntax is that of Rust's `regex` crate".to_owned(),
        })
    })
}
