//! An xlsx workbook.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use calamine::{DataRef, Dimensions, ExcelDateTime, Reader, SheetType, SheetVisible, Xlsx};

use super::table::{self, GridRow, Header};
use super::{Cell, Checker, shared_strings};
use crate::batch::check::MOST_COLUMNS;
use crate::output;

type Workbook = Xlsx<BufReader<File>>;

pub(super) fn read(path: &Path, sheet: Option<&str>, checker: &mut Checker<'_>) -> Result<()> {
    let copy = shared_strings::inlined(path).context("it is not a readable xlsx workbook")?;
    let mut workbook = Xlsx::new(BufReader::new(copy))?;
    let wanted = workbook.sheets_metadata().iter().filter(|it| {
        it.typ == SheetType::WorkSheet
            && sheet.map_or(it.visible == SheetVisible::Visible, |name| name == it.name)
    });
    let names: Vec<String> = wanted.map(|sheet| sheet.name.clone()).collect();
    let mut found: Vec<(&str, Header)> = Vec::new();
    for name in &names {
        found.push((name, table::find_header(rows(&mut workbook, name, Vec::new())?, checker)?));
    }
    let best = found
        .iter()
        .rev()
        .max_by_key(|(_, header)| (header.is_complete, header.inputs_named, header.is_wide));
    let &(name, header) = best.with_context(|| {
        format!("it has no such sheet, only `{}`", workbook.sheet_names().join("`, `"))
    })?;
    if found.iter().filter(|(_, header)| header.inputs_named > 0).count() > 1 {
        output::note(&format!("only the sheet `{name}` is read; `--sheet` chooses another"));
    }
    let merged = workbook.merge_cells_by_sheet_name(name)?;
    table::read(rows(&mut workbook, name, merged)?, header, false, checker)
}

/// A cell that is `merged` down several rows counts in each of them.
fn rows<'a>(
    workbook: &'a mut Workbook,
    sheet: &str,
    mut merged: Vec<Dimensions>,
) -> Result<impl Iterator<Item = Result<GridRow>> + use<'a>> {
    merged.sort_unstable_by_key(|range| range.start);
    let mut reader = workbook.worksheet_cells_reader(sheet)?;
    let mut cells =
        std::iter::from_fn(move || reader.next_cell_with_formula().transpose()).peekable();
    let mut spanning: Vec<(Dimensions, Cell)> = Vec::new();
    let mut next = move || {
        let Some(first) = cells.next().transpose()? else { return Ok(None) };
        let (row, mut placed) = (first.pos.0, Vec::new());
        spanning.retain(|(range, _)| range.end.0 >= row);
        let rest =
            std::iter::from_fn(|| cells.next_if(|it| matches!(it, Ok(it) if it.pos.0 == row)));
        for found in std::iter::once(first).chain(rest.flatten()) {
            let cell = cell(found.value, found.formula);
            if let Ok(index) = merged.binary_search_by_key(&found.pos, |range| range.start) {
                spanning.push((merged[index], cell.clone()));
            }
            place(&mut placed, found.pos.1, cell)?;
        }
        // A row that is merged all the way across is only a taller row.
        if placed.iter().any(|cell| !cell.is_blank()) {
            for (range, cell) in &spanning {
                place(&mut placed, range.start.1, cell.clone())?;
            }
        }
        Ok(Some(GridRow { line: u64::from(row) + 1, cells: placed }))
    };
    Ok(std::iter::from_fn(move || next().transpose()))
}

fn place(cells: &mut Vec<Cell>, column: u32, cell: Cell) -> Result<()> {
    let column = column as usize;
    ensure!(column < MOST_COLUMNS, "it has a cell beyond the last column");
    cells.resize(cells.len().max(column + 1), Cell::Text(String::new()));
    cells[column] = cell;
    Ok(())
}

fn cell(value: DataRef<'_>, formula: Option<String>) -> Cell {
    Cell::Text(match value {
        DataRef::Empty if let Some(formula) = formula => {
            return Cell::Formula(format!("={formula}"));
        }
        DataRef::Empty => String::new(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => text,
        DataRef::SharedString(text) => text.to_owned(),
        DataRef::Int(number) => number.to_string(),
        DataRef::Float(number) if number.fract() == 0.0 => number.to_string(),
        // A spreadsheet shows 15 digits, which hides that 0.1 + 0.2 is not 0.3.
        DataRef::Float(number) => format!("{number:.14e}").parse().unwrap_or(number).to_string(),
        DataRef::Bool(truth) => truth.to_string().to_uppercase(),
        DataRef::DateTime(time) => moment(&time),
        DataRef::Error(error) => error.to_string(),
    })
}

/// A date in ISO 8601, or a time or a duration as `HH:MM:SS`.
fn moment(time: &ExcelDateTime) -> String {
    if time.is_duration() || time.as_f64() < 1.0 {
        let seconds = (time.as_f64().abs() * 86_400.0).round();
        let (hours, minutes) = ((seconds / 3600.0).floor(), (seconds / 60.0).floor() % 60.0);
        let sign = if time.as_f64() < 0.0 { "-" } else { "" };
        return format!("{sign}{hours:02}:{minutes:02}:{:02}", seconds % 60.0);
    }
    let (year, month, day, hour, minute, second, _) = time.to_ymd_hms_milli();
    let date = format!("{year:04}-{month:02}-{day:02}");
    match (hour, minute, second) {
        (0, 0, 0) => date,
        _ => format!("{date}T{hour:02}:{minute:02}:{second:02}"),
    }
}
