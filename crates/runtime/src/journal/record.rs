//! What is stored of a run, and how it is written down.

use std::borrow::Cow;
use std::sync::Arc;

use jiff::Timestamp;
use rusqlite::Connection;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Map, Value};

use super::database::Fault;
use super::prompt::Prompt;
use super::texts::Table;
use crate::machine::{Input, Spend, TaskId};
use crate::models::Choice;
use crate::{Event, Reason, RunResult, Status};

/// One thing that a machine was told, and what came of it.
///
/// Resuming needs only the input. The rest lets a run be read without its roles, and by a release
/// whose prompts or rules have changed.
#[derive(Serialize, Deserialize)]
pub(crate) struct Record {
    pub at: Timestamp,
    pub input: Input,
    #[serde(serialize_with = "without_path")]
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

impl Record {
    /// What budgets are charged for its reply and its abandoned calls, if it has any.
    pub(crate) fn charge(&self) -> Option<Spend> {
        let abandoned = self.events.iter().filter_map(|event| match *event {
            Event::CallAbandoned { tokens, usd, .. } => Some(Spend { calls: 1, tokens, usd }),
            _ => None,
        });
        let receipt =
            if let Input::Done { result, .. } = &self.input { result.receipt() } else { None };
        abandoned.chain(receipt.map(|receipt| receipt.charge)).reduce(|sum, charge| sum + charge)
    }

    /// The status, the reason and whether the run is approved, if it stops here.
    pub(crate) fn stop(&self) -> Option<(Status, Option<Reason>, bool)> {
        let Some(Event::RunStopped { result }) = self.events.last() else { return None };
        Some((result.status, result.reason, result.approved))
    }
}

/// The path is in the events already, and a run may stop once a round.
fn without_path<S: Serializer>(events: &[Event], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(events.iter().map(|event| match event {
        Event::RunStopped { result } => {
            let result = Box::new(RunResult { path: Vec::new(), ..(**result).clone() });
            Cow::Owned(Event::RunStopped { result })
        }
        _ => Cow::Borrowed(event),
    }))
}

/// Every record of a run, in order.
pub(super) fn read_records(
    connection: &Connection,
    run: i64,
) -> Result<(Vec<Record>, Table), Fault> {
    let (mut records, mut table) = (Vec::new(), Table::default());
    each_row(connection, run, |body, texts| {
        records.push(read_record(body, texts, &mut table)?);
        Ok(())
    })?;
    Ok((records, table))
}

/// Gives `take` the body and the texts of each record of a run, in order.
pub(super) fn each_row(
    connection: &Connection,
    run: i64,
    mut take: impl FnMut(&str, &[u8]) -> Result<(), Fault>,
) -> Result<(), Fault> {
    let mut statement = connection
        .prepare_cached("SELECT body, texts FROM records WHERE run = ? ORDER BY number")?;
    let mut rows = statement.query([run])?;
    while let Some(row) = rows.next()? {
        take(row.get_ref(0)?.as_str()?, row.get_ref(1)?.as_blob()?)?;
    }
    Ok(())
}

/// What a run was given, from its first record.
pub(super) fn read_inputs(connection: &Connection, run: i64) -> Result<Map<String, Value>, Fault> {
    let first = "SELECT body, texts FROM records WHERE run = ? ORDER BY number LIMIT 1";
    let mut statement = connection.prepare_cached(first)?;
    let mut rows = statement.query([run])?;
    let Some(row) = rows.next()? else { return Ok(Map::new()) };
    let (body, texts) = (row.get_ref(0)?.as_str()?, row.get_ref(1)?.as_blob()?);
    Ok(match read_record(body, texts, &mut Table::default())?.input {
        Input::Start { inputs, .. } => inputs,
        _ => Map::new(),
    })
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
