//! Owning a run, and adding to its records.

use std::mem::take;
use std::ops::Add;
use std::sync::Arc;

use redraft_graph::Source;
use rusqlite::{Connection, OptionalExtension, params};

use super::database::{Database, Fault};
use super::owner::{Claim, Owners, process_of};
use super::prompt::LastPrompts;
use super::query::{find, nanoseconds, source_of};
use super::record::read_records;
use super::texts::{Known, Row};
use super::{Header, Journal, JournalError, Record, batch};
use crate::machine::{Input, Spend, sha256};
use crate::{Reason, Status, version_of};

/// A flow's source, ready to be stored once for all of its runs.
pub(crate) struct StoredFlow {
    pub version: Arc<str>,
    sha256: Arc<str>,
    source: String,
}

impl StoredFlow {
    pub(crate) fn new(source: &Source) -> Self {
        let version = version_of(source);
        let source = serde_json::json!(source).to_string();
        Self { version, sha256: sha256(&source), source }
    }

    pub(super) fn insert(&self, connection: &Connection) -> rusqlite::Result<i64> {
        let known = connection
            .prepare_cached("SELECT key FROM flows WHERE sha256 = ?")?
            .query_row([&self.sha256], |row| row.get(0));
        known.optional()?.map_or_else(
            || {
                connection
                    .prepare("INSERT INTO flows (sha256, version, source) VALUES (?, ?, ?)")?
                    .insert((&self.sha256, &self.version, &self.source))
            },
            Ok,
        )
    }
}

/// A run as it was left.
pub(crate) struct Stored {
    pub header: Header,
    pub source: Source,
    pub records: Vec<Record>,
}

/// The one handle that may add to a run.
pub(crate) struct RunWriter {
    database: Arc<Database>,
    row: RunRow,
    records: u32,
    /// How many events the run had when it was taken.
    pub earlier_events: u64,
    known: Known,
    pub prompts: LastPrompts,
    /// Whether its last owner died, and none of its work has come back since.
    is_orphan: bool,
    pending: Pending,
    _claim: Claim,
}

/// The records since the last commit, and what they change besides the run's own list.
#[derive(Default)]
struct Pending {
    rows: Vec<Result<Row, Fault>>,
    charges: Option<Spend>,
    resumes: bool,
    /// Whether the first work has come back since its last owner died.
    recovers: bool,
    stop: Option<(Status, Option<Reason>, bool)>,
}

#[derive(Clone)]
enum RunRow {
    /// It goes in with the first record, so a run is never stored half.
    New {
        header: Arc<Header>,
        flow: Arc<StoredFlow>,
        batch: Option<Arc<str>>,
        host: Option<Arc<str>>,
    },
    Stored(i64),
}

impl Journal {
    pub(crate) async fn create(
        &self,
        header: Header,
        flow: Arc<StoredFlow>,
        batch: Option<Arc<str>>,
        host: Option<Arc<str>>,
    ) -> Result<RunWriter, JournalError> {
        let database = self.database().await?.clone();
        let claim = database.owners.claim(header.id.clone());
        let row = RunRow::New { header: Arc::new(header), flow, batch, host };
        Ok(RunWriter {
            database,
            row,
            records: 0,
            earlier_events: 0,
            known: Known::default(),
            prompts: LastPrompts::default(),
            is_orphan: false,
            pending: Pending::default(),
            _claim: claim,
        })
    }

    /// Takes a run that nobody is at work on.
    pub(crate) async fn take(&self, run: &str) -> Result<(RunWriter, Stored), JournalError> {
        let database = self.database().await?.clone();
        let (owners, run) = (database.owners.clone(), run.to_owned());
        let take = database.write(move |connection| {
            let row = find(connection, &run)?;
            if owners.is_at_work(row.owner.as_deref(), &row.header.id)? {
                let process = process_of(row.owner.as_deref().unwrap_or_default()).to_owned();
                return Err(Fault::Refused(JournalError::Owned {
                    id: row.header.id.to_string(),
                    process,
                }));
            }
            let sql =
                "UPDATE runs SET owner = ?, tries = iif(owner IS NULL, 0, tries) WHERE key = ?";
            connection.execute(sql, (owners.name()?, row.key))?;
            Ok((owners.claim(row.header.id.clone()), row))
        });
        let (claim, row) = take.await?;
        let read = database.read(move |connection| {
            let (records, table) = read_records(connection, row.key)?;
            Ok((source_of(connection, row.flow)?, records, table.known()))
        });
        let (source, records, known): (_, Vec<Record>, _) = read.await?;
        let mut prompts = LastPrompts::default();
        for prompt in records.iter().flat_map(|record| &record.prompts) {
            prompts.lengthen(prompt);
        }
        let count = records.len().try_into().unwrap_or(u32::MAX);
        let writer = RunWriter {
            database,
            row: RunRow::Stored(row.key),
            records: count,
            earlier_events: records.iter().map(|record| record.events.len() as u64).sum(),
            known,
            prompts,
            is_orphan: row.owner.is_some(),
            pending: Pending::default(),
            _claim: claim,
        };
        Ok((writer, Stored { header: row.header, source, records }))
    }
}

