//! Lends the tools of MCP servers to Redraft's roles. This crate knows no flow.
//!
//! ```no_run
//! # async fn example() -> Result<(), redraft_mcp::Error> {
//! use redraft_mcp::{Address, Connection, Server};
//!
//! let address = Address::Url { url: "http://localhost:3001/mcp".into(), headers: Vec::new() };
//! let connection = Connection::open(&Server::new(address)).await?;
//! for tool in connection.tools().await? {
//!     println!("{}: {}", tool.name, tool.description);
//! }
//! let output = connection.call("echo", serde_json::json!({ "message": "Hello" })).await?;
//! println!("{}", output.text);
//! connection.close().await;
//! # Ok(())
//! # }
//! ```

mod child;
mod client;
mod connection;
mod error;
mod http;
mod masks;
mod output;
mod server;

pub use connection::{Connection, Tool};
pub use error::{Error, ErrorKind};
pub use output::Output;
pub use server::{Address, Program, Server};
