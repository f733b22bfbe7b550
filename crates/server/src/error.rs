//! What can go wrong, and the status and JSON that say so.

use std::path::PathBuf;

use axum::Json;
use axum::http::StatusCode;
use axum::http::header::RETRY_AFTER;
use axum::http::response::Parts;
use axum::response::{IntoResponse, Response};
use redraft_runtime::graph::InputError;
use redraft_runtime::{Error, JournalError, ResumeError, RunResult};
use schemars::JsonSchema;
use serde::Serialize;

const RETRY_AFTER_SECONDS: &str = "5";

/// Why a server cannot be set up.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SetupError {
    /// The folder cannot be listed.
    #[error("cannot read the folder `{}`: {cause}", folder.display())]
    Folder {
        /// The folder.
        folder: PathBuf,
        /// What the system said.
        cause: std::io::Error,
    },
    /// No file in the folder loads as a flow. What is wrong with each has been logged.
    #[error("there is no flow to serve in `{}`", .0.display())]
    NoFlows(PathBuf),
    /// The token could not be sent in a header.
    #[error("a token must be one or more ASCII letters, digits or marks, with no spaces")]
    Token,
    /// The journal cannot be used.
    #[error(transparent)]
    Journal(#[from] JournalError),
}

/// The body of every refusal.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Refusal {
    pub error: ApiError,
}

/// Why a request was not met.
#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct ApiError {
    pub code: Code,
    pub message: String,
    /// Each part of the request that is at fault.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub fields: Vec<FieldFault>,
    /// The run, where it stopped without an answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<Box<RunResult>>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct FieldFault {
    /// A path into the body, such as `inputs.rounds`, or the name of a parameter or a header.
    pub field: String,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Code {
    BadRequest,
    Unauthorized,
    NotFound,
    MethodNotAllowed,
    Conflict,
    StaleAnswer,
    KeyReused,
    TooLarge,
    TooSlow,
    InvalidField,
    NotCompleted,
    QueueFull,
    CannotRun,
    Internal,
    Stopping,
}

impl Code {
    pub(crate) fn status(self) -> StatusCode {
        match self {
            Self::BadRequest => StatusCode::BAD_REQUEST,
            Self::Unauthorized => StatusCode::UNAUTHORIZED,
            Self::NotFound => StatusCode::NOT_FOUND,
            Self::MethodNotAllowed => StatusCode::METHOD_NOT_ALLOWED,
            Self::Conflict | Self::StaleAnswer => StatusCode::CONFLICT,
            Self::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Self::TooSlow => StatusCode::REQUEST_TIMEOUT,
            // Clients send a request again after a 409 or a 5xx, which would pay for another run.
            Self::InvalidField | Self::KeyReused | Self::NotCompleted => {
                StatusCode::UNPROCESSABLE_ENTITY
            }
            Self::QueueFull => StatusCode::TOO_MANY_REQUESTS,
            Self::CannotRun | Self::Internal => StatusCode::INTERNAL_SERVER_ERROR,
            Self::Stopping => StatusCode::SERVICE_UNAVAILABLE,
        }
    }
}

impl ApiError {
    pub(crate) fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), fields: Vec::new(), run: None }
    }

    pub(crate) fn invalid(field: &str, message: impl Into<String>) -> Self {
        Self::new(Code::InvalidField, message).at(field)
    }

    /// Blames one field.
    pub(crate) fn at(mut self, field: &str) -> Self {
        self.fields.push(FieldFault { field: field.to_owned(), message: self.message.clone() });
        self
    }
}

impl From<InputError> for ApiError {
    fn from(error: InputError) -> Self {
        let refusal = Self::new(Code::InvalidField, error.to_string());
        let fields = error.faults.into_iter().map(|(name, message)| FieldFault {
            field: if name.is_empty() { "inputs".to_owned() } else { format!("inputs.{name}") },
            message,
        });
        Self { fields: fields.collect(), ..refusal }
    }
}

impl From<JournalError> for ApiError {
    fn from(error: JournalError) -> Self {
        let code = match error {
            JournalError::NoSuchRun(_) => Code::NotFound,
            JournalError::Owned { .. }
            | JournalError::AtWork { .. }
            | JournalError::Exists { .. } => Code::Conflict,
            JournalError::TooLarge(_) => Code::TooLarge,
            _ => Code::Internal,
        };
        Self::new(code, error.to_string())
    }
}

impl From<Error> for ApiError {
    fn from(error: Error) -> Self {
        let message = error.to_string();
        match error {
            Error::Inputs(error) => error.into(),
            Error::Journal(error) => error.into(),
            Error::Resume(ResumeError::NotAsked(_)) => {
                Self::new(Code::StaleAnswer, message).at("question")
            }
            Error::Resume(ResumeError::Stale { .. }) => {
                Self::new(Code::StaleAnswer, message).at("seen_calls")
            }
            Error::Resume(ResumeError::BadAnswer(_)) => Self::new(Code::InvalidField, message),
            Error::Resume(ResumeError::NoSpentLoop) => {
                Self::new(Code::Conflict, message).at("more")
            }
            Error::Resume(_) | Error::Flow(_) | Error::Model(_) | Error::Missing(_) => {
                Self::new(Code::CannotRun, message)
            }
            _ => Self::new(Code::Internal, message),
        }
    }
}

impl ApiError {
    /// The status and headers of its response. A fault of the server's own is logged.
    pub(crate) fn head(&self) -> Parts {
        if matches!(self.code, Code::Internal | Code::CannotRun) {
            tracing::error!(cause = self.message, "a request failed");
        }
        let retry = matches!(self.code, Code::QueueFull | Code::Stopping)
            .then_some([(RETRY_AFTER, RETRY_AFTER_SECONDS)]);
        (self.code.status(), retry, ()).into_response().into_parts().0
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        (self.head(), Json(Refusal { error: self })).into_response()
    }
}
