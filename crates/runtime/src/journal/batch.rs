//! A batch's row: who has it, and what its runs have spent.

use std::collections::BTreeMap;
use std::sync::Arc;

use rusqlite::{Connection, OptionalExtension, Params};

use super::database::{Database, Fault};
use super::owner::{CLUSTER, Claim, process_of};
use super::record::read_records;
use super::{Journal, JournalError, Record, random_id};
use crate::machine::{Input, Spend};

/// The one handle that may change a batch.
pub(crate) struct BatchRow {
    pub stored: StoredBatch,
    name: Arc<str>,
    /// What its ids begin with. On a cluster, this lets other nodes find it.
    family: String,
    database: Arc<Database>,
    _claim: Claim,
}

pub(crate) struct StoredBatch {
    pub id: Arc<str>,
    pub version: Arc<str>,
    pub note: String,
    pub started: u32,
    pub pruned: u32,
    pub spent: Spend,
    owner: Option<String>,
}

impl Journal {
    pub(crate) async fn take_batch(
        &self,
        name: Arc<str>,
        version: Arc<str>,
    ) -> Result<BatchRow, JournalError> {
        let database = self.database().await?.clone();
        let owners = database.owners.clone();
        let take = database.write(move |connection| {
            let sql = "INSERT INTO batches (name, id, version) VALUES (?1, ?2, ?3)
                ON CONFLICT (name) DO NOTHING";
            connection.execute(sql, (&name, random_id(), &version))?;
            let owner = read(connection, &name)?.owner;
            if owners.is_at_work(owner.as_deref(), &name)? {
                let process = process_of(&owner.unwrap_or_default()).to_owned();
                let name = name.to_string();
                return Err(Fault::Refused(JournalError::BatchOwned { name, process }));
            }
            // A batch with no run is not yet bound to a version.
            let sql = "UPDATE batches SET owner = ?2, version = iif(started, version, ?3)
                WHERE name = ?1";
            connection.execute(sql, (&name, owners.name()?, &version))?;
            Ok((read(connection, &name)?, owners.claim(name.clone()), name))
        });
        let (stored, claim, name) = take.await?;
        Ok(BatchRow { stored, name, family: String::new(), database, _claim: claim })
    }
}

impl BatchRow {
    pub(crate) async fn set_note(&mut self, note: String) -> Result<(), JournalError> {
        self.update("note = ?2", (self.name.clone(), note)).await
    }

    pub(crate) async fn forget_pruned(&mut self) -> Result<(), JournalError> {
        self.update("started = started - pruned, pruned = 0", (self.name.clone(),)).await
    }

    pub(crate) async fn restart(&mut self, version: Arc<str>) -> Result<(), JournalError> {
        let set = "id = ?2, version = ?3, started = 0, pruned = 0, calls = 0, tokens = 0, usd = 0";
        self.update(set, (self.name.clone(), self.new_id(), version)).await
    }

    fn new_id(&self) -> String {
        format!("{}{}", self.family, random_id())
    }

    /// If it has no run, it becomes the latest batch of `family` that some other node has begun.
    pub(crate) async fn join_family(&mut self, family: &str) -> Result<(), JournalError> {
        family.clone_into(&mut self.family);
        if self.stored.started > 0 {
            return Ok(());
        }
        let family = self.family.clone();
        let latest = self.database.read(move |connection| {
            let sql = "SELECT batch
                FROM (SELECT batch FROM runs WHERE instr(batch, ?) = 1 ORDER BY key DESC LIMIT 1)
                WHERE batch NOT IN (SELECT id FROM batches)";
            Ok(connection.query_row(sql, [family], |row| row.get(0)).optional()?)
        });
        let id: String = latest.await?.unwrap_or_else(|| self.new_id());
        let set = "id = ?2, started = (SELECT count(*) FROM runs WHERE batch = ?2)";
        self.update(set, (self.name.clone(), id)).await
    }

