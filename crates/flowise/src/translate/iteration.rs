//! An Iteration as a sub-flow, which runs once for each item.

use serde_json::{Value, json};

use super::Translator;
use super::names::{listed, member};
use super::reference::{Shape, Site};
use super::routing::Edge;
use super::step::{TODO, Work};
use super::template::{Piece, as_text, inserted, literal, pieces};
use crate::Error;
use crate::export::{Kind, NodeId};
use crate::yaml::Map;

/// Flowise had no limit, and a flow needs one.
const MOST_ITEMS: u32 = 100;
const LARGEST_MAX: u32 = 100_000;

/// An Iteration's flow, and what it is given.
struct Body {
    flow: Map,
    with: Map,
    /// The state keys that it hands back beside its answer.
    carried: Vec<String>,
}

impl Translator<'_> {
    /// Whether a node is an Iteration whose items cannot run at once, for what they change.
    pub(super) fn goes_in_turn(&self, node: NodeId) -> bool {
        let Kind::Iteration(list) = &self.export.nodes[node].kind else { return false };
        // Only a `set` fills in the templates within a list.
        let is_built = list.trim_start().starts_with('[') && literal(list) != *list;
        is_built
            || self.export.within(Some(node)).map(|inner| &self.export.nodes[inner]).any(|inner| {
                let has_effect = match &inner.kind {
                    Kind::Http(_)
                    | Kind::Human { .. }
                    | Kind::Missing { .. }
                    | Kind::Flow { .. } => true,
                    Kind::Ask(ask) => ask.tools.iter().any(|tool| !tool.server.is_empty()),
                    _ => false,
                };
                has_effect || !inner.updates.is_empty()
            })
    }

    pub(super) fn iteration(
        &mut self,
        node: NodeId,
        name: String,
        list: &str,
    ) -> Result<Work, Error> {
        let mut first = Map::block();
        let list = self.list(node, list).unwrap_or_else(|| {
            self.remarks.missing("What it goes over is neither a JSON list nor one variable.");
            first.put(TODO, "name the list");
            json!([])
        });
        if list.is_string() {
            self.remarks
                .note(format!("It takes {MOST_ITEMS} items at most, where Flowise had no limit."));
        }
        self.remarks.note("An item that fails stops the run, where Flowise went on without it.");
        let remarks = std::mem::take(&mut self.remarks.pending);
        let body = self.body(node)?;
        self.remarks.pending = remarks;
        if self.goes_in_turn(node) {
            return Ok(self.in_turn(node, name, first, list, body));
        }
        let sole = list.as_str().and_then(|list| list.strip_prefix("{{ ")?.strip_suffix(" }}"));
        let (items, most) = if let Some(expression) = sole {
            (expression.to_owned(), MOST_ITEMS)
        } else {
            let key = self.state.claim(&format!("{name}_items"));
            let (items, most) = (member("state", &key), length(&list));
            self.scope.state.put(&key, list);
            (items, most)
        };
        Ok(Work { before: Vec::new(), name, step: at_once(first, items, most, body) })
    }

    /// The expression for the item at hand.
    pub(super) fn item(&mut self) -> String {
        self.pass_in("item", "item".to_owned(), false)
    }

    /// The items, or a template for them.
    fn list(&mut self, node: NodeId, text: &str) -> Option<Value> {
        if let [Piece::Variable(name)] = pieces(text.trim())[..] {
            let list = self.variable(name, Site::Run);
            // Like `for_each`, the sum fails on what is no list, where a slice would take letters.
            let guard =
                if list.shape != Shape::List && self.goes_in_turn(node) { "[] + " } else { "" };
            return Some(inserted(&format!("{guard}{}", list.parsed())).into());
        }
        self.json_template(text, Site::Run).filter(Value::is_array)
    }

    fn body(&mut self, node: NodeId) -> Result<Body, Error> {
        self.outer = Some(std::mem::take(&mut self.scope));
        self.open(Some(node))?;
        self.item();
        let updates = self.export.within(Some(node)).flat_map(|it| &self.export.nodes[it].updates);
        self.scope.carried = updates.map(|(key, _)| key.clone()).collect();
        let carried: Vec<String> =
            self.scope.carried.iter().map(|key| self.state.name(key).to_owned()).collect();

        let (mut steps, mut set) = (Map::spaced(), Map::default());
        for key in &carried {
            self.scope.state.put(key, "");
            set.put(key, inserted(&self.pass_in(key, member("state", key), false)));
        }
        if let Some(set) = set.unless_empty() {
            let step = Map::block().with("set", set).with("next", &*self.scope.names[0]);
            steps.put(&self.step_names.claim_exactly("take_state"), step);
        }
        steps.append(self.steps()?);
        // Flowise's results are texts.
        let answer = self
            .result()
            .map(|answer| if self.answers_in_text() { answer } else { as_text(&answer) });

        let outer = self.outer.take().unwrap_or_default();
        let inner = std::mem::replace(&mut self.scope, outer);
        let mut flow = Map::block().with("inputs", inner.inputs);
        flow.put_some("state", inner.state.unless_empty());
        flow.put("steps", steps);
        if carried.is_empty() {
            flow.put_some("result", answer);
        } else {
            let state: Map =
                carried.iter().map(|key| (key.clone(), inserted(&member("state", key)))).collect();
            flow.put(
                "result",
                Map::block().with("answer", answer.unwrap_or_default()).with("state", state),
            );
        }
        Ok(Body { flow, with: inner.with, carried })
    }

    /// A loop that takes one item off the list each time.
    fn in_turn(&mut self, node: NodeId, name: String, first: Map, list: Value, body: Body) -> Work {
        let Body { flow, with, carried } = body;
        self.remarks.comment(match &carried[..] {
            [] => {
                "The items go one at a time, as in Flowise. With `for_each` they would go at once."
                    .to_owned()
            }
            keys => format!("The items go one at a time, since each can change {}.", listed(keys)),
        });
        let [each, done] =
            ["item", "done"].map(|part| self.step_names.claim_exactly(&format!("{name}_{part}")));
        let (left_key, results_key) =
            (self.state.claim(&format!("{name}_left")), self.scope.kept[&node].clone());
        let [left, results] = [&left_key, &results_key].map(|key| member("state", key));
        for key in [&left_key, &results_key] {
            self.scope.state.put(key, json!([]));
        }
        let onward =
            |max| vec![Edge { max, ..Edge::to(&each).when(left.clone()) }, Edge::to(&done)];
        // An edge's `max` is for the whole run, and a loop may come here again.
        let more = length(&list).saturating_sub(1).saturating_mul(self.most_visits());
        let more = Some(more.min(LARGEST_MAX));

        let begin = Map::default().with(&left_key, list).with(&results_key, json!([]));
        let answer = if carried.is_empty() { "output" } else { "output.answer" };
        let mut set = Map::block().with(&left_key, inserted(&format!("{left}[1:]")));
        set.put(&results_key, inserted(&format!("{results} + [{answer}]")));
        for key in &carried {
            set.put(key, inserted(&member("output.state", key)));
        }
        let with = with.with("item", inserted(&format!("{left}[0]")));
        let step = Map::block().with("with", with).with("flow", flow).with("set", set);
        let before = vec![
            (name, first.with("set", begin).with("next", onward(None))),
            (each.clone(), step.with("next", onward(more))),
        ];
        Work { before, name: done, step: Map::block() }
    }
}

/// The most items that a list, or a template for one, can have.
fn length(list: &Value) -> u32 {
    list.as_array().and_then(|items| items.len().try_into().ok()).unwrap_or(MOST_ITEMS)
}

fn at_once(step: Map, items: String, most: u32, body: Body) -> Map {
    step.with("for_each", items)
        .with("max_items", most)
        .with("with", body.with)
        .with("flow", body.flow)
}
