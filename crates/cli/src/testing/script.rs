//! Checks a case against its flow, and turns it into what the stand-ins will say.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use redraft_graph::{
    Code, Diagnostic, Flow, Kind, Location, Meaning, Place, Problems, Step, did_you_mean,
    without_items,
};
use redraft_runtime::{Answer, Content, HttpReply, Line, StepKind};
use serde_json::{Map, Value, json};

use super::spec::{AnswerSpec, ByStep, CaseSpec, OtherAnswer};

const ACTIONS: [&str; 3] = ["proceed", "retry", "alert"];

#[derive(Default)]
pub(super) struct Script {
    pub replies: Queues<Cue>,
    /// Every tool that a reply calls.
    pub tools: BTreeSet<String>,
    pub answers: Queues<Answer>,
    pub http: Queues<HttpReply>,
}

/// A model's reply, and what the tool that it calls will say.
pub(super) struct Cue {
    pub line: Line,
    pub tool_says: Option<Result<String, String>>,
}

/// What is left for each step, with where each was written.
pub(super) struct Queues<T>(BTreeMap<String, VecDeque<(T, Location)>>);

impl<T> Default for Queues<T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<T> Queues<T> {
    /// An item of a map takes what is its own, and then what is for any item.
    pub(super) fn next(&mut self, step: &str) -> Option<T> {
        let names = [step.to_owned(), without_items(step)];
        names.iter().find_map(|name| Some(self.0.get_mut(name)?.pop_front()?.0))
    }

    fn unused(&self) -> impl Iterator<Item = (&str, usize, &Location)> {
        self.0.iter().filter_map(|(step, left)| Some((step.as_str(), left.len(), &left.front()?.1)))
    }
}

impl Script {
    /// Each step that has some left, how many, and the place of the first.
    pub(super) fn unused(&self) -> impl Iterator<Item = (&str, usize, &Location)> {
        self.replies.unused().chain(self.answers.unused()).chain(self.http.unused())
    }
}

pub(super) struct Scriptwriter<'a> {
    steps: BTreeMap<String, &'a Step>,
    problems: &'a mut Problems,
    tools: BTreeSet<String>,
    /// How many have been scripted, so that no two are the same draft.
    images: u16,
}

