//! What a server does unasked: it reloads flows, and finishes runs that were interrupted.

use std::sync::{Arc, Weak};
use std::time::Duration;

use futures_util::{StreamExt, stream};
use redraft_runtime::{Error, JournalError};

use super::{Continuation, Service, Shared, lock};

const PERIOD: Duration = Duration::from_secs(1);
/// Runs that are taken up together share their commits.
const ADOPTIONS_AT_ONCE: usize = 32;

/// Runs are looked for again and again, because in a deploy the old server outlives the new one's start.
pub(super) async fn keep_up(shared: Weak<Shared>) {
    let mut last_fault = None;
    loop {
        tokio::time::sleep(PERIOD).await;
        let Some(service) = shared.upgrade().map(Service).filter(|service| !service.is_stopping())
        else {
            return;
        };
        let reloaded =
            service.reload().await.map_err(|cause| format!("cannot read the folder: {cause}"));
        let adopted = service.adopt_interrupted().await.map_err(|cause| cause.to_string());
        let fault = reloaded.and(adopted).err();
        if fault.is_some() && fault != last_fault {
            tracing::error!(cause = fault, "upkeep failed");
        }
        last_fault = fault;
    }
}

impl Service {
    async fn reload(&self) -> std::io::Result<()> {
        let service = self.clone();
        let reload = move || service.flows().reloaded(service.runtime(), &service.0.folder);
        let flows = tokio::task::spawn_blocking(reload).await??;
        *lock(&self.0.flows) = Arc::new(flows);
        Ok(())
    }

    pub(super) async fn adopt_interrupted(&self) -> Result<(), JournalError> {
        let ids = self.runtime().journal().interrupted(self.filter()).await?;
        let ids = lock(&self.0.stuck).due(ids);
        stream::iter(ids).for_each_concurrent(ADOPTIONS_AT_ONCE, |id| self.adopt(id)).await;
        Ok(())
    }

    async fn adopt(&self, id: String) {
        let adoption = async {
            let result = self.result(&id).await?;
            // It may have stopped since it was listed, and a cancelled run must stay so.
            if result.interrupted && !self.is_stopping() {
                // An accepted run goes on whether or not the queue has room.
                let room = self.spare_room();
                self.go_on(&id, result.flow, Continuation::default(), room).await?;
                tracing::info!(run = id, "run taken up");
            }
            Ok(())
        };
        match adoption.await {
            // Another process has it, or has pruned it.
            Ok(())
            | Err(Error::Journal(JournalError::Owned { .. } | JournalError::NoSuchRun(_))) => {}
            Err(error) => {
                if lock(&self.0.stuck).note(&id, error.to_string()) {
                    tracing::error!(run = id, cause = %error, "run cannot be taken up");
                }
            }
        }
    }
}
