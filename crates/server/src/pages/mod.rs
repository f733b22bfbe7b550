//! The web pages.

use axum::Router;
use axum::response::{Html, IntoResponse, Response};

use crate::Service;

/// The pages' routes, which sit behind the token with all the others.
pub(crate) fn routes() -> Router<Service> {
    Router::new()
}

/// The body of the 401 that a request for HTML gets without the token. It must hold no data.
pub(crate) fn shell() -> Response {
    Html("<!doctype html><title>Redraft</title><p>This server needs its token.").into_response()
}
