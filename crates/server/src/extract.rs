//! Extractors whose refusals are JSON that names the field.

use std::fmt::Display;

use axum::body::Bytes;
use axum::extract::{FromRequest, FromRequestParts, Path, Request};
use axum::http::StatusCode;
use axum::http::request::Parts;
use serde::de::DeserializeOwned;
use tokio::time::timeout;

use crate::error::{ApiError, Code};
use crate::{Service, Settings};

pub(crate) const IDEMPOTENCY_KEY: &str = "Idempotency-Key";
pub(crate) const LAST_EVENT_ID: &str = "Last-Event-ID";

/// A JSON body. No body at all reads as `{}`.
pub(crate) struct Body<T>(pub T);

impl<T: DeserializeOwned> FromRequest<Service> for Body<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, service: &Service) -> Result<Self, ApiError> {
        let bytes = whole_body(request, service).await?;
        let not_json = |error: &serde_json::Error| {
            ApiError::new(Code::BadRequest, format!("the body is not JSON: {error}"))
        };
        let mut json =
            serde_json::Deserializer::from_slice(if bytes.is_empty() { b"{}" } else { &bytes });
        let value = serde_path_to_error::deserialize(&mut json).map_err(|error| {
            if error.inner().is_data() {
                blame(Code::InvalidField, &error)
            } else {
                not_json(error.inner())
            }
        })?;
        json.end().map_err(|error| not_json(&error))?;
        Ok(Self(value))
    }
}

async fn whole_body(request: Request, service: &Service) -> Result<Bytes, ApiError> {
    let Settings { max_body_bytes, body_timeout, .. } = *service.settings();
    let (code, message) = match timeout(body_timeout, Bytes::from_request(request, service)).await {
        Ok(Ok(bytes)) => return Ok(bytes),
        Ok(Err(refusal)) if refusal.status() == StatusCode::PAYLOAD_TOO_LARGE => {
            (Code::TooLarge, format!("the body is over the limit of {max_body_bytes} bytes"))
        }
        Ok(Err(refusal)) => (Code::BadRequest, refusal.body_text()),
        Err(_) => (Code::TooSlow, format!("the body did not arrive within {body_timeout:?}")),
    };
    Err(ApiError::new(code, message))
}

/// The query string.
pub(crate) struct Params<T>(pub T);

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Params<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ApiError> {
        let pairs = form_urlencoded::parse(parts.uri.query().unwrap_or_default().as_bytes());
        let params = serde_path_to_error::deserialize(serde_urlencoded::Deserializer::new(pairs));
        params.map(Self).map_err(|error| blame(Code::BadRequest, &error))
    }
}

/// Names the field at fault, unless that is the whole.
fn blame(code: Code, error: &serde_path_to_error::Error<impl Display>) -> ApiError {
    let (cause, path) = (error.inner().to_string(), error.path());
    // The path of these stops at the object, and only the message has the field.
    let named = ["missing field `", "duplicate field `"]
        .into_iter()
        .find_map(|opening| cause.strip_prefix(opening)?.split('`').next());
    let within = path.iter().next().map(|_| path.to_string());
    let field: Vec<&str> = within.as_deref().into_iter().chain(named).collect();
    let place = within.as_ref().map(|path| format!("`{path}`: ")).unwrap_or_default();
    let refusal = ApiError::new(code, place + &cause);
    if field.is_empty() { refusal } else { refusal.at(&field.join(".")) }
}

/// The route's variable: a flow's name or a run's id.
pub(crate) struct Named(pub String);

impl<S: Send + Sync> FromRequestParts<S> for Named {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, ApiError> {
        let Names([name]) = Names::from_request_parts(parts, state).await?;
        Ok(Self(name))
    }
}

/// The route's own variables. It may be nested under a path that has others before them.
pub(crate) struct Names<const N: usize>(pub [String; N]);

impl<const N: usize, S: Send + Sync> FromRequestParts<S> for Names<N> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, ApiError> {
        let all = Path::<Vec<String>>::from_request_parts(parts, state).await;
        let all =
            all.map_err(|rejection| ApiError::new(Code::BadRequest, rejection.body_text()))?;
        let own = all.last_chunk().cloned().map(Self);
        own.ok_or_else(|| ApiError::new(Code::Internal, "the route has too few variables"))
    }
}

/// The [`IDEMPOTENCY_KEY`], if there is one.
pub(crate) struct Key(pub Option<String>);

impl<S: Sync> FromRequestParts<S> for Key {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ApiError> {
        let read = |key: &str| (!key.is_empty()).then(|| key.to_owned());
        header(parts, IDEMPOTENCY_KEY, "text", read).map(Self)
    }
}

/// The number in [`LAST_EVENT_ID`], or 0.
pub(crate) struct LastEventId(pub u64);

impl<S: Sync> FromRequestParts<S> for LastEventId {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ApiError> {
        let number = header(parts, LAST_EVENT_ID, "an event's number", |text| text.parse().ok())?;
        Ok(Self(number.unwrap_or(0)))
    }
}

fn header<T>(
    parts: &Parts,
    name: &str,
    kind: &str,
    read: impl Fn(&str) -> Option<T>,
) -> Result<Option<T>, ApiError> {
    let refusal = || ApiError::new(Code::BadRequest, format!("{name} must be {kind}")).at(name);
    let value = parts.headers.get(name);
    value.map(|value| value.to_str().ok().and_then(read).ok_or_else(refusal)).transpose()
}
