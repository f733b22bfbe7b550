//! Puts the routes together, behind the token.

use std::time::Instant;

use axum::Router;
use axum::extract::{DefaultBodyLimit, MatchedPath, Request, State};
use axum::http::HeaderValue;
use axum::http::header::{CACHE_CONTROL, X_CONTENT_TYPE_OPTIONS};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use tracing::{Instrument, field};

use crate::error::{ApiError, Code};
use crate::{Service, Token, api, auth, pages};

impl Service {
    /// The API and the web pages, to serve as they are or to `nest` in an application of your own.
    pub fn router(&self, token: Token) -> Router {
        let wrong_method =
            || async { ApiError::new(Code::MethodNotAllowed, "this path takes another method") };
        api::guarded_routes()
            .merge(pages::routes())
            .method_not_allowed_fallback(wrong_method)
            .fallback(no_route)
            .layer(from_fn_with_state(token, auth::require))
            .layer(from_fn_with_state(self.clone(), observe))
            .merge(api::open_routes().method_not_allowed_fallback(wrong_method))
            .layer(DefaultBodyLimit::max(self.settings().max_body_bytes))
            .with_state(self.clone())
    }
}

async fn no_route(State(service): State<Service>, request: Request) -> Response {
    if auth::wants_page(&request) {
        return pages::not_found(&service).await;
    }
    ApiError::new(Code::NotFound, "there is no such path; /openapi.json lists them").into_response()
}

/// Traces, logs and counts a request by its route, so that nothing a caller wrote is among them.
async fn observe(State(service): State<Service>, request: Request, next: Next) -> Response {
    let matched = request.extensions().get::<MatchedPath>().cloned();
    let route = matched.as_ref().map_or("", MatchedPath::as_str);
    let span = tracing::info_span!(
        "request",
        otel.name = format!("{} {route}", request.method()),
        otel.kind = "server",
        http.request.method = request.method().as_str(),
        http.route = route,
        http.response.status_code = field::Empty,
    );
    let (method, began) = (request.method().clone(), Instant::now());
    let mut response = next.run(request).instrument(span.clone()).await;

    let (status, millis) = (response.status(), began.elapsed().as_secs_f64() * 1e3);
    span.record("http.response.status_code", i64::from(status.as_u16()));
    tracing::info!(method = method.as_str(), route, status = status.as_u16(), millis, "request");
    service.metrics().count_request(route, status);
    let headers = response.headers_mut();
    headers.entry(CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}
