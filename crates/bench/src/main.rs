//! Measures Redraft beside graph-flow and a hand-written loop. `docs/performance.md` gives the method.
#![expect(clippy::print_stdout, clippy::print_stderr, reason = "this is a command")]

mod child;
mod model;
mod prose;
mod scenario;
mod served;
mod supervised;
mod table;
mod trial;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::builder::PossibleValuesParser;
use clap::{Parser, Subcommand};

use crate::scenario::{Bench, SCENARIOS};
use crate::trial::Contender;

/// Each run in flight holds a socket in the client, and another in the model.
const OPEN_FILES: u64 = 16_384;

/// Measures Redraft beside a hand-written loop, against a scripted model on loopback.
#[derive(Parser)]
#[command(args_conflicts_with_subcommands = true)]
struct Options {
    /// The scenarios to run [default: all]
    #[arg(value_parser = PossibleValuesParser::new(SCENARIOS.iter().map(|it| it.name)))]
    scenarios: Vec<String>,
    /// A `redraft` binary, to measure its commands too
    #[arg(long, value_name = "PATH")]
    redraft: Option<PathBuf>,
    /// The program in `crates/bench/graph-flow`, to give ratios to it
    #[arg(long, value_name = "PATH")]
    graph_flow: Option<PathBuf>,
    /// A Temporal server, to measure a binary that has the `temporal` feature on
    #[arg(long, value_name = "ADDRESS", requires = "redraft")]
    temporal: Option<String>,
    /// How many trials each median is taken over
    #[arg(long, value_name = "N", default_value = "5")]
    repeat: NonZeroUsize,
    #[command(subcommand)]
    process: Option<Process>,
}

/// The processes that the benchmark starts.
#[derive(Subcommand)]
enum Process {
    #[command(hide = true)]
    Model,
    #[command(hide = true)]
    Floor(child::Load),
    #[command(hide = true)]
    Embedded {
        flow: PathBuf,
        #[command(flatten)]
        load: child::Load,
    },
    #[command(hide = true)]
    FillStore { file: PathBuf },
    #[command(hide = true)]
    Tools,
}

fn main() -> Result<()> {
    let options = Options::parse();
    match options.process {
        Some(Process::Model) => model::serve(),
        Some(Process::Floor(load)) => child::floor::run(load),
        Some(Process::Embedded { flow, load }) => child::embedded::run(flow, load),
        Some(Process::FillStore { file }) => scenario::store::fill(&file),
        Some(Process::Tools) => child::tools::serve(),
        None => measure(options),
    }
}

fn measure(options: Options) -> Result<()> {
    if cfg!(debug_assertions) {
        eprintln!("This is a debug build. For figures that mean something, add `--release`.");
    }
    rlimit::increase_nofile_limit(OPEN_FILES)?;
    let mut contenders = vec![Contender::Floor, Contender::Embedded];
    if let Some(path) = options.graph_flow {
        contenders.insert(0, Contender::GraphFlow(binary(&path)?));
    }
    if let Some(path) = options.redraft {
        let binary = binary(&path)?;
        contenders.extend([Contender::Command(binary.clone()), Contender::Batch(binary)]);
    }
    let bench = Bench { contenders, repeat: options.repeat, temporal: options.temporal };

    let mut rows = Vec::new();
    for scenario in SCENARIOS {
        if options.scenarios.is_empty() || options.scenarios.iter().any(|it| it == scenario.name) {
            eprintln!("Measuring {}…", scenario.name);
            rows.extend((scenario.measure)(&bench).context(scenario.name)?);
        }
    }
    ensure!(!rows.is_empty(), "nothing was measured");
    println!("{}\n{}", table::markdown(&rows), machine()?);
    Ok(())
}

fn binary(path: &Path) -> Result<PathBuf> {
    ensure!(path.is_file(), "there is no binary at {}", path.display());
    Ok(path.canonicalize()?)
}

fn machine() -> Result<String> {
    let (cores, arch) = (std::thread::available_parallelism()?, std::env::consts::ARCH);
    let loads = std::fs::read_to_string("/proc/loadavg").unwrap_or_default();
    let load = loads.split_whitespace().next().unwrap_or("unknown");
    Ok(format!("{cores} {arch} cores, load average {load}."))
}
