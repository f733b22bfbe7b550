//! Failures of a server, as opposed to those of a tool.

use std::error::Error as StdError;
use std::time::Duration;

use rmcp::service::{ClientInitializeError, ServiceError};
use rmcp::transport::DynamicTransportError;

/// Why a server gave no answer. The message holds no secret, and calls the server "it".
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    /// What a caller can do about it.
    pub kind: ErrorKind,
    /// The cause, on one line.
    pub message: String,
}

/// The kinds of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The program, address or headers cannot be used.
    Setup,
    /// It did not answer in time. The connection stays open.
    Timeout,
    /// It ended, could not be reached or turned the request away.
    Lost,
    /// Its answer is not what the protocol asks for.
    Protocol,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }

    pub(crate) fn setup(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Setup, message)
    }

    pub(crate) fn late(to: &str, limit: Duration) -> Self {
        let limit = humantime::format_duration(limit);
        Self::new(ErrorKind::Timeout, format!("it did not {to} within {limit}"))
    }

    pub(crate) fn of_greeting(error: ClientInitializeError) -> Self {
        let problem = match error {
            ClientInitializeError::TransportError { error, .. } => {
                return Self::of_transport(&error);
            }
            ClientInitializeError::ConnectionClosed(_) => return Self::closed(),
            ClientInitializeError::JsonRpcError(error) => format!("it refused: {}", error.message),
            other => format!("it does not greet as an MCP server: {other}"),
        };
        Self::new(ErrorKind::Protocol, problem)
    }

    pub(crate) fn of_request(error: ServiceError) -> Self {
        let problem = match error {
            ServiceError::TransportSend(error) => return Self::of_transport(&error),
            ServiceError::TransportClosed => return Self::closed(),
            ServiceError::McpError(error) => format!("it refused: {}", error.message),
            other => format!("its answer cannot be used: {other}"),
        };
        Self::new(ErrorKind::Protocol, problem)
    }

    fn of_transport(error: &DynamicTransportError) -> Self {
        let error: &(dyn StdError + 'static) = &*error.error;
        let problem = error.downcast_ref().map(crate::http::explain);
        problem.map_or_else(Self::closed, |problem| Self::new(ErrorKind::Lost, problem))
    }

    fn closed() -> Self {
        Self::new(ErrorKind::Lost, "it closed the connection")
    }
}
