//! What the tests share.

pub(crate) mod hub;
pub(crate) mod tiny;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use redraft_agents::provider::{Opened, Provider, Settings};
use redraft_agents::{Delta, Message, Model, ModelError, Reply, ReplySchema, Request, Speaker};
use redraft_local::{Local, Progress};
use serde_json::{Value, json};

/// A provider, and everything that it has reported.
pub(crate) struct User {
    pub(crate) local: Local,
    reports: Arc<Mutex<Vec<String>>>,
}

impl User {
    pub(crate) fn new(variables: &[(&str, &str)]) -> Self {
        let variables: HashMap<_, _> =
            variables.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())).collect();
        let reports = Arc::<Mutex<Vec<_>>>::default();
        let log = Arc::clone(&reports);
        let report = move |progress: Progress<'_>| {
            log.lock().unwrap().push(match progress {
                Progress::Notice(line) => format!("notice: {line}"),
                Progress::Download { file, done, total } if Some(done) == total => {
                    format!("downloaded: {file}")
                }
                Progress::Download { file, .. } => format!("downloading: {file}"),
                Progress::Loading { model } => format!("loading: {model}"),
                Progress::Ready => "ready".to_owned(),
            });
        };
        Self {
            local: Local::new(Arc::new(move |name| variables.get(name).cloned()), report),
            reports,
        }
    }

    pub(crate) async fn open(&self, name: &str) -> Result<Opened, ModelError> {
        self.local.open(&Settings { name: name.to_owned(), ..Settings::default() }).await
    }

    pub(crate) async fn fail_to_open(&self, name: &str) -> ModelError {
        self.open(name).await.err().expect("the model should not open")
    }

    /// The reports that start with `prefix`.
    pub(crate) fn heard(&self, prefix: &str) -> Vec<String> {
        let reports = self.reports.lock().unwrap();
        reports.iter().filter(|report| report.starts_with(prefix)).cloned().collect()
    }
}

pub(crate) fn chat(system: &str, user: &str) -> Request {
    let messages = [(Speaker::System, system), (Speaker::User, user)];
    let messages = messages.map(|(role, text)| Message::new(role, text));
    Request { messages: messages.into(), ..Request::default() }
}

pub(crate) fn ask(text: &str, max_tokens: u32) -> Request {
    Request { max_tokens: Some(max_tokens), ..chat("Be brief.", text) }
}

pub(crate) fn with_schema(request: Request, schema: &Value) -> Request {
    let schema = ReplySchema::new("reply", schema.clone());
    Request { schema: Some(Arc::new(schema)), ..request }
}

/// The reply, after checking that its deltas join to it.
pub(crate) async fn streamed(model: &dyn Model, request: &Request) -> Reply {
    let joined = Mutex::new(String::new());
    let sink = |delta: Delta<'_>| match delta {
        Delta::Text(text) if !text.is_empty() => joined.lock().unwrap().push_str(text),
        delta => panic!("unexpected {delta:?}"),
    };
    let reply = model.reply(request, Some(&sink)).await.unwrap();
    assert_eq!(*joined.lock().unwrap(), *reply.text);
    reply
}

/// The reply's JSON, after checking that it is complete and fits `schema`.
pub(crate) fn fitting(reply: &Reply, schema: &Value) -> Value {
    assert_eq!(reply.finish, redraft_agents::Finish::Complete, "{reply:?}");
    let value =
        serde_json::from_str(&reply.text).unwrap_or_else(|error| panic!("{error}: {reply:?}"));
    assert!(jsonschema::is_valid(schema, &value), "{reply:?}");
    value
}

pub(crate) fn object(properties: &Value) -> Value {
    let required: Vec<_> = properties.as_object().unwrap().keys().collect();
    json!({
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": false,
    })
}

pub(crate) fn decision_schema() -> Value {
    object(&json!({
        "reasoning": { "type": "string" },
        "next": { "type": "string", "enum": ["WRITER", "REVIEWER", "FINISH"] },
        "instructions": { "type": "string" },
    }))
}

pub(crate) fn verdict_schema() -> Value {
    object(&json!({
        "feedback": { "type": "string" },
        "failed": { "type": "array", "items": { "type": "string" } },
        "score": { "type": "integer", "minimum": 0, "maximum": 100 },
        "action": { "type": "string", "enum": ["proceed", "retry"] },
    }))
}
