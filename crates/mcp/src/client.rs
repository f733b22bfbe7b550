//! Redraft's side of a session. It offers a server nothing, and answers only its pings.

use std::sync::atomic::{AtomicUsize, Ordering};

use rmcp::model::{
    ClientCapabilities, ClientConfig, ClientResult, Implementation, ProtocolVersion,
    ServerNotification, ServerRequest,
};
use rmcp::service::{NotificationContext, RequestContext};
use rmcp::{ErrorData, RoleClient, Service};
use tokio_util::sync::CancellationToken;

/// The answers to a server that asks and never reads would pile up without end.
const MOST_REQUESTS_BETWEEN_CALLS: usize = 10_000;

#[derive(Default)]
pub(crate) struct Client {
    requests: AtomicUsize,
    /// Ends the session.
    pub hang_up: CancellationToken,
}

impl Client {
    pub(crate) fn note_call(&self) {
        self.requests.store(0, Ordering::Relaxed);
    }

    pub(crate) fn is_flooded(&self) -> bool {
        self.requests.load(Ordering::Relaxed) > MOST_REQUESTS_BETWEEN_CALLS
    }
}

impl Service<RoleClient> for Client {
    async fn handle_request(
        &self,
        request: ServerRequest,
        context: RequestContext<RoleClient>,
    ) -> Result<ClientResult, ErrorData> {
        self.requests.fetch_add(1, Ordering::Relaxed);
        if self.is_flooded() {
            self.hang_up.cancel();
        }
        ().handle_request(request, context).await
    }

    async fn handle_notification(
        &self,
        notification: ServerNotification,
        context: NotificationContext<RoleClient>,
    ) -> Result<(), ErrorData> {
        ().handle_notification(notification, context).await
    }

    fn get_info(&self) -> ClientConfig {
        let redraft = Implementation::new("redraft", env!("CARGO_PKG_VERSION"));
        ClientConfig::new(ClientCapabilities::default(), redraft)
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
    }
}
