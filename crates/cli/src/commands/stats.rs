//! `redraft stats`.

use anyhow::Result;
use redraft_runtime::{Builder, Filter, Stats};
use serde::Serialize;

use crate::exit::Exit;
use crate::output;
use crate::selection::{self, NamedFlow, Period, Version};
use crate::setup::{self, Setup};
use crate::view::{stats, versions};

const AFTER_HELP: &str = "\
It calls no model and needs no key.
WHEN is how long ago, such as 2h or 30d, or a date such as 2027-01-31 or 2027-01-31T09:00.

Examples:
  redraft stats post.yaml --since 7d
  redraft stats post.yaml --version current
  redraft stats post --by-version";

/// Show how a flow's runs ended, which rules fail, and what a piece costs
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(super) struct Statistics {
    /// The flow's file or its name
    flow: String,

    #[command(flatten)]
    period: Period,

    #[command(flatten)]
    version: Version,

    /// Show each version of the flow side by side
    #[arg(long)]
    by_version: bool,

    /// Print the figures as JSON; an array of them with --by-version
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Report<'a> {
    flow: &'a str,
    #[serde(flatten)]
    stats: &'a Stats,
}

impl Statistics {
    pub(super) fn execute(self, builder: Builder) -> Result<Exit> {
        let runtime = Setup::default().runtime(builder, true)?;
        let flow = NamedFlow::find(&runtime, &self.flow)?;
        let filter: Filter = self.version.of(&flow, self.period.filter())?;
        let all = setup::block_on(async {
            if self.by_version {
                return Ok(runtime.stats_by_version(filter.clone()).await?);
            }
            Ok(vec![runtime.stats(filter.clone()).await?])
        })?;
        let reports: Vec<_> = all.iter().map(|stats| Report { flow: &flow.name, stats }).collect();
        let is_empty = all.iter().all(|stats| stats.runs == 0);
        match (self.json, self.by_version) {
            (true, true) => output::print_json(&reports)?,
            (true, false) => output::print_json(&reports[0])?,
            (false, _) if is_empty => output::Reader::Present,
            (false, true) => output::print_lines(&versions::lines(&flow, &all))?,
            (false, false) => {
                output::print_lines(&stats::lines(&flow, &all[0], output::print_width()))?
            }
        };
        if is_empty {
            let why = setup::block_on(selection::left_out(&runtime, &filter))?;
            output::note(&why.unwrap_or_else(|| selection::no_runs(&flow)));
        } else if !self.json && all[0].versions.len() > 1 {
            output::note("the flow changed over these runs; --by-version compares its versions");
        }
        Ok(Exit::Success)
    }
}
