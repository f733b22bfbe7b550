//! Redraft's roles, structured output and model providers.

mod model;
pub mod provider;
mod text;

pub use async_trait::async_trait;
pub use model::{
    Delta, Finish, Message, Model, ModelError, ModelErrorKind, Reply, ReplySchema, Request, Sink,
    Speaker, Tokens,
};
pub use text::Text;
