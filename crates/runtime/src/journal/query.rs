//! Finding and listing runs.

use jiff::Timestamp;
use redraft_graph::Source;
use rusqlite::{Connection, params_from_iter};
use serde_json::{Map, Value};

use super::database::Fault;
use super::filter::Clause;
use super::outline::stopped_result;
use super::owner::Owners;
use super::record::{read_inputs, read_records};
use super::{Filter, Header, History, Journal, JournalError, history};
use crate::{RunResult, Status};

/// A run whose process is gone.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Interrupted {
    /// Its id.
    pub id: String,
    /// How many processes in a row have gone on with it and died before any of its work came back.
    pub tries: u32,
}

pub(super) struct RunRow {
    pub key: i64,
    pub header: Header,
    pub flow: i64,
    pub owner: Option<String>,
    is_running: bool,
    tries: u32,
}

impl Journal {
    /// The runs that match, newest first.
    pub async fn runs(&self, filter: Filter) -> Result<Vec<RunResult>, JournalError> {
        let database = self.current(filter.id.as_deref()).await?;
        let owners = database.owners.clone();
        database
            .read(move |connection| {
                let rows = select(connection, filter.clause())?;
                rows.iter().map(|row| row.result(connection, &owners)).collect()
            })
            .await
    }

    /// How many runs match.
    pub async fn count(&self, filter: Filter) -> Result<usize, JournalError> {
        let database = self.current(filter.id.as_deref()).await?;
        database.read(move |connection| Ok(select(connection, filter.clause())?.len())).await
    }

    /// The runs that match and are [`interrupted`](RunResult::interrupted), oldest first.
    pub async fn interrupted(&self, filter: Filter) -> Result<Vec<Interrupted>, JournalError> {
        let database = self.database().await?;
        let owners = database.owners.clone();
        let read = database.read(move |connection| {
            let mut runs = Vec::new();
            let running = Filter { statuses: vec![Status::Running], ..filter };
            for row in select(connection, running.clause())? {
                if !owners.is_at_work(row.owner.as_deref(), &row.header.id)? {
                    runs.push(Interrupted {
                        id: row.header.id.to_string(),
                        tries: row.owner.map_or(0, |_| row.tries),
                    });
                }
            }
            runs.reverse();
            Ok(runs)
        });
        read.await
    }

    /// Where a run stands. `run` is an id, a unique beginning of one, or `last`.
    pub async fn result(&self, run: &str) -> Result<RunResult, JournalError> {
        let database = self.current(Some(run)).await?;
        let (owners, run) = (database.owners.clone(), run.to_owned());
        database.read(move |connection| find(connection, &run)?.result(connection, &owners)).await
    }

    /// All that a run did. `run` is as for [`result`](Self::result).
    pub async fn history(&self, run: &str) -> Result<History, JournalError> {
        let database = self.current(Some(run)).await?;
        let (owners, run) = (database.owners.clone(), run.to_owned());
        let read = database.read(move |connection| {
            let row = find(connection, &run)?;
            let is_at_work = owners.is_at_work(row.owner.as_deref(), &row.header.id)?;
            Ok(History::of(&row.header, read_records(connection, row.key)?.0, is_at_work))
        });
        read.await
    }

    /// What a run was given. `run` is as for [`result`](Self::result).
    pub async fn inputs(&self, run: &str) -> Result<Map<String, Value>, JournalError> {
        let (database, run) = (self.current(Some(run)).await?, run.to_owned());
        database.read(move |connection| read_inputs(connection, find(connection, &run)?.key)).await
    }

    /// A run's own copy of its flow. `run` is as for [`result`](Self::result).
    pub async fn flow_of(&self, run: &str) -> Result<Source, JournalError> {
        let (database, run) = (self.current(Some(run)).await?, run.to_owned());
        database.read(move |connection| source_of(connection, find(connection, &run)?.flow)).await
    }
}

impl RunRow {
    fn result(&self, connection: &Connection, owners: &Owners) -> Result<RunResult, Fault> {
        if !self.is_running
            && let Some(result) = stopped_result(connection, self.key)?
        {
            return Ok(result);
        }
        let is_at_work = owners.is_at_work(self.owner.as_deref(), &self.header.id)?;
        Ok(history::result(&self.header, &read_records(connection, self.key)?.0, is_at_work))
    }
}

/// A time as it is stored, which reaches to the year 2262.
pub(super) fn nanoseconds(time: Timestamp) -> i64 {
    time.as_nanosecond().try_into().unwrap_or(if time > Timestamp::UNIX_EPOCH {
        i64::MAX
    } else {
        i64::MIN
    })
}

pub(super) fn find(connection: &Connection, run: &str) -> Result<RunRow, Fault> {
    let mut rows = match run.to_lowercase() {
        last if last == "last" => {
            select(connection, Filter { limit: Some(1), ..Filter::default() }.clause())?
        }
        prefix if prefix.is_empty() => Vec::new(),
        prefix => {
            let condition =
                "key IN (SELECT key FROM runs WHERE id >= ?1 AND id < ?1 || '~' LIMIT 2)";
            let (condition, values) = (condition.to_owned(), vec![prefix.into()]);
            select(connection, Clause { condition, values, limit: None })?
        }
    };
    match (rows.pop(), rows.is_empty()) {
        (Some(row), true) => Ok(row),
        (Some(_), false) => Err(Fault::Refused(JournalError::Ambiguous(run.to_owned()))),
        (None, _) => Err(Fault::Refused(JournalError::NoSuchRun(run.to_owned()))),
    }
}

pub(super) fn source_of(connection: &Connection, flow: i64) -> Result<Source, Fault> {
    let mut statement = connection.prepare_cached("SELECT source FROM flows WHERE key = ?")?;
    Ok(serde_json::from_str(&statement.query_row([flow], |row| row.get::<_, String>(0))?)?)
}

pub(super) fn select(connection: &Connection, clause: Clause) -> Result<Vec<RunRow>, Fault> {
    let sql = clause.sql("key, id, name, started, flow, owner, status = 'running', tries");
    let mut statement = connection.prepare_cached(&sql)?;
    let rows = statement.query_and_then(params_from_iter(clause.values), |row| {
        let header = Header {
            id: row.get(1)?,
            name: row.get(2)?,
            started: Timestamp::from_nanosecond(row.get::<_, i64>(3)?.into())?,
        };
        Ok(RunRow {
            key: row.get(0)?,
            header,
            flow: row.get(4)?,
            owner: row.get(5)?,
            is_running: row.get(6)?,
            tries: row.get(7)?,
        })
    });
    rows?.collect()
}
