//! `redraft run`.

use std::path::PathBuf;

use anyhow::Result;
use redraft_runtime::{Budget, Builder};

use crate::exit::Exit;
use crate::follow::Follow;
use crate::inputs::Inputs;
use crate::setup::Setup;

const AFTER_HELP: &str = "\
The result goes to standard output, and everything else to standard error.

Examples:
  redraft run post.yaml \"A post on remote work\" > post.md
  redraft run post.yaml -i request=@brief.txt --json

Exit codes:
  0    completed
  1    failed
  2    a bad flow, input or command line; no call was made
  3    escalated: the draft needs a person
  130  cancelled";

/// Run a flow, showing each step as it happens
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(super) struct Run {
    /// The flow file
    flow: PathBuf,

    #[command(flatten)]
    inputs: Inputs,

    #[command(flatten)]
    setup: Setup,

    #[command(flatten)]
    follow: Follow,
}

impl Run {
    pub(super) fn execute(self, builder: Builder) -> Result<Exit> {
        let runtime = self.setup.runtime(builder, self.follow.quiet)?;
        let flow = runtime.load(self.flow)?;
        let inputs = self.inputs.read(flow.graph().inputs())?;
        self.follow.to_its_end(&flow, async |wants_text| {
            let start = runtime.start(&flow, inputs, Budget::default());
            if wants_text { start.await } else { start.without_text().await }
        })
    }
}
