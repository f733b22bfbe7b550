//! JSON Lines: an object on each line, whose keys are the columns.

use std::io::{BufRead, Read};

use anyhow::{Result, ensure};
use indexmap::IndexMap;
use serde_json::value::RawValue;

use super::{Cell, Checker, MOST_ROW_BYTES, Record, too_long, utf8};
use crate::exit::hinted;

const SHAPE: &str =
    "JSON Lines has one whole object on each line, with no commas or brackets around them";

pub(super) fn read(mut source: impl BufRead, checker: &mut Checker<'_>) -> Result<()> {
    let (mut bytes, mut line) = (Vec::new(), 0);
    let (mut has_object, mut first_fault) = (false, None);
    while source.by_ref().take(MOST_ROW_BYTES as u64 + 1).read_until(b'\n', &mut bytes)? > 0 {
        ensure!(bytes.len() <= MOST_ROW_BYTES, too_long(line + 1));
        // A carriage return by itself ends a line too.
        for text in utf8(&bytes, line + 1)?.trim_end_matches(['\r', '\n']).split('\r') {
            line += 1;
            if text.trim().is_empty() {
                continue;
            }
            if checker.rows() == 0 && text.trim_start().starts_with('[') {
                return Err(hinted("it is a JSON array", SHAPE));
            }
            let record = record(line, text, checker)?;
            has_object |= record.fault.is_none();
            first_fault = first_fault.or_else(|| Some((line, record.fault.clone()?)));
            checker.row(&record)?;
        }
        bytes.clear();
    }
    match first_fault.filter(|_| !has_object) {
        Some((line, fault)) => Err(hinted(format!("line {line}: {fault}"), SHAPE)),
        None => Ok(()),
    }
}

fn record(line: u64, text: &str, checker: &mut Checker<'_>) -> Result<Record> {
    let mut record = Record { line, cells: Vec::new(), fault: None };
    match serde_json::from_str::<IndexMap<String, Box<RawValue>>>(text) {
        Ok(object) => {
            for (name, value) in object {
                record.cells.push((checker.column(&name)?, Cell::Json(value)));
            }
        }
        Err(error) => {
            let cause = error.to_string().replace(" at line 1 ", " at ");
            record.fault = Some(format!("it is not a JSON object: {cause}"));
        }
    }
    Ok(record)
}
