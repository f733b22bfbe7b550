//! What is prepared for each role step, once for all the runs of its flow.

use std::sync::Arc;

use indexmap::IndexMap;
use redraft_agents::{Ability, Agent, AnyRole, Casting, Context};
use redraft_graph::{
    self as graph, Code, Diagnostic, Knowledge, ModelEntry, Problems, RoleStep, Step, ToolUse,
};

use crate::models::{Choice, Models, Seat};

pub(crate) struct Part {
    pub agent: Arc<Agent>,
    /// Its model's place among the seats.
    pub seat: Option<usize>,
    /// Each folder, with the seat of its embedding model.
    pub knowledge: Vec<(Arc<Knowledge>, Option<usize>)>,
    pub tools: Vec<ToolUse>,
}

/// Casts the steps of one flow, and gives each of their models a seat.
pub(crate) struct Director<'a> {
    models: &'a Models,
    choice: &'a Choice,
    /// Whether every draft is an image, so that every model gate will be shown one.
    drafts_only_images: bool,
    seats: IndexMap<SeatKey, Option<Seat>>,
    problems: Problems,
}

/// A model's name in the flow; its entry, since a sub-flow may give one of its parent's names to
/// another model; and what it does, unless that is to chat.
type SeatKey = (String, Option<*const ModelEntry>, Option<Ability>);

impl<'a> Director<'a> {
    pub(crate) fn new(flow: &graph::Flow, models: &'a Models, choice: &'a Choice) -> Self {
        let drafters = flow.all_steps().filter(|step| step.writes_draft()).filter_map(Step::role);
        let drafts_only_images = drafters.map(|role| role.makes_images).min() == Some(true);
        let (seats, problems) = (IndexMap::new(), flow.warnings().clone());
        Self { models, choice, drafts_only_images, seats, problems }
    }

    pub(crate) fn cast(&mut self, step: &Step, spec: &RoleStep, role: &AnyRole) -> Option<Part> {
        let trade = spec.makes_images.then_some(Ability::MakeImages);
        let seat = spec.model.as_ref().map(|key| self.seat(key, spec.model_entry.as_ref(), trade));
        if let Some((_, Some(seat))) = seat.and_then(|seat| self.seats.get_index_mut(seat)) {
            seat.needs.extend((!spec.tools.is_empty()).then_some(Ability::CallTools));
            let judges_images = step.is_gate() && self.drafts_only_images;
            seat.needs.extend(judges_images.then_some(Ability::SeeImages));
        }
        let knowledge = spec.knowledge.iter().map(|knowledge| {
            let embedding = knowledge.embedding.as_ref();
            let seat = embedding.map(|(key, it)| self.seat(key, Some(it), Some(Ability::Embed)));
            (knowledge.clone(), seat)
        });
        let knowledge = knowledge.collect();
        let agent = Agent::new(role.clone(), casting(step, spec)).map_err(|error| {
            let (at, hint) = (step.location.clone(), "mend the step's `output`");
            self.problems.push(Diagnostic::new(Code::InvalidValue, at, error.to_string(), hint));
        });
        Some(Part { agent: Arc::new(agent.ok()?), seat, knowledge, tools: spec.tools.clone() })
    }

    fn seat(
        &mut self,
        key: &str,
        entry: Option<&Arc<ModelEntry>>,
        trade: Option<Ability>,
    ) -> usize {
        let place = self.seats.entry((key.to_owned(), entry.map(Arc::as_ptr), trade));
        let index = place.index();
        place.or_insert_with(|| {
            let entry = entry.map(Arc::as_ref);
            let seat = match trade {
                None => self.models.seat(key, entry, self.choice),
                Some(trade) => self.models.seat_for(trade, key, entry, self.choice),
            };
            seat.map_err(|problem| self.problems.push(*problem)).ok()
        });
        index
    }

    pub(crate) fn finish(self) -> (Vec<Seat>, Problems) {
        (self.seats.into_values().flatten().collect(), self.problems)
    }
}

fn casting(step: &Step, spec: &RoleStep) -> Casting {
    Casting {
        output: spec.output.clone(),
        context: spec.context.map(|context| match context {
            graph::Context::Transcript => Context::Transcript,
            graph::Context::None => Context::None,
        }),
        rules: spec.rules.clone().into_iter().collect(),
        routed: !step.routes.is_empty(),
        offers_alert: step.routes.iter().any(|route| &**route == "alert"),
        revises_by_edits: spec.revises_by_edits,
        max_tokens: spec.max_tokens,
        temperature: spec.temperature,
        reasoning_effort: spec.reasoning_effort.clone(),
    }
}
