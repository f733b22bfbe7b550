//! Finding, listing and deleting runs.

use jiff::Timestamp;
use redraft_graph::Source;
use rusqlite::types::Value;
use rusqlite::{Connection, params_from_iter};
use serde_json::Map;

use super::database::Fault;
use super::outline::stopped_result;
use super::owner::Owners;
use super::record::{read_inputs, read_records};
use super::{Header, History, Journal, JournalError, history};
use crate::{Reason, RunResult, Status};

/// Short transactions, so that pruning does not hold up runs that are at work.
const RUNS_PER_DELETION: usize = 200;
const OF_VERSION: &str = "flow IN (SELECT key FROM flows WHERE instr(version, lower(?)) = 1)";

/// Which runs are meant. The default is all of them.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// The run with this whole id.
    pub id: Option<String>,
    /// Runs that started on the [`Host`](crate::Host) with this name.
    pub host: Option<String>,
    /// Runs of the flow with this name.
    pub flow: Option<String>,
    /// Runs of a flow whose [version](crate::Flow::version) begins this way.
    pub version: Option<String>,
    /// Runs with any of these statuses, if any are given.
    pub statuses: Vec<Status>,
    /// Runs with this reason.
    pub reason: Option<Reason>,
    /// Runs that are approved, or that are not.
    pub approved: Option<bool>,
    /// Runs that started at or after this.
    pub since: Option<Timestamp>,
    /// Runs that started before this.
    pub before: Option<Timestamp>,
    /// Only this many, the newest.
    pub limit: Option<u32>,
}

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
                filter.rows(connection)?.iter().map(|row| row.result(connection, &owners)).collect()
            })
            .await
    }

    /// How many runs match.
    pub async fn count(&self, filter: Filter) -> Result<usize, JournalError> {
        let database = self.current(filter.id.as_deref()).await?;
        database.read(move |connection| Ok(filter.rows(connection)?.len())).await
    }

    /// The runs that match and are [`interrupted`](RunResult::interrupted), oldest first.
    pub async fn interrupted(&self, filter: Filter) -> Result<Vec<Interrupted>, JournalError> {
        let database = self.database().await?;
        let owners = database.owners.clone();
        let read = database.read(move |connection| {
            let mut runs = Vec::new();
            for row in (Filter { statuses: vec![Status::Running], ..filter }).rows(connection)? {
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
    pub async fn inputs(&self, run: &str) -> Result<Map<String, serde_json::Value>, JournalError> {
        let (database, run) = (self.current(Some(run)).await?, run.to_owned());
        database.read(move |connection| read_inputs(connection, find(connection, &run)?.key)).await
    }

    /// A run's own copy of its flow. `run` is as for [`result`](Self::result).
    pub async fn flow_of(&self, run: &str) -> Result<Source, JournalError> {
        let (database, run) = (self.current(Some(run)).await?, run.to_owned());
        database.read(move |connection| source_of(connection, find(connection, &run)?.flow)).await
    }

    /// Deletes the runs that match, but none that is at work, and returns how many. The space goes
    /// back to the system.
    pub async fn prune(&self, filter: Filter) -> Result<usize, JournalError> {
        let database = self.database().await?;
        let listing = filter.clone();
        let keys: Vec<i64> = database
            .read(move |connection| {
                Ok(listing.rows(connection)?.iter().map(|row| row.key).collect())
            })
            .await?;
        let mut deleted = 0;
        for keys in keys.chunks(RUNS_PER_DELETION) {
            let (filter, owners, keys) =
                (filter.clone(), database.owners.clone(), keys[keys.len() - 1]..=keys[0]);
            deleted += database
                .write(move |connection| delete(connection, &filter, &keys, &owners))
                .await?;
        }
        let tidy = "DELETE FROM flows WHERE key NOT IN (SELECT flow FROM runs)";
        database.write(move |connection| Ok(connection.execute(tidy, [])?)).await?;
        Ok(deleted)
    }
}

/// The filter is applied again here, since a run may have been resumed since it was listed.
fn delete(
    connection: &Connection,
    filter: &Filter,
    keys: &std::ops::RangeInclusive<i64>,
    owners: &Owners,
) -> Result<usize, Fault> {
    let (condition, values) = filter.condition();
    let mut deleted = 0;
    for row in select(
        connection,
        &format!("{condition} AND key BETWEEN {} AND {}", keys.start(), keys.end()),
        None,
        values,
    )? {
        if !owners.is_at_work(row.owner.as_deref(), &row.header.id)? {
            connection.prepare_cached("DELETE FROM records WHERE run = ?")?.execute([row.key])?;
            deleted +=
                connection.prepare_cached("DELETE FROM runs WHERE key = ?")?.execute([row.key])?;
        }
    }
    // It frees a page for each row that it returns.
    connection.pragma_query(None, "incremental_vacuum", |_| Ok(()))?;
    Ok(deleted)
}

impl Filter {
    fn rows(&self, connection: &Connection) -> Result<Vec<RunRow>, Fault> {
        let (condition, values) = self.condition();
        select(connection, &condition, self.limit, values)
    }

    pub(super) fn condition(&self) -> (String, Vec<Value>) {
        let time = |time: Timestamp| nanoseconds(time).into();
        let clauses = [
            ("id = ?", self.id.clone().map(Value::from)),
            ("host = ?", self.host.clone().map(Value::from)),
            ("name = ?", self.flow.clone().map(Value::from)),
            (OF_VERSION, self.version.clone().map(Value::from)),
            ("reason = ?", self.reason.map(|reason| reason.to_string().into())),
            ("approved = ?", self.approved.map(Value::from)),
            ("started >= ?", self.since.map(time)),
            ("started < ?", self.before.map(time)),
        ];
        let (mut clauses, mut values): (Vec<&str>, Vec<Value>) =
            clauses.into_iter().filter_map(|(clause, value)| Some((clause, value?))).unzip();
        let statuses = format!("status IN ({})", vec!["?"; self.statuses.len()].join(", "));
        clauses.push(if self.statuses.is_empty() { "TRUE" } else { &statuses });
        values.extend(self.statuses.iter().map(|status| Value::from(status.to_string())));
        (clauses.join(" AND "), values)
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
        last if last == "last" => select(connection, "TRUE", Some(1), Vec::new())?,
        prefix if prefix.is_empty() => Vec::new(),
        prefix => select(
            connection,
            "key IN (SELECT key FROM runs WHERE id >= ?1 AND id < ?1 || '~' LIMIT 2)",
            None,
            vec![prefix.into()],
        )?,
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

pub(super) fn select(
    connection: &Connection,
    condition: &str,
    limit: Option<u32>,
    values: Vec<Value>,
) -> Result<Vec<RunRow>, Fault> {
    let limit = limit.map_or(-1, i64::from);
    let sql = format!(
        "SELECT key, id, name, started, flow, owner, status = 'running', tries \
         FROM runs WHERE {condition} ORDER BY key DESC LIMIT {limit}"
    );
    let mut statement = connection.prepare_cached(&sql)?;
    let rows = statement.query_and_then(params_from_iter(values), |row| {
        let header = Header {
            id: row.get(1)?,
            name: row.get(2)?,
            started: Timestamp::from_nanosecond(row.get::<_, i64>(3)?.into())?,
        };
        let (is_running, tries) = (row.get(6)?, row.get(7)?);
        Ok(RunRow {
            key: row.get(0)?,
            header,
            flow: row.get(4)?,
            owner: row.get(5)?,
            is_running,
            tries,
        })
    });
    rows?.collect()
}
