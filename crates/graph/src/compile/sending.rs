//! Checks `http` and `email` steps, and the alerter.

use std::sync::Arc;

use indexmap::IndexMap;

use super::step::{Group, kind_of};
use super::{Compiler, Site};
use crate::read::Place;
use crate::spec::{EmailSpec, HttpSpec, OneOrMore, StepSpec};
use crate::template::Body;
use crate::{
    Email, Http, Message, Payload, Sending, Step, StepId, Template, UrlTemplate, did_you_mean,
};

const METHODS: [&str; 7] = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"];

impl Compiler<'_> {
    pub(super) fn http(&mut self, mut spec: HttpSpec, at: Place<'_>) -> Arc<Sending> {
        self.sending(|this| {
            let payload = this.payload(&mut spec, at);
            let usual = if payload.is_some() { "POST" } else { "GET" };
            let method = spec.method.as_deref().unwrap_or(usual).to_uppercase();
            if !METHODS.contains(&method.as_str()) {
                this.invalid(
                    at.key("method"),
                    format!("unknown method `{method}`"),
                    did_you_mean(&method, METHODS),
                );
            }
            let headers = this.headers(spec.headers, at.key("headers"), Site::Sending);
            let url = this.url(spec.url, "http", at.key("url"));
            Message::Http(Http { method, url, headers, payload })
        })
    }

    fn payload(&mut self, spec: &mut HttpSpec, at: Place<'_>) -> Option<Payload> {
        let site = Site::Sending;
        let given = [
            spec.json.take().map(|it| Payload::Json(self.value_template(it, at.key("json"), site))),
            spec.form.take().map(|it| Payload::Form(self.form(it, at.key("form")))),
            spec.multipart.take().map(|it| Payload::Multipart(self.form(it, at.key("multipart")))),
            spec.body.take().map(|it| Payload::Text(self.template(&it, at.key("body"), site))),
        ];
        if given.iter().flatten().count() > 1 {
            let hint = "keep one of `json`, `form`, `multipart` and `body`";
            self.invalid(at, "this request has more than one body", hint);
        }
        given.into_iter().flatten().next()
    }

    fn form(
        &mut self,
        specs: IndexMap<String, OneOrMore>,
        at: Place<'_>,
    ) -> Vec<(String, Template)> {
        let mut fields = Vec::new();
        for (name, values) in specs {
            for value in values.into_vec() {
                fields.push((name.clone(), self.template(&value, at.key(&name), Site::Sending)));
            }
        }
        fields
    }

    pub(super) fn email(&mut self, spec: EmailSpec, at: Place<'_>) -> Arc<Sending> {
        let to = spec.to.into_vec();
        if to.is_empty() {
            self.invalid(at.key("to"), "this email goes to nobody", "give an address");
        }
        self.sending(|this| {
            Message::Email(Email {
                smtp: this.url(spec.smtp, "smtp", at.key("smtp")),
                from: this.template(&spec.from, at.key("from"), Site::Sending),
                to: to
                    .iter()
                    .enumerate()
                    .map(|(index, to)| this.template(to, at.key("to").item(index), Site::Sending))
                    .collect(),
                subject: this.template(&spec.subject, at.key("subject"), Site::Sending),
                body: this.template(&spec.body, at.key("body"), Site::Sending),
            })
        })
    }

    fn sending(&mut self, compile: impl FnOnce(&mut Self) -> Message) -> Arc<Sending> {
        self.read = crate::template::Variables::default();
        let message = compile(self);
        Arc::new(Sending { message, variables: std::mem::take(&mut self.read) })
    }

    pub(super) fn headers(
        &mut self,
        specs: IndexMap<String, String>,
        at: Place<'_>,
        site: Site<'_>,
    ) -> Vec<(String, Template)> {
        let headers = specs.into_iter().map(|(name, value)| {
            let at = at.key(&name);
            if name.is_empty()
                || !name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
            {
                self.invalid(
                    at,
                    format!("`{name}` is not a header's name"),
                    "a name is literal: letters, digits and `-`",
                );
            }
            (name, self.template(&value, at, site))
        });
        headers.collect()
    }

    pub(super) fn check_scheme(&mut self, source: &str, scheme: &str, at: Place<'_>) {
        let has_scheme = source.split_once("://").is_some_and(|(start, _)| {
            start.strip_suffix('s').unwrap_or(start).eq_ignore_ascii_case(scheme)
        });
        if !has_scheme && !source.starts_with('{') {
            self.invalid(
                at,
                "this is not an address",
                format!("begin with `{scheme}s://`, `{scheme}://` or `{{{{ env.NAME }}}}`"),
            );
        }
    }

    fn url(&mut self, source: String, scheme: &str, at: Place<'_>) -> UrlTemplate {
        self.check_scheme(&source, scheme, at);
        let mut template = self.template(&source, at, Site::Sending);
        if let Body::Jinja(environment, _) = &mut template.0 {
            environment.set_formatter(crate::template::url::format);
        }
        UrlTemplate { source, template }
    }

    pub(super) fn alerter(&mut self, spec: StepSpec, at: Place<'_>) -> Option<Step> {
        if !matches!(kind_of(at), Some("http" | "email")) {
            if !at.is_damaged() {
                self.invalid(at, "the alerter sends nothing", "give it `http` or `email`");
            }
            return None;
        }
        if !spec.set.is_empty() {
            self.misplaced(at, "set", "the alerter", "nothing runs after it");
        }
        // Like a member of a group, it has no routing.
        Some(self.step(
            "alerter",
            spec,
            at,
            Some(Group { id: StepId::START, routes: &[], min_score: None }),
        ))
    }
}
