//! Reads the rows of a file, one at a time.

mod delimited;
mod json_lines;
mod shared_strings;
mod table;
mod workbook;

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::Serialize;
use serde_json::value::RawValue;

use super::Checker;
use crate::exit::hinted;

/// As much as a run accepts in all of its inputs.
const MOST_ROW_BYTES: usize = 16 << 20;

/// How to read the file, where it cannot say so itself.
#[derive(clap::Args)]
pub(crate) struct Reading {
    /// The sheet of a workbook [default: the one whose columns fit the flow]
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,

    /// The encoding of a text file, such as windows-1252 [default: UTF-8]
    #[arg(long, value_name = "NAME", value_parser = encoding)]
    encoding: Option<&'static Encoding>,
}

fn encoding(label: &str) -> Result<&'static Encoding, &'static str> {
    Encoding::for_label(label.as_bytes()).ok_or("try windows-1252, macintosh, shift_jis or gbk")
}

#[derive(Clone, Serialize)]
#[serde(untagged)]
pub(super) enum Cell {
    Text(String),
    /// A value of a JSON Lines file, as it was written.
    Json(Box<RawValue>),
    /// A workbook's formula, saved without its value.
    Formula(String),
}

impl Cell {
    fn text(&self) -> &str {
        match self {
            Self::Text(text) | Self::Formula(text) => text,
            Self::Json(json) => json.get(),
        }
    }

    fn is_blank(&self) -> bool {
        self.text().trim().is_empty()
    }
}

/// A row as the file has it.
pub(super) struct Record {
    /// Where it begins, from 1.
    pub line: u64,
    /// Each with the number of its column.
    pub cells: Vec<(usize, Cell)>,
    /// Why it cannot be read, if it cannot.
    pub fault: Option<String>,
}

impl Reading {
    /// Gives `checker` every column and row of the file.
    pub(crate) fn read(&self, path: &Path, checker: &mut Checker<'_>) -> Result<()> {
        self.read_as_named(path, checker)
            .with_context(|| format!("cannot use `{}`", path.display()))
    }

    fn read_as_named(&self, path: &Path, checker: &mut Checker<'_>) -> Result<()> {
        ensure!(path.metadata()?.is_file(), "it is not a regular file");
        match extension(path).as_str() {
            "xlsx" | "xlsm" => workbook::read(path, self.sheet.as_deref(), checker)?,
            other @ ("xls" | "xlsb" | "ods" | "numbers") => {
                return Err(hinted(
                    format!(".{other} files are not read"),
                    "save it as xlsx or CSV",
                ));
            }
            "jsonl" | "ndjson" | "json" => json_lines::read(self.text(path)?, checker)?,
            _ => delimited::read(|| self.text(path), checker)?,
        }
        checker.require_columns()?;
        ensure!(checker.rows() > 0, "it has no rows");
        Ok(())
    }

    /// The file as UTF-8. Bytes that are not valid pass through, to be refused with their line.
    fn text(&self, path: &Path) -> Result<impl BufRead + use<>> {
        let mut decoder = DecodeReaderBytesBuilder::new();
        decoder.encoding(self.encoding).bom_override(true).utf8_passthru(true).strip_bom(true);
        Ok(BufReader::new(decoder.build(File::open(path)?)))
    }
}

pub(super) fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

fn utf8(bytes: &[u8], line: u64) -> Result<&str> {
    str::from_utf8(bytes).map_err(|_| {
        hinted(
            format!("line {line} is not UTF-8 text"),
            "save it as \"CSV UTF-8\", or name its encoding, as in `--encoding windows-1252`",
        )
    })
}

fn too_long(line: u64) -> String {
    format!("the row at line {line} is over the limit of {} MiB", MOST_ROW_BYTES >> 20)
}
