//! A run that this process has in hand, and the one log that all of its followers read.
//!
//! A follower holds only its place in the log, so a slow one costs nothing and delays nobody.

use std::sync::Arc;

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
    entries: Vec<Entry>,
    pub is_closed: bool,
}

enum Entry {
    Event(Box<Numbered>),
    /// The deltas of one attempt that came in a row.
    Text {
        step: Arc<str>,
        attempt: u32,
        text: Text,
    },
}

enum Text {
    Growing(String),
    /// The draft that it became, which the run holds anyway.
    Shared(Arc<str>),
}

impl Text {
    fn as_str(&self) -> &str {
        match self {
            Self::Growing(text) => text,
            Self::Shared(text) => text,
        }
    }
}

impl Entry {
    fn number(&self) -> Option<u64> {
        if let Self::Event(event) = self { event.0 } else { None }
    }
}

impl Log {
    /// Text joins the entry before it where it can, and is then held once with the run's own copy.
    pub(super) fn push(&mut self, (number, event): Numbered) {
        match (event, self.entries.as_mut_slice()) {
            (
                Event::Delta { step, attempt, text },
                [.., Entry::Text { step: of, attempt: during, text: Text::Growing(so_far) }],
            ) if step == *of && attempt == *during => so_far.push_str(&text),
            (Event::Delta { step, attempt, text }, _) => {
                self.entries.push(Entry::Text { step, attempt, text: Text::Growing(text) });
            }
            (event, earlier) => {
                // The end of the call stands between a draft's text and the draft.
                if let (Event::Drafted { draft, .. }, [.., Entry::Text { text, .. }, _]) =
                    (&event, earlier)
                    && text.as_str() == &**draft.text()
                {
                    *text = Text::Shared(draft.text().clone());
                }
                self.entries.push(Entry::Event(Box::new((number, event))));
            }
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
        let is_seen = |entry: &Entry| entry.number().is_some_and(|number| number <= after);
        let index = log.borrow().entries.iter().rposition(is_seen).map_or(0, |seen| seen + 1);
        Self { log, index, bytes: 0 }
    }

    /// How many stored events came before the log's first.
    pub(super) fn earlier_events(&self) -> Option<u64> {
        self.log.borrow().entries.first()?.number().map(|first| first - 1)
    }

    pub(super) async fn next(&mut self) -> Option<Numbered> {
        loop {
            {
                let log = self.log.borrow_and_update();
                while let Some(entry) = log.entries.get(self.index) {
                    let (step, attempt, text) = match entry {
                        Entry::Text { step, attempt, text } => (step, attempt, text.as_str()),
                        Entry::Event(event) => {
                            self.index += 1;
                            return Some((**event).clone());
                        }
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
