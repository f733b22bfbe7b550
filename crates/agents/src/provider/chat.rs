//! One attempt at an answer, over Chat Completions or the Responses API.

use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::time::timeout;

use super::answer::Answer;
use super::calls::Calls;
use super::failure::{Cause, Failure};
use super::http_model::{Call, HttpModel};
use super::payload::Payload;
use super::quirks::Quirks;
use super::responses;
use super::transport::Route;
use crate::{Reply, Request, Sink};

pub(super) struct Chat<'a> {
    pub request: &'a Request,
    pub sink: Option<Sink<'a>>,
}

impl Chat<'_> {
    fn streams(&self, quirks: Quirks) -> bool {
        self.sink.is_some() && !self.request.unwatched && quirks.can_stream(self.request)
    }
}

impl Call for Chat<'_> {
    type Answer = Reply;

    async fn attempt(&self, model: &HttpModel, quirks: Quirks) -> Result<Reply, Failure> {
        let (request, stream) = (self.request, self.streams(quirks));
        let payload = Payload { model, request, quirks, stream };
        let calls = (!request.tools.is_empty()).then(|| Box::new(Calls::new(&payload)));
        let mut answer = Answer::new(&model.endpoint.secrets, self.sink, calls);
        // Boxed so that plain calls are not as large as the others.
        let outcome = if quirks.uses_responses(request) {
            Box::pin(read_response(&payload, &mut answer)).await
        } else if stream {
            Box::pin(read_events(model, Route::Chat, &payload, &mut answer, Answer::absorb)).await
        } else {
            model.fetch(Route::Chat, &payload).await.and_then(|it| answer.absorb(it))
        };
        match outcome {
            Err(Failure { cause: Cause::Answered(text, finish), .. }) => {
                Ok(answer.salvage(&text, finish))
            }
            // Only the usage follows a finish reason, and that is not worth paying twice for.
            Err(mut failure) if !answer.is_finished() => {
                if failure.cause == Cause::Broken && answer.has_begun() {
                    failure.cause = Cause::BrokenOff;
                }
                Err(failure)
            }
            _ => answer.into_reply(),
        }
    }

    fn is_billed_once(&self) -> bool {
        self.request.billed_once
    }

    fn sink(&self) -> Option<Sink<'_>> {
        self.sink
    }

    fn explain(&self, quirks: Quirks, failure: &Failure) -> Option<Quirks> {
        quirks.explain(failure, self.request, self.streams(quirks))
    }
}

/// A whole response is read as a stream of one event.
async fn read_response(payload: &Payload<'_>, answer: &mut Answer<'_>) -> Result<(), Failure> {
    let (mut reader, body) = (responses::Reader::default(), responses::body(payload));
    read_events(payload.model, Route::Responses, body, answer, |answer, event| {
        reader.absorb(answer, &event)
    })
    .await
}

async fn read_events<'a, E: DeserializeOwned>(
    model: &HttpModel,
    route: Route,
    body: impl Serialize,
    answer: &mut Answer<'a>,
    mut absorb: impl FnMut(&mut Answer<'a>, E) -> Result<(), Failure>,
) -> Result<(), Failure> {
    let opening = timeout(model.patience.reply, model.transport.events(route, body));
    let mut events = opening.await.map_err(|_| model.silence(false))??;
    loop {
        let begun = answer.has_begun() || answer.is_finished();
        let limit = if begun { model.patience.idle } else { model.patience.reply };
        match timeout(limit, events.next()).await.map_err(|_| model.silence(begun))?? {
            Some(event) => absorb(answer, event)?,
            None => return Ok(()),
        }
    }
}
