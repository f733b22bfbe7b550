//! The MCP servers of one run. Each is started when a step first needs it, and ends with the run.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use futures_util::future::join_all;
use redraft_agents::ToolDefinition;
use redraft_graph::{Template, ToolAddress, ToolServer, Variable};
use redraft_mcp::{Address, Connection, Program, Server};
use serde_json::Value;

use super::{Stage, World};

type Session = Arc<tokio::sync::Mutex<Option<Arc<Connection>>>>;

/// By the address of the flow's entry, since a sub-flow may give its parent's name to another.
#[derive(Default)]
pub(crate) struct Servers(Mutex<BTreeMap<usize, Session>>);

impl Servers {
    pub(super) async fn tools(
        &self,
        server: &Arc<ToolServer>,
        stage: &Stage,
    ) -> Result<Vec<ToolDefinition>, String> {
        let tools = self.connection(server, stage).await?.tools().await;
        let tools = tools.map_err(|error| blame(server, error))?.into_iter();
        let definitions = tools.map(|tool| ToolDefinition {
            name: tool.name.into(),
            description: tool.description.into(),
            parameters: tool.parameters,
        });
        Ok(definitions.collect())
    }

    pub(super) async fn call(
        &self,
        server: &Arc<ToolServer>,
        tool: &str,
        arguments: Value,
        stage: &Stage,
    ) -> Result<Result<String, String>, String> {
        let output = self.connection(server, stage).await?.call(tool, arguments).await;
        let output = output.map_err(|error| blame(server, error))?;
        Ok(if output.is_error { Err(output.text) } else { Ok(output.text) })
    }

    /// Lets each server end by itself, so that it can save its work. Dropping them kills them.
    pub(crate) async fn close(&self) {
        let sessions = std::mem::take(&mut *self.0.lock().unwrap_or_else(PoisonError::into_inner));
        let idle = sessions
            .into_values()
            .filter_map(|session| Arc::into_inner(Arc::into_inner(session)?.into_inner()?));
        join_all(idle.map(Connection::close)).await;
    }

    async fn connection(
        &self,
        server: &Arc<ToolServer>,
        stage: &Stage,
    ) -> Result<Arc<Connection>, String> {
        let session = {
            let mut sessions = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            sessions.entry(Arc::as_ptr(server).addr()).or_default().clone()
        };
        let mut session = session.lock().await;
        // One that has ended since its last call is started afresh, as it would be by a resume.
        if let Some(connection) = session.as_ref().filter(|it| !it.is_closed()) {
            return Ok(connection.clone());
        }
        let mut target = Server::new(address(server, &stage.world)?);
        target.secrets = stage.secret_values().collect();
        if let Some(timeout) = server.timeout {
            (target.connect_timeout, target.call_timeout) = (timeout, timeout);
        }
        let connection = Connection::open(&target).await.map_err(|error| blame(server, error))?;
        Ok(session.insert(Arc::new(connection)).clone())
    }
}

/// What a run would find missing when it first needs the server.
pub(super) fn lacks(server: &ToolServer, world: &World) -> Vec<String> {
    let unset: Vec<String> = world.unset(server.required_env()).collect();
    match address(server, world) {
        _ if !unset.is_empty() => unset,
        Ok(Address::Command(Program { name, folder, .. })) => {
            let command = redraft_graph::Command { arguments: vec![name], folder };
            super::command::locate(&command).err().into_iter().collect()
        }
        other => other.err().into_iter().collect(),
    }
}

fn blame(server: &ToolServer, cause: impl std::fmt::Display) -> String {
    format!("the tool server `{}`: {cause}", server.name)
}

fn address(server: &ToolServer, world: &World) -> Result<Address, String> {
    let scope = |variable: &Variable| match variable {
        Variable::Env(name) => world.variable(name).into(),
        _ => Value::Null,
    };
    let render = |template: &Template| {
        template.render(&scope).map(|text| text.to_string()).map_err(|error| blame(server, error))
    };
    let pairs = |pairs: &[(String, Template)]| -> Result<Vec<_>, String> {
        pairs.iter().map(|(name, it)| Ok((name.clone(), render(it)?.trim().to_owned()))).collect()
    };
    Ok(match &server.address {
        ToolAddress::Url { url, headers } => {
            Address::Url { url: render(url)?.trim().to_owned(), headers: pairs(headers)? }
        }
        ToolAddress::Command { arguments, env, folder } => {
            let mut words = arguments.iter().map(render);
            Address::Command(Program {
                name: words.next().transpose()?.unwrap_or_default(),
                arguments: words.collect::<Result<_, _>>()?,
                folder: folder.clone(),
                variables: pairs(env)?,
            })
        }
    })
}
