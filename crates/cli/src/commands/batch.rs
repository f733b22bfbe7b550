//! `redraft batch`.

use std::ffi::OsStr;
use std::num::NonZeroU16;
use std::path::PathBuf;

use anyhow::{Context, Result};
use redraft_runtime::{Budget, Builder, Flow, Runtime};

use super::{invocation, program_name};
use crate::batch::{Checker, OutFile, Reading, Survey, Turns, Work};
use crate::budget::Limits;
use crate::exit::{self, Exit, hinted};
use crate::inputs::Assignments;
use crate::output;
use crate::setup::{self, Setup};
use crate::signals::Interrupt;
use crate::view::figures::{count, dollars};

const AFTER_HELP: &str = "\
Columns are matched to the flow's inputs by name, and the others are carried through. The same
command again goes on with failed and unfinished rows, and keeps the rest.

Example:
  redraft batch post.yaml products.xlsx --out posts.csv --budget usd=20

Exit codes:
  0    every row completed
  1    a row failed, or an error stopped the batch
  2    a bad flow, file or command line; no call was made
  3    no row failed, but not every row completed
  130  cancelled";

const BUDGET_HELP: &str =
    "Limit the whole batch, such as usd=20 or calls=5000,time=8h; may be repeated";

/// A row may hold a socket for each member of a group, or a command's pipes.
const FILES_PER_ROW: u64 = 16;
/// For the journal and the like.
const SPARE_FILES: u64 = 100;

/// Run a flow once for each row of a spreadsheet
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP, mut_arg("budgets", |budget| budget.help(BUDGET_HELP)))]
pub(super) struct Batch {
    /// The flow file
    flow: PathBuf,

    /// The rows: CSV, TSV, xlsx or JSON Lines
    file: PathBuf,

    /// Where the results go: a .csv or .jsonl file
    #[arg(short, long, value_name = "FILE")]
    out: PathBuf,

    /// How many rows run at once
    #[arg(short, long, value_name = "N", default_value = "8")]
    concurrency: NonZeroU16,

    #[command(flatten)]
    limits: Limits,

    #[command(flatten)]
    inputs: Assignments,

    #[command(flatten)]
    setup: Setup,

    #[command(flatten)]
    reading: Reading,

    /// Run, and pay for, every row again
    #[arg(long)]
    restart: bool,

    /// Run, and pay for, the rows whose runs were pruned
    #[arg(long, conflicts_with = "restart")]
    redo_pruned: bool,

    /// Print the summary as JSON
    #[arg(long)]
    json: bool,
}

impl Batch {
    pub(super) fn execute(self, builder: Builder) -> Result<Exit> {
        let runtime = self.setup.runtime(builder, false)?;
        let flow = runtime.load(&self.flow)?;
        output::tell_problems(flow.graph().warnings());
        setup::block_on_calls(self.run(&runtime, &flow))
    }

    async fn run(&self, runtime: &Runtime, flow: &Flow) -> Result<Exit> {
        let out = OutFile::new(&self.out, &self.file)?;
        let graph = flow.graph();
        let mut checker = Checker::new(graph, self.inputs.read(graph.inputs())?)?;
        self.reading.read(&self.file, &mut checker)?;
        let (columns, spool) = checker.finish()?;
        flow.model_notice().into_iter().for_each(output::note);
        let concurrency = self.concurrency();
        let batch = self.open(runtime, flow, &out).await?;
        batch.expect_at_once(self.concurrency);
        let survey = Survey::of(runtime, &batch, &spool).await?;
        survey.announce(&out.shown)?;
        output::note(&worst_case(flow, survey.to_run(), batch.budget_left()));

        let interrupt = Interrupt::listen().context("cannot listen for signals")?;
        let turns = Turns::new(runtime.clone(), flow.clone(), batch, interrupt).into();
        let work = Work { turns, spool, layout: out.layout(columns) };
        let summary = match work.finish(concurrency, &out).await {
            Ok(summary) => summary,
            Err(error) => {
                exit::report(&error);
                output::note(&format!("finished calls are kept; to go on: {}", same_command()));
                return Ok(Exit::Failed);
            }
        };
        summary.tell(&invocation(), &same_command(), &quoted(self.flow.as_os_str()));
        if self.json {
            output::print_json(&summary)?;
        }
        Ok(summary.exit())
    }

    /// The output's batch, unless going on with it would lose a file or pay twice unasked.
    async fn open(
        &self,
        runtime: &Runtime,
        flow: &Flow,
        out: &OutFile,
    ) -> Result<redraft_runtime::Batch> {
        let mut batch = runtime.batch(&out.batch_name(), flow, self.limits.budget()).await?;
        out.check(&batch)?;
        if self.restart {
            batch.restart().await?;
        } else if batch.flow_has_changed() {
            return Err(hinted(
                format!("the flow has changed since `{}` was begun", out.shown),
                "add `--restart` to run, and pay for, every row again, or choose another `--out`",
            ));
        } else if self.redo_pruned {
            batch.forget_pruned().await?;
        } else if batch.pruned() > 0 {
            return Err(hinted(
                format!(
                    "the journal has lost {} of this batch to `prune`",
                    count(batch.pruned(), "run")
                ),
                "add `--redo-pruned` to pay for those rows again, or give new rows a file and an `--out` of their own",
            ));
        }
        Ok(batch)
    }

    /// As asked, or as far as the limit on open files can be raised.
    fn concurrency(&self) -> usize {
        let asked = self.concurrency.get();
        let wanted = u64::from(asked) * FILES_PER_ROW + SPARE_FILES;
        let limit = rlimit::increase_nofile_limit(wanted).unwrap_or(wanted);
        let fits = u16::try_from(limit.saturating_sub(SPARE_FILES).max(1)).unwrap_or(u16::MAX);
        if fits < asked {
            output::note(&format!(
                "the system allows {limit} open files, so {fits} rows run at once"
            ));
        }
        asked.min(fits).into()
    }
}

/// The least of what the flow's bound, its own budget and what is left of the batch's `limits` allow.
fn worst_case(flow: &Flow, rows: u32, limits: Budget) -> String {
    let (bound, own) = (flow.bound(), flow.graph().budget());
    let limits = if limits.calls == Some(0) { Budget { usd: Some(0.0), ..limits } } else { limits };
    let calls = own.calls.into_iter().fold(bound.calls, u64::min).saturating_mul(rows.into());
    let calls = count(limits.calls.into_iter().fold(calls, u64::min), "call");
    let usd = bound.usd.into_iter().chain(own.usd).map(|each| each * f64::from(rows));
    let usd = usd.chain(limits.usd).reduce(f64::min);
    let cost = usd.map_or_else(|| "an unknown cost".to_owned(), dollars);
    format!("{} can take at most {calls} and {cost}", count(rows, "row"))
}

/// The command line, without the options that would pay again.
fn same_command() -> String {
    let arguments = std::env::args_os().skip(1);
    let kept = arguments.filter(|argument| argument != "--restart" && argument != "--redo-pruned");
    kept.fold(program_name(), |line, argument| format!("{line} {}", quoted(&argument)))
}

fn quoted(argument: &OsStr) -> String {
    let text = argument.to_string_lossy();
    shlex::try_quote(&text).map_or_else(|_| text.to_string(), Into::into)
}
