//! Five thousand runs at once on a server, each with a client that follows its events.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::Value;
use tokio::task::JoinSet;

use super::{Bench, MIB};
use crate::model::{self, Model};
use crate::served::{self, Client, Served};
use crate::supervised;
use crate::table::Row;
use crate::trial::folder_with;

const RUNS: usize = 5_000;
/// Long enough that the last run starts well before the first one ends.
const LATENCY: Duration = Duration::from_secs(3);

pub(super) fn measure(bench: &Bench) -> Result<Vec<Row>> {
    let Some(binary) = bench.binary() else { return Ok(Vec::new()) };
    let workload = supervised::workload(LATENCY);
    let model = Model::start(&workload.script)?;
    let folder = folder_with(&workload.flow)?;
    let server = Served::start(binary, folder.path(), &model.url, RUNS)?;
    let began = Instant::now();
    let most_open = follow_all(&server.client, &workload.result.as_str().into());
    let (wall, peak, tally) = (began.elapsed(), server.stop()?.maxrss, model.stop()?);
    let most_open = most_open?;
    workload.verify(RUNS, &tally, &workload.result)?;

    let row = |measure: &str, figure| Row {
        measure: measure.to_owned(),
        decimals: 0,
        figures: vec![(served::NAME, figure)],
    };
    Ok(vec![
        row("5,000 followed runs, peak MiB", peak as f64 / MIB),
        row("5,000 followed runs, s (24 at best)", wall.as_secs_f64()),
        row("Most event streams open", most_open as f64),
    ])
}

/// Returns the most streams that were open at once.
#[tokio::main(flavor = "current_thread")]
async fn follow_all(client: &Client, result: &Arc<str>) -> Result<usize> {
    let (open, mut runs) = (Arc::new(AtomicUsize::new(0)), JoinSet::new());
    for run in 0..RUNS {
        let (client, result, open) = (client.clone(), result.clone(), open.clone());
        runs.spawn(async move {
            let stream = client.follow(&model::request(run)).await?;
            let now_open = open.fetch_add(1, Relaxed) + 1;
            let (mut streamed, mut last) = (String::new(), Value::Null);
            let take = |event: Value| {
                if event["type"] == "delta" && event["step"] == "finalizer" {
                    streamed.extend(event["text"].as_str());
                }
                last = event;
            };
            served::read_events(stream, take).await?;
            open.fetch_sub(1, Relaxed);
            ensure!(last["result"]["output"] == *result, "run {run} ended with {last}");
            ensure!(streamed == *result, "run {run} lost some of its text");
            Ok(now_open)
        });
    }
    runs.join_all().await.into_iter().try_fold(0, |most, open| Ok(open?.max(most)))
}
