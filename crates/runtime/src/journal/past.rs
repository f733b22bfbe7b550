//! Reads stored runs in full, one at a time, without taking them.

use futures_util::{Stream, stream};
use redraft_graph::Source;
use rusqlite::{Connection, params_from_iter};

use super::database::Fault;
use super::filter::Clause;
use super::query::{find, select, source_of};
use super::record::read_records;
use super::{Filter, Header, Journal, JournalError, Record, history};
use crate::RunResult;

/// The runs that match a filter within a range of keys, so that later runs never join them.
#[derive(Clone)]
pub(crate) struct Selection {
    filter: Filter,
    oldest: i64,
    newest: i64,
}

pub(crate) struct Past {
    pub header: Header,
    /// The key of its stored flow.
    pub flow: i64,
    pub records: Vec<Record>,
}

impl Past {
    pub(crate) fn result(&self) -> RunResult {
        history::result(&self.header, &self.records, false)
    }
}

impl Journal {
    pub(crate) async fn select_one(&self, run: &str) -> Result<Selection, JournalError> {
        let run = run.to_owned();
        let key =
            self.database().await?.read(move |connection| Ok(find(connection, &run)?.key)).await?;
        Ok(Selection { filter: Filter::default(), oldest: key, newest: key })
    }

    pub(crate) async fn select(&self, filter: Filter) -> Result<Selection, JournalError> {
        let read = move |connection: &Connection| {
            let clause = filter.clause();
            let sql = format!(
                "SELECT ifnull(min(key), 1), ifnull(max(key), 0) FROM ({})",
                clause.sql("key")
            );
            let (oldest, newest) =
                connection
                    .query_row(&sql, params_from_iter(clause.values), |row| row.try_into())?;
            Ok(Selection { filter, oldest, newest })
        };
        self.database().await?.read(read).await
    }

    /// Newest first.
    pub(crate) fn pasts(
        &self,
        selection: Selection,
    ) -> impl Stream<Item = Result<Past, JournalError>> + Send {
        stream::try_unfold(selection, move |selection| async move {
            self.database().await?.read(move |connection| selection.split_first(connection)).await
        })
    }

    pub(crate) async fn source(&self, flow: i64) -> Result<Source, JournalError> {
        self.database().await?.read(move |connection| source_of(connection, flow)).await
    }
}

impl Selection {
    fn split_first(self, connection: &Connection) -> Result<Option<(Past, Self)>, Fault> {
        let clause = self.filter.clause().between(self.oldest..=self.newest);
        let Some(row) = select(connection, Clause { limit: Some(1), ..clause })?.pop() else {
            return Ok(None);
        };
        let (records, _) = read_records(connection, row.key)?;
        let past = Past { header: row.header, flow: row.flow, records };
        Ok(Some((past, Self { newest: row.key - 1, ..self })))
    }
}
