//! `http` and `email` steps. They alone read `env`, so they are rendered where they are sent, from a
//! copy of the run's values, and no secret passes through the run.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::template::Variables;
use crate::{Scope, Template, UrlTemplate, ValueTemplate, Variable};

/// Something that a step sends.
#[derive(Debug)]
pub struct Sending {
    /// What it is.
    pub message: Message,
    pub(crate) variables: Variables,
}

/// The kinds of [`Sending`].
#[derive(Debug)]
pub enum Message {
    /// A request.
    Http(Http),
    /// An email.
    Email(Email),
}

/// An `http` step.
#[derive(Debug)]
pub struct Http {
    /// In capitals.
    pub method: String,
    /// The address.
    pub url: UrlTemplate,
    /// The names are literal.
    pub headers: Vec<(String, Template)>,
    /// The body.
    pub payload: Option<Payload>,
}

/// The body of a request. A form's names are literal, and may repeat.
#[derive(Debug)]
pub enum Payload {
    /// `json`
    Json(ValueTemplate),
    /// `form`
    Form(Vec<(String, Template)>),
    /// `multipart`
    Multipart(Vec<(String, Template)>),
    /// `body`
    Text(Template),
}

/// An `email` step.
#[derive(Debug)]
pub struct Email {
    /// The server.
    pub smtp: UrlTemplate,
    /// The sender.
    pub from: Template,
    /// The recipients.
    pub to: Vec<Template>,
    /// The subject.
    pub subject: Template,
    /// The text.
    pub body: Template,
}

impl Sending {
    /// The values that it reads from a run.
    pub fn capture(&self, scope: &dyn Scope) -> BTreeMap<Variable, Value> {
        let of_the_run =
            self.variables.all.iter().filter(|variable| !matches!(variable, Variable::Env(_)));
        of_the_run.map(|variable| (variable.clone(), scope.value(variable))).collect()
    }

    /// Every environment variable that it reads.
    pub fn env(&self) -> impl Iterator<Item = &str> {
        self.variables.env()
    }

    /// Those that have no `default`.
    pub fn required_env(&self) -> impl Iterator<Item = &str> {
        self.variables.required_env()
    }
}
