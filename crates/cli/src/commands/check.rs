//! `redraft check`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use redraft_graph::{Diagnostic, Severity};
use redraft_runtime::{Bound, Builder, Flow};
use serde::Serialize;

use crate::exit::{Exit, hinted};
use crate::output::{self, Line, Tone};
use crate::setup::Setup;
use crate::testing::is_test_file;
use crate::view::figures::{count, dollars};

const AFTER_HELP: &str = "\
It calls no model, needs no key and downloads nothing. It exits 2 if any flow has an error.

Example:
  redraft check flows/*.yaml --model openai/gpt-4o";

const UNKNOWN_COST: &str = "\
for a bound in dollars, each model needs a price and token caps under `models`, such as
`{ model: NAME, price: { input: 2.5, output: 10 }, max_input_tokens: 8000, max_tokens: 1000 }`";

/// Show every problem in a flow, or the most that a run of it can cost
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(super) struct Check {
    /// The flow files
    #[arg(value_name = "FLOW", required = true)]
    flows: Vec<PathBuf>,

    #[command(flatten)]
    setup: Setup,

    /// Print a line of JSON for each flow
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Report<'a> {
    file: &'a str,
    ok: bool,
    bound: Option<Bound>,
    diagnostics: &'a [Diagnostic],
}

impl Check {
    pub(super) fn execute(self, builder: Builder) -> Result<Exit> {
        let runtime = self.setup.runtime(builder, false)?;
        let (mut exit, mut notice, mut unknown_costs) = (Exit::Success, None, BTreeSet::new());
        // `*.yaml` catches the test files beside the flows.
        let flows: Vec<_> = self.flows.iter().filter(|path| !is_test_file(path)).collect();
        if flows.is_empty() {
            return Err(hinted("a test file is not a flow", "`test` checks it, and runs it"));
        }
        for path in flows {
            let loaded = runtime.load(path);
            let problems = loaded.as_ref().map_or_else(|all| all, |flow| flow.graph().warnings());
            let report = Report {
                file: &path.to_string_lossy(),
                ok: loaded.is_ok(),
                bound: loaded.as_ref().ok().map(Flow::bound),
                diagnostics: problems.diagnostics(),
            };
            if self.json {
                output::print_json(&report)?;
            } else {
                output::tell_problems(problems);
                output::print_lines(&[report.line()])?;
            }
            unknown_costs.extend(loaded.iter().flat_map(Flow::unknown_costs));
            match &loaded {
                Ok(flow) => notice = notice.or_else(|| flow.model_notice().map(str::to_owned)),
                Err(_) => exit = Exit::Refused,
            }
        }
        // The dollars are those of the models chosen here, which the flow may not name.
        if let Some(notice) = notice {
            output::note(&notice);
        }
        if !unknown_costs.is_empty() && !self.json {
            for unknown in &unknown_costs {
                output::note(unknown);
            }
            output::tell_as(Tone::Accent, "hint", UNKNOWN_COST);
        }
        Ok(exit)
    }
}

impl Report<'_> {
    fn line(&self) -> Line {
        let line = Line::new(Tone::Strong, self.file).and(Tone::Plain, ": ");
        let Some(Bound { steps, calls, usd, .. }) = self.bound else {
            let is_error = |problem: &&Diagnostic| problem.severity == Severity::Error;
            let errors = self.diagnostics.iter().filter(is_error).count();
            return line.and(Tone::Bad, count(errors as u64, "error"));
        };
        let (steps, calls) = (count(steps, "model step"), count(calls, "call"));
        let cost = usd.map_or_else(|| "an unknown cost".to_owned(), dollars);
        let bound = format!(", at most {steps} ({calls} with every repair) and {cost}");
        line.and(Tone::Good, "ok").and(Tone::Plain, bound)
    }
}
