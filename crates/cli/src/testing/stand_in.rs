//! Stands in for the models, the tools, the network and the clock during one case.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use redraft_runtime::agents::provider::{Facts, Opened, Price, Provider, Settings};
use redraft_runtime::agents::{ModelError, ModelErrorKind};
use redraft_runtime::{
    Builder, Email, Error, HttpReply, HttpRequest, Outside, Runtime, Scripted, ToolStandIn, json,
};
use serde_json::Value;

use super::script::{Cue, Script};

#[derive(Clone, Default)]
pub(super) struct StandIn(Arc<Mutex<Record>>);

#[derive(Default)]
pub(super) struct Record {
    pub script: Script,
    /// The steps that asked for a reply when there was none left.
    pub unscripted: Vec<Arc<str>>,
    pub requests: Vec<Value>,
    pub emails: Vec<Value>,
    pub tool_calls: Vec<Value>,
    /// What the tool that each step has just called will say.
    tools_say: BTreeMap<Arc<str>, Option<Result<String, String>>>,
}

impl StandIn {
    pub(super) fn new(script: Script) -> Self {
        Self(Arc::new(Mutex::new(Record { script, ..Record::default() })))
    }

    pub(super) fn record(&self) -> MutexGuard<'_, Record> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Keeps the program's roles, and replaces whatever else it has set up.
    pub(super) fn runtime(
        &self,
        builder: &Builder,
        env: BTreeMap<String, String>,
    ) -> Result<Runtime, Error> {
        // As the local model it is free, so a flow with a `usd` budget loads with no key.
        let builder = builder.clone().provider("local", self.clone()).model_name("local/scripted");
        let builder = builder.model(self.model()).outside(self.clone()).journal_in_memory();
        builder.tool_stand_in(self.clone()).env(move |name| env.get(name).cloned()).build()
    }

    fn model(&self) -> Scripted {
        let this = self.clone();
        Scripted::new().otherwise(move |request| {
            let mut record = this.record();
            let Some(Cue { line, tool_says }) = record.script.replies.next(&request.step) else {
                record.unscripted.push(request.step.clone());
                return ModelError::new(ModelErrorKind::Request, "the case has no reply left")
                    .into();
            };
            record.tools_say.insert(request.step.clone(), tool_says);
            line
        })
    }
}

#[async_trait]
impl Provider for StandIn {
    fn facts(&self, _: &Settings) -> Facts {
        Facts { price: Some(Price::default()), ..Facts::default() }
    }

    async fn open(&self, settings: &Settings) -> Result<Opened, ModelError> {
        Ok(Opened { name: settings.name.clone(), model: Arc::new(self.model()) })
    }
}

#[async_trait]
impl ToolStandIn for StandIn {
    fn tools(&self) -> Vec<String> {
        self.record().script.tools.iter().cloned().collect()
    }

    async fn call(&self, step: &str, tool: &str, arguments: Value) -> Result<String, String> {
        let mut record = self.record();
        record.tool_calls.push(json!({ "step": step, "tool": tool, "arguments": arguments }));
        record.tools_say.remove(step).flatten().unwrap_or(Ok(String::new()))
    }
}

#[async_trait]
impl Outside for StandIn {
    async fn http(&self, request: HttpRequest) -> Result<HttpReply, String> {
        let (mut record, mut sent) = (self.record(), json!(request));
        sent["headers"] = request.headers.into_iter().collect();
        record.requests.push(sent);
        let reply = record.script.http.next(&request.step);
        Ok(reply.unwrap_or(HttpReply { status: 200, body: Value::Null }))
    }

    async fn email(&self, email: Email) -> Result<(), String> {
        self.record().emails.push(json!(email));
        Ok(())
    }

    async fn sleep(&self, _: Duration) {}
}
