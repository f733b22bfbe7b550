//! Keeps a run's tool servers up from one errand to the next, until the run stops.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, Weak};

use super::tail::Tail;
use super::{Cluster, RETRY_WAIT, lock};
use crate::JournalError;
use crate::effect::Stage;

/// By the run's id, and the number of the record that started or resumed it.
#[derive(Default)]
pub(super) struct Stages(Mutex<BTreeMap<(String, usize), Weak<Stage>>>);

impl Stages {
    /// The stage that the run has here since the record `order`, which is `new` if it has none.
    pub(super) fn keep(
        &self,
        cluster: &Arc<dyn Cluster>,
        run: &str,
        order: usize,
        new: Arc<Stage>,
    ) -> Arc<Stage> {
        let (mut stages, key) = (lock(&self.0), (run.to_owned(), order));
        if let Some(kept) = stages.get(&key).and_then(Weak::upgrade) {
            return kept;
        }
        stages.retain(|_, stage| stage.strong_count() > 0);
        stages.insert(key, Arc::downgrade(&new));
        let (cluster, run, held) = (cluster.clone(), run.to_owned(), new.clone());
        // The stop may be decided on any worker, so only the run's pages tell of it.
        tokio::spawn(async move {
            while let Err(JournalError::Cluster(_)) = next_stop(&cluster, &run, order).await {
                tokio::time::sleep(RETRY_WAIT).await;
            }
            held.servers.close().await;
        });
        new
    }
}

async fn next_stop(
    cluster: &Arc<dyn Cluster>,
    run: &str,
    order: usize,
) -> Result<(), JournalError> {
    let mut tail = Tail::open(cluster, run).await?;
    loop {
        let stretch = tail.transcript.stretch.order;
        if tail.is_closed || stretch > order || (stretch == order && tail.transcript.is_stopped()) {
            return Ok(());
        }
        tail.fresh.clear();
        tail.advance().await?;
    }
}
