//! Tools that a model may call, and its calls to them.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A function that a model is offered.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolDefinition {
    /// 1 to 64 letters, digits, `_` and `-`, unique in its request.
    pub name: Arc<str>,
    /// What it does. It may be empty.
    pub description: Arc<str>,
    /// The JSON Schema of its arguments, an object. It is whatever the tool's author wrote, so a
    /// provider does not send it as `strict`.
    pub parameters: Value,
}

/// The calls that a model made in one reply.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolCalls {
    /// One or more, in the model's order.
    pub calls: Vec<ToolCall>,
    /// Whatever the provider must send back with this turn: thought signatures, reasoning items or
    /// reasoning text. Only providers read it. It is journaled, so it holds no secret, and a resume
    /// may hand it to another provider, which ignores what it does not recognise.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub carried: Value,
}

/// One call to a tool.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolCall {
    /// Ties the call to its result. Where a server gives none, or one that the same reply has
    /// already used, the provider makes one up.
    pub id: Arc<str>,
    /// The tool, as the model named it. It may be one that was not offered.
    pub name: Arc<str>,
    /// The arguments as the model wrote them. They may be empty, or not be JSON.
    pub arguments: Arc<str>,
}