impl RunWriter {
    /// Puts a record into the next commit.
    pub(crate) fn add(&mut self, record: &Record) {
        let pending = &mut self.pending;
        pending.rows.push(self.known.row(record));
        pending.charges = pending.charges.into_iter().chain(record.charge()).reduce(Add::add);
        pending.resumes |= matches!(record.input, Input::Resume(_));
        pending.recovers |= matches!(record.input, Input::Done { .. }) && take(&mut self.is_orphan);
        pending.stop = record.stop();
    }

    /// Returns once the records are on disk. A record that stops the run also gives it up.
    pub(crate) async fn commit(&mut self) -> Result<(), JournalError> {
        let Pending { rows, charges, resumes, recovers, stop } = take(&mut self.pending);
        // A fault within a commit would fail every run that shares it.
        let rows: Result<Vec<Row>, _> = rows.into_iter().collect();
        let rows = rows.map_err(|fault| fault.at(&self.database.place))?;
        let (run, owners, first) = (self.row.clone(), self.database.owners.clone(), self.records);
        let write = self.database.write(move |connection| {
            let key = match run {
                RunRow::New { header, flow, batch, host } => insert_run(
                    connection,
                    &header,
                    &flow,
                    batch.as_deref(),
                    host.as_deref(),
                    &owners,
                )?,
                RunRow::Stored(key) if resumes => {
                    set_status(connection, key, (Status::Running, None, false))?
                }
                RunRow::Stored(key) => key,
            };
            let number = insert_rows(connection, key, first, rows)?;
            charges.map(|spend| batch::charge(connection, key, spend)).transpose()?;
            stop.map(|stop| set_status(connection, key, stop)).transpose()?;
            if recovers {
                connection.execute("UPDATE runs SET tries = 0 WHERE key = ?", [key])?;
            }
            Ok((key, number))
        });
        let (key, records) = write.await?;
        (self.row, self.records) = (RunRow::Stored(key), records);
        Ok(())
    }

    /// Counts a [try](super::Interrupted::tries), before work that may be what the last owner died of.
    pub(crate) async fn count_try(&self) {
        if let (true, &RunRow::Stored(key)) = (self.is_orphan, &self.row) {
            let sql = "UPDATE runs SET tries = tries + 1 WHERE key = ?";
            let write = self.database.write(move |connection| Ok(connection.execute(sql, [key])?));
            // A journal that cannot be written fails the run at its next record.
            let _ = Box::pin(write).await;
        }
    }

    /// Gives the run up as it was found.
    pub(crate) async fn release(self) -> Result<(), JournalError> {
        let RunRow::Stored(key) = self.row else { return Ok(()) };
        self.database
            .write(move |connection| {
                Ok(connection
                    .execute("UPDATE runs SET owner = NULL WHERE key = ?", [key])
                    .map(drop)?)
            })
            .await
    }
}

fn insert_run(
    connection: &Connection,
    header: &Header,
    flow: &StoredFlow,
    batch: Option<&str>,
    host: Option<&str>,
    owners: &Owners,
) -> Result<i64, Fault> {
    if connection.prepare_cached("SELECT 1 FROM runs WHERE id = ?")?.exists([&header.id])? {
        return Err(Fault::Refused(JournalError::Exists { id: header.id.to_string() }));
    }
    let mut insert = connection.prepare_cached("INSERT INTO runs (id, name, flow, started, status, owner, batch, host) VALUES (?, ?, ?, ?, 'running', ?, ?, ?)")?;
    Ok(insert.insert(params![
        header.id,
        header.name,
        flow.insert(connection)?,
        nanoseconds(header.started),
        owners.name()?,
        batch,
        host
    ])?)
}

/// Numbers the rows from `first`, and returns the number of the next.
pub(super) fn insert_rows(
    connection: &Connection,
    run: i64,
    first: u32,
    rows: impl IntoIterator<Item = Row>,
) -> Result<u32, Fault> {
    let sql = "INSERT INTO records (run, number, body, texts) VALUES (?, ?, ?, ?)";
    let (mut insert, mut number) = (connection.prepare_cached(sql)?, first);
    for Row { body, texts } in rows {
        insert.execute((run, number, body, texts))?;
        number += 1;
    }
    Ok(number)
}

pub(super) fn set_status(
    connection: &Connection,
    key: i64,
    (status, reason, approved): (Status, Option<Reason>, bool),
) -> Result<i64, Fault> {
    let sql = "UPDATE runs SET status = ?1, reason = ?2, approved = ?3, owner = iif(?1 = 'running', owner, NULL) WHERE key = ?4";
    connection.prepare_cached(sql)?.execute((
        status.to_string(),
        reason.map(|reason| reason.to_string()),
        approved,
        key,
    ))?;
    Ok(key)
}
