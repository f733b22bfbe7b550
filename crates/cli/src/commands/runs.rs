//! `redraft runs`.

use anyhow::Result;
use redraft_runtime::{Builder, Filter, Journal, Reason, RunResult, Status, Timestamp};
use serde::Deserialize;
use serde::de::value::{Error, StrDeserializer};

use super::program_name;
use crate::exit::Exit;
use crate::standing::Standing;
use crate::view::listing;
use crate::{moment, output, setup};

const AFTER_HELP: &str = "\
WHEN is how long ago, such as 2h or 30d, or a date such as 2027-01-31 or 2027-01-31T09:00.

Examples:
  redraft runs --status waiting
  redraft runs --flow post --unapproved --since 7d --all --json";

/// List stored runs, newest first
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
#[expect(clippy::struct_excessive_bools, reason = "they are flags")]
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

    /// Only runs with one of these statuses
    #[arg(long, value_delimiter = ',')]
    status: Vec<Standing>,

    /// Only runs with this reason: loop_limit, stalled, alert, rejected, budget or no_route
    #[arg(long, value_parser = reason)]
    #[expect(clippy::doc_markdown, reason = "this is help text")]
    reason: Option<Reason>,

    /// Only approved runs
    #[arg(long)]
    approved: bool,

    /// Only runs that are not approved
    #[arg(long, conflicts_with = "approved")]
    unapproved: bool,

    /// Only runs that started at or after this
    #[arg(long, value_name = "WHEN", value_parser = moment::parse)]
    since: Option<Timestamp>,

    /// Only runs that started before this
    #[arg(long, value_name = "WHEN", value_parser = moment::parse)]
    before: Option<Timestamp>,

    /// Print an array of results
    #[arg(long)]
    json: bool,
}

fn reason(name: &str) -> Result<Reason, Error> {
    Reason::deserialize(StrDeserializer::new(name))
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
            let name = program_name();
            output::note(&format!(
                "`{name} resume RUN` goes on with an interrupted or waiting run"
            ));
        }
        Ok(Exit::Success)
    }

    /// The runs that match: more than the limit, if there are more.
    async fn find(&self, journal: &Journal) -> Result<Vec<RunResult>> {
        let filter = Filter {
            flow: self.flow.clone(),
            statuses: self.status.iter().map(|standing| standing.status()).collect(),
            reason: self.reason,
            approved: (self.approved || self.unapproved).then_some(self.approved),
            since: self.since,
            before: self.before,
            ..Filter::default()
        };
        // Interrupted runs are stored as running, so some that the journal gives may not be wanted.
        let mut spare = 1;
        if filter.statuses.contains(&Status::Running) {
            spare +=
                journal.count(Filter { statuses: vec![Status::Running], ..filter.clone() }).await?;
        }
        let limit = u32::try_from(self.limit as usize + spare).ok().filter(|_| !self.all);
        let mut runs = journal.runs(Filter { limit, ..filter }).await?;
        runs.retain(|run| self.status.is_empty() || self.status.contains(&Standing::of(run)));
        Ok(runs)
    }
}
