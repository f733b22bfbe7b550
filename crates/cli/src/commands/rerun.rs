//! `redraft rerun`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context, Result};
use futures_util::TryStreamExt;
use redraft_graph::Source;
use redraft_runtime::rerun::{Halt, HaltKind, Prepared, Totals};
use redraft_runtime::{Budget, Builder, Error, Filter, Runtime};
use serde_json::json;

use super::program_name;
use crate::budget::Limits;
use crate::exit::{Exit, Unreported};
use crate::output::{self, Reader, Tone};
use crate::selection::{self, NamedFlow, Selection, Version};
use crate::setup::{self, Setup};
use crate::signals::Interrupt;
use crate::view::rerun as view;

const AFTER_HELP: &str = "\
A request that the run has made before reuses its reply and costs nothing. No http request or email
is sent, and nothing is stored.

Examples:
  redraft rerun last
  redraft rerun 3f9a --flow stricter.yaml
  redraft rerun --all post.yaml --since 7d --limit 200 --budget usd=2

Exit codes:
  0    the runs were tried, whatever changed
  1    a changed request could not be made, for want of a key, quota or budget
  2    a bad flow or command line; no call was made
  130  cancelled";

const FOR_MANY: [&str; 9] =
    ["all", "version", "status", "reason", "approved", "unapproved", "since", "before", "limit"];

/// Try an edited flow on past runs, and list the verdicts that flip
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
#[command(mut_arg("budgets", |budget| budget.help("Limit all paid calls together, such as calls=40,usd=2")))]
pub(super) struct Rerun {
    /// The run: an id, a unique beginning of one, or `last`
    #[arg(required_unless_present = "all", conflicts_with_all = FOR_MANY)]
    run: Option<String>,

    /// Try every run of this flow, given by its file or its name
    #[arg(long, value_name = "FLOW")]
    all: Option<String>,

    /// The flow to try [default: the file given to --all, or else the run's own file as it is now]
    #[arg(long, value_name = "FILE")]
    flow: Option<PathBuf>,

    #[command(flatten)]
    selection: Selection,

    #[command(flatten)]
    version: Version,

    /// Only this many runs, the newest
    #[arg(short = 'n', long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    limit: Option<u32>,

    /// How many runs to try at once
    #[arg(short, long, value_name = "N", default_value = "8")]
    concurrency: NonZeroUsize,

    #[command(flatten)]
    limits: Limits,

    #[command(flatten)]
    setup: Setup,

    /// Print a line of JSON for each run, and with --all a last line of totals
    #[arg(long)]
    json: bool,
}

impl Rerun {
    pub(super) fn execute(self, builder: Builder) -> Result<Exit> {
        let runtime = self.setup.runtime(builder, false)?;
        setup::block_on_calls(async {
            let interrupt = Interrupt::listen().context("cannot listen for signals")?;
            let Some(prepared) = interrupt.unless_asked(self.prepare(&runtime)).await else {
                return Ok(Exit::Cancelled);
            };
            self.report(&prepared?, &interrupt).await
        })
    }

    async fn prepare(&self, runtime: &Runtime) -> Result<Prepared> {
        let mut file = self.flow.as_ref().map(Source::on_disk);
        let mut rerun = if let Some(all) = &self.all {
            let flow = NamedFlow::find(runtime, all)?;
            file = file.or(flow.source.clone());
            let filter = Filter { limit: self.limit, ..self.selection.filter() };
            let filter = self.version.of(&flow, filter)?;
            if runtime.journal().count(filter.clone()).await? == 0 {
                explain_no_runs(runtime, &flow, &filter, all).await?;
            }
            runtime.rerun_all(filter)
        } else {
            runtime.rerun(self.run.as_deref().unwrap_or_default())
        };
        let is_own_file = file.is_none();
        if let Some(file) = file {
            rerun = rerun.flow(file);
        }
        match rerun.budget(self.limits.budget()).concurrency(self.concurrency).await {
            Err(Error::Flow(problems)) => {
                if is_own_file {
                    output::note(
                        "the file that the run came from does not load; --flow names another",
                    );
                }
                Err(problems.into())
            }
            prepared => Ok(prepared?),
        }
    }

    async fn report(&self, prepared: &Prepared, interrupt: &Interrupt) -> Result<Exit> {
        if prepared.runs() > 0 {
            output::note(&view::worst_case(prepared, self.limits.budget() != Budget::default()));
        }
        let (mut totals, mut unpaid) = (Totals::default(), None::<Halt>);
        let mut reports = std::pin::pin!(prepared.reports());
        while let Some(next) = interrupt.unless_asked(reports.try_next()).await {
            let Some(report) = next.context(Unreported)? else { break };
            totals += &report;
            let is_unpaid = |halt: &Halt| matches!(halt.kind, HaltKind::Budget | HaltKind::Model);
            unpaid = unpaid.or(report.halt.clone().filter(is_unpaid));
            let reader = if self.json {
                output::print_json(&report)?
            } else {
                output::print_lines(&view::lines(&report, self.all.is_none()))?
            };
            if reader == Reader::Gone {
                // Nobody would get what the remaining calls pay for.
                break;
            }
        }
        totals.paid = prepared.paid();
        if !self.json {
            output::print_lines(&view::totals(&totals))?;
        } else if self.all.is_some() {
            output::print_json(&json!({ "totals": totals }))?;
        }
        if let Some(halt) = &unpaid {
            output::tell_as(
                Tone::Bad,
                "error",
                &format!("a changed request was not made: {}", halt.message),
            );
        }
        Ok(match unpaid {
            _ if interrupt.was_asked() => Exit::Cancelled,
            Some(_) => Exit::Failed,
            None => Exit::Success,
        })
    }
}

/// `given` is the value of `--all`.
async fn explain_no_runs(
    runtime: &Runtime,
    flow: &NamedFlow,
    filter: &Filter,
    given: &str,
) -> Result<()> {
    if let Some(why) = selection::left_out(runtime, filter).await? {
        output::note(&why);
        return Ok(());
    }
    output::note(&selection::no_runs(flow));
    if flow.source.is_some() {
        let command = format!("{} rerun --all NAME --flow {given}", program_name());
        output::note(&format!("to try an edited copy on the runs of the flow NAME: {command}"));
    }
    Ok(())
}
