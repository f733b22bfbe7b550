//! Jinja templates and conditions, compiled once when the flow loads.

mod engine;
mod filters;
pub(crate) mod limits;
pub(crate) mod url;
pub(crate) mod uses;
mod variable;

use std::cell::RefCell;
use std::fmt;

use minijinja::Environment;
use serde_json::Value;

pub(crate) use engine::ENGINE;
pub use url::UrlTemplate;
use variable::ItemScope;
pub(crate) use variable::Variables;
pub use variable::{Scope, Variable};

/// The name of a template within its own environment, beside the files that it includes.
pub(crate) const MAIN: &str = "<template>";

/// Why a template or a condition has no value.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct TemplateError(String);

impl TemplateError {
    pub(crate) fn new(message: String) -> Self {
        Self(message)
    }
}

impl From<minijinja::Error> for TemplateError {
    fn from(error: minijinja::Error) -> Self {
        Self(match error.detail() {
            _ if error.kind() == minijinja::ErrorKind::OutOfFuel => {
                "the template takes too many instructions, or makes too long a text".to_owned()
            }
            Some(detail) => format!("{}: {detail}", error.kind()),
            None => error.kind().to_string(),
        })
    }
}

/// A template that renders to text.
#[derive(Debug)]
pub struct Template(pub(crate) Body);

#[derive(Debug)]
pub(crate) enum Body {
    Literal(std::sync::Arc<str>),
    Jinja(Box<Environment<'static>>, Variables),
}

impl Template {
    /// The text. Values are inserted as they are, and never rendered in their turn.
    pub fn render(&self, scope: &dyn Scope) -> Result<std::sync::Arc<str>, TemplateError> {
        match &self.0 {
            Body::Literal(text) => Ok(text.clone()),
            Body::Jinja(environment, variables) => {
                let text = environment.get_template(MAIN)?.render(variables.read(scope))?;
                Ok(limits::text(&text)?.into())
            }
        }
    }

    /// Its text, if it has no Jinja in it.
    pub fn literal(&self) -> Option<&str> {
        if let Body::Literal(text) = &self.0 { Some(text) } else { None }
    }

    /// Whether it reads anything of a run, rather than only `env`.
    pub fn reads_the_run(&self) -> bool {
        self.variables().is_some_and(|variables| variables.env().count() < variables.all.len())
    }

    /// The environment variables that it reads, but for those given a `default`.
    pub fn required_env(&self) -> impl Iterator<Item = &str> {
        self.variables().into_iter().flat_map(Variables::required_env)
    }

    fn variables(&self) -> Option<&Variables> {
        if let Body::Jinja(_, variables) = &self.0 { Some(variables) } else { None }
    }
}

/// A Jinja expression.
pub struct Expression {
    pub(crate) source: String,
    pub(crate) compiled: minijinja::Expression<'static, 'static>,
    pub(crate) variables: Variables,
}

impl Expression {
    /// Whether it is true.
    pub fn holds(&self, scope: &dyn Scope) -> Result<bool, TemplateError> {
        Ok(self.evaluate(scope)?.is_true())
    }

    /// Its value.
    pub fn value(&self, scope: &dyn Scope) -> Result<Value, TemplateError> {
        limits::to_json(&self.evaluate(scope)?)
    }

    fn evaluate(&self, scope: &dyn Scope) -> Result<minijinja::Value, TemplateError> {
        let value = self.compiled.eval(self.variables.read(scope));
        value.map_err(|error| TemplateError(format!("in `{self}`: {}", TemplateError::from(error))))
    }
}

impl fmt::Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.source)
    }
}

impl fmt::Debug for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.source.fmt(f)
    }
}

/// A JSON value whose strings are templates.
#[derive(Debug)]
pub struct ValueTemplate(pub(crate) Shape);

#[derive(Debug)]
pub(crate) enum Shape {
    Constant(Value),
    /// Exactly one `{{ expression }}`, which keeps its type.
    Expression(Box<Expression>),
    Text(Template),
    List(Vec<ValueTemplate>),
    Map(Vec<(String, ValueTemplate)>),
}

impl ValueTemplate {
    pub(crate) fn variables(&self) -> Vec<&Variables> {
        match &self.0 {
            Shape::Constant(_) => Vec::new(),
            Shape::Expression(expression) => vec![&expression.variables],
            Shape::Text(text) => text.variables().into_iter().collect(),
            Shape::List(items) => items.iter().flat_map(Self::variables).collect(),
            Shape::Map(entries) => entries.iter().flat_map(|(_, item)| item.variables()).collect(),
        }
    }

    /// The input that a map holds under `key`, as it is.
    pub(crate) fn input_at(&self, key: &str) -> Option<&str> {
        let Shape::Map(entries) = &self.0 else { return None };
        let (_, Self(Shape::Expression(value))) = entries.iter().find(|(it, _)| it == key)? else {
            return None;
        };
        let Variable::Input(name) = value.variables.all.first()? else { return None };
        (value.source.trim().strip_prefix("inputs.") == Some(name)).then_some(name)
    }

    /// The value for each `item`.
    pub fn render_each(
        &self,
        run: &dyn Scope,
        items: &[Value],
    ) -> impl Iterator<Item = Result<Value, TemplateError>> {
        let shared = RefCell::default();
        items.iter().map(move |item| self.render(&ItemScope { item, run, shared: &shared }))
    }

    /// The value.
    pub fn render(&self, scope: &dyn Scope) -> Result<Value, TemplateError> {
        match &self.0 {
            Shape::Constant(value) => Ok(value.clone()),
            Shape::Expression(expression) => expression.value(scope),
            Shape::Text(template) => Ok(Value::from(&*template.render(scope)?)),
            Shape::List(items) => items.iter().map(|item| item.render(scope)).collect(),
            Shape::Map(entries) => {
                entries.iter().map(|(key, item)| Ok((key, item.render(scope)?))).collect()
            }
        }
    }
}
