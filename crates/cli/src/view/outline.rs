//! What a view knows of a run before its first event.

use std::sync::Arc;
use std::time::Duration;

use redraft_runtime::{Flow, History, Usage};

use super::figures::{count, short_id};
use crate::output::{Line, Tone};

pub(crate) struct Outline {
    /// The names to leave room for.
    pub(super) steps: Vec<Arc<str>>,
    /// What the run has spent already.
    pub(super) usage: Usage,
    pub(super) worked: Duration,
    remark: String,
}

impl Outline {
    pub(crate) fn of_flow(flow: &Flow) -> Self {
        Self {
            steps: flow.graph().named_steps().into_iter().map(|(name, _)| name.into()).collect(),
            usage: Usage::default(),
            worked: Duration::ZERO,
            remark: format!("at most {}", count(flow.bound().steps, "model step")),
        }
    }

    pub(crate) fn of_history(History { result, steps, .. }: &History) -> Self {
        Self {
            steps: steps.iter().map(|visit| visit.step.clone()).collect(),
            usage: result.usage,
            worked: Duration::from_millis(result.millis),
            remark: format!("resumed after {}", count(result.usage.calls, "call")),
        }
    }

    pub(super) fn title(&self, id: &str, flow: &str) -> [Line; 3] {
        [
            Line::new(Tone::Strong, flow),
            Line::new(Tone::Faint, &self.remark),
            Line::new(Tone::Faint, format!("run {}", short_id(id))),
        ]
    }
}
