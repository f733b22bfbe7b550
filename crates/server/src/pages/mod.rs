//! The web pages: HTML made here, and one script that fetches it with the token.

mod charts;
mod content;
mod flows;
mod form;
mod inbox;
mod parts;
mod prose;
mod routes;
mod run;
mod runs;
mod shell;
mod stats;
mod unrendered;

pub(crate) use routes::{not_found, routes};
pub(crate) use shell::shell;
