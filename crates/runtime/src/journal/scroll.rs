//! Records in their stored form, away from any database.

use serde::{Deserialize, Serialize};

use super::database::Fault;
use super::record::read_record;
use super::texts::{END, Known, Row, Table};
use super::{Header, JournalError, LastPrompts, Record, history};
use crate::RunResult;

/// A record's row, in a form that JSON can carry.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Line {
    body: String,
    texts: Vec<String>,
}

impl Line {
    pub(crate) fn bytes(&self) -> usize {
        self.body.len() + self.texts.iter().map(String::len).sum::<usize>()
    }

    pub(super) fn to_row(&self) -> Row {
        let texts = self.texts.iter().flat_map(|text| text.bytes().chain([END]));
        Row { body: self.body.clone(), texts: texts.collect() }
    }
}

/// Reads and writes one run's records, in order. Each long text is on one line only.
#[derive(Default)]
pub(crate) struct Scroll {
    pub prompts: LastPrompts,
    table: Table,
    /// Worked out when it is first needed after a read.
    known: Option<Known>,
}

impl Scroll {
    pub(crate) fn read(&mut self, line: &Line) -> Result<Record, JournalError> {
        let Row { body, texts } = line.to_row();
        let record = read_record(&body, &texts, &mut self.table).map_err(at_cluster)?;
        for prompt in &record.prompts {
            self.prompts.lengthen(prompt);
        }
        self.known = None;
        Ok(record)
    }

    pub(crate) fn write(&mut self, record: &Record) -> Result<Line, JournalError> {
        let known = self.known.get_or_insert_with(|| self.table.known());
        let Row { body, texts } = known.row(record).map_err(at_cluster)?;
        let texts = self.table.add(&texts).map_err(at_cluster)?.to_vec();
        Ok(Line { body, texts })
    }

    /// Where a run stands after these records, with a worker at it unless it has stopped.
    pub(crate) fn result(header: &Header, records: &[Record]) -> RunResult {
        history::result(header, records, true)
    }
}

fn at_cluster(fault: impl Into<Fault>) -> JournalError {
    fault.into().at("the cluster")
}
