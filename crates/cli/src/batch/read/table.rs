//! A header and the rows under it, in a sheet or in delimited text.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use anyhow::{Result, bail};

use super::{Cell, Checker, Record};
use crate::batch::check::letters;
use crate::exit::hinted;
use crate::output;

/// How far down a header may be.
const MOST_ROWS_ABOVE: usize = 50;

/// A row of the file, before it is known what it is.
pub(super) struct GridRow {
    pub line: u64,
    pub cells: Vec<Cell>,
}

/// How much a row looks like the header. The greatest is taken.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Header {
    /// Whether it names an input, and every required one.
    pub is_complete: bool,
    pub inputs_named: usize,
    /// The line of a later row that is as likely to be the header.
    rival: Option<u64>,
    /// A title is one cell, and may happen to be an input's name.
    pub is_wide: bool,
    line: Reverse<u64>,
    width: usize,
}

impl GridRow {
    fn filled(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().filter(|cell| !cell.is_blank()).map(Cell::text)
    }

    /// Blank, or the code fence or the rule of a table that was copied from a chat.
    fn says_nothing(&self) -> bool {
        let is_fence = |cell: &str| {
            cell.strip_prefix("```").is_some_and(|rest| rest.chars().all(char::is_alphabetic))
        };
        let is_rule = |cell: &str| {
            cell.len() > 1 && cell.contains('-') && cell.chars().all(|it| matches!(it, '-' | ':'))
        };
        self.filled().all(is_fence) || self.filled().map(str::trim).all(is_rule)
    }

    fn names(&self) -> impl Iterator<Item = String> {
        self.filled().map(|name| letters(name).collect())
    }

    /// Exports that were joined repeat their header. `names` are the header's.
    fn repeats(&self, header: &Self, names: &BTreeSet<String>) -> Result<bool> {
        if !self.names().all(|name| names.contains(&name))
            || self.names().collect::<BTreeSet<_>>() != *names
        {
            return Ok(false);
        }
        if self.names().eq(header.names()) {
            return Ok(true);
        }
        Err(hinted(
            format!("line {} repeats the header with its columns in another order", self.line),
            "give every part of the file the same order, or make a batch of each",
        ))
    }

    fn is_totals(&self) -> bool {
        let label = self.filled().next().unwrap_or_default().trim().trim_end_matches(':');
        ["total", "totals", "grand total"].iter().any(|word| word.eq_ignore_ascii_case(label))
    }
}

impl Header {
    /// The earliest complete row stands, unless a `later` one shows that it was only a title.
    /// A header `is_set_off` from its title: straight under it, or after a blank line.
    fn or(self, later: Self, is_set_off: bool) -> Self {
        if !self.is_complete {
            return self.max(later);
        }
        if !later.is_complete || !later.is_wide {
            return self;
        }
        let names_more = later.inputs_named > self.inputs_named;
        if names_more && is_set_off {
            later
        } else if names_more || (is_set_off && !self.is_wide) {
            Self { rival: self.rival.or(Some(later.line.0)), ..self }
        } else {
            self
        }
    }
}

/// A row that cannot be read ends the search, and is an error if no header came before it.
pub(super) fn find_header(
    grid: impl Iterator<Item = Result<GridRow>>,
    checker: &Checker<'_>,
) -> Result<Header> {
    let (mut best, mut line_above) = (Header::default(), 0);
    for row in without_blanks(grid).take(MOST_ROWS_ABOVE) {
        let row = match row {
            Err(_) if best.inputs_named > 0 => break,
            row => row?,
        };
        let mut inputs: Vec<_> = row.filled().filter_map(|name| checker.input_for(name)).collect();
        inputs.sort_unstable();
        inputs.dedup();
        let width = row.filled().count();
        let candidate = Header {
            is_complete: !inputs.is_empty() && checker.missing().all(|it| inputs.contains(&it)),
            inputs_named: inputs.len(),
            rival: None,
            is_wide: width > 1,
            line: Reverse(row.line),
            width,
        };
        best = best.or(candidate, line_above == best.line.0 || line_above + 1 < row.line);
        line_above = row.line;
    }
    Ok(best)
}

fn without_blanks(
    grid: impl Iterator<Item = Result<GridRow>>,
) -> impl Iterator<Item = Result<GridRow>> {
    grid.filter(|row| !matches!(row, Ok(row) if row.says_nothing()))
}

/// `is_delimited` says that a cell beyond the header is a sign of a stray separator.
pub(super) fn read(
    grid: impl Iterator<Item = Result<GridRow>>,
    Header { line: Reverse(line), rival, .. }: Header,
    is_delimited: bool,
    checker: &mut Checker<'_>,
) -> Result<()> {
    if let Some(rival) = rival {
        return Err(hinted(
            format!("either line {line} or line {rival} may be the header"),
            "delete what is above the header, or reword the row that looks like one",
        ));
    }
    let (mut grid, mut has_title) = (without_blanks(grid).peekable(), false);
    let header = loop {
        match grid.next().transpose()? {
            Some(row) if row.line < line => has_title = true,
            Some(row) => break row,
            None => bail!("it is empty"),
        }
    };
    let named = |cell: &Cell| (!cell.is_blank()).then(|| checker.new_column(cell.text().trim()));
    let mut columns: Vec<Option<usize>> =
        header.cells.iter().map(named).map(Option::transpose).collect::<Result<_>>()?;
    checker.require_columns()?;
    checker.refuse_rival_columns()?;
    if has_title {
        output::note(&format!("the header is at line {line}; what is above it is left out"));
    }
    let headings = header.names().collect();
    while let Some(row) = grid.next().transpose()? {
        if row.repeats(&header, &headings)? {
            continue;
        }
        let mut record = Record { line: row.line, cells: Vec::new(), fault: None };
        if row.is_totals() && grid.peek().is_none() {
            record.fault =
                Some("it looks like a row of totals; delete it, or move it up".to_owned());
        }
        columns.resize(columns.len().max(row.cells.len()), None);
        for (place, (cell, column)) in row.cells.into_iter().zip(&mut columns).enumerate() {
            if !cell.is_blank() && column.is_none() {
                *column = Some(checker.new_column(&format!("column {}", place + 1))?);
            }
            if !cell.is_blank() && is_delimited && place >= header.cells.len() {
                let fault = "it has more cells than the header; quote text that holds a separator";
                record.fault = Some(fault.to_owned());
            }
            record.cells.extend(column.map(|column| (column, cell)));
        }
        checker.row(&record)?;
    }
    Ok(())
}
