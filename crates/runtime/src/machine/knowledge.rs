//! What a step searches for, and the passages that a draft rests on.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use redraft_agents::{Message, Passage, Request, Scene, Speaker, Text};

use super::Machine;
use super::frame::Post;
use super::role::Consultation;
use super::task::{Progress, TaskId};
use crate::Event;
use crate::effect::{Call, Found, Query, Search, Work};

pub(crate) const MOST_QUERY_BYTES: u16 = 16_000;
/// So that one long input leaves room for the others.
const MOST_PART_BYTES: usize = 4_000;
/// Earlier passages are kept up to this, so that a gate's request does not grow with the rounds.
const MOST_KEPT_BYTES: usize = 16_000;

/// What the steps of a flow have been shown so far. Cloning it shares it.
#[derive(Clone, Default)]
pub(super) struct Evidence(Option<Arc<Shown>>);

#[derive(Clone, Default)]
struct Shown {
    /// The latest first.
    passages: Vec<Passage>,
    files: BTreeSet<Arc<str>>,
}

impl Evidence {
    pub(super) fn passages(&self) -> &[Passage] {
        self.0.as_ref().map_or(&[], |shown| &shown.passages)
    }

    pub(super) fn files(&self) -> impl Iterator<Item = &Arc<str>> {
        self.0.iter().flat_map(|shown| &shown.files)
    }

    /// A revision keeps what was drawn from earlier passages, so those stay while there is room.
    pub(super) fn add(&mut self, latest: &[Passage]) {
        if latest.is_empty() {
            return;
        }
        let shown = Arc::make_mut(self.0.get_or_insert_default());
        let mut bytes: usize = latest.iter().map(|passage| passage.text.len()).sum();
        let earlier = shown.passages.iter().filter(|passage| !latest.contains(passage));
        let kept = earlier.take_while(|passage| {
            bytes += passage.text.len();
            bytes <= MOST_KEPT_BYTES
        });
        shown.passages = latest.iter().chain(kept).cloned().collect();
        shown.files.extend(latest.iter().map(|passage| passage.file.clone()));
    }

    pub(super) fn join(&mut self, other: &Self) {
        self.add(other.passages());
        if let Some(shown) = &mut self.0 {
            Arc::make_mut(shown).files.extend(other.files().cloned());
        }
    }
}

fn query(scene: &Scene) -> Query {
    fn start(text: &str, bytes: usize) -> &str {
        &text[..text.floor_char_boundary(bytes)]
    }
    let inputs = scene.inputs.iter().map(|(_, input)| input.text());
    let parts = scene.instructions.iter().chain(inputs).map(|part| start(part, MOST_PART_BYTES));
    let subject = parts.collect::<Vec<_>>().join("\n");
    Query {
        subject: start(&subject, usize::from(MOST_QUERY_BYTES) - MOST_PART_BYTES).into(),
        background: start(scene.prompt.as_deref().unwrap_or_default(), MOST_PART_BYTES).into(),
    }
}

impl Machine {
    /// The search of the step's next folder, or `None` while the budget is tied up.
    pub(super) fn search(
        &mut self,
        task: TaskId,
        consultation: &Consultation,
        embedder: Option<usize>,
    ) -> Option<Work> {
        let Consultation { serial, searched, scene, .. } = consultation;
        let query = query(scene);
        let search = |embedding: Option<Call>| {
            let (serial, place, query) = (*serial, *searched, query.clone());
            Work::Search(Box::new(Search { serial, place, query, embedding }))
        };
        let Some(seat) = embedder else { return Some(search(None)) };
        // Budgets take it as a call that reads the query and the backlog, and writes next to nothing.
        let text: Text = [&query.subject, &query.background].into_iter().cloned().collect();
        let request = Request {
            step: scene.step.clone(),
            messages: vec![Message::new(Speaker::User, text)],
            max_tokens: Some(1),
            ..Request::default()
        };
        self.afford(task, seat, request, consultation.backlog, |call| search(Some(call)))
    }

    pub(super) fn take_found(
        &mut self,
        post: Post,
        consultation: &mut Consultation,
        found: &Found,
        issued: Duration,
    ) -> Progress {
        let Consultation { serial, searched, backlog, scene, .. } = consultation;
        if let Some(receipt) = &found.receipt {
            self.account_for(&scene.step, receipt, issued, None);
        }
        let part = self.plan.part_at(*serial);
        let knowledge = part.and_then(|part| part.knowledge.get(*searched));
        self.events.push(Event::Searched {
            step: scene.step.clone(),
            knowledge: knowledge.map(|(it, _)| it.name.clone()).unwrap_or_default(),
            passages: found.passages.clone(),
            embedded: found.embedded,
        });
        self.skipped.extend(found.skipped.iter().cloned());
        (*searched, *backlog) = (*searched + 1, 0);
        for passage in &found.passages {
            if !scene.passages.contains(passage) {
                scene.passages.push(passage.clone());
            }
        }
        if let Some(slot) = self[post.frame].slot(post.worker) {
            slot.passages.clone_from(&scene.passages);
        }
        Progress::Again
    }
}
