//! `redraft test`.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use redraft_runtime::Builder;
use walkdir::{DirEntry, WalkDir};

use crate::exit::{Exit, hinted};
use crate::output::{self, Line, Tone};
use crate::testing::{self, is_test_file, test_file_of};
use crate::view::figures::count;

const AFTER_HELP: &str = "\
Models, people, requests, emails and pauses are stood in for: it needs no key, sends nothing and
stores nothing. It exits 1 if a case fails, and 2 if a test file or its flow has an error.

Example:
  redraft test flows";

/// Run flows on the scripted replies in their test files
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(super) struct Test {
    /// A NAME.test.yaml file, its flow, or a folder to search for them
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,

    /// Print a line of JSON for each test file
    #[arg(long)]
    json: bool,
}

impl Test {
    pub(super) fn execute(self, builder: &Builder) -> Result<Exit> {
        let files: Vec<_> = self.paths.iter().map(|path| find(path)).collect::<Result<_>>()?;
        let tokio = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let (mut passed, mut failed, mut broken) = (0_u64, 0_u64, 0_u64);
        for file in files.concat() {
            let report = tokio.block_on(testing::run_file(builder, &file))?;
            if self.json {
                output::print_json(&report)?;
            } else {
                output::tell_problems(&report.problems);
                output::print_lines(&report.lines())?;
            }
            broken += u64::from(report.problems.has_errors());
            for case in &report.cases {
                *(if case.ok { &mut passed } else { &mut failed }) += 1;
            }
        }
        let mut totals = vec![Line::plain(format!("{} passed", count(passed, "case")))];
        totals.extend((failed > 0).then(|| Line::new(Tone::Bad, format!("{failed} failed"))));
        let unrun = format!("{} with errors", count(broken, "file"));
        totals.extend((broken > 0).then(|| Line::new(Tone::Bad, unrun)));
        if !self.json {
            output::print_lines(&[Line::join(&totals, ", ")])?;
        }
        Ok(match (broken, failed) {
            (0, 0) => Exit::Success,
            (0, _) => Exit::Failed,
            _ => Exit::Refused,
        })
    }
}

/// Finding none is an error, so that a wrong path cannot pass in CI.
fn find(path: &Path) -> Result<Vec<PathBuf>> {
    let is_searched = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        let is_foreign = name.starts_with('.') || name == "target" || name == "node_modules";
        entry.depth() == 0 || !is_foreign
    };
    let mut files = Vec::new();
    if path.is_file() && !is_test_file(path) {
        files.extend(Some(test_file_of(path)).filter(|file| file.exists()));
    }
    for entry in WalkDir::new(path).sort_by_file_name().into_iter().filter_entry(is_searched) {
        // Its message holds its cause already.
        let entry = entry.map_err(|error| anyhow!("cannot look for test files: {error}"))?;
        let found = entry.path().strip_prefix(".").unwrap_or(entry.path());
        files.extend(is_test_file(found).then(|| found.to_owned()));
    }
    if files.is_empty() {
        let message = format!("found no test file for `{}`", path.display());
        return Err(hinted(message, "NAME.test.yaml tests the NAME.yaml beside it"));
    }
    Ok(files)
}
