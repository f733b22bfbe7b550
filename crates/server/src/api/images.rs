//! The files of a run's images.

use axum::extract::{Path, State};
use axum::http::header::{CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS};
use axum::response::{IntoResponse, Response};

use crate::Service;
use crate::error::{ApiError, Code};

pub(super) async fn show(
    State(service): State<Service>,
    Path(names): Path<Vec<String>>,
) -> Result<Response, ApiError> {
    let missing = || ApiError::new(Code::NotFound, "the run has no image with this SHA-256");
    // The last two, since the router may be nested under a path with variables of its own.
    let [id, sha256] = names.last_chunk().ok_or_else(missing)?;
    let history = service.history(id).await?;
    let image = history.images.get(sha256).ok_or_else(missing)?;
    let headers = [(CONTENT_TYPE, image.media_type()), (X_CONTENT_TYPE_OPTIONS, "nosniff")];
    Ok((headers, image.bytes().to_vec()).into_response())
}
