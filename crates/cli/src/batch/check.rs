//! Matches columns to a flow's inputs, and checks each row against them.

use anyhow::{Result, bail, ensure};
use indexmap::IndexMap;
use redraft_graph::Flow;
use serde_json::{Map, Value};

use super::Spool;
use super::read::{Cell, Record};
use crate::exit::hinted;
use crate::output::{self, Tone};

/// As many as a spreadsheet has.
pub(super) const MOST_COLUMNS: usize = 16_384;

/// What a spreadsheet shows in place of a value that it could not work out.
const ERRORS: [&str; 10] = [
    "#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!",
    "#ERROR!",
];

/// Each column's name, and the input that it fills. One that fills none is carried through.
pub(super) type Columns = IndexMap<String, Option<String>>;

pub(crate) struct Checker<'a> {
    flow: &'a Flow,
    /// The inputs that are the same for every row.
    fixed: Map<String, Value>,
    columns: Columns,
    spool: Spool,
    /// Whether the file may come from where `1.200` is twelve hundred.
    pub(super) points_may_group: bool,
}

impl<'a> Checker<'a> {
    pub(crate) fn new(flow: &'a Flow, fixed: Map<String, Value>) -> Result<Self> {
        // The inputs that they leave out are for the rows to give.
        let faults = flow.accept(fixed.clone().into()).err().into_iter().flat_map(|it| it.faults);
        if let Some((_, fault)) = faults.into_iter().find(|(name, _)| fixed.contains_key(name)) {
            bail!(fault);
        }
        let (columns, spool) = (Columns::new(), Spool::new()?);
        Ok(Self { flow, fixed, columns, spool, points_may_group: false })
    }

    pub(super) fn rows(&self) -> u32 {
        self.spool.rows
    }

