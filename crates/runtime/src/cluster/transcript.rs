//! A run's records, as pages are read and written.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;
use redraft_agents::ModelErrorKind;

use super::grant::Grant;
use super::{Charter, Errand, Mark, Page};
use crate::effect::Allowance;
use crate::journal::{Record, Scroll, random_id};
use crate::machine::{Input, Spend, TaskId};
use crate::{Event, JournalError, RunResult, Status};

pub(super) struct Transcript {
    pub charter: Arc<Charter>,
    pub scroll: Scroll,
    pub records: Vec<Record>,
    /// The errands that are out.
    pub out: BTreeMap<TaskId, Errand>,
    pub stretch: Stretch,
    stamps: BTreeSet<Arc<str>>,
    /// How many of the records are on pages.
    paged: u32,
}

/// The work since the run was last started or resumed.
#[derive(Default)]
pub(super) struct Stretch {
    /// The number of the record that began it.
    pub order: usize,
    pub allowance: Option<Allowance>,
    pub spent: Spend,
    /// Whether the allowance had too little for a call.
    pub fell_short: bool,
}

/// What would have to change for a halted run to go on.
#[derive(Clone, Copy)]
pub(super) enum Blame {
    Flow,
    Worker,
    Nobody,
}

/// Whether a node wrote it, and so a worker has yet to take it up.
pub(super) fn is_order(record: &Record) -> bool {
    matches!(record.input, Input::Start { .. } | Input::Resume(_))
}

impl Transcript {
    pub(super) fn new(charter: Arc<Charter>) -> Self {
        Self {
            charter,
            scroll: Scroll::default(),
            records: Vec::new(),
            out: BTreeMap::new(),
            stretch: Stretch::default(),
            stamps: BTreeSet::new(),
            paged: 0,
        }
    }

    pub(super) fn id(&self) -> &Arc<str> {
        &self.charter.header.id
    }

    pub(super) fn len(&self) -> u32 {
        self.paged
    }

    pub(super) fn has(&self, mark: &Mark) -> bool {
        self.stamps.contains(&mark.stamp)
    }

    pub(super) fn status(&self) -> Status {
        self.records.last().and_then(Record::stop).map_or(Status::Running, |(status, ..)| status)
    }

    pub(super) fn is_stopped(&self) -> bool {
        self.status() != Status::Running
    }

    /// Whether it has stopped for want of room in its batch's budget.
    pub(super) fn needs_allowance(&self) -> bool {
        self.stretch.fell_short
            && self.status() == Status::Escalated
            && self.result().spent_budget.is_some()
    }

    pub(super) fn result(&self) -> RunResult {
        self.result_after(self.records.len())
    }

    pub(super) fn result_after(&self, records: usize) -> RunResult {
        Scroll::result(&self.charter.header, &self.records[..records])
    }

    pub(super) fn read(&mut self, page: &Page) -> Result<(), JournalError> {
        for line in &page.lines {
            let record = self.scroll.read(line)?;
            self.push(record);
        }
        self.turn(page);
        Ok(())
    }

    /// Adds a record, for the next page.
    pub(super) fn push(&mut self, record: Record) {
        if is_order(&record) {
            self.stretch = Stretch { order: self.records.len(), ..Stretch::default() };
        } else if let Input::Done { task, .. } = &record.input {
            self.out.remove(task);
        }
        self.stretch.spent = self.stretch.spent + record.charge().unwrap_or_default();
        if record.stop().is_some() {
            self.out.clear();
        }
        self.records.push(record);
    }

    /// Adds a record that fails the run with no word from its machine.
    pub(super) fn halt(&mut self, at: Timestamp, error: String, blame: Blame) {
        let flow_at_fault = matches!(blame, Blame::Flow);
        let error_kind = matches!(blame, Blame::Worker).then_some(ModelErrorKind::Setup);
        let (status, error, questions) = (Status::Failed, Some(error), Vec::new());
        let result =
            RunResult { status, error, error_kind, flow_at_fault, questions, ..self.result() };
        let events = vec![Event::RunStopped { result: Box::new(result) }];
        let record = self.scroll.prompts.record(at, Input::Idled, events, &[], None);
        self.push(record);
    }

    /// The page of the records that were added since the last.
    pub(super) fn write(&mut self, errands: Vec<Errand>) -> Result<Page, JournalError> {
        let records = &self.records[self.paged as usize..];
        let lines = records.iter().map(|record| self.scroll.write(record));
        let page = Page {
            charter: (self.paged == 0).then(|| self.charter.clone()),
            first: self.paged,
            stamp: random_id(),
            lines: lines.collect::<Result<_, _>>()?,
            stop: records.last().and_then(Record::stop),
            errands,
            allowance: None,
            leaves_reports: false,
        };
        self.turn(&page);
        Ok(page)
    }

    fn turn(&mut self, page: &Page) {
        self.out.extend(page.errands.iter().map(|errand| (errand.task, errand.clone())));
        self.stretch.allowance = page.allowance.or(self.stretch.allowance);
        self.stretch.fell_short |=
            page.errands.iter().filter_map(|it| it.grant).any(Grant::is_short);
        self.stamps.insert(page.stamp.clone());
        self.paged = page.mark().records;
    }
}
