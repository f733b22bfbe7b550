//! Taking up interrupted runs, without letting one that kills its server do so for ever.
//!
//! Nothing says which run a server died of. So the runs that were at work at several deaths in a row
//! are tried one at a time, and only one that goes on dying is left alone.

use futures_util::{StreamExt, stream};
use redraft_runtime::{Error, Event, Interrupted, JournalError};

use super::live::Cursor;
use super::{Continuation, Service, lock};

/// Runs that are taken up together share their commits.
const ADOPTIONS_AT_ONCE: usize = 32;
/// After so many [tries](Interrupted::tries), a run is a suspect.
const TRIES_TOGETHER: u32 = 2;
/// More than a suspect can gather while the real culprit is not yet one.
const MOST_TRIES: u32 = 6;

impl Service {
    pub(super) async fn adopt_interrupted(&self) -> Result<(), JournalError> {
        let interrupted = self.runtime().journal().interrupted(self.filter()).await?;
        let due = lock(&self.0.stuck).due(interrupted);
        let (mut clear, mut suspects) = (Vec::new(), Vec::new());
        for Interrupted { id, tries, .. } in due {
            match tries {
                ..TRIES_TOGETHER => clear.push(id),
                TRIES_TOGETHER..MOST_TRIES => suspects.push(id),
                _ => self.note_stuck(&id, &crashes(tries)),
            }
        }
        let adopt = async |id: String| self.adopt(&id).await;
        stream::iter(clear).for_each_concurrent(ADOPTIONS_AT_ONCE, adopt).await;
        if !suspects.is_empty()
            && let Ok(trial) = self.0.trial.clone().try_lock_owned()
        {
            let service = self.clone();
            self.0.tasks.spawn(async move {
                for id in suspects {
                    service.adopt(&id).await;
                    service.first_result(&id).await;
                }
                drop(trial);
            });
        }
        Ok(())
    }

    async fn adopt(&self, id: &str) {
        let adoption = async {
            let result = self.result(id).await?;
            // It may have stopped since it was listed, and a cancelled run must stay so.
            if result.interrupted && !self.is_stopping() {
                // An accepted run goes on whether or not the queue has room.
                let room = self.spare_room();
                self.go_on(id, result.flow, Continuation::default(), room).await?;
                tracing::info!(run = id, "run taken up");
            }
            Ok(())
        };
        match adoption.await {
            // Another process has it, or has pruned it.
            Ok(())
            | Err(Error::Journal(JournalError::Owned { .. } | JournalError::NoSuchRun(_))) => {}
            Err(error) => self.note_stuck(id, &error.to_string()),
        }
    }

    fn note_stuck(&self, id: &str, cause: &str) {
        if lock(&self.0.stuck).note(id, cause) {
            tracing::error!(run = id, cause, "run cannot be taken up");
        }
    }

    /// Waits until a run that was just taken up has got further, or is let go.
    async fn first_result(&self, id: &str) {
        let Some(mut events) = self.live(id).map(|live| Cursor::new(live.log.subscribe(), 0))
        else {
            return;
        };
        while let Some((_, event)) = events.next().await {
            if let Event::CallFinished { .. }
            | Event::ToolCalled { .. }
            | Event::StepFinished { .. } = event
            {
                return;
            }
        }
    }
}

fn crashes(tries: u32) -> String {
    format!(
        "the server has died on each of the last {tries} tries, and this run may be the cause; \
         resume it to try once more, or cancel it"
    )
}