    /// The input that a column is named for, whatever its letter case or spacing.
    pub(super) fn input_for(&self, column: &str) -> Option<&'a str> {
        let names = || self.flow.inputs().iter().map(|(name, _)| name);
        let loosely = || names().find(|name| letters(name).eq(letters(column)));
        names().find(|name| *name == column).or_else(loosely)
    }

    /// The number of the column with this name, which is added if it is new.
    pub(super) fn column(&mut self, name: &str) -> Result<usize> {
        self.columns.get_index_of(name).map_or_else(|| self.new_column(name), Ok)
    }

    /// Adds a column, with its number after its name if that is taken.
    pub(super) fn new_column(&mut self, name: &str) -> Result<usize> {
        let number = self.columns.len();
        ensure!(number < MOST_COLUMNS, "it has more than {MOST_COLUMNS} columns");
        let input = self.input_for(name).filter(|input| !self.fixed.contains_key(*input));
        let mut name = name.to_owned();
        while self.columns.contains_key(&name) {
            name = format!("{name} ({})", number + 1);
        }
        self.columns.insert(name, input.map(str::to_owned));
        Ok(number)
    }

    fn columns_for(&self, input: &str) -> impl Iterator<Item = &str> {
        let filling = self.columns.iter().filter(move |(_, its)| its.as_deref() == Some(input));
        filling.map(|(name, _)| name.as_str())
    }

    /// The inputs that nothing gives, and whether each has a default.
    fn unfilled(&self) -> impl Iterator<Item = (&str, bool)> {
        let unfilled = self.flow.inputs().iter().filter(|(name, _)| {
            !self.fixed.contains_key(*name) && self.columns_for(name).next().is_none()
        });
        unfilled.map(|(name, schema)| (name, schema.get("default").is_some()))
    }

    /// The inputs that still need a column.
    pub(super) fn missing(&self) -> impl Iterator<Item = &str> {
        self.unfilled().filter(|(_, has_default)| !has_default).map(|(name, _)| name)
    }

    pub(super) fn require_columns(&self) -> Result<()> {
        ensure!(!self.columns.is_empty(), "it is empty");
        let (problem, cure) = match list(self.missing()) {
            Some(missing) => (
                format!("it has no column for {missing}"),
                "name a column for each input, or give every row one value with `-i NAME=VALUE`",
            ),
            None if self.columns.keys().any(|name| self.input_for(name).is_some()) => return Ok(()),
            None => (
                "no column is named for an input, so every row would be the same run".to_owned(),
                "name the columns after the flow's `inputs`",
            ),
        };
        let columns = list(self.columns.keys().map(String::as_str)).unwrap_or_default();
        Err(hinted(format!("{problem}; its columns are {columns}"), cure))
    }

    pub(super) fn refuse_rival_columns(&self) -> Result<()> {
        for (input, _) in self.flow.inputs().iter() {
            if self.columns_for(input).count() > 1 {
                let rivals = list(self.columns_for(input)).unwrap_or_default();
                bail!(
                    "the columns {rivals} are each named for input `{input}`; rename all but one"
                );
            }
        }
        Ok(())
    }

    pub(super) fn row(&mut self, record: &Record) -> Result<()> {
        let (mut given, mut faults) = (self.fixed.clone(), Vec::new());
        for (column, cell) in &record.cells {
            let Some(input) = &self.columns[*column] else { continue };
            match self.value(input, cell) {
                Ok(None) => {}
                Ok(Some(value)) => faults.extend(
                    given
                        .insert(input.clone(), value)
                        .map(|_| (input, "is given twice".to_owned())),
                ),
                Err(fault) => faults.push((input, fault)),
            }
        }
        let (inputs, refused) = match self.flow.accept(given.clone().into()) {
            Ok(accepted) => (accepted, Vec::new()),
            Err(error) => (given, error.faults),
        };
        let refused = refused.into_iter().filter(|(name, _)| faults.iter().all(|it| it.0 != name));
        let own = faults.iter().map(|(input, fault)| format!("input `{input}` {fault}"));
        let fault = own.chain(refused.map(|(_, fault)| fault)).reduce(|a, b| format!("{a}; {b}"));
        let fault = record.fault.clone().or(fault);
        let fault = fault.map(|fault| format!("line {}: {fault}", record.line));
        self.spool.add(inputs.into(), &record.cells, fault.as_deref())
    }

    /// `None` for an empty cell, which takes the input's default.
    fn value(&self, input: &str, cell: &Cell) -> Result<Option<Value>, String> {
        let kind =
            self.flow.inputs().iter().find(|(name, _)| *name == input).map(|(_, it)| &it["type"]);
        let is = |word: &str| kind.is_some_and(|kind| kind == word);
        let convert =
            |text: &str| (!text.trim().is_empty()).then(|| self.flow.inputs().convert(input, text));
        match cell {
            Cell::Formula(_) => {
                Err("is a formula with no saved value; open the workbook and save it".to_owned())
            }
            Cell::Text(text) => match text.trim() {
                text if ERRORS.contains(&text) => Err(format!("is the spreadsheet error {text}")),
                text if (is("integer") || is("number") && self.points_may_group)
                    && may_be_thousands(text) =>
                {
                    Err(format!("is {text}, whose point may mark thousands; write it without"))
                }
                text if is("number") && has_decimal_comma(text) => {
                    Ok(convert(&text.replace(',', ".")))
                }
                text => Ok(convert(text)),
            },
            Cell::Json(json) => match serde_json::from_str(json.get()) {
                Ok(Value::Null) => Ok(None),
                Ok(Value::String(text)) => Ok(convert(&text)),
                Ok(Value::Number(_) | Value::Bool(_)) if is("string") => Ok(convert(json.get())),
                Ok(value) => Ok(Some(value)),
                Err(error) => Err(format!("is not valid: {error}")),
            },
        }
    }

    /// Says what was made of the columns, and names every bad row.
    pub(crate) fn finish(self) -> Result<(Columns, Spool)> {
        let carried = self.columns.iter().filter(|(_, input)| input.is_none());
        if let Some(carried) = list(carried.map(|(name, _)| name.as_str())) {
            output::note(&format!("carried through, and not shown to the flow: {carried}"));
        }
        if let Some(unfilled) = list(self.unfilled().map(|(name, _)| name)) {
            output::note(&format!("with no column, and so at the default: {unfilled}"));
        }
        self.spool.for_each_fault(|fault| output::tell_as(Tone::Bad, "bad row", fault))?;
        Ok((self.columns, self.spool))
    }
}

/// A column's name, less its letter case and spacing.
pub(super) fn letters(name: &str) -> impl Iterator<Item = char> {
    let is_spacing = |it: &char| it.is_whitespace() || matches!(it, '_' | '-');
    name.chars().filter(move |it| !is_spacing(it)).flat_map(char::to_lowercase)
}

fn may_be_thousands(text: &str) -> bool {
    text.trim_start_matches('-').split_once('.').is_some_and(|(whole, rest)| {
        matches!(whole.parse(), Ok(1..1000_u16)) && rest.len() == 3 && rest.parse::<u16>().is_ok()
    })
}

/// Before three digits, a comma may mark thousands.
fn has_decimal_comma(text: &str) -> bool {
    text.split_once(',').is_some_and(|(whole, rest)| {
        whole.parse::<i64>().is_ok() && rest.len() != 3 && rest.parse::<u64>().is_ok()
    })
}

fn list<'a>(names: impl Iterator<Item = &'a str>) -> Option<String> {
    const MOST: usize = 20;
    let mut names = names.map(|name| format!("`{name:.60}`"));
    let shown = names.by_ref().take(MOST).reduce(|list, name| format!("{list}, {name}"))?;
    Some(match names.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    })
}
