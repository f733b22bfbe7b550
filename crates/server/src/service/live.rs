//! A run that this process has in hand, and the one log that all of its followers read.
//!
//! A follower holds only its place in the log, so a slow one costs nothing and delays nobody.

use redraft_runtime::{Canceller, Event, RunResult};
use tokio::sync::watch;

/// An event, and its number if it is stored.
pub(crate) type Numbered = (Option<u64>, Event);

pub(super) struct Live {
    pub log: watch::Sender<Log>,
    pub result: watch::Receiver<Option<RunResult>>,
    pub canceller: Canceller,
}

/// The events since the run started or resumed.
#[derive(Default)]
pub(super) struct Log {
    pub entries: Vec<Numbered>,
    pub is_closed: bool,
}

impl Log {
    /// Text joins the entry before it where it can, so the log is little larger than the answers.
    pub(super) fn push(&mut self, entry: Numbered) {
        if let (_, Event::Delta { step, attempt, text }) = &entry
            && let Some((_, Event::Delta { step: of, attempt: during, text: so_far })) =
                self.entries.last_mut()
            && (step, attempt) == (&*of, &*during)
        {
            so_far.push_str(text);
        } else {
            self.entries.push(entry);
        }
    }
}

/// A follower's place in a [`Log`].
pub(super) struct Cursor {
    log: watch::Receiver<Log>,
    index: usize,
    /// How much of that entry's text it has had.
    bytes: usize,
}

impl Cursor {
    /// Begins behind the stored event numbered `after`, or at the start if the log begins later.
    pub(super) fn new(log: watch::Receiver<Log>, after: u64) -> Self {
        let is_seen = |(number, _): &Numbered| number.is_some_and(|number| number <= after);
        let index = log.borrow().entries.iter().rposition(is_seen).map_or(0, |seen| seen + 1);
        Self { log, index, bytes: 0 }
    }

    /// How many stored events came before the log's first.
    pub(super) fn earlier_events(&self) -> Option<u64> {
        self.log.borrow().entries.first()?.0.map(|first| first - 1)
    }

    pub(super) async fn next(&mut self) -> Option<Numbered> {
        loop {
            {
                let log = self.log.borrow_and_update();
                while let Some(entry) = log.entries.get(self.index) {
                    let (_, Event::Delta { step, attempt, text }) = entry else {
                        self.index += 1;
                        return Some(entry.clone());
                    };
                    if self.bytes < text.len() {
                        let text =
                            text[std::mem::replace(&mut self.bytes, text.len())..].to_owned();
                        return Some((
                            None,
                            Event::Delta { step: step.clone(), attempt: *attempt, text },
                        ));
                    }
                    // The last entry may yet grow.
                    if self.index + 1 == log.entries.len() {
                        break;
                    }
                    (self.index, self.bytes) = (self.index + 1, 0);
                }
                if log.is_closed {
                    return None;
                }
            }
            self.log.changed().await.ok()?;
        }
    }
}
