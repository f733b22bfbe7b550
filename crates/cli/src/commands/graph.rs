//! `redraft graph`.

use std::path::PathBuf;

use anyhow::Result;
use redraft_graph::draw;
use redraft_runtime::Builder;

use crate::exit::Exit;
use crate::output;
use crate::setup::Setup;

const EXAMPLE: &str = "\
Example:
  redraft graph post.yaml --format svg > post.svg";

/// Draw a flow, with its loops and their bounds
#[derive(clap::Args)]
#[command(after_help = EXAMPLE)]
pub(super) struct Graph {
    /// The flow file
    flow: PathBuf,

    /// What to draw it in
    #[arg(short, long, value_enum, default_value_t = Format::Mermaid)]
    format: Format,

    #[command(flatten)]
    setup: Setup,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// For Markdown
    Mermaid,
    /// For Graphviz
    Dot,
    /// For a browser
    Svg,
}

impl Graph {
    pub(super) fn execute(self, builder: Builder) -> Result<Exit> {
        let flow = self.setup.runtime(builder, false)?.load(self.flow)?;
        output::tell_problems(flow.graph().warnings());
        let drawing = match self.format {
            Format::Mermaid => draw::mermaid(flow.graph()),
            Format::Dot => draw::dot(flow.graph()),
            Format::Svg => draw::svg(flow.graph()),
        };
        output::print(drawing.trim_end())?;
        Ok(Exit::Success)
    }
}
