//! Runs an imported flow on a scripted model. No request leaves the process.

use std::sync::{Arc, Mutex};

use redraft_flowise::Import;
use redraft_runtime::agents::Request;
use redraft_runtime::{
    Answer, Budget, Email, HttpReply, HttpRequest, Outside, RunResult, Runtime, Scripted,
};
use serde_json::{Value, json};

use crate::drawing::Drawing;

#[derive(Clone, Default)]
struct Outbox(Arc<Mutex<Vec<HttpRequest>>>);

#[async_trait::async_trait]
impl Outside for Outbox {
    async fn http(&self, request: HttpRequest) -> Result<HttpReply, String> {
        self.0.lock().unwrap().push(request);
        Ok(HttpReply { status: 200, body: json!({ "items": [{ "id": 7 }], "ok": true }) })
    }

    async fn email(&self, _: Email) -> Result<(), String> {
        Err("an import sends no email".to_owned())
    }
}

pub(crate) struct Ran {
    pub result: RunResult,
    runtime: Runtime,
    model: Scripted,
    outbox: Outbox,
}

/// Answers each step with its name and the number of the call: `a1`, `b2`.
pub(crate) fn counting() -> Scripted {
    let mut calls = 0;
    Scripted::new().otherwise(move |request| {
        calls += 1;
        format!("{}{calls}", request.step.rsplit('/').next().unwrap())
    })
}

pub(crate) fn chosen(scenarios: &str) -> impl Iterator<Item = Value> {
    scenarios.chars().map(|scenario| json!({ "scenario": scenario.to_string() }))
}

/// What `check` would say, if anything.
pub(crate) fn problems(import: &Import) -> Option<String> {
    let runtime = Runtime::builder().env(|_| None).journal_in_memory().build().unwrap();
    runtime.load_str("test.yaml", &import.yaml).err().map(|problems| problems.to_string())
}

/// Each variable that the import names is set to `http://mock.test/NAME`.
pub(crate) async fn run(import: &Import, model: Scripted, inputs: Value) -> Ran {
    let outbox = Outbox::default();
    let env = |name: &str| name.starts_with("FLOW_").then(|| format!("http://mock.test/{name}"));
    let builder = Runtime::builder().env(env).journal_in_memory().outside(outbox.clone());
    let runtime = builder.model(model.clone()).build().unwrap();
    let flow = runtime.load_str("test.yaml", &import.yaml);
    let flow = flow.unwrap_or_else(|problems| panic!("{problems}\n{}", import.yaml));
    let run = runtime.start(&flow, inputs, Budget::default()).await.unwrap();
    Ran { result: run.result().await.unwrap(), runtime, model, outbox }
}

impl Drawing {
    pub(crate) async fn run(&self, model: Scripted) -> Ran {
        run(&self.import(), model, json!({ "question": "Tea?" })).await
    }
}

impl Ran {
    /// `status output`, and the error if there is one.
    pub(crate) fn ending(&self) -> String {
        let error = self.result.error.as_deref().unwrap_or_default();
        format!("{} {}{error}", self.result.status, self.result)
    }

    pub(crate) fn calls(&self) -> Vec<Request> {
        self.model.requests()
    }

    /// The first line of each call's system prompt.
    pub(crate) fn order(&self) -> String {
        let systems = (0..self.calls().len()).map(|call| self.message(call, 0));
        let names: Vec<_> =
            systems.map(|system| system.lines().next().unwrap().to_owned()).collect();
        names.join(" ")
    }

    pub(crate) fn message(&self, call: usize, index: usize) -> String {
        self.calls()[call].messages[index].content.to_string()
    }

    pub(crate) fn sent(&self) -> Vec<HttpRequest> {
        self.outbox.0.lock().unwrap().clone()
    }

    pub(crate) async fn answer(&mut self, answer: Answer) {
        let resume =
            self.runtime.resume(&self.result.id).answer(&self.result.questions[0].id, answer);
        self.result = resume.await.unwrap().result().await.unwrap();
    }
}
