//! Idempotency keys. A run's id is made from its key, so nothing else is stored.

use std::sync::Arc;

use redraft_runtime::{Error, Flow, JournalError, Start};
use serde_json::{Map, Value};

use super::Service;
use crate::error::{ApiError, Code};

impl Service {
    /// A caller's key belongs to one flow of one server.
    pub(super) fn own_key(&self, flow: &Flow, key: &str) -> String {
        serde_json::json!([self.0.host.name(), flow.graph().name(), key]).to_string()
    }

    /// The id of the run that an order with this key has started, or would.
    pub(crate) fn id_for(&self, flow: &Flow, key: &str) -> Arc<str> {
        Start::id_for(&self.own_key(flow, key))
    }

    /// The run that has this key, which must have been given the same inputs.
    pub(super) async fn started_with(
        &self,
        key: Option<&str>,
        sent: &Map<String, Value>,
    ) -> Result<Option<Arc<str>>, ApiError> {
        let Some(id) = key.map(Start::id_for) else { return Ok(None) };
        let stored = match self.history(&id).await {
            Err(JournalError::NoSuchRun(_)) => return Ok(None),
            history => history?.inputs,
        };
        // Read by the run's own copy of its flow, since the defaults may have been edited.
        let source = self.runtime().journal().flow_of(&id).await?;
        let flow = self.runtime().graph(source).map_err(Error::from)?;
        if flow.inputs().accept(sent.clone().into()).is_ok_and(|inputs| inputs == stored) {
            return Ok(Some(id));
        }
        let message = format!("this key started run {id}, which has other inputs");
        Err(ApiError::new(Code::KeyReused, message).at("Idempotency-Key"))
    }
}
