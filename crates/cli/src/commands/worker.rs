//! `redraft worker`.

use std::io::IsTerminal;
use std::num::NonZeroU16;
use std::time::Duration;

use anyhow::Result;
use redraft_runtime::Builder;

use crate::exit::Exit;
use crate::setup::Setup;
use crate::temporal;

const AFTER_HELP: &str = "\
A worker needs the keys, variables and programs that flows use, but no flow file: each run carries
its own. Start as many as are needed, on any machines.

Example:
  OPENAI_API_KEY=... redraft worker --temporal localhost:7233
  redraft run post.yaml \"A post on remote work\" --temporal localhost:7233";

/// Do the runs that are on a Temporal server
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(super) struct Worker {
    /// How many calls, commands and requests may be in flight at once
    #[arg(short, long, value_name = "N", default_value = "64")]
    concurrency: NonZeroU16,

    /// How long those have to finish when the worker is told to stop
    #[arg(long, value_name = "TIME", default_value = "25s", value_parser = humantime::parse_duration)]
    grace: Duration,

    #[command(flatten)]
    setup: Setup,
}

impl Worker {
    pub(super) fn execute(self, builder: Builder) -> Result<Exit> {
        let runtime = self.setup.runtime(builder, !std::io::stderr().is_terminal())?;
        temporal::work(runtime, self.concurrency.get().into(), self.grace)?;
        Ok(Exit::Success)
    }
}
