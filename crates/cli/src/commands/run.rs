//! `redraft run`.

use std::path::PathBuf;

use anyhow::Result;
use redraft_runtime::Builder;

use crate::budget::Limits;
use crate::exit::Exit;
use crate::follow::{Follow, Subject};
use crate::inputs::Inputs;
use crate::output;
use crate::setup::Setup;
use crate::view::Outline;

const AFTER_HELP: &str = "\
The result goes to standard output, and everything else to standard error.

Examples:
  redraft run post.yaml \"A post on remote work\" > post.md
  redraft run post.yaml -i request=@brief.txt --json
  redraft run post.yaml \"A post on remote work\" --budget calls=10,usd=0.25

Exit codes:
  0    completed
  1    failed
  2    a bad flow, input or command line; no call was made
  3    escalated: the draft needs a person
  4    waiting for the answer to a `human` step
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
    limits: Limits,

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
        if !self.follow.quiet {
            output::tell_problems(flow.graph().warnings());
            flow.model_notice().into_iter().for_each(output::note);
        }
        let budget = self.limits.budget().or(flow.graph().budget());
        let subject = Subject { runtime: &runtime, outline: Outline::of_flow(&flow) };
        self.follow.to_its_end(subject, async |wants_text| {
            let start = runtime.start(&flow, inputs, budget);
            Ok(if wants_text { start } else { start.without_text() }.await?)
        })
    }
}
