//! `graph-flow-peer FLOW ROWS CONCURRENCY` does a run for each row, and prints the text that they
//! all ended with. Sessions are kept in memory: graph-flow's only durable storage is PostgreSQL.

mod team;

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use graph_flow::{ExecutionStatus, FlowRunner, InMemorySessionStorage, Session, SessionStorage};
use serde_json::Value;
use tokio::task::JoinSet;

struct Batch {
    runner: FlowRunner,
    storage: Arc<dyn SessionStorage>,
    requests: Vec<String>,
    started: AtomicUsize,
    result: OnceLock<String>,
}

#[tokio::main]
async fn main() -> Result<()> {
    let [_, flow, rows, concurrency] = &env::args().collect::<Vec<_>>()[..] else {
        bail!("usage: graph-flow-peer FLOW ROWS CONCURRENCY");
    };
    let flow: Value = serde_json::from_slice(&fs::read(flow)?)?;
    let graph = team::graph(&env::var("OPENAI_BASE_URL")?, &flow["steps"])?;
    let storage = Arc::new(InMemorySessionStorage::new());
    let batch = Arc::new(Batch {
        runner: FlowRunner::new(Arc::new(graph), storage.clone()),
        storage,
        requests: fs::read_to_string(rows)?.lines().skip(1).map(str::to_owned).collect(),
        started: AtomicUsize::new(0),
        result: OnceLock::new(),
    });
    let lanes: JoinSet<_> =
        (0..concurrency.parse()?).map(|_: usize| batch.clone().work()).collect();
    lanes.join_all().await.into_iter().collect::<Result<()>>()?;
    println!("{}", batch.result.get().context("there were no runs")?);
    Ok(())
}

impl Batch {
    async fn work(self: Arc<Self>) -> Result<()> {
        loop {
            let number = self.started.fetch_add(1, Ordering::Relaxed);
            let Some(request) = self.requests.get(number) else { return Ok(()) };
            let text = self.run(&number.to_string(), request).await?;
            ensure!(text == *self.result.get_or_init(|| text.clone()), "the results differ");
        }
    }

    async fn run(&self, id: &str, request: &str) -> Result<String> {
        let session = Session::new_from_task(id.into(), team::START);
        session.context.add_user_message(request.into());
        self.storage.save(session).await?;
        loop {
            let step = self.runner.run(id).await?;
            if matches!(step.status, ExecutionStatus::Completed) {
                self.storage.delete(id).await?;
                return step.response.context("there is no response");
            }
        }
    }
}
