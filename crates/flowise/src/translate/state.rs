//! Flowise's state: its keys, what each can hold, and the updates to it.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde_json::Value;

use super::Translator;
use super::names::{Names, listed, member};
use super::reference::{Reference, Shape, Site, field_shape};
use super::template::{Piece, VARIABLE, inserted, pieces};
use crate::export::{Export, Http, Kind, Node, NodeId, Start};
use crate::secrets::{self, Suspicion};
use crate::yaml::Map;

pub(super) struct Keys<'a> {
    /// By their names in Flowise.
    all: IndexMap<&'a str, Key<'a>>,
    names: Names,
    loop_count: String,
}

struct Key<'a> {
    name: String,
    seed: &'a str,
    /// What its updates give it, if it has any.
    updates: Option<Shape>,
    /// What it can hold, its seed included.
    shape: Shape,
    is_secret: bool,
}

impl<'a> Keys<'a> {
    pub(super) fn of(export: &'a Export, start: &'a Start) -> Self {
        // `set` takes this key for the draft.
        let names = Names::besides(&["draft"]);
        let mut keys = Self { all: IndexMap::new(), names, loop_count: String::new() };
        for (key, seed) in &start.state {
            keys.declare(key).seed = seed;
        }
        for node in &export.nodes {
            for (key, value) in &node.updates {
                let (key, shape) = (keys.declare(key), update_shape(node, value));
                key.updates = Some(key.updates.take().map_or(shape.clone(), |it| it.or(shape)));
            }
        }
        let mut sent = BTreeMap::<_, bool>::new();
        for node in &export.nodes {
            let Kind::Http(http) = &node.kind else { continue };
            for (key, is_credential) in sent_by(http) {
                *sent.entry(key).or_default() |= is_credential;
            }
        }
        for (name, key) in &mut keys.all {
            let is_odd =
                secrets::is_distinctive(key.seed) && secrets::may_be_secret(name, key.seed);
            let is_sent_as_one = sent.get(*name).is_some_and(|&credential| credential || is_odd);
            key.is_secret = !key.seed.is_empty() && (is_sent_as_one || is_secret(name, key.seed));
            key.shape = key.first().1;
        }
        Self { loop_count: keys.claim("loop_count"), ..keys }
    }

    /// The key for the count of the Loop that ran last.
    pub(super) fn loop_count(&self) -> &str {
        &self.loop_count
    }

    fn declare(&mut self, key: &'a str) -> &mut Key<'a> {
        self.all.entry(key).or_insert_with(|| {
            let name = self.names.claim_exactly(key);
            Key { name, seed: "", updates: None, shape: Shape::Text, is_secret: false }
        })
    }

    /// A key for the flow's own use.
    pub(super) fn claim(&mut self, name: &str) -> String {
        self.names.claim_exactly(name)
    }

    /// What the flow calls one of Flowise's keys.
    pub(super) fn name<'k>(&'k self, key: &'k str) -> &'k str {
        self.all.get(key).map_or(key, |key| &key.name)
    }
}

/// The state keys that a request sends, each with whether it stands where a credential would.
fn sent_by(http: &Http) -> Vec<(String, bool)> {
    let headers = http.headers.iter().map(|(name, value)| (&**name, &**value, true));
    let others = http.values().into_iter().map(|(name, value)| (name, value, false));
    let mut sent = Vec::new();
    for (name, value, is_header) in headers.chain(others) {
        let is_credential =
            secrets::is_secret_name(name) || (is_header && !secrets::is_harmless_header(name));
        for (before, variable) in VARIABLE.split(value).zip(VARIABLE.captures_iter(value)) {
            if let Some(key) = variable[1].trim().replace('\\', "").strip_prefix("$flow.state.") {
                let label = before.rsplit(['?', '&', ',']).next().unwrap_or_default();
                sent.push((key.to_owned(), is_credential || secrets::is_secret_name(label)));
            }
        }
    }
    sent
}

fn is_secret(name: &str, value: &str) -> bool {
    // A `sortKey` or a `key` is as often no secret.
    let lower = name.to_lowercase();
    let is_vague = lower.ends_with("key") && !lower.contains("api");
    (secrets::is_secret_name(name) && (!is_vague || secrets::is_distinctive(value)))
        || !secrets::find(value, Suspicion::Low).is_empty()
}

impl Key<'_> {
    /// Flowise seeds only text, and reads it as a number or a list where it needs one.
    fn first(&self) -> (Value, Shape) {
        let seed = if self.is_secret { "" } else { self.seed };
        match (serde_json::from_str(seed), &self.updates) {
            (Ok(data @ (Value::Array(_) | Value::Object(_))), _) => (data, Shape::Data),
            (Ok(number @ Value::Number(_)), Some(Shape::Number)) => (number, Shape::Number),
            (_, Some(shape)) if seed.is_empty() => (seed.into(), shape.clone()),
            (_, updates) => {
                let shape = Shape::choice([seed]);
                (seed.into(), updates.iter().cloned().fold(shape, Shape::or))
            }
        }
    }
}

