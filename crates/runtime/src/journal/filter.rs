//! Which runs are meant, and the SQL for that.

use std::ops::RangeInclusive;

use jiff::Timestamp;
use rusqlite::types::Value;

use super::query::nanoseconds;
use crate::{Reason, Status};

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

/// A query of the table of runs, less its columns. The newest come first.
pub(super) struct Clause {
    pub condition: String,
    pub values: Vec<Value>,
    pub limit: Option<u32>,
}

impl Clause {
    pub(super) fn between(mut self, keys: RangeInclusive<i64>) -> Self {
        self.condition += " AND key BETWEEN ? AND ?";
        self.values.extend([*keys.start(), *keys.end()].map(Value::from));
        self
    }

    pub(super) fn sql(&self, columns: &str) -> String {
        let (condition, limit) = (&self.condition, self.limit.map_or(-1, i64::from));
        format!("SELECT {columns} FROM runs WHERE {condition} ORDER BY key DESC LIMIT {limit}")
    }
}

impl Filter {
    pub(super) fn clause(&self) -> Clause {
        let time = |time: Timestamp| nanoseconds(time).into();
        let tests = [
            ("id = ?", self.id.clone().map(Value::from)),
            ("host = ?", self.host.clone().map(Value::from)),
            ("name = ?", self.flow.clone().map(Value::from)),
            (OF_VERSION, self.version.clone().map(Value::from)),
            ("reason = ?", self.reason.map(|reason| reason.to_string().into())),
            ("approved = ?", self.approved.map(Value::from)),
            ("started >= ?", self.since.map(time)),
            ("started < ?", self.before.map(time)),
        ];
        let (mut tests, mut values): (Vec<&str>, Vec<Value>) =
            tests.into_iter().filter_map(|(test, value)| Some((test, value?))).unzip();
        let statuses = format!("status IN ({})", vec!["?"; self.statuses.len()].join(", "));
        tests.push(if self.statuses.is_empty() { "TRUE" } else { &statuses });
        values.extend(self.statuses.iter().map(|status| Value::from(status.to_string())));
        Clause { condition: tests.join(" AND "), values, limit: self.limit }
    }
}
