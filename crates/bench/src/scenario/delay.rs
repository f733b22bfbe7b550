//! How long a token takes from the model to a client, directly and through an idle server.
//!
//! Each token is the time at which it was sent. The model is in this process, to share its clock.

use std::convert::Infallible;
use std::net::Ipv4Addr;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use axum::Router;
use axum::response::sse::{Event, Sse};
use axum::routing::post;
use axum::serve::ListenerExt;
use futures_util::{Stream, StreamExt, stream};
use reqwest::Response;
use serde_json::{Value, json};

use super::{Bench, median};
use crate::served::{self, Served};
use crate::table::Row;
use crate::trial::Contender;
use crate::trial::folder_with;

const TOKENS: usize = 200;
const PACE: Duration = Duration::from_millis(10);

pub(super) fn measure(bench: &Bench) -> Result<Vec<Row>> {
    let Some(binary) = bench.binary() else { return Ok(Vec::new()) };
    let [direct, through] = delays(binary)?.map(median);
    let figures = vec![(Contender::Floor.name(), direct), (served::NAME, through)];
    Ok(vec![Row { measure: "From a model's token to the client, ms".into(), decimals: 2, figures }])
}

#[tokio::main]
async fn delays(binary: &Path) -> Result<[Vec<f64>; 2]> {
    let clock = Instant::now();
    let listener = tokio::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let model = format!("http://{}", listener.local_addr()?);
    let listener = listener.tap_io(|connection| _ = connection.set_nodelay(true));
    let router = Router::new().fallback(post(async move |_: String| Sse::new(tokens(clock))));
    tokio::spawn(axum::serve(listener, router).into_future());

    let stream = served::loopback_client()?.post(&model).send().await?;
    let direct = read(stream, "/choices/0/delta/content", clock).await?;

    let steps = json!({ "writer": { "role": "writer", "next": "end" } });
    let flow = json!({ "inputs": { "request": "string" }, "steps": steps });
    let folder = folder_with(&flow)?;
    let server = Served::start(binary, folder.path(), &model, 1)?;
    let through =
        async { read(server.client.follow("Tell the time").await?, "/text", clock).await };
    let through = through.await;
    server.stop()?;
    Ok([direct, through?])
}

fn tokens(clock: Instant) -> impl Stream<Item = Result<Event, Infallible>> {
    let tokens = stream::iter(0..TOKENS).then(move |_| async move {
        tokio::time::sleep(PACE).await;
        json!({ "index": 0, "delta": { "content": format!(" {}", clock.elapsed().as_secs_f64()) } })
    });
    let last = json!({ "index": 0, "delta": {}, "finish_reason": "stop" });
    let choices = tokens.chain(stream::iter([last]));
    choices.map(|choice| Ok(Event::default().data(json!({ "choices": [choice] }).to_string())))
}

/// Each token's delay in milliseconds. `pointer` says where an event has its text.
async fn read(stream: Response, pointer: &str, clock: Instant) -> Result<Vec<f64>> {
    let mut delays = Vec::new();
    let take = |event: Value| {
        let text = event.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
        let sent = text.split_whitespace().filter_map(|time| time.parse::<f64>().ok());
        delays.extend(sent.map(|sent| (clock.elapsed().as_secs_f64() - sent) * 1e3));
    };
    served::read_events(stream, take).await?;
    ensure!(delays.len() == TOKENS, "{} tokens of {TOKENS} arrived", delays.len());
    Ok(delays)
}
