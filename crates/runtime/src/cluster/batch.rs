//! Opening a batch on a node. The cluster keeps no batches, so all is worked out from their runs.

use std::path::Path;

use redraft_graph::Budget;

use super::node::Node;
use super::tail::Tail;
use crate::JournalError;
use crate::journal::BatchRow;
use crate::machine::sha256;

impl Node {
    pub(crate) async fn take_batch(
        &self,
        name: &str,
        version: &str,
        budget: Budget,
    ) -> Result<BatchRow, JournalError> {
        let journal = self.journal();
        journal.refresh(None).await?;
        let mut row = journal.take_batch(name.into(), version.into()).await?;
        // Another machine may have the same file in another folder.
        let file = Path::new(name).file_name().unwrap_or_default().display();
        row.join_family(&sha256(&format!("{version} {file}"))[..16]).await?;
        if budget != Budget::default() {
            // What a killed node left at work may spend its allowance yet.
            for run in row.runs_at_work().await? {
                let mut tail = Tail::whole(&self.cluster, &run).await?;
                while !tail.transcript.is_stopped() {
                    tail.advance().await?;
                }
                tail.copy_to(journal).await?;
            }
            row.recount().await?;
        }
        Ok(row)
    }
}
