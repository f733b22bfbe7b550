//! A `check` step. Its rules and schema are worked out here; only its command needs the world.

use redraft_agents::{Action, ImageDraft, Verdict};
use redraft_graph::{Check, Failure, Findings, TemplateError};
use serde_json::json;

use super::Machine;
use super::frame::{FrameId, Product};
use super::task::Job;
use super::visit::Start;
use crate::effect::Execution;

impl Machine {
    pub(super) fn start_check(&self, id: FrameId, check: &Check) -> Result<Start, TemplateError> {
        let findings = check.examine(&self.scope(id))?;
        let Some(command) = check.command.clone() else {
            return Ok(Start::Done(verdict(&findings)));
        };
        let draft = self[id].board.draft();
        let image =
            draft.and_then(ImageDraft::of).and_then(|it| self.images.get(&it.sha256).cloned());
        let draft = draft.map(|draft| draft.text().clone()).unwrap_or_default();
        Ok(Start::Task(Job::Command(Box::new((Execution { command, draft, image }, findings)))))
    }
}

/// The verdict once the command has run. `complaint` is what it said, if it refused the draft.
pub(super) fn verdict_with_command(findings: &Findings, complaint: Option<&str>) -> Product {
    let mut findings = findings.clone();
    findings.checked += 1;
    findings.failures.extend(complaint.map(|words| Failure {
        id: "command".to_owned(),
        feedback: words.to_owned(),
        alerts: false,
    }));
    verdict(&findings)
}

#[expect(
    clippy::cast_possible_truncation,
    clippy::cast_sign_loss,
    clippy::cast_precision_loss,
    reason = "a percentage, rounded down"
)]
fn verdict(Findings { checked, failures, score }: &Findings) -> Product {
    let passed = 100 - (100 * failures.len()).div_ceil(*checked.max(&1));
    let action = |failure: &Failure| if failure.alerts { Action::Alert } else { Action::Retry };
    let verdict = Verdict {
        feedback: failures
            .iter()
            .map(|failure| format!("{}: {}", failure.id, failure.feedback))
            .collect::<Vec<_>>()
            .join("\n"),
        failed: failures.iter().map(|failure| failure.id.clone()).collect(),
        score: score.unwrap_or(passed as f64).min(100.0) as u8,
        action: failures.iter().map(action).max().unwrap_or(Action::Proceed),
    };
    Product::Output(json!(verdict).into())
}
