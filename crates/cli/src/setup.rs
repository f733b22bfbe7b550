//! Makes the [`Runtime`], for the commands that need one.

use std::time::Duration;

use anyhow::{Context, Result};
use redraft_runtime::{Builder, Journal, Runtime};

use crate::environment;

/// The options of every command whose answer depends on the models.
#[derive(clap::Args, Default)]
pub(crate) struct Setup {
    /// Use this model for every step, such as openai/gpt-4o or local/default [env: REDRAFT_MODEL]
    #[arg(short, long, value_name = "PROVIDER/NAME")]
    #[expect(clippy::doc_markdown, reason = "this is help text")]
    model: Option<String>,
}

impl Setup {
    /// With `quiet`, opening a model reports no progress.
    #[cfg_attr(not(feature = "local"), expect(unused_variables))]
    pub(crate) fn runtime(&self, mut builder: Builder, quiet: bool) -> Result<Runtime> {
        environment::read_dotenv()?;
        environment::start_log()?;
        if let Some(model) = &self.model {
            builder = builder.model_name(model);
        }
        #[cfg(feature = "local")]
        let builder = builder.provider("local", crate::local::provider(quiet));
        Ok(builder.build()?)
    }
}

/// The stored runs, for a command that calls no model.
pub(crate) fn journal(builder: Builder) -> Result<Journal> {
    Ok(Setup::default().runtime(builder, true)?.journal().clone())
}

/// Waits for work on the journal.
pub(crate) fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let tokio = tokio::runtime::Builder::new_current_thread().build();
    tokio.context("cannot start a thread")?.block_on(work)
}

/// Waits for work that calls models.
pub(crate) fn block_on_calls<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    // Runs have a thread to themselves, so a reader who stalls holds up neither them nor Ctrl-C.
    block_on_threads(tokio::runtime::Builder::new_multi_thread().worker_threads(1), work)
}

/// Waits for the work of a server or a worker.
#[cfg(any(feature = "server", feature = "temporal"))]
pub(crate) fn block_on_all_cores<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    block_on_threads(&mut tokio::runtime::Builder::new_multi_thread(), work)
}

fn block_on_threads<T>(
    threads: &mut tokio::runtime::Builder,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    let tokio = threads.enable_all().build().context("cannot start a thread")?;
    let done = tokio.block_on(work);
    // A local model may be in the middle of a long computation that nobody wants.
    tokio.shutdown_timeout(Duration::from_millis(100));
    done
}
