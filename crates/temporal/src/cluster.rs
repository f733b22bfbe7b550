//! Where a run's pages are in Temporal. Reading them takes no worker.
//!
//! The first is the workflow's input, a node's offers are signals, and a worker's are the results
//! of a local activity.

use async_trait::async_trait;
use redraft_runtime::cluster::{Cluster, Listing, Page, Reading};
use redraft_runtime::{JournalError, Timestamp};
use serde::Serialize;
use temporalio_client::NamespacedClient;
use temporalio_client::grpc::WorkflowService;
use temporalio_client::tonic::IntoRequest;
use temporalio_common::protos::coresdk::AsJsonPayloadExt;
use temporalio_common::protos::temporal::api::common::v1::{
    Payloads, WorkflowExecution, WorkflowType,
};
use temporalio_common::protos::temporal::api::enums::v1::WorkflowIdReusePolicy;
use temporalio_common::protos::temporal::api::history::v1::HistoryEvent;
use temporalio_common::protos::temporal::api::history::v1::history_event::Attributes;
use temporalio_common::protos::temporal::api::workflow::v1::WorkflowExecutionInfo;
use temporalio_common::protos::temporal::api::workflowservice::v1::{
    GetWorkflowExecutionHistoryRequest, ListWorkflowExecutionsRequest,
    SignalWorkflowExecutionRequest, StartWorkflowExecutionRequest,
};
use uuid::Uuid;

use crate::Temporal;
use crate::workflow::{CANCEL, OFFER, STOPPED_AT, WORKFLOW};

/// Temporal's limit is 2 MiB, of which the SDK takes a little.
const MOST_BYTES: usize = 2_000_000;

#[async_trait]
impl Cluster for Temporal {
    fn name(&self) -> String {
        format!("Temporal ({}/{}/{})", self.address(), self.client.namespace(), self.queue)
    }

    fn most_bytes(&self) -> usize {
        MOST_BYTES
    }

    async fn create(&self, run: &str, first: &Page) -> Result<(), JournalError> {
        let request = StartWorkflowExecutionRequest {
            namespace: self.client.namespace(),
            workflow_id: run.to_owned(),
            workflow_type: Some(WorkflowType { name: WORKFLOW.to_owned() }),
            task_queue: Some(self.task_queue()),
            input: Some(self.payloads(first)?),
            request_id: Uuid::new_v4().to_string(),
            workflow_id_reuse_policy: WorkflowIdReusePolicy::RejectDuplicate.into(),
            ..Default::default()
        };
        let start = self.call(Some(run), |mut client| async move {
            client.start_workflow_execution(request.into_request()).await
        });
        start.await.map(drop)
    }

    async fn offer(&self, run: &str, page: &Page) -> Result<(), JournalError> {
        self.signal(run, OFFER, Some(self.payloads(page)?)).await
    }

    async fn cancel(&self, run: &str) -> Result<(), JournalError> {
        match self.signal(run, CANCEL, None).await {
            // It has closed in the meantime.
            Err(JournalError::NoSuchRun(_)) => Ok(()),
            sent => sent,
        }
    }

    async fn read(&self, run: &str, cursor: Vec<u8>, waits: bool) -> Result<Reading, JournalError> {
        let (events, cursor) = self.events(run, cursor, waits).await?;
        let is_closed = events.last().is_some_and(HistoryEvent::is_final_wf_execution_event);
        let pages = pages_in(&events).map_err(|error| JournalError::Storage {
            place: self.name(),
            cause: format!("the history of run {run} cannot be read: {error}"),
        })?;
        Ok(Reading { pages, cursor, is_closed })
    }

    async fn list(&self, closed_since: Timestamp) -> Result<Vec<Listing>, JournalError> {
        let queue = self.queue.replace('\\', "\\\\").replace('\'', "\\'");
        let mut request = ListWorkflowExecutionsRequest {
            namespace: self.client.namespace(),
            query: format!(
                "WorkflowType = '{WORKFLOW}' AND TaskQueue = '{queue}' \
                 AND (ExecutionStatus = 'Running' OR CloseTime > '{closed_since}')"
            ),
            ..Default::default()
        };
        let mut listings = Vec::new();
        loop {
            let next = request.clone();
            let part = self.call(None, |mut client| async move {
                client.list_workflow_executions(next.into_request()).await
            });
            let part = part.await?;
            listings.extend(part.executions.into_iter().filter_map(listing));
            if part.next_page_token.is_empty() {
                return Ok(listings);
            }
            request.next_page_token = part.next_page_token;
        }
    }
}

impl Temporal {
    /// A part of a run's history, and where the next begins.
    pub(crate) async fn events(
        &self,
        run: &str,
        cursor: Vec<u8>,
        waits: bool,
    ) -> Result<(Vec<HistoryEvent>, Vec<u8>), JournalError> {
        let request = GetWorkflowExecutionHistoryRequest {
            namespace: self.client.namespace(),
            execution: Some(execution(run)),
            next_page_token: cursor,
            wait_new_event: waits,
            ..Default::default()
        };
        let answer = self.call(Some(run), |mut client| async move {
            client.get_workflow_execution_history(request.into_request()).await
        });
        let answer = answer.await?;
        Ok((answer.history.unwrap_or_default().events, answer.next_page_token))
    }

    async fn signal(
        &self,
        run: &str,
        name: &str,
        input: Option<Payloads>,
    ) -> Result<(), JournalError> {
        let request = SignalWorkflowExecutionRequest {
            namespace: self.client.namespace(),
            workflow_execution: Some(execution(run)),
            signal_name: name.to_owned(),
            input,
            request_id: Uuid::new_v4().to_string(),
            ..Default::default()
        };
        let signal = self.call(Some(run), |mut client| async move {
            client.signal_workflow_execution(request.into_request()).await
        });
        signal.await.map(drop)
    }

    fn payloads(&self, value: &impl Serialize) -> Result<Payloads, JournalError> {
        Ok(value.as_json_payload().map_err(|error| self.fault(error))?.into())
    }
}

fn execution(run: &str) -> WorkflowExecution {
    WorkflowExecution { workflow_id: run.to_owned(), run_id: String::new() }
}

pub(crate) fn pages_in(events: &[HistoryEvent]) -> Result<Vec<Page>, serde_json::Error> {
    events.iter().filter_map(page_in).map(serde_json::from_slice).collect()
}

fn page_in(event: &HistoryEvent) -> Option<&[u8]> {
    let payloads = match event.attributes.as_ref()? {
        Attributes::WorkflowExecutionStartedEventAttributes(start) => start.input.as_ref(),
        Attributes::WorkflowExecutionSignaledEventAttributes(signal) => {
            signal.input.as_ref().filter(|_| signal.signal_name == OFFER)
        }
        Attributes::MarkerRecordedEventAttributes(marker) => marker.details.get("result"),
        _ => None,
    };
    Some(&payloads?.payloads.first()?.data)
}

fn listing(info: WorkflowExecutionInfo) -> Option<Listing> {
    let stopped_at = info.memo.as_ref().and_then(|memo| memo.fields.get(STOPPED_AT));
    Some(Listing {
        stopped_at: stopped_at.and_then(|count| serde_json::from_slice(&count.data).ok()),
        closed: info.close_time.and_then(|time| Timestamp::new(time.seconds, time.nanos).ok()),
        run: info.execution?.workflow_id,
    })
}
