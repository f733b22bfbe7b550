//! The checked rows, and then their results, on disk.

use anyhow::{Context, Result};
use rusqlite::Connection;
use serde_json::Value;
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};

use super::read::Cell;

const TABLES: &str = "
    CREATE TABLE rows (number INTEGER PRIMARY KEY, fault TEXT, key TEXT, inputs TEXT, cells TEXT);
    CREATE TABLE seen (inputs BLOB PRIMARY KEY, times INTEGER) WITHOUT ROWID;
    CREATE TABLE results (number INTEGER PRIMARY KEY, bytes BLOB)";

const NO_ROOM: &str = "cannot write a temporary file; set TMPDIR to a folder with room";

pub(crate) struct Spool {
    database: Connection,
    pub rows: u32,
    pub bad_rows: u32,
}

pub(super) struct Row {
    /// From 1.
    pub number: u32,
    pub fault: Option<String>,
    /// Its inputs, and its place among the rows with the same inputs.
    pub key: String,
    pub inputs: Value,
    /// Each as JSON, with the number of its column.
    pub cells: Vec<(usize, Box<RawValue>)>,
}

/// A database that spills from a small cache to a nameless file, which not even a kill leaves behind.
pub(super) fn scratch(tables: &str) -> Result<Connection> {
    let database = Connection::open("")?;
    database.execute_batch("PRAGMA journal_mode = OFF; PRAGMA cache_size = -512; BEGIN")?;
    database.execute_batch(tables)?;
    Ok(database)
}

impl Spool {
    pub(super) fn new() -> Result<Self> {
        Ok(Self { database: scratch(TABLES)?, rows: 0, bad_rows: 0 })
    }

    pub(super) fn add(
        &mut self,
        inputs: Value,
        cells: &[(usize, Cell)],
        fault: Option<&str>,
    ) -> Result<()> {
        let text = inputs.to_string();
        // A bad row takes no place, so mending or deleting it moves no other row's key.
        let key = if fault.is_some() { String::new() } else { self.key(inputs)? };
        self.rows += 1;
        self.bad_rows += u32::from(fault.is_some());
        let mut insert = self.database.prepare_cached("INSERT INTO rows VALUES (?, ?, ?, ?, ?)")?;
        let cells = serde_json::to_string(cells)?;
        insert.execute((self.rows, fault, key, text, cells)).map(drop).context(NO_ROOM)
    }

    fn key(&self, mut inputs: Value) -> Result<String> {
        inputs.sort_all_objects();
        let hash: [u8; 32] = Sha256::digest(inputs.to_string()).into();
        let mut count = self.database.prepare_cached(
            "INSERT INTO seen VALUES (?, 1) ON CONFLICT DO UPDATE SET times = times + 1 RETURNING times",
        )?;
        let place: u32 = count.query_row([hash], |row| row.get(0)).context(NO_ROOM)?;
        Ok(format!("{} {place}", hex::encode(hash)))
    }

    pub(super) fn row(&self, number: u32) -> Result<Row> {
        let sql = "SELECT fault, key, inputs, cells FROM rows WHERE number = ?";
        let (fault, key, inputs, cells): (_, _, String, String) =
            self.database.prepare_cached(sql)?.query_row([number], |row| row.try_into())?;
        let mut inputs = serde_json::Deserializer::from_str(&inputs);
        // Each value was within the limit by itself, but now sits a level deeper.
        inputs.disable_recursion_limit();
        let inputs = serde::Deserialize::deserialize(&mut inputs)?;
        Ok(Row { number, fault, key, inputs, cells: serde_json::from_str(&cells)? })
    }

    pub(super) fn for_each_fault(&self, mut visit: impl FnMut(&str)) -> Result<()> {
        let sql = "SELECT fault FROM rows WHERE fault NOTNULL ORDER BY number";
        for fault in self.database.prepare(sql)?.query_map([], |row| row.get::<_, String>(0))? {
            visit(&fault?);
        }
        Ok(())
    }

    /// Keeps a row as it will stand in the output.
    pub(super) fn add_result(&self, number: u32, bytes: &[u8]) -> Result<()> {
        let mut insert = self.database.prepare_cached("INSERT INTO results VALUES (?, ?)")?;
        insert.execute((number, bytes)).map(drop).context(NO_ROOM)
    }

    /// In the order of the input.
    pub(super) fn for_each_result(&self, mut visit: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let mut select = self.database.prepare("SELECT bytes FROM results ORDER BY number")?;
        let mut results = select.query([])?;
        while let Some(result) = results.next()? {
            visit(result.get_ref(0)?.as_blob()?)?;
        }
        Ok(())
    }
}
