//! Stores that each released format wrote. They stay for good, and are never made again.
//!
//! `format-N.db` holds runs of a flow with every kind of step, stopped in each way.
//! `format-N.json` is how that release read them back.

use redraft_runtime::{Filter, Scripted, Status, json};
use serde_json::Value;

use crate::crashes::{builder, reply, see_through};
use crate::finish;

/// Later releases may add fields, and must keep the rest.
fn holds(now: &Value, then: &Value) -> bool {
    match (now, then) {
        (Value::Object(_), Value::Object(then)) => {
            then.iter().all(|(key, then)| now.get(key).is_some_and(|now| holds(now, then)))
        }
        (Value::Array(now), Value::Array(then)) => {
            now.len() == then.len() && now.iter().zip(then).all(|(now, then)| holds(now, then))
        }
        _ => now == then,
    }
}

#[tokio::test]
async fn a_store_of_each_format_opens_whole_and_its_runs_go_on() {
    opens(include_bytes!("samples/format-1.db"), include_str!("samples/format-1.json")).await;
    opens(include_bytes!("samples/format-2.db"), include_str!("samples/format-2.json")).await;
}

async fn opens(sample: &[u8], histories: &str) {
    let folder = tempfile::tempdir().unwrap();
    let store = folder.path().join("runs.db");
    std::fs::write(&store, sample).unwrap();
    let histories: Vec<Value> = serde_json::from_str(histories).unwrap();
    let runtime = builder().model(Scripted::new().otherwise(reply)).journal(store).build().unwrap();

    let runs = runtime.journal().runs(Filter::default()).await.unwrap();
    let statuses: Vec<Status> = runs.iter().map(|run| run.status).collect();
    assert_eq!(
        statuses,
        [Status::Cancelled, Status::Failed, Status::Escalated, Status::Waiting, Status::Completed]
    );
    for (run, then) in runs.iter().zip(&histories) {
        assert!(
            holds(&json!(runtime.journal().history(&run.id).await.unwrap()), then),
            "{} run",
            run.status
        );
        let resumed = finish(runtime.resume(&run.id).budget("calls=99".parse().unwrap())).await;
        let ended = see_through(&runtime, resumed).await;
        assert_eq!(
            (ended.status, ended.usage.calls),
            (Status::Completed, runs[4].usage.calls),
            "{} run",
            run.status
        );
    }
}
