//! The API through its router, with no port.

#![allow(clippy::unwrap_used, reason = "test helpers fail by panicking")]

mod admission;
mod chat;
mod desk;
mod events;
mod flows;
mod predictions;
mod refusals;
mod runs;
