//! The command line. Each command is one module, with its arguments and what it does.

mod batch;
mod check;
mod completions;
mod graph;
mod import;
mod new;
mod prune;
mod rerun;
mod resume;
mod run;
mod runs;
mod schema;
#[cfg(feature = "server")]
mod serve;
mod show;
mod stats;
mod test;
mod worker;

use std::path::PathBuf;

use anyhow::Result;
use clap::{Parser, Subcommand};
use redraft_runtime::Builder;

use crate::exit::{Exit, hinted};
use crate::temporal::{self, Need};

const FIRST_STEPS: &str = "\
To start:
  redraft new post
  redraft run post.yaml \"Write a product description for a smart water bottle\"

Set a provider's key, such as OPENAI_API_KEY, in the environment or in .env.
With no key, a small model is downloaded and run on this machine.";

/// Runs teams of model agents that write, review and rewrite, within a proven bound.
#[derive(Parser)]
#[command(name = "redraft", version, after_help = FIRST_STEPS, max_term_width = 100)]
pub(crate) struct Cli {
    #[command(subcommand)]
    command: Command,

    /// Keep runs on the Temporal server at this address, whose workers do them
    #[arg(long, global = true, value_name = "ADDRESS", display_order = 100)]
    temporal: Option<String>,
}

#[derive(Subcommand)]
enum Command {
    New(new::New),
    Run(run::Run),
    Resume(resume::Resume),
    Runs(runs::Runs),
    Show(show::Show),
    Stats(stats::Statistics),
    Rerun(rerun::Rerun),
    Prune(prune::Prune),
    #[cfg(feature = "server")]
    Serve(serve::Serve),
    Batch(batch::Batch),
    Worker(worker::Worker),
    Check(check::Check),
    Test(test::Test),
    Graph(graph::Graph),
    Import(import::Import),
    Schema(schema::Schema),
    Completions(completions::Completions),
}

impl Command {
    fn need_of_temporal(&self) -> Result<Need> {
        match self {
            Self::Run(_) | Self::Resume(_) | Self::Batch(_) => Ok(Need::Workers),
            Self::Runs(_) | Self::Show(_) | Self::Stats(_) | Self::Worker(_) | Self::Test(_) => {
                Ok(Need::Server)
            }
            #[cfg(feature = "server")]
            Self::Serve(_) => Ok(Need::Server),
            _ => Err(hinted(
                "this command does not work on Temporal",
                "`--temporal` is for run, resume, batch, serve, runs, show, stats, test and worker",
            )),
        }
    }
}

impl Cli {
    pub(crate) fn execute(self, mut builder: Builder) -> Result<Exit> {
        if let Some(address) = &self.temporal {
            builder = temporal::connect(address, self.command.need_of_temporal()?, builder)?;
        }
        match self.command {
            Command::New(command) => command.execute(),
            Command::Run(command) => command.execute(builder),
            Command::Resume(command) => command.execute(builder),
            Command::Runs(command) => command.execute(builder),
            Command::Show(command) => command.execute(builder),
            Command::Stats(command) => command.execute(builder),
            Command::Rerun(command) => command.execute(builder),
            Command::Prune(command) => command.execute(builder),
            #[cfg(feature = "server")]
            Command::Serve(command) => command.execute(builder),
            Command::Batch(command) => command.execute(builder),
            Command::Worker(command) => command.execute(builder),
            Command::Check(command) => command.execute(builder),
            Command::Test(command) => command.execute(&builder),
            Command::Graph(command) => command.execute(builder),
            Command::Import(command) => command.execute(),
            Command::Schema(_) => schema::execute(),
            Command::Completions(command) => command.execute(),
        }
    }
}

/// What the user typed to start this, since a program with its own roles has its own name.
pub(crate) fn program_name() -> String {
    let path = PathBuf::from(std::env::args_os().next().unwrap_or_default());
    path.file_stem().and_then(|stem| stem.to_str()).unwrap_or("redraft").to_owned()
}

/// How a command begins that is to find the same runs as this one.
pub(crate) fn invocation() -> String {
    let address = temporal::address().and_then(|address| shlex::try_quote(address).ok());
    address.iter().fold(program_name(), |name, address| format!("{name} --temporal {address}"))
}
