//! The drafts of a run, and what each gate has said of each.
//!
//! Verdicts hang on a draft's bytes, not on a step or a round. That is what `approved` rests on.

use std::collections::BTreeSet;
use std::sync::Arc;

use indexmap::IndexMap;
use redraft_agents::{Action, Content, Note};
use sha2::{Digest, Sha256};

use super::knowledge::Evidence;
use crate::Judgement;

/// The digest by which a [`Judgement`](crate::Judgement) names a draft's text.
pub fn sha256(text: &str) -> Arc<str> {
    hex::encode(Sha256::digest(text)).into()
}

/// A draft's number. 0 stands for the time before the first, in which gates can run too.
pub(super) type Number = usize;

#[derive(Clone)]
pub(super) struct Board {
    /// By SHA-256. The maps here are only read in the order of insertion.
    drafts: IndexMap<Option<Arc<str>>, Draft>,
    current: Number,
    /// Each gate's latest verdict.
    latest: IndexMap<Arc<str>, Judgement>,
    /// Every gate that has run.
    gates: BTreeSet<Arc<str>>,
    /// Those among them that route, and have judged a draft.
    binding: BTreeSet<Arc<str>>,
    /// Counts writes, repeats included.
    writes: usize,
    /// A writer repeated itself, and there has been no new draft or pass since.
    pub stalled: bool,
    /// The passages that any step but a gate has been shown.
    pub shown: Evidence,
}

#[derive(Clone, Default)]
struct Draft {
    content: Option<Content>,
    written: usize,
    /// What had been shown when it was written.
    evidence: Evidence,
    marks: IndexMap<Arc<str>, Mark>,
    /// The gates that a person's approval has overridden.
    waived: BTreeSet<Arc<str>>,
    /// Whether it is a list with an item that has not passed, and no gate has judged it whole.
    has_unpassed_item: bool,
}

/// One gate's word on one draft.
#[derive(Clone)]
pub(super) struct Mark {
    pub judgement: Judgement,
    /// Whether the gate routes, rather than advises.
    pub binding: bool,
    /// Whether it is a person's approval, which waives every gate so far.
    pub overrides: bool,
}

impl Default for Board {
    fn default() -> Self {
        let drafts = IndexMap::from([(None, Draft::default())]);
        Self {
            drafts,
            current: 0,
            latest: IndexMap::new(),
            gates: BTreeSet::new(),
            binding: BTreeSet::new(),
            writes: 0,
            stalled: false,
            shown: Evidence::default(),
        }
    }
}

impl Board {
    pub(super) fn draft(&self) -> Option<&Content> {
        self.drafts[self.current].content.as_ref()
    }

    /// What the draft rests on, or the work so far where there is none.
    pub(super) fn evidence(&self) -> &Evidence {
        if self.draft().is_some() { &self.drafts[self.current].evidence } else { &self.shown }
    }

    pub(super) fn number(&self) -> Number {
        self.current
    }

    pub(super) fn draft_sha256(&self) -> Option<Arc<str>> {
        self.drafts.get_index(self.current)?.0.clone()
    }

    /// Makes `content` the draft. Only a step that `can_stall` is expected to write something new.
    pub(super) fn write(&mut self, content: Content, can_stall: bool) {
        let known = self.drafts.len();
        let entry = self.drafts.entry(Some(sha256(content.text())));
        (self.current, self.writes) = (entry.index(), self.writes + 1);
        let draft = entry.or_default();
        (draft.content, draft.written) = (Some(content), self.writes);
        draft.evidence = self.shown.clone();
        self.stalled = self.current < known && (can_stall || self.stalled) && !self.has_passed();
    }

    pub(super) fn judge(&mut self, mark: Mark) {
        let gate = mark.judgement.step.clone();
        self.gates.insert(gate.clone());
        self.binding.extend((mark.binding && self.draft().is_some()).then(|| gate.clone()));
        self.latest.insert(gate.clone(), mark.judgement.clone());
        let draft = &mut self.drafts[self.current];
        if mark.overrides {
            draft.waived =
                self.gates.iter().filter(|gate| !draft.was_passed_by(gate)).cloned().collect();
        }
        draft.waived.remove(&gate);
        draft.has_unpassed_item = false;
        draft.marks.insert(gate, mark);
        self.stalled &= !self.has_passed();
    }

    /// Takes over a sub-flow's gates. If it `speaks_of_ours`, being the source of our draft, of an
    /// item of it, or of no draft but given ours to judge, their word on its draft goes on ours.
    pub(super) fn adopt(&mut self, child: &Self, speaks_of_ours: bool) {
        self.gates.extend(child.gates.iter().cloned());
        self.latest.extend(child.latest.clone());
        let (theirs, ours) = (&child.drafts[child.current], &mut self.drafts[self.current]);
        if speaks_of_ours {
            ours.waived.retain(|gate| !theirs.marks.contains_key(gate));
            ours.waived.extend(theirs.waived.iter().cloned());
            ours.marks.extend(theirs.marks.clone());
        }
    }

    /// Follows the adoption of the sub-flows that wrote the draft.
    pub(super) fn settle(&mut self, has_unpassed_item: bool) {
        self.drafts[self.current].has_unpassed_item = has_unpassed_item;
        self.stalled &= !self.has_passed();
    }

