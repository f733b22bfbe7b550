//! A run's records, as pages are read and written.

use std::collections::BTreeSet;
use std::sync::Arc;

use jiff::Timestamp;

use super::{Charter, Errand, Mark, Page};
use crate::journal::{Record, Scroll, random_id};
use crate::machine::{Input, TaskId};
use crate::{Event, JournalError, RunResult, Status};

pub(super) struct Transcript {
    pub charter: Arc<Charter>,
    pub scroll: Scroll,
    pub records: Vec<Record>,
    /// The tasks whose errands are out.
    pub out: BTreeSet<TaskId>,
    stamps: BTreeSet<Arc<str>>,
    /// How many of the records are on pages.
    paged: u32,
}

impl Transcript {
    pub(super) fn new(charter: Arc<Charter>) -> Self {
        Self {
            charter,
            scroll: Scroll::default(),
            records: Vec::new(),
            out: BTreeSet::new(),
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
        if let Input::Done { task, .. } = &record.input {
            self.out.remove(task);
        }
        if record.stop().is_some() {
            self.out.clear();
        }
        self.records.push(record);
    }

    /// Adds a record that fails the run with no word from its machine.
    pub(super) fn halt(&mut self, at: Timestamp, error: String, flow_at_fault: bool) {
        let (status, error, questions) = (Status::Failed, Some(error), Vec::new());
        let result = RunResult { status, error, flow_at_fault, questions, ..self.result() };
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
        };
        self.turn(&page);
        Ok(page)
    }

    fn turn(&mut self, page: &Page) {
        self.out.extend(page.errands.iter().map(|errand| errand.task));
        self.stamps.insert(page.stamp.clone());
        self.paged = page.mark().records;
    }
}
