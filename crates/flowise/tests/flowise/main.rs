//! Exports are imported and then run. Each test is a story: this drawing, these replies, this ending.

#![allow(clippy::unwrap_used, reason = "test helpers fail by panicking")]

mod broken;
mod conditions;
mod drawing;
mod iterations;
mod models;
mod order;
mod requests;
mod running;
mod secrets;
mod templates;
mod text;