    pub(super) fn forget_gates(&mut self, prefix: &str) {
        self.gates.retain(|gate| !gate.starts_with(prefix));
        self.binding.retain(|gate| !gate.starts_with(prefix));
        self.latest.retain(|gate, _| !gate.starts_with(prefix));
    }

    /// The worst action that any gate has given the draft.
    pub(super) fn verdict(&self) -> Option<Action> {
        self.drafts[self.current].standing().map(|mark| mark.judgement.action).max()
    }

    /// Whether a routing gate has rejected the draft, or the work so far where there is none.
    pub(super) fn is_rejected(&self) -> bool {
        let mut marks = self.drafts[self.current].standing();
        marks.any(|mark| mark.binding && mark.judgement.action != Action::Proceed)
    }

    /// Whether the draft has passed, and every gate has seen it. A person can overrule what a gate
    /// said of these bytes, and can end a loop, but cannot speak for a gate that never saw them.
    pub(super) fn is_approved(&self) -> bool {
        let marks = &self.drafts[self.current].marks;
        self.has_passed() && self.gates.iter().all(|gate| marks.contains_key(gate))
    }

    /// Whether some gate has run, and every one that has said `proceed` to the draft or is waived.
    pub(super) fn has_passed(&self) -> bool {
        self.passes_all(&self.drafts[self.current])
    }

    /// Whether a routing gate has judged some draft, and has not passed this one.
    pub(super) fn is_ungated(&self) -> bool {
        self.binding.iter().any(|gate| !self.drafts[self.current].satisfies(gate))
    }

    fn passes_all(&self, draft: &Draft) -> bool {
        let is_satisfied = |gate: &Arc<str>| draft.satisfies(gate);
        draft.content.is_some()
            && !draft.has_unpassed_item
            && !self.gates.is_empty()
            && self.gates.iter().all(is_satisfied)
    }

    pub(super) fn latest(&self) -> impl Iterator<Item = &Judgement> {
        self.latest.values()
    }

    pub(super) fn latest_of(&self, gate: &str) -> Option<&Judgement> {
        self.latest.get(gate)
    }

    /// Each gate's latest verdict, except a `proceed` given to an earlier draft.
    pub(super) fn open_feedback(&self, prefix: &str) -> Vec<Note> {
        let draft = &self.drafts[self.current];

        let notes = self.latest().filter(|judgement| !draft.waived.contains(&judgement.step)).map(
            |judgement| Note {
                gate: judgement.step.strip_prefix(prefix).unwrap_or(&judgement.step).into(),
                action: judgement.action,
                failed: judgement.failed.clone(),
                feedback: judgement.feedback.clone(),
                current: draft
                    .marks
                    .get(&judgement.step)
                    .is_some_and(|mark| mark.judgement == *judgement),
            },
        );
        notes.filter(|note| note.current || note.action != Action::Proceed).collect()
    }

    /// Goes back to the best draft that was judged: the most gates passed, then the highest mean
    /// score, then the latest. An unjudged draft yields only to one that passed every gate.
    /// Returns whether the draft changed.
    pub(super) fn restore_best(&mut self) -> bool {
        let is_unjudged = self.drafts[self.current].marks.is_empty();
        let judged =
            self.drafts.values().enumerate().skip(1).filter(|(_, draft)| !draft.marks.is_empty());
        let best = judged.filter(|(_, draft)| !is_unjudged || self.passes_all(draft)).max_by(
            |(_, a), (_, b)| {
                (a.passes().cmp(&b.passes()))
                    .then(a.mean_score().total_cmp(&b.mean_score()))
                    .then(a.written.cmp(&b.written))
            },
        );
        best.map(|(number, _)| number).is_some_and(|number| self.restore(number))
    }

    /// Goes back to a draft, with its verdicts. Returns whether the draft changed.
    pub(super) fn restore(&mut self, number: Number) -> bool {
        let changed = std::mem::replace(&mut self.current, number) != number;
        if changed {
            let marks = self.drafts[number].marks.iter();
            self.latest =
                marks.map(|(gate, mark)| (gate.clone(), mark.judgement.clone())).collect();
        }
        changed
    }
}

impl Draft {
    /// The marks that no person has overridden.
    fn standing(&self) -> impl Iterator<Item = &Mark> {
        self.marks.values().filter(|mark| !self.waived.contains(&mark.judgement.step))
    }

    fn satisfies(&self, gate: &str) -> bool {
        self.waived.contains(gate) || self.was_passed_by(gate)
    }

    fn was_passed_by(&self, gate: &str) -> bool {
        self.marks.get(gate).is_some_and(|mark| mark.judgement.action == Action::Proceed)
    }

    fn passes(&self) -> usize {
        self.waived.len() + self.marks.keys().filter(|gate| self.was_passed_by(gate)).count()
    }

    fn mean_score(&self) -> f64 {
        let scores = self.marks.values().filter_map(|mark| mark.judgement.score);
        let (sum, count) =
            scores.fold((0.0, 0.0), |(sum, count), score| (sum + f64::from(score), count + 1.0));
        sum / f64::max(count, 1.0)
    }
}
