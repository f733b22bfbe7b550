//! A run as the AI SDK's UI message stream.
//!
//! Text cannot be taken back, so drafts go as data parts, and only the answer goes as text.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use axum::extract::State;
use axum::response::{IntoResponse, Response};
use futures_util::{FutureExt, StreamExt, stream};
use redraft_runtime::{Event, Flow};
use serde_json::{Value, json};

use super::conversation::{Conversation, Said};
use super::sse;
use crate::Service;
use crate::error::ApiError;
use crate::extract::{Body, Key, Named};
use crate::service::Order;

/// A data part is replaced whole. Sending a draft again only once it has grown by this fraction keeps
/// the traffic in proportion to its length.
const GROWTH: usize = 32;

pub(super) async fn chat(
    State(service): State<Service>,
    Named(name): Named,
    Key(key): Key,
    Body(conversation): Body<Conversation>,
) -> Result<Response, ApiError> {
    let flow = service.flow(&name)?;
    let inputs = conversation.into_inputs(&flow)?;
    let order = Order { inputs, key, streams: true };
    let id = service.start(&flow, order).await?;

    let start = json!({ "type": "start", "messageId": id });
    let mut rounds = Rounds::of(&flow);
    let events = service.follow(&id, 0).await?;
    let parts = events.filter_map(move |(_, event)| std::future::ready(rounds.part(event)));
    let ending = async move { stream::iter(ending(Said::by(&service, &id).await)) };
    let chunks = stream::iter([start]).chain(parts).chain(ending.flatten_stream());
    let events = chunks.map(|chunk| sse::data(&chunk)).chain(stream::iter([sse::done()]));
    Ok(([("x-vercel-ai-ui-message-stream", "v1")], sse::response(events)).into_response())
}

fn ending(answer: Result<Said, ApiError>) -> Vec<Value> {
    match answer {
        Ok(Said { result, text, images }) => {
            let words = [
                json!({ "type": "text-start", "id": "answer" }),
                json!({ "type": "text-delta", "id": "answer", "delta": text }),
                json!({ "type": "text-end", "id": "answer" }),
            ];
            let words = words.into_iter().filter(|_| !text.is_empty() || images.is_empty());
            let files = images.iter().map(|image| {
                json!({ "type": "file", "mediaType": image.media_type(), "url": image.data_url() })
            });
            let sources = result.sources.iter().map(|file| {
                json!({ "type": "source-document", "sourceId": file, "title": file, "mediaType": "text/plain" })
            });
            let finish = json!({ "type": "finish", "finishReason": "stop", "messageMetadata": { "run": result } });
            words.chain(files).chain(sources).chain([finish]).collect()
        }
        // The client stops reading at the error.
        Err(error) => vec![
            json!({ "type": "message-metadata", "messageMetadata": { "run": error.run } }),
            json!({ "type": "error", "errorText": error.message }),
        ],
    }
}

/// Turns events into a `data-draft` part for each draft and a `data-feedback` part for each verdict.
struct Rounds {
    /// The names of the steps that write drafts. Other steps' prose is not shown.
    writers: BTreeSet<Arc<str>>,
    /// The drafts that are being written, by step.
    open: BTreeMap<Arc<str>, Draft>,
    /// How many drafts each flow within the run has begun, by the prefix of its steps' names.
    counts: BTreeMap<String, usize>,
}

#[derive(Default)]
struct Draft {
    round: usize,
    attempt: u32,
    text: String,
    sent: usize,
}

impl Rounds {
    fn of(flow: &Flow) -> Self {
        let writers = flow.graph().all_steps().filter(|step| step.writes_draft());
        let writers = writers.map(|step| step.name.clone()).collect();
        Self { writers, open: BTreeMap::new(), counts: BTreeMap::new() }
    }

    fn part(&mut self, event: Event) -> Option<Value> {
        match event {
            Event::Delta { step, attempt, text } if self.writers.contains(split(&step).1) => {
                let draft = self.draft(&step);
                if draft.attempt != attempt {
                    *draft = Draft { round: draft.round, attempt, ..Draft::default() };
                }
                draft.text.push_str(&text);
                if draft.text.len() - draft.sent < draft.sent / GROWTH {
                    return None;
                }
                draft.sent = draft.text.len();
                Some(draft_part(&step, draft.round, &draft.text, false))
            }
            Event::Drafted { step, draft, .. } => {
                let round = self.draft(&step).round;
                self.open.remove(&step);
                Some(draft_part(&step, round, draft.text(), true))
            }
            Event::Judged { judgement, .. } => {
                let mut data = json!(judgement);
                data["round"] =
                    self.counts.get(split(&judgement.step).0).copied().unwrap_or(0).into();
                Some(json!({ "type": "data-feedback", "data": data }))
            }
            _ => None,
        }
    }

    fn draft(&mut self, step: &Arc<str>) -> &mut Draft {
        self.open.entry(step.clone()).or_insert_with(|| {
            let count = self.counts.entry(split(step).0.to_owned()).or_default();
            *count += 1;
            Draft { round: *count, ..Draft::default() }
        })
    }
}

/// A step's sub-flow, and its name there.
fn split(step: &str) -> (&str, &str) {
    step.rsplit_once('/').unwrap_or(("", step))
}

fn draft_part(step: &str, round: usize, text: &str, done: bool) -> Value {
    let data = json!({ "step": step, "round": round, "text": text, "done": done });
    json!({ "type": "data-draft", "id": format!("{step}-{round}"), "data": data })
}
