//! The web pages, through the router and in a browser.

#![allow(clippy::unwrap_used, reason = "test helpers fail by panicking")]

mod browser;
mod drafts;
mod site;
mod views;
