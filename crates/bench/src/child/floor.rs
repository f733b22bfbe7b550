//! The supervisor workload as a hand-written loop, with no retries, repairs, budgets or storage.

use std::sync::Arc;

use anyhow::{Context, Result};
use reqwest::header::CONTENT_TYPE;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Load;
use crate::supervised::{
    FINALIZER, FINALIZER_TASK, MAX_LOOPS, REVIEWER, SUPERVISOR, SUPERVISOR_TASK, WRITER,
};

#[tokio::main]
pub(crate) async fn run(load: Load) -> Result<()> {
    let team = Arc::new(Team::new(&std::env::var("OPENAI_BASE_URL")?)?);
    load.drive(move |request| {
        let team = team.clone();
        async move { team.run(request).await }
    })
    .await
}

struct Team {
    http: reqwest::Client,
    url: reqwest::Url,
    route_format: Value,
}

#[derive(Serialize)]
struct Request<'a> {
    model: &'a str,
    messages: Vec<Message<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    response_format: Option<&'a Value>,
}

#[derive(Serialize)]
struct Message<'a> {
    role: &'a str,
    content: &'a str,
}

#[derive(Deserialize)]
struct Route {
    next: String,
    instructions: String,
}

impl Team {
    fn new(base_url: &str) -> Result<Self> {
        let schema = json!({
            "type": "object",
            "additionalProperties": false,
            "required": ["next", "instructions", "reasoning"],
            "properties": {
                "next": { "type": "string", "enum": ["WRITER", "REVIEWER", "FINISH"] },
                "instructions": { "type": "string" },
                "reasoning": { "type": "string" },
            },
        });
        Ok(Self {
            // Redraft loads no root certificates for plain HTTP, so the floor must not pay for them.
            http: reqwest::Client::builder().tls_certs_only([]).no_proxy().build()?,
            url: format!("{base_url}/chat/completions").parse()?,
            route_format: json!({
                "type": "json_schema",
                "json_schema": { "name": "Route", "strict": true, "schema": schema },
            }),
        })
    }

    async fn run(&self, request: String) -> Result<String> {
        let mut history = vec![("user", request)];
        for _ in 0..MAX_LOOPS {
            let format = Some(&self.route_format);
            let reply = self.ask(SUPERVISOR, &history, SUPERVISOR_TASK, format).await?;
            let route: Route = serde_json::from_str(&reply)?;
            let worker = match route.next.as_str() {
                "WRITER" => WRITER,
                "REVIEWER" => REVIEWER,
                _ => break,
            };
            let work = self.ask(worker, &history, &route.instructions, None).await?;
            history.push(("assistant", work));
        }
        self.ask(FINALIZER, &history, FINALIZER_TASK, None).await
    }

    async fn ask(
        &self,
        system: &str,
        history: &[(&str, String)],
        task: &str,
        response_format: Option<&Value>,
    ) -> Result<String> {
        let mut messages = vec![Message { role: "system", content: system }];
        messages.extend(history.iter().map(|(role, content)| Message { role, content }));
        messages.push(Message { role: "user", content: task });
        let body = serde_json::to_vec(&Request { model: "gpt-4o", messages, response_format })?;
        let post = self.http.post(self.url.clone()).bearer_auth("none");
        let response = post.header(CONTENT_TYPE, "application/json").body(body).send().await?;
        let reply: Value = serde_json::from_slice(&response.error_for_status()?.bytes().await?)?;
        Ok(reply["choices"][0]["message"]["content"].as_str().context("no content")?.to_owned())
    }
}
