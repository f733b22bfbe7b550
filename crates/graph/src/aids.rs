//! What a role can work with besides its prompt: folders of documents, and tools.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use crate::template::Variables;
use crate::{ModelEntry, Template};

/// A folder of documents to search.
#[derive(Debug)]
pub struct Knowledge {
    /// Its key under `knowledge`.
    pub name: Arc<str>,
    /// Where it is, whatever the working folder.
    pub folder: PathBuf,
    /// The model that makes its search hybrid: its name in the flow, and what that stands for.
    pub embedding: Option<(String, Arc<ModelEntry>)>,
}

/// One entry of a step's `tools`.
#[derive(Clone, Debug)]
pub enum ToolUse {
    /// Every tool of a server.
    Server(Arc<ToolServer>),
    /// One tool of a server.
    Tool(Arc<ToolServer>, Arc<str>),
    /// A function of the program that runs the flow.
    Function(Arc<str>),
}

/// An MCP server. Its templates read only `env`.
#[derive(Debug)]
pub struct ToolServer {
    /// Its key under `tools`.
    pub name: Arc<str>,
    /// How it is reached.
    pub address: ToolAddress,
    /// How long it may take to start, and to answer one call.
    pub timeout: Option<Duration>,
    pub(crate) variables: Variables,
}

/// The ways to reach a [`ToolServer`].
#[derive(Debug)]
pub enum ToolAddress {
    /// It is started for each run.
    Command {
        /// The program and its arguments.
        arguments: Vec<Template>,
        /// The variables that it is given.
        env: Vec<(String, Template)>,
        /// The folder of the flow that names it, which is where it runs.
        folder: PathBuf,
    },
    /// It listens for HTTP.
    Url {
        /// The address.
        url: Template,
        /// The names are literal.
        headers: Vec<(String, Template)>,
    },
}

impl ToolUse {
    /// The server, unless it is a function.
    pub fn server(&self) -> Option<&Arc<ToolServer>> {
        match self {
            Self::Server(server) | Self::Tool(server, _) => Some(server),
            Self::Function(_) => None,
        }
    }

    /// The one tool that it names, unless it takes a whole server.
    pub fn tool(&self) -> Option<&Arc<str>> {
        match self {
            Self::Server(_) => None,
            Self::Tool(_, name) | Self::Function(name) => Some(name),
        }
    }
}

impl ToolServer {
    /// Every environment variable that it reads.
    pub fn env(&self) -> impl Iterator<Item = &str> {
        self.variables.env()
    }

    /// Those that have no `default`.
    pub fn required_env(&self) -> impl Iterator<Item = &str> {
        self.variables.required_env()
    }
}
