//! What is stored of a run, and how it is written down.

use std::sync::Arc;

use jiff::Timestamp;
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::database::Fault;
use super::prompt::Prompt;
use super::texts::{Known, Table, for_each_string, keep};
use crate::machine::{Input, TaskId};
use crate::models::Choice;
use crate::{Event, Reason, Status};

/// One thing that a machine was told, and what came of it.
///
/// Resuming needs only the input. The rest lets a run be read without its roles, and by a release
/// whose prompts or rules have changed.
#[derive(Serialize, Deserialize)]
pub(crate) struct Record {
    pub at: Timestamp,
    pub input: Input,
    pub events: Vec<Event>,
    /// The calls that went out after it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub prompts: Vec<Prompt>,
    /// The requests and emails that went out after it, each with its step.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sends: Vec<(TaskId, Arc<str>)>,
    /// On a start or a resume, the models that the run goes on with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub models: Option<Choice>,
}

/// The columns of a run's row that never change.
#[derive(Serialize, Deserialize)]
pub(crate) struct Header {
    pub id: Arc<str>,
    pub name: Arc<str>,
    pub started: Timestamp,
}

/// A record as it stands in its row.
pub(super) struct Row {
    pub body: String,
    pub texts: Vec<u8>,
}

impl Record {
    /// The status, the reason and whether the run is approved, if it stops here.
    pub(crate) fn stop(&self) -> Option<(Status, Option<Reason>, bool)> {
        let Some(Event::RunStopped { result }) = self.events.last() else { return None };
        Some((result.status, result.reason, result.approved))
    }

    pub(super) fn to_row(&self, known: &mut Known) -> Result<Row, serde_json::Error> {
        let (mut value, mut texts) = (serde_json::to_value(self)?, Vec::new());
        // The path is in the events already, and a run may stop once a round.
        if let Some(Event::RunStopped { .. }) = self.events.last() {
            value["events"][self.events.len() - 1]["result"]["path"] = Value::Array(Vec::new());
        }
        // Statistics read no long texts, so the names that they count by stay, however long.
        let taken: Vec<Value> = names(&mut value).map(Value::take).collect();
        known.extract(&mut value, &mut texts);
        for (place, name) in names(&mut value).zip(taken) {
            *place = name;
            for_each_string(place, &mut keep);
        }
        Ok(Row { body: serde_json::to_string(&value)?, texts })
    }
}

/// The step and the broken rules of each of a record's events.
fn names(record: &mut Value) -> impl Iterator<Item = &mut Value> {
    let events = record["events"].as_array_mut().into_iter().flatten();
    let fields = events.filter_map(Value::as_object_mut).flatten();
    fields.filter(|(key, _)| ["step", "failed"].contains(&key.as_str())).map(|(_, name)| name)
}

/// Every record of a run, in order.
pub(super) fn read_records(
    connection: &Connection,
    run: i64,
) -> Result<(Vec<Record>, Table), Fault> {
    let mut statement = connection
        .prepare_cached("SELECT body, texts FROM records WHERE run = ? ORDER BY number")?;
    let mut rows = statement.query([run])?;
    let (mut records, mut table) = (Vec::new(), Table::default());
    while let Some(row) = rows.next()? {
        let (body, texts) = (row.get_ref(0)?.as_str()?, row.get_ref(1)?.as_blob()?);
        records.push(read_record(body, texts, &mut table)?);
    }
    Ok((records, table))
}

pub(super) fn read_record(body: &str, texts: &[u8], table: &mut Table) -> Result<Record, Fault> {
    table.add(texts)?;
    let mut reader = serde_json::Deserializer::from_str(body);
    // Whatever it holds was within the limit when it came in, but now sits a few levels deeper.
    reader.disable_recursion_limit();
    let mut value = Value::deserialize(&mut reader)?;
    table.restore(&mut value)?;
    Ok(serde_json::from_value(value)?)
}
