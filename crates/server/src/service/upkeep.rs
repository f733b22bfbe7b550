//! What a server does unasked: it reloads flows, and finishes runs that were interrupted.

use std::sync::{Arc, Weak};
use std::time::Duration;

use super::{Service, Shared, lock};

const PERIOD: Duration = Duration::from_secs(1);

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
}
