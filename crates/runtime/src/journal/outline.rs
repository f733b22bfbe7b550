//! Reads many runs quickly: only the names and numbers in their events, and none of their texts.

use std::borrow::Cow;
use std::cell::LazyCell;

use jiff::Timestamp;
use redraft_agents::Action;
use redraft_graph::Source;
use rusqlite::{Connection, Row, params_from_iter};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use super::database::Fault;
use super::query::source_of;
use super::record::{each_row, read_record};
use super::texts::{Table, is_marked};
use super::{Filter, Journal, JournalError};
use crate::{Ending, Event, RunResult, Usage};

const COLUMNS: &str =
    "key, flow, (SELECT version FROM flows WHERE key = flow), started, status, reason, approved";

/// A run's row.
pub(crate) struct Outline<'a> {
    pub version: &'a str,
    pub started: Timestamp,
    pub ending: Ending,
}

/// What is kept of an [`Event`](crate::Event).
pub(crate) enum Beat<'a> {
    Started { step: &'a str, visit: u32 },
    Called { step: &'a str, usage: Usage },
    Judged { step: &'a str, action: Action, score: Option<u8>, failed: Vec<&'a str> },
    Finished { step: &'a str, millis: u64 },
    Stopped { millis: u64 },
}

/// Is told of each run, newest first.
pub(crate) trait Reader: Send + 'static {
    /// Whether it has been told the flow of this version.
    fn knows(&self, version: &str) -> bool;
    fn flow(&mut self, version: &str, source: Source);
    fn begin(&mut self, run: &Outline<'_>);
    fn beat(&mut self, beat: Beat<'_>);
    fn end(&mut self, run: &Outline<'_>);
}

impl Journal {
    pub(crate) async fn outline<R: Reader>(
        &self,
        filter: Filter,
        mut reader: R,
    ) -> Result<R, JournalError> {
        let read = move |connection: &Connection| {
            let clause = filter.clause();
            let mut runs = connection.prepare(&clause.sql(COLUMNS))?;
            let mut runs = runs.query(params_from_iter(clause.values))?;
            while let Some(run) = runs.next()? {
                read_run(connection, run, &mut reader)?;
            }
            Ok(reader)
        };
        self.current(None).await?.read(read).await
    }
}

fn read_run(connection: &Connection, row: &Row<'_>, reader: &mut impl Reader) -> Result<(), Fault> {
    let run = Outline {
        version: row.get_ref(2)?.as_str()?,
        started: Timestamp::from_nanosecond(row.get::<_, i64>(3)?.into())?,
        ending: Ending::new(word(row, 4)?, word(row, 5)?, row.get(6)?),
    };
    if !reader.knows(run.version) {
        reader.flow(run.version, source_of(connection, row.get(1)?)?);
    }
    reader.begin(&run);
    read_beats(connection, row.get(0)?, reader)?;
    reader.end(&run);
    Ok(())
}

fn read_beats(connection: &Connection, run: i64, reader: &mut impl Reader) -> Result<(), Fault> {
    let mut bodies =
        connection.prepare_cached("SELECT body FROM records WHERE run = ? ORDER BY number")?;
    let mut bodies = bodies.query([run])?;
    // Only a very long name is among the texts, so they are seldom read at all.
    let table = LazyCell::new(|| read_table(connection, run));
    while let Some(body) = bodies.next()? {
        for mut event in serde_json::from_str::<Body<'_>>(body.get_ref(0)?.as_str()?)?.events {
            let names = event.failed.iter_mut().chain([&mut event.step]);
            for name in names.filter(|name| is_marked(name)) {
                *name = table.as_ref().map_err(Fault::clone)?.text(name)?.to_owned().into();
            }
            event.beat().into_iter().for_each(|beat| reader.beat(beat));
        }
    }
    Ok(())
}

fn read_table(connection: &Connection, run: i64) -> Result<Table, Fault> {
    let mut table = Table::default();
    each_row(connection, run, |_, texts| table.add(texts).map(drop))?;
    Ok(table)
}

/// The result of a run whose last record stops it. Of the records before, it needs only the path.
pub(super) fn stopped_result(
    connection: &Connection,
    run: i64,
) -> Result<Option<RunResult>, Fault> {
    let (mut table, mut path, mut last) = (Table::default(), Vec::new(), String::new());
    each_row(connection, run, |body, texts| {
        table.add(texts)?;
        for event in serde_json::from_str::<Body<'_>>(body)?.events {
            if event.r#type == "step_finished" {
                path.push(table.text(&event.step)?.into());
            }
        }
        body.clone_into(&mut last);
        Ok(())
    })?;
    if last.is_empty() {
        return Ok(None);
    }
    Ok(match read_record(&last, &[], &mut table)?.events.pop() {
        Some(Event::RunStopped { result }) => Some(RunResult { path, ..*result }),
        _ => None,
    })
}

fn word<T: DeserializeOwned>(row: &Row<'_>, column: usize) -> Result<T, Fault> {
    Ok(serde_json::from_value(row.get_ref(column)?.as_str_or_null()?.into())?)
}

#[derive(Deserialize)]
struct Body<'a> {
    #[serde(borrow)]
    events: Vec<Fields<'a>>,
}

/// The fields of every kind of event together, since serde would copy all of a tagged enum first.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Fields<'a> {
    r#type: &'a str,
    #[serde(borrow)]
    step: Cow<'a, str>,
    visit: u32,
    usage: Option<Usage>,
    millis: u64,
    action: Option<Action>,
    score: Option<u8>,
    failed: Vec<Cow<'a, str>>,
    repeated: bool,
    result: Option<&'a RawValue>,
}

impl Fields<'_> {
    fn beat(&self) -> Option<Beat<'_>> {
        let step = &*self.step;
        Some(match self.r#type {
            "step_started" => Beat::Started { step, visit: self.visit },
            "call_finished" => Beat::Called { step, usage: self.usage? },
            "call_abandoned" => Beat::Called { step, usage: Usage::abandoned() },
            "judged" if !self.repeated => Beat::Judged {
                step,
                action: self.action?,
                score: self.score,
                failed: self.failed.iter().map(|id| &**id).collect(),
            },
            "step_finished" => Beat::Finished { step, millis: self.millis },
            "run_stopped" => {
                let result: Fields<'_> = serde_json::from_str(self.result?.get()).ok()?;
                Beat::Stopped { millis: result.millis }
            }
            _ => return None,
        })
    }
}
