//! `redraft show`.

use std::path::PathBuf;

use anyhow::Result;
use redraft_runtime::Builder;

use crate::exit::Exit;
use crate::output::Tone;
use crate::view::history;
use crate::{images, output, setup};

const AFTER_HELP: &str = "\
Examples:
  redraft show last --brief
  redraft show 3f9a | less
  redraft show 3f9a --json";

/// Show a run's prompts, replies and verdicts, and how its draft changed
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(super) struct Show {
    /// The run: its id, the start of its id, or `last`
    run: String,

    /// Leave out the prompts and replies
    #[arg(short, long)]
    brief: bool,

    /// Print the result as JSON, with `inputs` and `steps` beside it
    #[arg(long, conflicts_with = "brief")]
    json: bool,

    /// Write each of its images in this folder
    #[arg(long, value_name = "FOLDER")]
    images: Option<PathBuf>,
}

impl Show {
    pub(super) fn execute(self, builder: Builder) -> Result<Exit> {
        let journal = setup::journal(builder)?;
        let run = setup::block_on(async { Ok(journal.history(&self.run).await?) })?;
        if let Some(folder) = &self.images {
            let made =
                run.images.within(run.steps.iter().filter_map(|visit| visit.output.as_ref()));
            for file in images::save(&made, &run.result.flow, folder)? {
                output::tell_as(Tone::Accent, "image", &file);
            }
        }
        if self.json {
            output::print_json(&run)?;
        } else {
            output::print_lines(&history::lines(&run, self.brief, output::print_width()))?;
        }
        Ok(Exit::Success)
    }
}
