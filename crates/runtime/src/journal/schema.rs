//! The tables, and their version.

use rusqlite::{Connection, TransactionBehavior};

use super::database::Fault;

/// Each entry takes the format from the version of its index to the next. None is ever edited.
const MIGRATIONS: [&str; 2] =
    [FIRST, "ALTER TABLE runs ADD COLUMN tries INTEGER NOT NULL DEFAULT 0"];

const FIRST: &str = "
    CREATE TABLE flows (
        key     INTEGER PRIMARY KEY,
        sha256  TEXT NOT NULL UNIQUE,
        version TEXT NOT NULL,
        source  TEXT NOT NULL
    ) STRICT;

    CREATE TABLE runs (
        key       INTEGER PRIMARY KEY AUTOINCREMENT,
        id        TEXT NOT NULL UNIQUE,
        name      TEXT NOT NULL,
        flow      INTEGER NOT NULL,
        started   INTEGER NOT NULL,
        status    TEXT NOT NULL,
        reason    TEXT,
        approved  INTEGER NOT NULL DEFAULT 0,
        owner     TEXT,
        batch     TEXT,
        host      TEXT
    ) STRICT;
    CREATE INDEX runs_by_name ON runs (name);
    CREATE INDEX runs_by_status ON runs (status);

    -- It keeps its own counts, so that they outlast its runs.
    CREATE TABLE batches (
        name     TEXT PRIMARY KEY,
        id       TEXT NOT NULL UNIQUE,
        version  TEXT NOT NULL,
        owner    TEXT,
        note     TEXT NOT NULL DEFAULT '',
        started  INTEGER NOT NULL DEFAULT 0,
        pruned   INTEGER NOT NULL DEFAULT 0,
        calls    INTEGER NOT NULL DEFAULT 0,
        tokens   INTEGER NOT NULL DEFAULT 0,
        usd      REAL NOT NULL DEFAULT 0
    ) STRICT;
    CREATE TRIGGER count_started AFTER INSERT ON runs BEGIN
        UPDATE batches SET started = started + 1 WHERE id = new.batch;
    END;
    CREATE TRIGGER count_pruned AFTER DELETE ON runs BEGIN
        UPDATE batches SET pruned = pruned + 1 WHERE id = old.batch;
    END;

    -- The long texts come last, so that a reader who has no use for them never pages them in.
    CREATE TABLE records (
        run     INTEGER NOT NULL,
        number  INTEGER NOT NULL,
        body    TEXT NOT NULL,
        texts   BLOB NOT NULL,
        PRIMARY KEY (run, number)
    ) STRICT;
";

#[expect(clippy::cast_possible_truncation, reason = "there are few")]
pub(super) const VERSION: u32 = MIGRATIONS.len() as u32;

/// Marks the file as ours: "RDFT".
const APPLICATION_ID: u32 = 0x5244_4654;

/// Brings a store up to this release's format. One that is not ours to change is left untouched.
pub(super) fn prepare(connection: &mut Connection) -> Result<(), Fault> {
    let pragma = |name| connection.pragma_query_value(None, name, |row| row.get::<_, u32>(0));
    let version = pragma("user_version")?;
    if pragma("application_id")? != APPLICATION_ID && has_tables(connection)? {
        return Err(Fault::Storage("it is another program's database".to_owned()));
    }
    if version > VERSION {
        return Err(Fault::Newer(version));
    }
    // In WAL mode, only FULL syncs at each commit. macOS syncs for real only with `fullfsync`.
    connection.execute_batch(
        "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA journal_size_limit = 16777216",
    )?;
    // A writer comes back only to the last few pages of each table.
    connection.execute_batch("PRAGMA cache_size = -512")?;
    if version == VERSION {
        return Ok(());
    }
    connection.execute_batch("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL")?;
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    for migration in MIGRATIONS.iter().skip(version as usize) {
        transaction.execute_batch(migration)?;
    }
    transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
    transaction.pragma_update(None, "user_version", VERSION)?;
    Ok(transaction.commit()?)
}

fn has_tables(connection: &Connection) -> rusqlite::Result<bool> {
    connection.query_row("SELECT EXISTS (SELECT 1 FROM sqlite_schema)", [], |row| row.get(0))
}
