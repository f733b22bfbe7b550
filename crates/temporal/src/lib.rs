//! Runs Redraft's flows on [Temporal](https://temporal.io).
//!
//! ```no_run
//! use redraft_runtime::{Runtime, json};
//! use redraft_temporal::{Temporal, Worker};
//!
//! # async fn embed() -> Result<(), Box<dyn std::error::Error>> {
//! let temporal = Temporal::connect("localhost:7233").await?;
//!
//! // On each machine that does the work, which has the keys:
//! let worker = Worker::new(temporal.clone(), Runtime::builder().build()?);
//! worker.run_until(std::future::pending()).await?;
//!
//! // Anywhere else:
//! let runtime = Runtime::builder().cluster(temporal).build()?;
//! let flow = runtime.load("flows/content-generator.yaml")?;
//! let outcome = runtime.run(&flow, json!({ "request": "A post on remote work" })).await?;
//! # Ok(()) }
//! ```
//!
//! Each run is one workflow, whose history holds the run's [pages](redraft_runtime::cluster::Page).

// The SDK's macros use it by this name.
extern crate futures_util as futures;

mod activities;
mod client;
mod cluster;
mod dispatch;
mod recording;
mod worker;
mod workflow;

pub use client::Temporal;
pub use recording::replay;
pub use worker::Worker;

/// Why Temporal could not be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The address, or one of Temporal's variables or files, is not valid.
    #[error("the settings for Temporal cannot be used: {0}")]
    Settings(String),
    /// The server did not answer, or refused.
    #[error("cannot connect to Temporal at {address}: {cause}")]
    Connection {
        /// The address that was given.
        address: String,
        /// What went wrong.
        cause: String,
    },
    /// The worker could not start, or could not go on.
    #[error("the worker failed: {0}")]
    Worker(String),
    /// The workflow does not follow a recorded history.
    #[error("the history does not replay: {0}")]
    Replay(String),
}

/// An error and its sources, since the SDK's outermost message seldom names the cause.
fn causes(error: &dyn std::error::Error) -> String {
    let mut text = error.to_string();
    for cause in std::iter::successors(error.source(), |cause| cause.source()) {
        if !text.contains(&cause.to_string()) {
            text = format!("{text}: {cause}");
        }
    }
    text
}
