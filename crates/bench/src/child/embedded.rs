//! Redraft as a program embeds it, with every setting at its default.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use redraft_runtime::{Runtime, Status, json};

use super::Load;

#[tokio::main]
pub(crate) async fn run(flow: PathBuf, load: Load) -> Result<()> {
    let runtime = Runtime::builder().build()?;
    let flow = runtime.load(flow)?;
    load.drive(move |request| {
        let (runtime, flow) = (runtime.clone(), flow.clone());
        async move {
            let outcome = runtime.run(&flow, json!({ "request": request })).await?;
            let result = outcome.result();
            ensure!(result.status == Status::Completed, "a run ended as {}", result.status);
            Ok(result.to_string())
        }
    })
    .await
}
