//! Deleting runs.

use rusqlite::Connection;

use super::database::Fault;
use super::filter::Clause;
use super::owner::Owners;
use super::query::select;
use super::{Filter, Journal, JournalError};

/// Short transactions, so that pruning does not hold up runs that are at work.
const RUNS_PER_DELETION: usize = 200;

impl Journal {
    /// Deletes the runs that match, but none that is at work, and returns how many. The space goes
    /// back to the system.
    pub async fn prune(&self, filter: Filter) -> Result<usize, JournalError> {
        let database = self.database().await?;
        let clause = filter.clause();
        let list = move |connection: &Connection| {
            Ok(select(connection, clause)?.iter().map(|row| row.key).collect())
        };
        let keys: Vec<i64> = database.read(list).await?;
        let mut deleted = 0;
        for keys in keys.chunks(RUNS_PER_DELETION) {
            // The filter is applied again, since a run may have been resumed since it was listed.
            let clause = filter.clause().between(keys[keys.len() - 1]..=keys[0]);
            let (clause, owners) = (Clause { limit: None, ..clause }, database.owners.clone());
            deleted +=
                database.write(move |connection| delete(connection, clause, &owners)).await?;
        }
        let tidy = "DELETE FROM flows WHERE key NOT IN (SELECT flow FROM runs)";
        database.write(move |connection| Ok(connection.execute(tidy, [])?)).await?;
        Ok(deleted)
    }
}

fn delete(connection: &Connection, clause: Clause, owners: &Owners) -> Result<usize, Fault> {
    let mut deleted = 0;
    for row in select(connection, clause)? {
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
