//! The supervisor flow as a graph of rig agents that share one chat history.

use std::sync::Arc;

use anyhow::{Context as _, Result};
use async_trait::async_trait;
use graph_flow::{Context, Graph, GraphBuilder, NextAction, Task, TaskResult};
use rig_agent::prelude::*;
use rig_core::providers::openai;
use serde_json::Value;

pub const START: &str = "supervisor";

/// Takes its prompts and its loop's bound from the `steps` of the flow that Redraft runs.
pub fn graph(base_url: &str, steps: &Value) -> Result<Graph> {
    let client = openai::CompletionsClient::builder().api_key("none").base_url(base_url).build()?;
    let text = |step: &str, key: &str| steps[step][key].as_str().map(str::to_owned);
    let agent = |step| -> Result<Agent> {
        let system = text(step, "system").context("a step has no `system`")?;
        Ok(client.agent("gpt-4o").preamble(&system).build())
    };
    let worker = |id, then| -> Result<_> {
        Ok(Arc::new(Worker { id, agent: agent(id)?, prompt: text(id, "prompt"), then }))
    };
    let supervisor = Supervisor {
        agent: agent(START)?,
        prompt: text(START, "prompt").context("the supervisor has no `prompt`")?,
        max_loops: serde_json::from_value(steps["writer"]["next"]["max"].clone())?,
    };
    Ok(GraphBuilder::new("content")
        .add_task(Arc::new(supervisor))
        .add_task(worker("writer", NextAction::Continue)?)
        .add_task(worker("reviewer", NextAction::Continue)?)
        .add_task(worker("finalizer", NextAction::End)?)
        .add_edge("writer", START)
        .add_edge("reviewer", START)
        .build()?)
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
enum Next {
    Writer,
    Reviewer,
    Finish,
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Route {
    next: Next,
    instructions: String,
    #[expect(dead_code, reason = "every contender asks the model for it")]
    reasoning: String,
}

struct Supervisor {
    agent: Agent,
    prompt: String,
    max_loops: usize,
}

#[async_trait]
impl Task for Supervisor {
    fn id(&self) -> &str {
        START
    }

    async fn run(&self, context: Context) -> graph_flow::Result<TaskResult> {
        let request = self.agent.prompt_typed::<Route>(self.prompt.as_str());
        let route =
            request.history(context.get_rig_messages()).await.map_err(anyhow::Error::from)?;
        let may_loop = context.chat_history_len() <= self.max_loops;
        let next = match route.next {
            Next::Writer if may_loop => "writer",
            Next::Reviewer if may_loop => "reviewer",
            _ => "finalizer",
        };
        context.set("instructions", route.instructions)?;
        Ok(TaskResult::new(None, NextAction::GoTo(next.into())))
    }
}

struct Worker {
    id: &'static str,
    agent: Agent,
    /// Without one, it follows the supervisor's instructions.
    prompt: Option<String>,
    then: NextAction,
}

#[async_trait]
impl Task for Worker {
    fn id(&self) -> &str {
        self.id
    }

    async fn run(&self, context: Context) -> graph_flow::Result<TaskResult> {
        let prompt = self.prompt.clone().or_else(|| context.get("instructions"));
        let request = self.agent.prompt(prompt.context("there are no instructions")?);
        let reply =
            request.history(context.get_rig_messages()).await.map_err(anyhow::Error::from)?;
        context.add_assistant_message(reply.clone());
        Ok(TaskResult::new(Some(reply), self.then.clone()))
    }
}
