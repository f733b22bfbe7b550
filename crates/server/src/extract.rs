//! Extractors whose refusals are JSON that names the field.

use axum::body::Bytes;
use axum::extract::{FromRequest, FromRequestParts, Path, Query, Request};
use axum::http::StatusCode;
use axum::http::request::Parts;
use serde::de::DeserializeOwned;

use crate::Service;
use crate::error::{ApiError, Code};

/// A JSON body. No body at all reads as `{}`.
pub(crate) struct Body<T>(pub T);

impl<T: DeserializeOwned> FromRequest<Service> for Body<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, service: &Service) -> Result<Self, ApiError> {
        let bytes = Bytes::from_request(request, service).await.map_err(|rejection| {
            if rejection.status() == StatusCode::PAYLOAD_TOO_LARGE {
                let limit = service.settings().max_body_bytes;
                ApiError::new(
                    Code::TooLarge,
                    format!("the body is over the limit of {limit} bytes"),
                )
            } else {
                ApiError::new(Code::BadRequest, rejection.body_text())
            }
        })?;
        let not_json = |error: &serde_json::Error| {
            ApiError::new(Code::BadRequest, format!("the body is not JSON: {error}"))
        };
        let mut json =
            serde_json::Deserializer::from_slice(if bytes.is_empty() { b"{}" } else { &bytes });
        let value = serde_path_to_error::deserialize(&mut json).map_err(|error| {
            if error.inner().is_data() {
                ApiError::invalid(&error.path().to_string(), error.to_string())
            } else {
                not_json(error.inner())
            }
        })?;
        json.end().map_err(|error| not_json(&error))?;
        Ok(Self(value))
    }
}

/// The query string.
pub(crate) struct Params<T>(pub T);

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Params<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ApiError> {
        let query = Query::try_from_uri(&parts.uri);
        query
            .map(|Query(params)| Self(params))
            .map_err(|rejection| ApiError::new(Code::BadRequest, rejection.body_text()))
    }
}

/// The route's variable: a flow's name or a run's id.
pub(crate) struct Named(pub String);

impl<S: Send + Sync> FromRequestParts<S> for Named {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, ApiError> {
        // The last, since the router may be nested under a path with variables of its own.
        match Path::<Vec<String>>::from_request_parts(parts, state).await {
            Ok(Path(mut names)) => Ok(Self(names.pop().unwrap_or_default())),
            Err(rejection) => Err(ApiError::new(Code::BadRequest, rejection.body_text())),
        }
    }
}
