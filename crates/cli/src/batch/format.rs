//! How a row and its result stand in the output.

use std::borrow::Cow;
use std::path::Path;

use anyhow::Result;
use indexmap::IndexMap;
use redraft_runtime::{Action, Flow, RunResult, json};
use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::check::Columns;
use super::read::extension;
use super::spool::Row;
use crate::exit::hinted;
use crate::images::Saved;

/// What follows the input's own columns in a CSV file.
const RESULT_COLUMNS: [&str; 10] = [
    "status",
    "approved",
    "output",
    "reason",
    "error",
    "failed_rules",
    "feedback",
    "calls",
    "usd",
    "run",
];

#[derive(Clone, Copy)]
pub(super) enum Format {
    JsonLines,
    Csv,
}

impl Format {
    pub(super) fn of(path: &Path) -> Result<Self> {
        match extension(path).as_str() {
            "jsonl" | "ndjson" => Ok(Self::JsonLines),
            "csv" => Ok(Self::Csv),
            _ => Err(hinted(
                format!("cannot tell what to write in `{}`", path.display()),
                "end its name with .csv or .jsonl",
            )),
        }
    }
}

pub(crate) struct Layout {
    pub(super) format: Format,
    pub(super) columns: Columns,
}

#[derive(Serialize)]
struct JsonLine<'a, R> {
    row: u32,
    #[serde(flatten)]
    result: R,
    inputs: &'a Value,
    columns: IndexMap<&'a str, &'a RawValue>,
}

impl Layout {
    pub(super) fn header(&self) -> Result<Vec<u8>> {
        let Format::Csv = self.format else { return Ok(Vec::new()) };
        let unused = |name: &str| {
            let mut name = name.to_owned();
            while self.columns.keys().any(|taken| taken.eq_ignore_ascii_case(&name)) {
                name.insert_str(0, "redraft_");
            }
            name
        };
        let names = [unused("row")].into_iter().chain(self.columns.keys().cloned());
        // Without the byte-order mark, Excel takes UTF-8 for the system's old encoding.
        Ok(["\u{feff}".into(), csv_line(names.chain(RESULT_COLUMNS.map(unused)))?].concat())
    }

    pub(super) fn result(&self, row: &Row, result: &Saved<'_>) -> Result<Vec<u8>> {
        match self.format {
            Format::JsonLines => self.json_line(row, result),
            Format::Csv => self.csv_row(row, result_cells(result)),
        }
    }

    /// A row that never became a run.
    pub(super) fn bad_row(&self, row: &Row, flow: &Flow) -> Result<Vec<u8>> {
        let fault = row.fault.clone().unwrap_or_default();
        let mut result = json!(RunResult::never_started(flow.graph().name().clone(), fault));
        (result["id"], result["started"]) = (Value::Null, Value::Null);
        match self.format {
            Format::JsonLines => self.json_line(row, result),
            Format::Csv => self.csv_row(row, RESULT_COLUMNS.map(|name| plain(&result[name]))),
        }
    }

    fn json_line(&self, row: &Row, result: impl Serialize) -> Result<Vec<u8>> {
        let carried = row.cells.iter().filter_map(|(column, cell)| {
            let (name, input) = self.columns.get_index(*column)?;
            input.is_none().then_some((name.as_str(), &**cell))
        });
        let line =
            JsonLine { row: row.number, result, inputs: &row.inputs, columns: carried.collect() };
        let mut bytes = serde_json::to_vec(&line)?;
        bytes.push(b'\n');
        Ok(bytes)
    }

    fn csv_row(&self, row: &Row, result: [String; RESULT_COLUMNS.len()]) -> Result<Vec<u8>> {
        let mut cells = vec![String::new(); self.columns.len()];
        for (column, cell) in &row.cells {
            let text: Result<Option<String>, _> = serde_json::from_str(cell.get());
            cells[*column] = text.map_or_else(|_| cell.get().to_owned(), Option::unwrap_or_default);
        }
        csv_line([row.number.to_string()].into_iter().chain(cells).chain(result))
    }
}

fn result_cells(saved: &Saved<'_>) -> [String; RESULT_COLUMNS.len()] {
    let result = saved.result;
    let objections = || result.gates.iter().filter(|gate| gate.action != Action::Proceed);
    let rules = objections().flat_map(|gate| &gate.failed).map(String::as_str);
    let feedback = objections().map(|gate| format!("{}: {}", gate.step, gate.feedback));
    [
        result.status.to_string(),
        result.approved.to_string(),
        saved.output_file().cloned().unwrap_or_else(|| result.to_string()),
        plain(&json!(result.reason)),
        result.error.clone().unwrap_or_default(),
        rules.collect::<Vec<_>>().join(", "),
        feedback.collect::<Vec<_>>().join("\n"),
        result.usage.calls.to_string(),
        result.usage.usd.map(|usd| format!("{usd:.6}")).unwrap_or_default(),
        result.id.to_string(),
    ]
}

fn plain(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

fn csv_line(cells: impl Iterator<Item = String>) -> Result<Vec<u8>> {
    // Some spreadsheets also split an unquoted cell at a semicolon or a tab.
    let mut writer =
        csv::WriterBuilder::new().quote_style(csv::QuoteStyle::Always).from_writer(Vec::new());
    for cell in cells {
        writer.write_field(&*defused(&cell))?;
    }
    writer.write_record(None::<&str>)?;
    Ok(writer.into_inner()?)
}

/// Puts an apostrophe before whatever a spreadsheet might take for a formula.
fn defused(cell: &str) -> Cow<'_, str> {
    let is_skipped = |it: char| it.is_whitespace() || it.is_control() || it == '\u{feff}';
    let is_formula = cell.starts_with(['\t', '\r'])
        || cell
            .trim_start_matches(is_skipped)
            .starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    let is_negative_number = cell.strip_prefix('-').is_some_and(|rest| {
        rest.starts_with(|it: char| it.is_ascii_digit()) && rest.parse::<f64>().is_ok()
    });
    if is_formula && !is_negative_number { format!("'{cell}").into() } else { cell.into() }
}
