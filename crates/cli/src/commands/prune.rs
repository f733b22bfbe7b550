//! `redraft prune`.

use anyhow::{Result, ensure};
use clap::ValueEnum;
use redraft_runtime::{Builder, Filter, Journal, Status, Timestamp};
use serde::Serialize;

use crate::exit::Exit;
use crate::output::{self, Line};
use crate::standing::Standing;
use crate::view::figures::{count, date};
use crate::{moment, setup};

const AFTER_HELP: &str = "\
A run that is at work is never deleted, and one that needs a person only if --status names it.

Examples:
  redraft prune --dry-run
  redraft prune --older-than 7d --flow post --status completed";

/// Delete old runs
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(super) struct Prune {
    /// Only runs that started this long ago or more, or before this date
    #[arg(long, value_name = "WHEN", default_value = "30d", value_parser = moment::parse)]
    older_than: Timestamp,

    /// Only runs of the flow with this name
    #[arg(long, value_name = "NAME")]
    flow: Option<String>,

    /// Only runs with one of these statuses [default: all but waiting and escalated]
    #[arg(long, value_delimiter = ',')]
    status: Vec<Standing>,

    /// Count the runs, and delete nothing
    #[arg(long)]
    dry_run: bool,

    /// Print the counts as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Report {
    /// How many were deleted, or would be.
    runs: usize,
    /// How many were spared only because they need a person: waiting or escalated.
    waiting: usize,
    dry_run: bool,
}

impl Prune {
    pub(super) fn execute(self, builder: Builder) -> Result<Exit> {
        ensure!(
            !self.status.contains(&Standing::Running),
            "a running run is never deleted; one whose process is gone is `interrupted`"
        );
        let journal = setup::journal(builder)?;
        let report = setup::block_on(self.prune(&journal))?;
        if self.json {
            output::print_json(&report)?;
            return Ok(Exit::Success);
        }
        let verb = if self.dry_run { "would delete" } else { "deleted" };
        let (runs, before) = (count(report.runs as u64, "run"), date(self.older_than));
        output::print_lines(&[Line::plain(format!("{verb} {runs} that started before {before}"))])?;
        if report.waiting > 0 {
            let runs = count(report.waiting as u64, "run");
            output::note(&format!(
                "kept {runs} for a person to see; --status waiting,escalated deletes those"
            ));
        }
        Ok(Exit::Success)
    }

    async fn prune(&self, journal: &Journal) -> Result<Report> {
        let filter = |statuses| Filter {
            flow: self.flow.clone(),
            statuses,
            before: Some(self.older_than),
            ..Filter::default()
        };
        let (mut doomed, mut waiting) = (self.status.clone(), 0);
        if doomed.is_empty() {
            let spared = vec![Status::Waiting, Status::Escalated];
            let all = Standing::value_variants().iter();
            doomed.extend(all.filter(|it| !spared.contains(&it.status())));
            waiting = journal.count(filter(spared)).await?;
        }
        let statuses: Vec<Status> = doomed.into_iter().map(Standing::status).collect();
        let runs = if self.dry_run {
            let mut at_work = Vec::new();
            if statuses.contains(&Status::Running) {
                at_work = journal.runs(filter(vec![Status::Running])).await?;
                at_work.retain(|run| !run.interrupted);
            }
            journal.count(filter(statuses)).await?.saturating_sub(at_work.len())
        } else {
            journal.prune(filter(statuses)).await?
        };
        Ok(Report { runs, waiting, dry_run: self.dry_run })
    }
}
