//! Turns Flowise Agentflow V2 exports into Redraft flows.
//!
//! ```no_run
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let import = redraft_flowise::import(&std::fs::read_to_string("support.json")?, "support", None)?;
//! std::fs::write("support.yaml", &import.yaml)?;
//! # Ok(()) }
//! ```
//!
//! An export is read into typed nodes, Flowise's queue is played through to find the order that they
//! ran in, and each stop on the way becomes a step of the ordinary flow format.

mod export;
mod order;
mod secrets;
mod text;
mod translate;
mod yaml;

use std::fmt;

/// A flow, and what its owner must know of it.
#[derive(Debug)]
#[non_exhaustive]
pub struct Import {
    /// The flow file.
    pub yaml: String,
    /// What could not come along as it was. Each is a comment in the file too.
    pub notices: Vec<Notice>,
    /// The id that Flowise's clients call the flow by, if the export has it.
    pub id: Option<String>,
}

/// Something that the flow lacks, or does otherwise than Flowise did.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Notice {
    /// How much it asks of the user.
    pub level: Level,
    /// The step that it is about, unless it is about the whole flow.
    pub step: Option<String>,
    /// One or more sentences.
    pub message: String,
}

/// How much a [`Notice`] asks of the user.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Level {
    /// A difference to know of.
    Note,
    /// The flow loads, but there is something to add, set or look over.
    Todo,
    /// The flow does not load until this is seen to.
    Missing,
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.step.iter().try_for_each(|step| write!(f, "`{step}`: "))?;
        f.write_str(&self.message)
    }
}

/// Why an export cannot be imported.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file as a whole is at fault.
    #[error("{0}")]
    File(String),
    /// One node is.
    #[error("node `{label}` ({id}): {cause}")]
    Node {
        /// Its label in the editor.
        label: String,
        /// Its id in the file.
        id: String,
        /// What is wrong with it.
        cause: String,
    },
    /// The file holds several flows, which have these names, and none of them was chosen.
    #[error("choose one of its flows: `{}`", .0.join("`, `"))]
    Choice(Vec<String>),
}

/// Translates an export. The flow is called `name` unless the export names it. `choice` is the name or
/// id of one flow in a workspace's export.
pub fn import(export: &str, name: &str, choice: Option<&str>) -> Result<Import, Error> {
    translate::translate(&export::read(export, choice)?, name)
}
