//! CSV, with whichever separator makes its header fit the flow.

use std::io::BufRead;

use anyhow::{Result, ensure};
use csv_core::{ReadFieldResult, ReaderBuilder};

use super::table::{self, GridRow, Header};
use super::{Cell, Checker, MOST_ROW_BYTES, too_long, utf8};
use crate::exit::hinted;

const OTHER_SEPARATORS: [u8; 3] = *b";\t|";
/// It is never part of UTF-8.
const NO_SEPARATOR: u8 = 0xff;

pub(super) fn read<R: BufRead>(
    open: impl Fn() -> Result<R>,
    checker: &mut Checker<'_>,
) -> Result<()> {
    let find = |separator| table::find_header(rows(open()?, separator), checker);
    let with_commas = find(b',');
    let mut best = (with_commas.as_ref().copied().unwrap_or_default(), b',');
    for separator in OTHER_SEPARATORS {
        let header: Header = find(separator).unwrap_or_default();
        if header > best.0 {
            best = (header, separator);
        }
    }
    let (header, mut separator) = best;
    if header.inputs_named == 0 {
        with_commas?;
    }
    // Nothing in a lone name says which separator its writer would have quoted.
    if !header.is_wide && header == find(NO_SEPARATOR).unwrap_or_default() {
        separator = NO_SEPARATOR;
    }
    checker.points_may_group = separator == b';';
    table::read(rows(open()?, separator), header, true, checker)
}

fn rows(source: impl BufRead, separator: u8) -> impl Iterator<Item = Result<GridRow>> {
    let mut parser = Parser {
        // With this, only an open quote can leave a row unfinished.
        source: source.chain(&b"\n"[..]),
        fields: ReaderBuilder::new().delimiter(separator).build(),
        line: 1,
        previous: 0,
    };
    std::iter::from_fn(move || parser.row().transpose())
}

/// The `csv` crate's own reader lets an open quote swallow the rest of a file in silence, and
/// counts lines from before the blank ones that it skips.
struct Parser<R> {
    source: R,
    fields: csv_core::Reader,
    line: u64,
    previous: u8,
}

impl<R: BufRead> Parser<R> {
    fn row(&mut self) -> Result<Option<GridRow>> {
        let (mut cells, mut field, mut piece) = (Vec::new(), Vec::new(), [0; 1024]);
        let (mut first_line, mut size) = (None, 0);
        // The cell as it is in the file, and the line on which it begins.
        let (mut raw, mut cell_line) = (Vec::new(), self.line);
        loop {
            let input = self.source.fill_buf()?;
            let line = first_line.unwrap_or(self.line);
            if input.is_empty() {
                ensure!(first_line.is_none(), "a quote in the row at line {line} is never closed");
                return Ok(None);
            }
            let (result, read, written) = self.fields.read_field(input, &mut piece);
            for &byte in &input[..read] {
                if raw.is_empty() {
                    cell_line = self.line;
                }
                if !raw.is_empty() || !is_line_end(byte) {
                    raw.push(byte);
                }
                match (std::mem::replace(&mut self.previous, byte), byte) {
                    (b'\r', b'\n') => {}
                    (_, b'\r' | b'\n') => self.line += 1,
                    _ => first_line = first_line.or(Some(self.line)),
                }
            }
            self.source.consume(read);
            field.extend(&piece[..written]);
            size += written + 1;
            let line = first_line.unwrap_or(line);
            ensure!(size <= MOST_ROW_BYTES, "{}, or has an open quote", too_long(line));
            if let ReadFieldResult::Field { record_end } = result {
                // The separator or line end.
                raw.pop();
                let text =
                    if has_stray_quote(&raw) { as_written(&raw, cell_line)? } else { &field };
                cells.push(Cell::Text(utf8(text, line)?.to_owned()));
                field.clear();
                raw.clear();
                if record_end {
                    return Ok(Some(GridRow { line, cells }));
                }
                self.leading_spaces(&mut field)?;
                size += field.len();
            }
        }
    }

    /// People type `a, "b, c"`. Spaces belong to a cell unless a quote follows them.
    fn leading_spaces(&mut self, field: &mut Vec<u8>) -> Result<()> {
        while field.len() < MOST_ROW_BYTES && self.source.fill_buf()?.starts_with(b" ") {
            self.source.consume(1);
            field.push(b' ');
        }
        if self.source.fill_buf()?.starts_with(b"\"") {
            field.clear();
        }
        Ok(())
    }
}

fn is_line_end(byte: u8) -> bool {
    matches!(byte, b'\r' | b'\n')
}

/// Whether a cell opens with a quote, and goes on after the one that closes it.
fn has_stray_quote(raw: &[u8]) -> bool {
    let [b'"', rest @ ..] = raw else { return false };
    let mut rest = rest;
    loop {
        rest = match rest {
            [] | [b'"'] => return false,
            [b'"', b'"', rest @ ..] => rest,
            [b'"', ..] => return true,
            [_, rest @ ..] => rest,
        };
    }
}

/// On one line, stray quotes are only text. Across lines, they have swallowed rows.
fn as_written(raw: &[u8], line: u64) -> Result<&[u8]> {
    if raw.iter().copied().any(is_line_end) {
        return Err(hinted(
            format!("a quote at line {line} is closed only in the middle of a later line's cell"),
            "put the whole cell in quotes, and double each quote inside it",
        ));
    }
    Ok(raw)
}
