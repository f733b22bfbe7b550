//! Runs one case, and says how it fell short.

use std::sync::Arc;

use redraft_graph::Place;
use redraft_runtime::{Budget, Error, Event, Flow, Run, RunResult, Runtime, Status, ToolOutcome};
use serde_json::{Map, Value, json};

use super::compare::compare;
use super::report::Failure;
use super::routes::Routes;
use super::stand_in::{Record, StandIn};
use crate::view::figures::count;

pub(super) struct Case<'a> {
    pub stand_in: StandIn,
    pub routes: &'a mut Routes,
    /// What the run said that may explain a failure.
    pub notes: Vec<String>,
}

impl Case<'_> {
    /// Goes on for as long as there is an answer for some question.
    pub(super) async fn play(
        &mut self,
        runtime: &Runtime,
        flow: &Flow,
        inputs: Value,
    ) -> Result<RunResult, Error> {
        let mut run = runtime.start(flow, inputs, Budget::default()).without_text().await?;
        loop {
            let result = self.watch(run).await?;
            let mut questions =
                result.questions.iter().filter(|_| result.status == Status::Waiting);
            let answered = questions.find_map(|question| {
                Some((&question.id, self.stand_in.record().script.answers.next(&question.step)?))
            });
            let Some((question, answer)) = answered else {
                self.notes.extend(result.error.clone());
                return Ok(result);
            };
            run = runtime.resume(&result.id).answer(question, answer).without_text().await?;
        }
    }

    async fn watch(&mut self, mut run: Run) -> Result<RunResult, Error> {
        while let Some(event) = run.next_event().await {
            match event {
                Event::Routed { from, edge: Some(edge), spent, .. } => {
                    self.routes.take(&from, edge, spent.is_some());
                }
                Event::CallFinished { step, fault: Some(fault), .. } => {
                    self.notes.push(format!("a reply for `{step}` was unusable: {fault}"));
                }
                Event::ToolCalled { step, call } if call.outcome == ToolOutcome::Refused => {
                    self.notes
                        .push(format!("`{step}` could not call `{}`: {}", call.tool, call.text));
                }
                _ => {}
            }
        }
        run.result().await
    }

    pub(super) fn failures(
        &self,
        result: &RunResult,
        mut expected: Map<String, Value>,
        at: Place<'_>,
    ) -> Vec<Failure> {
        let record = self.stand_in.record();
        let unscripted = record.unscripted.iter().map(|step| {
            let message = format!("`{step}` has no reply left");
            Failure::new(message, at.key("replies").key(step).key_location())
        });
        let mut failures: Vec<Failure> = unscripted.collect();

        // A case that says nothing of it must not pass by failing.
        let status = if expected.contains_key("reason") { "escalated" } else { "completed" };
        expected.entry("status").or_insert(status.into());
        let actual = observed(result, &record);
        for (key, expected) in &expected {
            compare(key, expected, &actual[key], at.key("expect").key(key), &mut failures);
        }
        failures.extend(record.script.unused().map(|(step, left, at)| {
            let left = count(left as u64, "scripted answer");
            Failure::new(format!("`{step}` left {left} unused"), at.clone())
        }));
        failures
    }
}

/// The run in the shape of `expect`.
fn observed(result: &RunResult, record: &Record) -> Value {
    let mut actual = json!(result);
    let mut path = result.path.clone();
    item_by_item(&mut path, 0);
    actual["path"] = json!(path);
    actual["draft"] = json!(result.draft.as_ref().or(result.output.as_ref()));
    actual["gates"] = result.gates.iter().map(|gate| (&*gate.step, json!(gate))).collect();
    actual["requests"] = json!(record.requests);
    actual["sources"] = json!(result.sources);
    actual["tool_calls"] = json!(record.tool_calls);
    actual["emails"] = json!(record.emails);
    actual
}

/// Sub-flows that run at once finish their steps in any order. This puts each one's together.
fn item_by_item(path: &mut [Arc<str>], depth: usize) {
    // The length comes first, so that item 10 follows item 9.
    let sub_flow = |name: &Arc<str>| {
        let (within, _) = name.rsplit_once('/')?;
        within.split('/').nth(depth).map(|it| (it.len(), it.to_owned()))
    };
    for at_once in path.split_mut(|name| sub_flow(name).is_none()) {
        at_once.sort_by_cached_key(sub_flow);
        for one in at_once.chunk_by_mut(|a, b| sub_flow(a) == sub_flow(b)) {
            item_by_item(one, depth + 1);
        }
    }
}
