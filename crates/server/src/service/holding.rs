//! Having a run in hand: its events go to its log and the metrics, until it stops.

use std::sync::Arc;

use redraft_runtime::{Run, RunResult};
use tokio::sync::{OwnedSemaphorePermit, watch};

use super::live::{Live, Log};
use super::{Service, lock};

impl Service {
    /// Keeps a run's log until the run stops. Returns whether it had anything to do.
    pub(super) async fn hold(
        &self,
        mut run: Run,
        flow: Arc<str>,
        log: watch::Sender<Log>,
        room: Option<OwnedSemaphorePermit>,
    ) -> bool {
        let (id, service) = (Arc::<str>::from(run.id()), self.clone());
        let (held, is_held) = tokio::sync::oneshot::channel();
        self.0.tasks.spawn(async move {
            // A run that had nothing to do stores nothing, and is not taken in hand.
            let Some(first @ (Some(_), _)) = run.next_numbered().await else { return };
            log.send_modify(|log| log.push(first));
            let (ended, result) = watch::channel(None);
            let live = Arc::new(Live { log, result, canceller: run.canceller() });
            lock(&service.0.live).insert(id.clone(), live.clone());
            let _ = held.send(());
            while let Some(entry) = run.next_numbered().await {
                service.0.metrics.count_event(&flow, &entry.1);
                live.log.send_modify(|log| log.push(entry));
            }
            let result = run.result().await.inspect(log_stop).ok();
            drop(room);
            service.let_go(&id, &live);
            live.log.send_modify(|log| log.is_closed = true);
            ended.send_replace(result);
        });
        is_held.await.is_ok()
    }

    fn let_go(&self, id: &str, live: &Arc<Live>) {
        let mut runs = lock(&self.0.live);
        // It may have been resumed already.
        if runs.get(id).is_some_and(|current| Arc::ptr_eq(current, live)) {
            runs.remove(id);
        }
    }

    pub(super) fn live(&self, id: &str) -> Option<Arc<Live>> {
        lock(&self.0.live).get(id).cloned()
    }
}

pub(super) fn is_followed(log: &watch::Sender<Log>, always: bool) -> impl Fn() -> bool + use<> {
    let log = log.clone();
    move || always || !log.is_closed()
}

fn log_stop(result: &RunResult) {
    tracing::info!(
        run = &*result.id,
        flow = &*result.flow,
        status = %result.status,
        reason = result.reason.map(tracing::field::display),
        approved = result.approved,
        calls = result.usage.calls,
        millis = result.millis,
        "{}",
        if result.interrupted { "run left for the next server" } else { "run stopped" }
    );
}
