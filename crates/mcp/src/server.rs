//! How to reach a server. These types hold secrets, so they have no `Debug`.

use std::path::PathBuf;
use std::time::Duration;

/// An MCP server, and how patient to be with it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Server {
    /// Where it is.
    pub address: Address,
    /// Values to mask in errors and outputs, besides those that the address names as credentials.
    pub secrets: Vec<String>,
    /// The time to start and greet, and again to list the tools. `npx` may first download.
    pub connect_timeout: Duration,
    /// The time for one call.
    pub call_timeout: Duration,
}

impl Server {
    /// A server with a minute to connect, and a minute for each call.
    pub fn new(address: Address) -> Self {
        Self {
            address,
            secrets: Vec::new(),
            connect_timeout: Duration::from_mins(1),
            call_timeout: Duration::from_mins(1),
        }
    }
}

/// Where a server is.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Address {
    /// A program that speaks on its standard streams.
    Command(Program),
    /// A streamable HTTP endpoint. No redirect is followed.
    Url {
        /// An `http` or `https` address.
        url: String,
        /// Sent with every request.
        headers: Vec<(String, String)>,
    },
}

/// A server to start.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Program {
    /// Found on the `PATH`, or from `folder` if it has a slash.
    pub name: String,
    /// Passed as they are, through no shell.
    pub arguments: Vec<String>,
    /// Where it runs.
    pub folder: PathBuf,
    /// All that it gets besides the few variables that any program needs, such as `PATH`.
    pub variables: Vec<(String, String)>,
}
