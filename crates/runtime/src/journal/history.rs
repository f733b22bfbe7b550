//! A stored run, read back for people.

use std::collections::BTreeMap;
use std::sync::Arc;

use indexmap::IndexMap;
use jiff::Timestamp;
use redraft_agents::{Content, Gallery, Image, ImageDraft, Message, Passage};
use serde::Serialize;
use serde_json::{Map, Value};

use super::prompt::LastPrompts;
use super::{Header, Journal, JournalError, Record};
use crate::effect::Performed;
use crate::machine::{Input, TaskId};
use crate::{Event, Judgement, RunResult, Status, ToolRun, Usage};

/// All that a run did. As JSON it is the result, with `inputs` and `steps` beside it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct History {
    /// Where the run stands.
    #[serde(flatten)]
    pub result: RunResult,
    /// What it was given.
    pub inputs: Map<String, Value>,
    /// Each visit to a step, in the order that they began.
    pub steps: Vec<Visit>,
    /// Its events, but for streamed text and transport retries, which are not kept.
    #[serde(skip)]
    pub events: Vec<(Timestamp, Event)>,
    /// The files of its images.
    #[serde(skip)]
    pub images: Gallery,
}

/// One visit to a step.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Visit {
    /// The step.
    pub step: Arc<str>,
    /// Which visit to it this is, from 1.
    pub visit: u32,
    /// Its role, if it has one.
    pub role: Option<Arc<str>>,
    /// When it began.
    pub started: Timestamp,
    /// How long it was at work, if it has finished.
    pub millis: Option<u64>,
    /// What its calls took.
    pub usage: Usage,
    /// Its calls, repairs and calls that were never answered included.
    pub calls: Vec<Exchange>,
    /// What was found for it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub passages: Vec<Passage>,
    /// Its output.
    pub output: Option<Content>,
    /// Its verdict, if it is a gate.
    pub verdict: Option<Judgement>,
    /// The draft that it wrote.
    pub draft: Option<Content>,
    /// That draft's number.
    pub draft_number: Option<usize>,
    /// The draft that it replaced.
    #[serde(skip)]
    pub replaced: Option<Content>,
    /// The step that the run went to next, or `end`.
    pub next: Option<Arc<str>>,
}

/// One call to a model.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Exchange {
    /// What was sent.
    #[serde(serialize_with = "joined")]
    pub messages: Vec<Message>,
    /// What came back, if anything did.
    pub reply: Option<Arc<str>>,
    /// The calls to tools in that reply.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tool_calls: Vec<ToolRun>,
    /// The model that replied.
    pub model: Option<Arc<str>>,
    /// What the reply took.
    pub usage: Option<Usage>,
    /// How long it took.
    pub millis: Option<u64>,
    /// Why there is no reply, or why it could not be used.
    pub fault: Option<String>,
}

fn joined<S: serde::Serializer>(messages: &[Message], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(messages.iter().map(|message| serde_json::json!({ "role": message.role, "content": message.content.to_string() })))
}

/// Where a run stands after these records.
pub(super) fn result(header: &Header, records: &[Record], is_at_work: bool) -> RunResult {
    let mut result = RunResult::at_start(header.id.clone(), header.name.clone(), header.started);
    let (mut drafts, mut gates) = (Drafts::default(), IndexMap::new());
    for event in records.iter().flat_map(|record| &record.events) {
        drafts.follow(event);
        result.follow(event);
        match event {
            Event::Judged { judgement, .. } => gates.extend([(&judgement.step, judgement)]),
            Event::RunStopped { result } => {
                gates = result.gates.iter().map(|gate| (&gate.step, gate)).collect();
            }
            _ => {}
        }
    }
    result.gates = gates.into_values().cloned().collect();
    if result.status == Status::Running {
        (result.output, result.interrupted) = (drafts.current("").cloned(), !is_at_work);
    }
    result
}

/// The draft of each flow within a run, by the prefix of its steps' names.
#[derive(Default)]
struct Drafts(BTreeMap<String, (usize, BTreeMap<usize, Content>)>);

fn flow_of(step: &str) -> &str {
    step.rfind('/').map_or("", |end| &step[..=end])
}

impl Drafts {
    fn follow(&mut self, event: &Event) {
        if let Event::Drafted { step, number, .. } | Event::Restored { step, number } = event {
            let (current, drafts) = self.0.entry(flow_of(step).to_owned()).or_default();
            *current = *number;
            if let Event::Drafted { draft, .. } = event {
                drafts.insert(*number, draft.clone());
            }
        }
    }

    fn current(&self, step: &str) -> Option<&Content> {
        let (current, drafts) = self.0.get(flow_of(step))?;
        drafts.get(current)
    }
}

