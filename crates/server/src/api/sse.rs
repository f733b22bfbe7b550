//! Server-sent events.

use std::convert::Infallible;

use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::{Stream, StreamExt};
use serde::Serialize;

pub(super) fn data(value: &impl Serialize) -> Event {
    // Nothing that is sent has a map with keys other than strings, so this cannot fail.
    Event::default().data(serde_json::to_string(value).unwrap_or_default())
}

/// A stream that keeps an idle connection alive, and that proxies do not hold back.
pub(super) fn response(events: impl Stream<Item = Event> + Send + 'static) -> Response {
    let events = Sse::new(events.map(Ok::<_, Infallible>)).keep_alive(KeepAlive::default());
    ([("x-accel-buffering", "no")], events).into_response()
}

/// How both chat streams end.
pub(super) fn done() -> Event {
    Event::default().data("[DONE]")
}
