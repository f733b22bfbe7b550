//! The crate through its public API, on real folders.

mod folder;
mod hybrid;
mod pdf;
mod reading;
mod searching;
mod updating;
