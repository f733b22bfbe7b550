//! What the environment sets up: variables from `.env`, and the log.

use std::fs::File;
use std::io;
use std::path::Path;

use anyhow::{Context, Result};
use tracing_subscriber::EnvFilter;

use crate::exit::hinted;
use crate::output::{self, Line};
use crate::text_file;

/// Adds the variables of the working folder's `.env` that are not set already.
pub(crate) fn read_dotenv() -> Result<()> {
    let path = Path::new(".env");
    // Python's virtual environments often go by this name.
    if !path.exists() || path.is_dir() {
        return Ok(());
    }
    let text = File::open(path).and_then(text_file::read).context("cannot read `.env`")?;
    // dotenvy's own message quotes the line, which may hold a key.
    dotenvy::from_read(text.as_bytes()).map_err(|error| {
        let place = faulty_line(&text, &error).map(|line| format!(" at line {line}"));
        hinted(
            format!("`.env` is malformed{}", place.unwrap_or_default()),
            "write each line as NAME=VALUE, with quotes around a value that holds spaces",
        )
    })
}

/// dotenvy gives no line number, only the faulty line or its value.
fn faulty_line(text: &str, error: &dotenvy::Error) -> Option<usize> {
    let dotenvy::Error::LineParse(fragment, _) = error else { return None };
    let fragment = fragment.lines().next()?.trim();
    let is_faulty = |line: &str| !line.starts_with('#') && line.ends_with(fragment);
    text.lines().map(str::trim).position(is_faulty).map(|index| index + 1)
}

/// The filter in `REDRAFT_LOG`, if logging was asked for.
pub(crate) fn log_filter() -> Option<String> {
    std::env::var("REDRAFT_LOG").ok().filter(|filter| !filter.is_empty())
}

pub(crate) fn parse_filter(filter: &str) -> Result<EnvFilter> {
    EnvFilter::try_new(filter).map_err(|error| {
        hinted(format!("REDRAFT_LOG is not valid: {error}"), "try `info` or `redraft=debug`")
    })
}

pub(crate) fn start_log() -> Result<()> {
    if let Some(filter) = log_filter() {
        let filter = parse_filter(&filter)?;
        let log = tracing_subscriber::fmt().with_env_filter(filter).with_ansi(false);
        // A program that has a subscriber of its own keeps it.
        let _ = log.with_writer(|| LogWriter).try_init();
    }
    Ok(())
}

/// Takes one whole record at a time.
pub(crate) struct LogWriter;

impl io::Write for LogWriter {
    fn write(&mut self, record: &[u8]) -> io::Result<usize> {
        output::tell(&[Line::plain(String::from_utf8_lossy(record).trim_end())]);
        Ok(record.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
