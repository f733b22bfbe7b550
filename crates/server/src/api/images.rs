//! The files of a run's images.

use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};

use crate::Service;
use crate::error::{ApiError, Code};
use crate::extract::Names;

pub(super) async fn show(
    State(service): State<Service>,
    Names([id, sha256]): Names<2>,
) -> Result<Response, ApiError> {
    let missing = || ApiError::new(Code::NotFound, "the run has no image with this SHA-256");
    let history = service.history(&id).await?;
    let image = history.images.get(&sha256).ok_or_else(missing)?;
    Ok(([(CONTENT_TYPE, image.media_type())], image.bytes().to_vec()).into_response())
}
