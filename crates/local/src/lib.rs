//! A chat model that runs inside the Redraft process, on the CPU.
//!
//! [`Local`] is the provider. It finds a model's folder, downloading it on first use, and loads
//! it. The crate prints nothing: what takes time is reported as [`Progress`].

mod config;
mod decode;
mod engine;
mod error;
mod folder;
mod hub;
mod model;
mod network;
mod prompt;
mod provider;
mod vocabulary;

pub use provider::{Local, Progress};
