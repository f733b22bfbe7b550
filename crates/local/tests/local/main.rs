//! The local provider through its public interface.
//!
//! All but `real_model` use tiny random models and a hub on the loopback address.

#![expect(clippy::unwrap_used, reason = "a test's helpers may panic too")]

mod downloads;
mod folders;
mod prose;
mod real_model;
mod structured;
mod support;
