//! A program that was built with the `temporal` feature.

use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Context, Result};
use redraft_runtime::{Builder, Error, Runtime, Timestamp};
use redraft_temporal::{Temporal, Worker};

use super::Need;
use crate::commands::invocation;
use crate::exit::{Unreported, hinted};
use crate::signals::Interrupt;
use crate::{environment, output, setup};

static SERVER: OnceLock<Temporal> = OnceLock::new();

/// The address that was given, if one was.
pub(crate) fn address() -> Option<&'static str> {
    SERVER.get().map(Temporal::address)
}

/// Connects, and has `builder` keep its runs there.
pub(crate) fn connect(address: &str, need: Need, builder: Builder) -> Result<Builder> {
    environment::read_dotenv()?;
    let queue = std::env::var("REDRAFT_TASK_QUEUE").ok().filter(|queue| !queue.is_empty());
    setup::block_on(async {
        let temporal = Temporal::connect(address).await?;
        let temporal =
            SERVER.get_or_init(|| queue.iter().fold(temporal, |it, queue| it.with_queue(queue)));
        // This also finds a wrong namespace or key, before any work is taken on.
        if !temporal.has_workers().await? && need == Need::Workers {
            output::note(&format!(
                "there is no worker, so runs wait for `{} worker`",
                invocation()
            ));
        }
        Ok(builder.cluster(temporal.clone()))
    })
}

/// Is a worker, until it is told to stop.
pub(crate) fn work(runtime: Runtime, concurrency: usize, grace: Duration) -> Result<()> {
    let missing = || hinted("a worker needs a server", "add `--temporal ADDRESS`");
    let temporal = SERVER.get().ok_or_else(missing)?;
    let worker = Worker::new(temporal.clone(), runtime).concurrency(concurrency).grace(grace);
    // Each call is an open file.
    let _ = rlimit::increase_nofile_limit(u64::MAX);
    setup::block_on_all_cores(async {
        let interrupt = Interrupt::listen().context("cannot listen for signals")?;
        output::note(&format!("working for {}", redraft_runtime::cluster::Cluster::name(temporal)));
        worker.run_until(interrupt.asked()).await.context(Unreported)
    })
}

/// Does `work` with the runtime that `build` makes. On Temporal, that runtime is also the only
/// worker of a task queue of its own.
pub(crate) async fn with_own_worker<T>(
    builder: &Builder,
    build: impl FnOnce(&Builder) -> Result<Runtime, Error>,
    work: impl AsyncFnOnce(&Runtime) -> Result<T, Error>,
) -> Result<T, Error> {
    let Some(server) = SERVER.get() else { return work(&build(builder)?).await };
    let queue = format!("redraft-test-{}-{}", std::process::id(), Timestamp::now().as_nanosecond());
    let queue = server.clone().with_queue(&queue);
    let runtime = build(&builder.clone().cluster(queue.clone()))?;
    let worker = Worker::new(queue, runtime.clone()).without_timers();
    let mut done = None;
    let ended = Box::pin(worker.run_until(async { done = Some(work(&runtime).await) })).await;
    let cause = ended.err().map_or("its worker has stopped".to_owned(), |error| error.to_string());
    done.unwrap_or(Err(Error::Missing(cause)))
}
