//! What a past run's tools were and said. A rerun calls none, since a tool may change the world.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use redraft_graph::{ToolUse, without_items};
use serde_json::Value;

use super::report::{Halt, HaltKind};
use crate::effect::{Errand, Listing, Offer, Performed};
use crate::{ToolOutcome, ToolRun};

#[derive(Default)]
pub(super) struct ToolRecording {
    /// What each step was first offered.
    offers: BTreeMap<String, Vec<Offer>>,
    /// By the step, the tool and the arguments.
    results: BTreeMap<(Arc<str>, Arc<str>, String), VecDeque<Performed>>,
}

fn key(step: &Arc<str>, tool: &Arc<str>, arguments: &Value) -> (Arc<str>, Arc<str>, String) {
    let mut arguments = arguments.clone();
    arguments.sort_all_objects();
    (step.clone(), tool.clone(), arguments.to_string())
}

impl ToolRecording {
    pub(super) fn note_offers(&mut self, step: &str, offers: Vec<Offer>) {
        self.offers.entry(without_items(step)).or_insert(offers);
    }

    pub(super) fn note_call(&mut self, step: &Arc<str>, call: &ToolRun) {
        let ToolRun { tool, arguments, outcome, text, .. } = call;
        if *outcome != ToolOutcome::Refused {
            let result = Performed::Used { outcome: *outcome, text: text.clone() };
            self.results.entry(key(step, tool, arguments)).or_default().push_back(result);
        }
    }

    /// Those of the step's tools that it still lists.
    pub(super) fn offers(&self, listing: &Listing, listed: &[ToolUse]) -> Result<Performed, Halt> {
        let step = listing.step.clone();
        let then = self.offers.get(&without_items(&step)).map_or(&[][..], Vec::as_slice);
        if !listed.iter().all(|listed| then.iter().any(|offer| offer.is_listed_by(listed))) {
            let cause = format!("`{step}` lists tools that it did not have in the run");
            return Err(HaltKind::Tool.because(cause));
        }
        let offers = then.iter().filter(|offer| listed.iter().any(|it| offer.is_listed_by(it)));
        Ok(Performed::Offered { step, offers: offers.cloned().collect() })
    }

    /// What came of the same call. The last result stands in for any further ones.
    pub(super) fn result(&mut self, errand: &Errand) -> Result<Performed, Halt> {
        let (step, tool) = (&errand.step, &errand.offer.definition.name);
        let results = self.results.get_mut(&key(step, tool, &errand.arguments));
        results.and_then(super::recording::next_or_last).ok_or_else(|| {
            HaltKind::Tool.because(format!(
                "`{step}` calls `{tool}` as the run never did, and a rerun calls no tool"
            ))
        })
    }
}
