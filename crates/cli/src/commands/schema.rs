//! `redraft schema`.

use anyhow::Result;

use crate::exit::Exit;
use crate::output;

const EXAMPLE: &str = "\
Example:
  redraft schema > flow.schema.json

Then begin a flow with this line, and editors will complete and check its keys:
  # yaml-language-server: $schema=flow.schema.json";

/// Print the JSON Schema of a flow file, for editors
#[derive(clap::Args)]
#[command(after_help = EXAMPLE)]
pub(super) struct Schema;

pub(super) fn execute() -> Result<Exit> {
    output::print(&format!("{:#}", redraft_graph::json_schema()))?;
    Ok(Exit::Success)
}
