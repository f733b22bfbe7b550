//! The server's log: words for a terminal, and JSON Lines for anything else.

use std::io::{self, IsTerminal};

use anyhow::Result;
use tracing_subscriber::prelude::*;
use tracing_subscriber::{Layer, Registry};

use crate::environment::{self, LogWriter};

/// The PDF libraries warn of each odd glyph. What could not be read is reported by the file.
const USUAL_FILTER: &str = "warn,redraft=info,lopdf=off,pdf_extract=off";

/// Also sends spans to `traces`, if there is such a layer.
pub(super) fn start(traces: Option<Box<dyn Layer<Registry> + Send + Sync>>) -> Result<()> {
    let filter = environment::log_filter().unwrap_or(USUAL_FILTER.to_owned());
    let lines = tracing_subscriber::fmt::layer().with_ansi(false).with_writer(|| LogWriter);
    let lines = if io::stderr().is_terminal() {
        lines.with_target(false).boxed()
    } else {
        lines.json().flatten_event(true).with_span_list(false).boxed()
    };
    let log = tracing_subscriber::registry()
        .with(traces)
        .with(lines.with_filter(environment::parse_filter(&filter)?));
    // A program that has a subscriber of its own keeps it.
    let _ = log.try_init();
    Ok(())
}