    /// Those of its runs that a cluster was last seen to be at work on.
    pub(crate) async fn runs_at_work(&self) -> Result<Vec<String>, JournalError> {
        let id = self.stored.id.clone();
        let read = move |connection: &Connection| {
            let sql = "SELECT id FROM runs WHERE status = 'running' AND owner = ? AND batch = ?";
            let mut runs = connection.prepare(sql)?;
            let runs = runs.query_map((CLUSTER, id), |row| row.get(0))?;
            Ok(runs.collect::<Result<_, _>>()?)
        };
        self.database.read(read).await
    }

    /// What a crash left at stake. The row is charged that only as each run goes on.
    pub(crate) async fn at_stake(&self) -> Result<Spend, JournalError> {
        self.sum("SELECT key FROM runs WHERE status = 'running' AND batch = ?", open_stakes).await
    }

    /// Adds up a figure from the records of each of its runs that `query` selects.
    async fn sum(
        &self,
        query: &'static str,
        figure: fn(&[Record]) -> Spend,
    ) -> Result<Spend, JournalError> {
        let id = self.stored.id.clone();
        let read = move |connection: &Connection| {
            let (mut runs, mut sum) = (connection.prepare(query)?, Spend::default());
            for key in runs.query_map([id], |row| row.get(0))? {
                sum = sum + figure(&read_records(connection, key?)?.0);
            }
            Ok(sum)
        };
        self.database.read(read).await
    }

    /// Adds up what its runs have spent, since records that are copied are charged to no batch.
    pub(crate) async fn recount(&mut self) -> Result<(), JournalError> {
        let all = "SELECT key FROM runs WHERE batch = ?";
        let Spend { calls, tokens, usd } = self.sum(all, charges).await?;
        let [calls, tokens] = [calls, tokens].map(|it| i64::try_from(it).unwrap_or(i64::MAX));
        let set = "calls = ?2, tokens = ?3, usd = ?4";
        self.update(set, (self.name.clone(), calls, tokens, usd)).await
    }

    /// The first of the `values` is the batch's name.
    async fn update(
        &mut self,
        set: &'static str,
        values: impl Params + Send + 'static,
    ) -> Result<(), JournalError> {
        let name = self.name.clone();
        let update = self.database.write(move |connection| {
            connection.execute(&format!("UPDATE batches SET {set} WHERE name = ?1"), values)?;
            read(connection, &name)
        });
        self.stored = update.await?;
        Ok(())
    }
}

fn read(connection: &Connection, name: &str) -> Result<StoredBatch, Fault> {
    let sql = "SELECT id, version, note, started, pruned, calls, tokens, usd, owner
        FROM batches WHERE name = ?";
    let stored = connection.query_row(sql, [name], |row| {
        let count = |column| row.get(column).map(i64::unsigned_abs);
        Ok(StoredBatch {
            id: row.get(0)?,
            version: row.get(1)?,
            note: row.get(2)?,
            started: row.get(3)?,
            pruned: row.get(4)?,
            spent: Spend { calls: count(5)?, tokens: count(6)?, usd: row.get(7)? },
            owner: row.get(8)?,
        })
    });
    Ok(stored?)
}

fn charges(records: &[Record]) -> Spend {
    records.iter().filter_map(Record::charge).sum()
}

/// The stakes of the calls that are still under way after these records.
fn open_stakes(records: &[Record]) -> Spend {
    let mut stakes = BTreeMap::new();
    for record in records {
        match &record.input {
            Input::Staked { task, spend } => drop(stakes.insert(task, *spend)),
            Input::Done { task, .. } => drop(stakes.remove(task)),
            Input::Cancel | Input::Resume(_) => stakes.clear(),
            Input::Start { .. } | Input::Idled => {}
        }
    }
    stakes.into_values().sum()
}

/// Adds to the spend of the run's batch, if it has one.
pub(super) fn charge(connection: &Connection, run: i64, spend: Spend) -> Result<(), Fault> {
    let sql = "UPDATE batches SET calls = calls + ?2, tokens = tokens + ?3, usd = usd + ?4
        WHERE id = (SELECT batch FROM runs WHERE key = ?1)";
    // A provider's wild count must not overflow the sum, and so fail the shared commit.
    let count = |count: u64| u32::try_from(count).unwrap_or(u32::MAX);
    let values = (run, count(spend.calls), count(spend.tokens), spend.usd);
    Ok(connection.prepare_cached(sql)?.execute(values).map(drop)?)
}
