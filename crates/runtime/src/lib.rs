//! Embeds Redraft: runs flows of model agents inside a Rust program.
//!
//! ```no_run
//! use redraft_runtime::{Outcome, Runtime, json};
//!
//! # async fn embed() -> Result<(), redraft_runtime::Error> {
//! let runtime = Runtime::builder().build()?;
//! let flow = runtime.load("flows/content-generator.yaml")?;
//! match runtime.run(&flow, json!({ "request": "A post on remote work" })).await? {
//!     Outcome::Approved(piece) => println!("{piece}"),
//!     other => println!("not approved:\n{}", other.result()),
//! }
//! # Ok(()) }
//! ```
//!
//! A pure state machine decides what a run does next, and a tokio driver performs it and keeps it in
//! the [`Journal`]. Roles of your own implement [`Role`]; tests answer with a [`Scripted`] model.

mod batch;
mod bound;
mod builder;
pub mod changes;
pub mod cluster;
mod driver;
mod effect;
mod error;
mod event;
pub mod figures;
mod flow;
mod host;
mod journal;
mod machine;
mod models;
mod outcome;
mod outside;
mod part;
pub mod rerun;
mod result;
mod resume;
mod run;
mod runtime;
mod spans;
mod start;
pub mod stats;
mod usage;

pub use batch::Batch;
pub use bound::Bound;
pub use builder::Builder;
pub use effect::{Skipped, ToolOutcome, ToolRun, ToolStandIn};
pub use error::Error;
pub use event::{Event, StepKind};
pub use flow::{Flow, version_of};
pub use host::Host;
pub use jiff::Timestamp;
pub use journal::{Exchange, Filter, History, Interrupted, Journal, JournalError, Visit};
pub use machine::sha256;
pub use outcome::Outcome;
pub use outside::{Email, HttpReply, HttpRequest, Outside};
pub use redraft_agents as agents;
pub use redraft_agents::{
    Action, Brief, Content, Image, ImageDraft, Line, Meaning, Method, Model, Role, Scene, Scripted,
    Verdict,
};
pub use redraft_graph as graph;
pub use redraft_graph::Budget;
pub use result::{Ending, Judgement, Question, Reason, RunResult, Status};
pub use resume::{Answer, Resume, ResumeError};
pub use run::{Canceller, Run};
pub use runtime::Runtime;
pub use serde_json::json;
pub use start::Start;
pub use stats::Stats;
pub use usage::Usage;
