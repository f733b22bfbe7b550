//! The tables of a journal that mirrors a cluster's runs.

use std::sync::Arc;

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, params};

use super::database::Fault;
use super::owner::CLUSTER;
use super::query::nanoseconds;
use super::scroll::Line;
use super::writer::{insert_rows, set_status};
use super::{Journal, JournalError, StoredFlow};
use crate::Status;
use crate::cluster::{Charter, Page};

/// Only a mirror has it, so it is no part of the format.
const PROGRESS: &str = "CREATE TABLE IF NOT EXISTS mirror (closed INTEGER NOT NULL) STRICT";

impl Journal {
    /// How many records of this run it has, and the status after them.
    pub(crate) async fn copied(&self, run: &str) -> Result<Option<(u32, Status)>, JournalError> {
        let run = run.to_owned();
        let read = move |connection: &Connection| {
            let Some((_, records, status)) = find(connection, &run)? else { return Ok(None) };
            Ok(Some((records, serde_json::from_value(status.into())?)))
        };
        self.database().await?.read(read).await
    }

    /// Adds those of `pages` that follow what it has. Any number of processes may do so at once.
    pub(crate) async fn copy(
        &self,
        charter: Arc<Charter>,
        pages: Vec<Page>,
    ) -> Result<(), JournalError> {
        let write = move |connection: &Connection| {
            let (key, mut records) = match find(connection, &charter.header.id)? {
                Some((key, records, _)) => (key, records),
                None => (insert_run(connection, &charter)?, 0),
            };
            for page in pages {
                if page.first != records {
                    continue;
                }
                let rows = page.lines.iter().map(Line::to_row);
                records = insert_rows(connection, key, records, rows)?;
                connection
                    .prepare_cached("UPDATE runs SET owner = ? WHERE key = ?")?
                    .execute((CLUSTER, key))?;
                set_status(connection, key, page.stop.unwrap_or((Status::Running, None, false)))?;
            }
            Ok(())
        };
        self.database().await?.write(write).await
    }

    /// Notes that nothing is at work on a run.
    pub(crate) async fn disown(&self, run: &str) -> Result<(), JournalError> {
        let (sql, run) = ("UPDATE runs SET owner = NULL WHERE id = ?", run.to_owned());
        let write = move |connection: &Connection| Ok(connection.execute(sql, [run]).map(drop)?);
        self.database().await?.write(write).await
    }

    /// The time up to which closed runs are copied, and the runs that were at work when last seen.
    pub(crate) async fn loose_ends(&self) -> Result<(Timestamp, Vec<String>), JournalError> {
        let write = |connection: &Connection| {
            connection.execute(PROGRESS, [])?;
            let sql = "SELECT ifnull(max(closed), 0) FROM mirror";
            let closed: i64 = connection.query_row(sql, [], |row| row.get(0))?;
            let mut running =
                connection.prepare("SELECT id FROM runs WHERE status = 'running' AND owner = ?")?;
            let running = running.query_map([CLUSTER], |row| row.get(0))?;
            Ok((Timestamp::from_nanosecond(closed.into())?, running.collect::<Result<_, _>>()?))
        };
        self.database().await?.write(write).await
    }

    pub(crate) async fn note_copied_until(&self, closed: Timestamp) -> Result<(), JournalError> {
        let write = move |connection: &Connection| {
            let sql = "REPLACE INTO mirror (rowid, closed) VALUES (1, ?)";
            Ok(connection.execute(sql, [nanoseconds(closed)]).map(drop)?)
        };
        self.database().await?.write(write).await
    }
}

/// A run's key, its count of records and its status.
fn find(connection: &Connection, run: &str) -> rusqlite::Result<Option<(i64, u32, String)>> {
    let sql = "SELECT key, (SELECT ifnull(max(number) + 1, 0) FROM records WHERE run = key), status
        FROM runs WHERE id = ?";
    connection.prepare_cached(sql)?.query_row([run], |row| row.try_into()).optional()
}

fn insert_run(connection: &Connection, charter: &Charter) -> Result<i64, Fault> {
    let Charter { header, source, batch, host } = charter;
    // Runs are listed by their keys, and are not copied in the order that they started.
    let mut key = header.started.as_microsecond();
    while connection.prepare_cached("SELECT 1 FROM runs WHERE key = ?")?.exists([key])? {
        key += 1;
    }
    let sql = "INSERT INTO runs (key, id, name, flow, started, status, batch, host)
        VALUES (?, ?, ?, ?, ?, 'running', ?, ?)";
    let (flow, started) =
        (StoredFlow::new(source).insert(connection)?, nanoseconds(header.started));
    let values = params![key, header.id, header.name, flow, started, batch, host];
    Ok(connection.prepare_cached(sql)?.insert(values)?)
}