/// The steps that can be named in one place, and what to call them.
type Sort = (&'static str, fn(&Step) -> bool);

const ANY: Sort = ("step", |_| true);
const GATE: Sort = ("gate", |step| step.is_gate() && !matches!(step.kind, Kind::Parallel(_)));
const MODEL: Sort = ("model step", |step| step.role().is_some_and(|role| role.model.is_some()));
const HUMAN: Sort = ("`human` step", |step| matches!(step.kind, Kind::Human(_)));
const HTTP: Sort = ("`http` step", |step| StepKind::from(&step.kind) == StepKind::Http);

impl<'a> Scriptwriter<'a> {
    pub(super) fn new(flow: &'a Flow, problems: &'a mut Problems) -> Self {
        let steps = flow.named_steps().into_iter().collect();
        Self { steps, problems, tools: BTreeSet::new(), images: 0 }
    }

    pub(super) fn script(&mut self, case: &CaseSpec, at: Place<'_>) -> Script {
        self.check_expected_names(&case.expect, at.key("expect"));
        Script {
            replies: self.queues(&case.replies, at.key("replies"), MODEL, Self::cue),
            tools: std::mem::take(&mut self.tools),
            answers: self.queues(&case.answers, at.key("answers"), HUMAN, |this, _, it, at| {
                this.answer(it, at)
            }),
            http: self.queues(&case.http, at.key("http"), HTTP, |_, _, reply, _| HttpReply {
                status: reply.status.unwrap_or(200),
                body: reply.body.clone(),
            }),
        }
    }

    fn check_expected_names(&mut self, expect: &Map<String, Value>, at: Place<'_>) {
        let items = |key| expect.get(key).and_then(Value::as_array).into_iter().flatten();
        for (index, name) in items("path").filter_map(Value::as_str).enumerate() {
            self.step(name, ANY, at.key("path").item(index).location());
        }
        for key in ["requests", "emails", "tool_calls"] {
            for (index, sent) in items(key).enumerate() {
                if let Some(name) = sent["step"].as_str() {
                    self.step(name, ANY, at.key(key).item(index).key("step").location());
                }
            }
        }
        for name in expect.get("gates").and_then(Value::as_object).into_iter().flat_map(Map::keys) {
            self.step(name, GATE, at.key("gates").key(name).key_location());
        }
    }

    fn step(&mut self, name: &str, (noun, fits): Sort, at: Location) -> Option<&'a Step> {
        let step = self.steps.get(&without_items(name)).copied().filter(|step| fits(step));
        if step.is_none() {
            let known = self.steps.iter().filter(|(_, step)| fits(step)).map(|(name, _)| name);
            let (message, hint) =
                (format!("the flow has no {noun} `{name}`"), did_you_mean(name, known));
            self.problems.push(Diagnostic::new(Code::UnknownStep, at, message, hint));
        }
        step
    }

    fn queues<S, T>(
        &mut self,
        specs: &ByStep<S>,
        at: Place<'_>,
        sort: Sort,
        convert: impl Fn(&mut Self, &Step, &S, Place<'_>) -> T,
    ) -> Queues<T> {
        let queues = specs.iter().filter_map(|(name, specs)| {
            let at = at.key(name);
            let step = self.step(name, sort, at.key_location())?;
            let queue = specs.iter().enumerate().map(|(index, spec)| {
                (convert(self, step, spec, at.item(index)), at.item(index).location())
            });
            Some((name.clone(), queue.collect()))
        });
        Queues(queues.collect())
    }

    fn cue(&mut self, step: &Step, reply: &Value, at: Place<'_>) -> Cue {
        let line = match (step.role(), reply["call"].as_str()) {
            (Some(role), Some(tool)) if !role.tools.is_empty() => {
                return self.call(tool, reply, at);
            }
            (Some(role), _) if role.makes_images => self.image(reply, at),
            _ => self.reply(step, reply, at),
        };
        Cue { line, tool_says: None }
    }

    fn call(&mut self, tool: &str, reply: &Value, at: Place<'_>) -> Cue {
        const KEYS: [&str; 4] = ["call", "with", "returns", "fails"];
        let written = reply.as_object().into_iter().flat_map(Map::keys);
        for key in written.filter(|key| !KEYS.contains(&key.as_str())) {
            let (at, hint) = (at.key(key).key_location(), did_you_mean(key, KEYS));
            let message = format!("a call to a tool has no `{key}`");
            self.problems.push(Diagnostic::new(Code::UnknownKey, at, message, hint));
        }
        self.tools.insert(tool.to_owned());
        let text = |key| reply.get(key).map(|it| Content::from(it.clone()).to_string());
        Cue {
            line: Line::calls([(tool, reply.get("with").cloned().unwrap_or_else(|| json!({})))]),
            tool_says: text("fails").map(Err).or(text("returns").map(Ok)),
        }
    }

    fn image(&mut self, reply: &Value, at: Place<'_>) -> Line {
        let size = reply.as_str().and_then(|size| size.split_once('x'));
        let size = size.and_then(|(width, height)| width.parse().ok().zip(height.parse().ok()));
        if size.is_none() {
            let (message, hint) = ("this is not an image's size", "write one such as `1536x1024`");
            self.problems.push(Diagnostic::new(Code::InvalidValue, at.location(), message, hint));
        }
        self.images = self.images.wrapping_add(1);
        let (width, height) = size.unwrap_or_default();
        Line::image(width, height, self.images)
    }

    /// Text is given as it is, so that a case can script a reply that makes no sense.
    fn reply(&mut self, step: &Step, reply: &Value, at: Place<'_>) -> Line {
        let mut fields = match (step.meaning, reply) {
            (Meaning::Verdict, Value::String(word)) if ACTIONS.contains(&word.as_str()) => {
                Map::from_iter([("action".to_owned(), reply.clone())])
            }
            (Meaning::Choice, Value::String(word)) if is_route(step, word) => {
                Map::from_iter([("next".to_owned(), reply.clone())])
            }
            (_, Value::Object(fields)) => fields.clone(),
            _ => return reply.clone().into(),
        };
        let Some(role) = step.role() else { return reply.clone().into() };
        let Some(schema) = role.output["properties"].as_object() else {
            return reply.clone().into();
        };
        let defaults = match step.meaning {
            Meaning::Verdict => spell_out_verdict(&mut fields),
            Meaning::Choice => json!({ "reasoning": "Scripted.", "instructions": "Carry on." }),
            Meaning::Draft | Meaning::Data => Value::Null,
        };
        let mut known: Vec<&str> = schema.keys().map(String::as_str).collect();
        known.extend(role.revises_by_edits.then_some("edits"));
        known.extend(ACTIONS.iter().filter(|_| step.is_gate() && !fields.contains_key("action")));
        for key in fields.keys().filter(|key| !known.contains(&key.as_str())) {
            let message = format!("`{}` answers with no field `{key}`", step.name);
            let (at, hint) = (at.key(key).key_location(), did_you_mean(key, &known));
            self.problems.push(Diagnostic::new(Code::UnknownKey, at, message, hint));
        }
        let defaults = defaults.as_object().into_iter().flatten();
        for (key, value) in defaults.filter(|(key, _)| schema.contains_key(*key)) {
            fields.entry(key).or_insert_with(|| value.clone());
        }
        Value::Object(fields).into()
    }

    fn answer(&mut self, answer: &AnswerSpec, at: Place<'_>) -> Answer {
        match answer {
            AnswerSpec::Approve(word) if word == "approve" => Answer::Approve,
            AnswerSpec::Other(OtherAnswer { reject: Some(words), edit: None }) => {
                Answer::Reject(words.clone())
            }
            AnswerSpec::Other(OtherAnswer { reject: None, edit: Some(draft) }) => {
                Answer::Edit(draft.clone().into())
            }
            _ => {
                let hint = "write `approve`, `reject: TEXT` or `edit: DRAFT`";
                let message = "this is not one answer";
                self.problems.push(Diagnostic::new(
                    Code::InvalidValue,
                    at.location(),
                    message,
                    hint,
                ));
                Answer::Approve
            }
        }
    }
}

fn is_route(step: &Step, word: &str) -> bool {
    !word.contains(char::is_whitespace) && !word.starts_with('{')
        || step.routes.iter().any(|route| **route == *word)
}

/// Turns `retry: TEXT` into its two fields, and returns defaults for the others.
fn spell_out_verdict(fields: &mut Map<String, Value>) -> Value {
    let terse = ACTIONS.into_iter().find_map(|action| Some((action, fields.remove(action)?)));
    if let Some((action, feedback)) = terse {
        fields.insert("action".to_owned(), action.into());
        fields.extend((!feedback.is_null()).then(|| ("feedback".to_owned(), feedback)));
    }
    let passes = fields.get("action").is_some_and(|action| action == "proceed");
    json!({ "feedback": "", "failed": [], "score": if passes { 100 } else { 0 } })
}
