//! An `http` or `email` step. Secrets enter here, and are taken out of whatever comes back.

use std::collections::BTreeMap;
use std::error::Error;
use std::sync::Arc;

use redraft_agents::Image;
use redraft_agents::net::{PROXY_VARIABLES, Secrets, names_a_secret};
use redraft_graph::{self as graph, Message, Scope, Sending, Variable};
use reqwest::Url;
use serde_json::{Value, json};

use super::{Performed, World, payload};
use crate::{Email, HttpRequest};

type Failure = Box<dyn Error + Send + Sync>;

pub(crate) struct Delivery {
    pub step: Arc<str>,
    pub sending: Arc<Sending>,
    /// What its templates read from the run.
    pub values: BTreeMap<Variable, Value>,
    /// The images in the draft, for an email to attach.
    pub images: Vec<Image>,
    /// The same for every try at one visit, across resumes too.
    pub key: String,
}

impl Delivery {
    pub(super) async fn perform(self, world: &World) -> Performed {
        let (mut secrets, mut certain) = (Secrets::default(), Secrets::certain());
        for (name, value) in
            self.sending.env().filter_map(|name| Some((name, world.variable(name)?)))
        {
            // Replies rightly hold links below a base address, which is no secret without a login.
            if !name.ends_with("BASE_URL") || value.contains(['@', '?']) {
                secrets.add_with_login(&value);
            }
            if names_a_secret(name) {
                certain.add(value.trim());
            }
        }
        secrets.add_logins(PROXY_VARIABLES.iter().filter_map(|name| world.variable(name)));
        let scope = |variable: &Variable| match variable {
            Variable::Env(name) => world.variable(name).into(),
            _ => self.values.get(variable).cloned().unwrap_or_default(),
        };
        // The address is given as it was written.
        let sent = match &self.sending.message {
            Message::Http(http) => self
                .http(http, &scope, world)
                .await
                .map_err(|cause| (format!("{} {}", http.method, http.url), cause)),
            Message::Email(email) => self
                .email(email, &scope, world)
                .await
                .map_err(|cause| (format!("email through {}", email.smtp), cause)),
        };
        match sent {
            Ok(mut output) => {
                secrets.mask_json(&mut output);
                certain.mask_json(&mut output);
                Performed::Answered(output)
            }
            Err((what, cause)) => {
                Performed::failed(format!("{what}: {}", secrets.quote(&cause.to_string())))
            }
        }
    }

    async fn http(
        &self,
        http: &graph::Http,
        scope: &(impl Scope + Sync),
        world: &World,
    ) -> Result<Value, Failure> {
        let url = Url::parse(&http.url.render(scope)?)
            .ok()
            .filter(|url| ["http", "https"].contains(&url.scheme()));
        let mut headers = Vec::new();
        for (name, value) in &http.headers {
            let value = value.render(scope)?.trim().to_owned();
            if value.contains(char::is_control) {
                return Err(format!(
                    "the header `{name}` would hold a line break or a control character"
                )
                .into());
            }
            headers.push((name.clone(), value));
        }
        if !headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("idempotency-key")) {
            headers.push(("Idempotency-Key".to_owned(), self.key.clone()));
        }
        let url = url.ok_or("that is not an http:// or https:// address")?.into();
        let (step, method) = (self.step.clone(), http.method.clone());
        let mut request = HttpRequest { step, method, url, headers, json: None, body: None };
        if let Some(payload) = &http.payload {
            payload::attach(payload, scope, &mut request)?;
        }
        let reply = world.outside.http(request).await?;
        match (reply.status, reply.body) {
            (status @ 200..300, body) => Ok(json!({ "status": status, "body": body })),
            (status, Value::String(words)) => Err(format!("HTTP {status} {words}").into()),
            (status, body) => Err(format!("HTTP {status} {body}").into()),
        }
    }

    async fn email(
        &self,
        email: &graph::Email,
        scope: &(impl Scope + Sync),
        world: &World,
    ) -> Result<Value, Failure> {
        let mut to = Vec::new();
        for template in &email.to {
            let text = template.render(scope)?;
            // Only the flow's author and the environment can give a list.
            if template.reads_the_run()
                && (text.contains([',', ';', '\n', '\r']) || text.matches('@').count() != 1)
            {
                return Err(format!("the recipient {text:?} is not one address").into());
            }
            to.push(text.trim().to_owned());
        }
        let email = Email {
            step: self.step.clone(),
            smtp: email.smtp.render(scope)?,
            from: email.from.render(scope)?.trim().to_owned(),
            to,
            subject: email
                .subject
                .render(scope)?
                .split(|c: char| c.is_whitespace() || c.is_control())
                .filter(|word| !word.is_empty())
                .collect::<Vec<_>>()
                .join(" "),
            body: email.body.render(scope)?.to_string(),
            attachments: self.images.clone(),
            key: self.key.clone(),
        };
        world.outside.email(email).await?;
        Ok(Value::Null)
    }
}

/// What is wrong with the start of the step's address, where the environment gives it.
pub(super) fn misaddressed(sending: &Sending, world: &World) -> Option<String> {
    let (url, scheme) = match &sending.message {
        Message::Http(http) => (&http.url, "http"),
        Message::Email(email) => (&email.smtp, "smtp"),
    };
    let name = url.leading_env()?;
    let is_address = Url::parse(&world.variable(name)?)
        .is_ok_and(|url| url.scheme().trim_end_matches('s') == scheme);
    (!is_address).then(|| {
        format!("the environment variable {name} is not an {scheme}:// or {scheme}s:// address")
    })
}
