//! Recorded histories, which show whether a release can go on with the runs of an earlier one.

use prost::Message;
use redraft_runtime::{JournalError, RunResult, Runtime};
use temporalio_common::protos::temporal::api::history::v1::History;
use temporalio_sdk::workflow_replayer::{WorkflowReplayer, WorkflowReplayerOptions};

use crate::cluster::pages_in;
use crate::workflow::RunWorkflow;
use crate::{Error, Temporal, causes};

impl Temporal {
    /// A run's history so far, as Protocol Buffers, for [`replay`].
    pub async fn record(&self, run: &str) -> Result<Vec<u8>, JournalError> {
        let (mut history, mut cursor) = (History::default(), Vec::new());
        loop {
            let (events, next) = self.events(run, cursor, false).await?;
            history.events.extend(events);
            if next.is_empty() {
                return Ok(history.encode_to_vec());
            }
            cursor = next;
        }
    }
}

/// Checks that the workflow, and a machine with the roles of `runtime`, both follow a
/// [recorded](Temporal::record) history, and returns where the run stands. It needs no server.
pub async fn replay(history: &[u8], runtime: &Runtime) -> Result<RunResult, Error> {
    let failed = |error: &dyn std::error::Error| Error::Replay(causes(error));
    let history = History::decode(history).map_err(|error| failed(&error))?;
    let pages = pages_in(&history.events).map_err(|error| failed(&error))?;
    let result = runtime.replay(&pages).map_err(|error| failed(&error))?;
    let options = WorkflowReplayerOptions::new().register_workflow::<RunWorkflow>();
    let options = options.map_err(|error| failed(&error))?.build();
    let replayer = WorkflowReplayer::new(options).map_err(|error| failed(&error))?;
    replayer.replay_workflow(history.into()).await.map_err(|error| failed(&error))?;
    Ok(result)
}
