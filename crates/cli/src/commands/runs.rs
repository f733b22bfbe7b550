//! `redraft runs`.

use anyhow::Result;
use redraft_runtime::{Builder, Filter, Journal, RunResult, Status};

use super::invocation;
use crate::exit::Exit;
use crate::selection::Selection;
use crate::standing::Standing;
use crate::view::listing;
use crate::{output, setup};

const AFTER_HELP: &str = "\
WHEN is how long ago, such as 2h or 30d, or a date such as 2027-01-31 or 2027-01-31T09:00.

Examples:
  redraft runs --status waiting
  redraft runs --flow post --unapproved --since 7d --all --json";

/// List stored runs, newest first
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(super) struct Runs {
    /// List at most this many
    #[arg(short = 'n', long, value_name = "N", default_value_t = 20)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    limit: u32,

    /// List every run that matches
    #[arg(short, long, conflicts_with = "limit")]
    all: bool,

    /// Only runs of the flow with this name
    #[arg(long, value_name = "NAME")]
    flow: Option<String>,

    #[command(flatten)]
    selection: Selection,

    /// Print an array of results
    #[arg(long)]
    json: bool,
}

impl Runs {
    pub(super) fn execute(self, builder: Builder) -> Result<Exit> {
        let journal = setup::journal(builder)?;
        let mut runs = setup::block_on(self.find(&journal))?;
        let has_more = !self.all && runs.len() > self.limit as usize;
        if has_more {
            runs.truncate(self.limit as usize);
        }
        if self.json {
            output::print_json(&runs)?;
        } else if runs.is_empty() {
            output::note("no runs found");
        } else {
            output::print_lines(&listing::lines(&runs, output::print_width()))?;
        }
        if has_more {
            output::note("there are older runs; list them with --limit N or --all");
        }
        let can_go_on =
            |run| matches!(Standing::of(run), Standing::Interrupted | Standing::Waiting);
        if !self.json && runs.iter().any(can_go_on) {
            let name = invocation();
            output::note(&format!(
                "`{name} resume RUN` goes on with an interrupted or waiting run"
            ));
        }
        Ok(Exit::Success)
    }

    /// The runs that match: more than the limit, if there are more.
    async fn find(&self, journal: &Journal) -> Result<Vec<RunResult>> {
        let filter = Filter { flow: self.flow.clone(), ..self.selection.filter() };
        // Interrupted runs are stored as running, so some that the journal gives may not be wanted.
        let mut spare = 1;
        if filter.statuses.contains(&Status::Running) {
            spare +=
                journal.count(Filter { statuses: vec![Status::Running], ..filter.clone() }).await?;
        }
        let limit = u32::try_from(self.limit as usize + spare).ok().filter(|_| !self.all);
        let mut runs = journal.runs(Filter { limit, ..filter }).await?;
        let wanted = &self.selection.status;
        runs.retain(|run| wanted.is_empty() || wanted.contains(&Standing::of(run)));
        Ok(runs)
    }
}