/// The `output.PATH` that takes the place of a whole update.
fn output_field(value: &str) -> Option<&str> {
    pieces(value).into_iter().filter_map(Piece::variable).find(|name| name.starts_with("output."))
}

fn update_shape(node: &Node, value: &str) -> Shape {
    match (output_field(value), &pieces(value)[..]) {
        (Some(name), _) => field_shape(&node.kind, &name["output.".len()..]),
        (None, [] | [Piece::Literal(_)]) => Shape::choice([value]),
        (None, [Piece::Variable("output")]) => field_shape(&node.kind, "content"),
        (None, [Piece::Variable(name)]) if *name != "question" => Shape::Data,
        _ => Shape::Text,
    }
}

impl Translator<'_> {
    pub(super) fn declare_state(&mut self) {
        let own = std::mem::replace(&mut self.scope.state, Map::block());
        for (name, key) in &self.state.all {
            self.scope.state.put(&key.name, key.first().0);
            if key.is_secret {
                let variable = self.env.hold(name, key.seed);
                self.remarks.todo(format!(
                    "{} began as a secret, and now begins empty. Requests read `env.{variable}` in \
                     its place, and prompts cannot.",
                    listed([name])
                ));
            }
        }
        self.scope.state.append(own);
        if self.start.persists {
            self.remarks.note(
                "Flowise kept the state from one turn of a conversation to the next. Here each run \
                 begins with these values.",
            );
        }
    }

    pub(super) fn state_key(&mut self, name: &str, site: Site) -> Option<Reference> {
        let key = self.state.all.get(name)?;
        let (local, shape, seed) = (key.name.clone(), key.shape.clone(), key.seed);
        let (is_secret, is_updated) = (key.is_secret && site.reads_env(), key.updates.is_some());
        let secret = is_secret.then(|| member("env", &self.env.hold(name, seed)));
        if let (Some(secret), false) = (&secret, is_updated) {
            return Some(Reference::new(secret, Shape::Text));
        }
        let mut expression = member("state", &local);
        if !self.scope.carried.contains(name) {
            expression = self.pass_in(&local, expression, false);
        }
        let either = secret.map(|secret| format!("({expression} or {secret})"));
        Some(Reference::new(either.unwrap_or(expression), shape))
    }

    pub(super) fn updates(&mut self, id: NodeId) -> Map {
        let mut set = Map::default();
        for (key, value) in &self.export.nodes[id].updates {
            let field = output_field(value).map(inserted);
            if field.is_some() && pieces(value.trim()).len() > 1 {
                self.remarks.note(format!(
                    "Flowise set {} to the field alone, without the text around it.",
                    listed([key])
                ));
            }
            let value = self.template(field.as_ref().unwrap_or(value), Site::Update(id));
            set.put(self.state.name(key), value);
        }
        set
    }
}