impl History {
    pub(super) fn of(header: &Header, records: Vec<Record>, is_at_work: bool) -> Self {
        let result = result(header, &records, is_at_work);
        let (mut reader, mut inputs, mut events) = (Reader::default(), Map::new(), Vec::new());
        for record in records {
            reader.read(&record);
            if let Input::Start { inputs: given, .. } = record.input {
                inputs = given;
            }
            events.extend(record.events.into_iter().map(|event| (record.at, event)));
        }
        if let Some((_, Event::RunStopped { result: last })) = events.last_mut() {
            last.path.clone_from(&result.path);
        }
        Self { result, inputs, steps: reader.visits, events, images: reader.images }
    }
}

impl Journal {
    /// The files of the images that `contents`, such as [a result's](RunResult::contents), hold.
    pub async fn images(
        &self,
        run: &str,
        contents: impl IntoIterator<Item = &Content>,
    ) -> Result<Vec<Image>, JournalError> {
        let contents = Vec::from_iter(contents);
        if contents.iter().all(|content| ImageDraft::within(content).is_empty()) {
            return Ok(Vec::new());
        }
        Ok(self.history(run).await?.images.within(contents))
    }
}

/// Sorts records into visits.
#[derive(Default)]
struct Reader {
    visits: Vec<Visit>,
    /// Each step's latest visit.
    latest: BTreeMap<Arc<str>, usize>,
    /// The step behind each call in flight.
    asked: BTreeMap<TaskId, Arc<str>>,
    prompts: LastPrompts,
    drafts: Drafts,
    images: Gallery,
}

impl Reader {
    fn read(&mut self, record: &Record) {
        if let Input::Done { result: Performed::Replied(receipt), .. } = &record.input {
            self.images.add(receipt.reply.images());
        }
        if let Input::Done { task, result } = &record.input
            && let Some(step) = self.asked.remove(task)
            && let Some(call) = self.visit(&step).and_then(|visit| visit.calls.last_mut())
        {
            match result.bare() {
                Performed::Replied(receipt) => call.reply = Some(receipt.reply.text.clone()),
                Performed::Failed { message, .. } => call.fault = Some(message.clone()),
                Performed::OverBudget => call.fault = Some("the time budget ran out".to_owned()),
                _ => {}
            }
        }
        for event in &record.events {
            self.follow(record.at, event);
            self.drafts.follow(event);
        }
        for prompt in &record.prompts {
            let messages = self.prompts.lengthen(prompt);
            self.asked.insert(prompt.task, prompt.step.clone());
            if let Some(visit) = self.visit(&prompt.step) {
                visit.calls.push(Exchange {
                    messages,
                    reply: None,
                    tool_calls: Vec::new(),
                    model: None,
                    usage: None,
                    millis: None,
                    fault: None,
                });
            }
        }
    }

    fn visit(&mut self, step: &str) -> Option<&mut Visit> {
        self.visits.get_mut(*self.latest.get(step)?)
    }

    fn follow(&mut self, at: Timestamp, event: &Event) -> Option<()> {
        match event.clone() {
            Event::StepStarted { step, visit, role, .. } => {
                self.latest.insert(step.clone(), self.visits.len());
                self.visits.push(Visit {
                    step,
                    visit,
                    role,
                    started: at,
                    millis: None,
                    usage: Usage::default(),
                    calls: Vec::new(),
                    passages: Vec::new(),
                    output: None,
                    verdict: None,
                    draft: None,
                    draft_number: None,
                    replaced: None,
                    next: None,
                });
            }
            Event::CallFinished { step, model, usage, millis, fault } => {
                let visit = self.visit(&step)?;
                visit.usage += usage;
                let call = visit.calls.last_mut()?;
                (call.model, call.usage, call.millis, call.fault) =
                    (Some(model), Some(usage), Some(millis), fault);
            }
            Event::CallAbandoned { step, .. } => self.visit(&step)?.usage += Usage::abandoned(),
            Event::Searched { step, passages, .. } => self.visit(&step)?.passages.extend(passages),
            Event::ToolCalled { step, call } => {
                self.visit(&step)?.calls.last_mut()?.tool_calls.push(call);
            }
            Event::Drafted { step, number, draft } => {
                let replaced = self.drafts.current(&step).cloned();
                let visit = self.visit(&step)?;
                (visit.draft, visit.draft_number) = (Some(draft), Some(number));
                visit.replaced = visit.replaced.take().or(replaced);
            }
            Event::Judged { judgement, .. } => {
                let visit = self.visit(&judgement.step)?;
                visit.verdict = Some(judgement);
            }
            Event::StepFinished { step, output, millis } => {
                let visit = self.visit(&step)?;
                (visit.output, visit.millis) = (output, Some(millis));
            }
            Event::Routed { from, to, .. } => self.visit(&from)?.next = Some(to),
            _ => {}
        }
        Some(())
    }
}
