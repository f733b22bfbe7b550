//! Redraft's roles, structured output and model providers.
//!
//! A [`Role`] says what its output means and how it is answered. An [`Agent`] is a role cast for one
//! step: it turns a [`Scene`] into a [`Request`] for a [`Model`], and reads the [`Reply`]. This
//! crate knows no graph.

mod agent;
mod brief;
mod content;
mod edits;
mod function;
mod gallery;
mod image;
mod model;
pub mod net;
mod output;
pub mod process;
pub mod provider;
mod role;
pub mod roles;
mod scene;
mod scripted;
mod text;
mod tool;
mod verdict;

pub use agent::{Agent, Attempt, Casting, Context, Fault, Repair};
pub use async_trait::async_trait;
pub use brief::Brief;
pub use content::Content;
pub use function::Function;
pub use gallery::{Gallery, ImageDraft};
pub use image::{Image, ImageOrder, NotAnImage};
pub use model::{
    Ability, Attachment, Delta, Embeddings, Finish, Message, Model, ModelError, ModelErrorKind,
    Reply, Request, Sink, Speaker, Tokens,
};
pub use output::{ProseStream, ReplySchema};
pub use role::{AnyRole, BoxError, Meaning, Method, Role, RoleError};
pub use scene::{Note, Passage, Route, Said, Scene};
pub use scripted::{Line, Scripted};
pub use text::Text;
pub use tool::{ToolCall, ToolCalls, ToolDefinition};
pub use verdict::{Action, Verdict};
