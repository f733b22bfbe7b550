//! What stands between Flowise's double braces, as a Jinja expression.

use serde_json::{Value, json};

use super::Translator;
use super::inputs::{QUESTION, optional_text};
use super::names::{is_identifier, member};
use super::scope::Scope;
use crate::export::{Kind, NodeId};
use crate::text::quoted;

/// In bytes.
const LARGEST_CHOICE: usize = 1_000;

/// Where a text stands, which decides what it can read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Site {
    Run,
    /// In this node's update of the state.
    Update(NodeId),
    Request,
    /// In a model or a server, before any run.
    Setup,
}

impl Site {
    pub(super) fn reads_env(self) -> bool {
        matches!(self, Self::Request | Self::Setup)
    }
}

/// What a value can be. The more is known, the plainer a condition on it can be.
#[derive(Clone, PartialEq, Eq)]
pub(super) enum Shape {
    /// One of these texts, which the flow's author wrote.
    Choice(Vec<String>),
    Text,
    Number,
    List,
    /// Anything.
    Data,
}

impl Shape {
    /// A shape is copied for each mention, so a large choice counts as any text.
    pub(super) fn choice<'t>(texts: impl IntoIterator<Item = &'t str>) -> Self {
        let mut room = LARGEST_CHOICE;
        let texts = texts.into_iter().map(|text| {
            room = room.checked_sub(text.len() + 1)?;
            Some(text.to_owned())
        });
        texts.collect::<Option<_>>().map_or(Self::Text, Self::Choice)
    }

    pub(super) fn or(self, other: Self) -> Self {
        match (self, other) {
            (Self::Choice(some), Self::Choice(more)) => {
                Self::choice(some.iter().chain(&more).map(|it| &**it))
            }
            (a, b) if a.is_text() && b.is_text() => Self::Text,
            (a, b) if a == b => a,
            _ => Self::Data,
        }
    }

    pub(super) fn is_text(&self) -> bool {
        matches!(self, Self::Choice(_) | Self::Text)
    }

    fn of(schema: &Value) -> Self {
        match (schema["enum"].as_array(), schema["type"].as_str()) {
            (Some(values), _) => Self::choice(values.iter().filter_map(Value::as_str)),
            (_, Some("string")) => Self::Text,
            (_, Some("number")) => Self::Number,
            (_, Some("array")) => Self::List,
            _ => Self::Data,
        }
    }
}

pub(super) struct Reference {
    /// A filter or an operator can follow it as it is.
    pub expression: String,
    pub shape: Shape,
}

impl Reference {
    pub(super) fn new(expression: impl Into<String>, shape: Shape) -> Self {
        Self { expression: expression.into(), shape }
    }

    /// Its value where Flowise pasted it in as text, and read that as JSON.
    pub(super) fn parsed(self) -> String {
        match self.shape {
            Shape::Number | Shape::List => self.expression,
            _ => format!("{} | fromjson", self.expression),
        }
    }

    /// What lies along a path such as `items[0].name`.
    fn along(self, path: &str) -> Option<Self> {
        let keys = path.split(['.', '[', ']']).filter(|key| !key.is_empty());
        keys.into_iter().try_fold(self, |Self { expression, shape }, key| {
            let inner = match key.parse::<u32>() {
                Ok(index) => format!("{expression}[{index}]"),
                Err(_) => member(&expression, key),
            };
            matches!(shape, Shape::List | Shape::Data).then(|| Self::new(inner, Shape::Data))
        })
    }
}

/// A path's first name, and the rest.
fn head(path: &str) -> (&str, &str) {
    let (first, rest) = path.split_at(path.find(['.', '[']).unwrap_or(path.len()));
    (first, rest.trim_start_matches('.'))
}

/// The shape of a field of a node's output. `content` is all of it, as text.
pub(super) fn field_shape(kind: &Kind, path: &str) -> Shape {
    match kind {
        Kind::Ask(ask) if ask.fields.is_empty() => Shape::Text,
        Kind::Ask(ask) => (ask.fields.iter().rfind(|field| field.key == path))
            .map_or(Shape::Data, |field| Shape::of(&field.schema)),
        Kind::Choose(_, scenarios) => Shape::choice(scenarios.iter().map(|it| &**it)),
        Kind::Retriever { .. } => Shape::Text,
        Kind::Iteration(_) if path == "content" => Shape::Text,
        _ => Shape::Data,
    }
}

impl Translator<'_> {
    pub(super) fn reference(&mut self, name: &str, site: Site) -> Option<Reference> {
        // The Markdown editor escapes underscores.
        let name = name.replace('\\', "");
        let (first, rest) = head(&name);
        let text = |expression: String| Some(Reference::new(expression, Shape::Text));
        match (first, rest, site) {
            ("$vars", variable, _) => self.workspace_variable(variable, site),
            (_, _, Site::Setup) => None,
            ("question", "", _) if self.start.form.is_empty() => {
                text(self.input(QUESTION, optional_text()))
            }
            ("current_date_time", "", _) => text("run.started".to_owned()),
            ("file_attachment", "", _) => {
                self.remarks.todo(
                    "Uploads do not come along. Give the file's text as the input \
                     `file_attachment`.",
                );
                text(self.input(first, optional_text()))
            }
            ("runtime_messages_length", "", _) => Some(self.replies_so_far()),
            ("loop_count", "", _) => Some(self.loop_count()),
            ("$flow", "chatId" | "sessionId", _) => text(self.input(rest, optional_text())),
            ("$flow", "chatflowId", _) => text(quoted(self.export.id.as_ref()?)),
            ("$flow", path, _) => {
                let path = path.strip_prefix("state.")?;
                let (key, rest) = head(path);
                self.state_key(path, site).or_else(|| self.state_key(key, site)?.along(rest))
            }
            ("$form", field, _) => {
                let (_, schema) = self.start.form.iter().rfind(|(name, _)| name == field)?;
                Some(Reference::new(self.input(field, Value::Null), Shape::of(schema)))
            }
            ("$webhook", path, _) => {
                let webhook = self.input("webhook", json!({ "type": "object" }));
                Reference::new(webhook, Shape::Data).along(path)
            }
            ("$iteration", path, _) if self.outer.is_some() => {
                Reference::new(self.item(), Shape::Data).along(path)
            }
            ("output", path, Site::Update(node)) => self.part_of(node, "output", path),
            _ => self.other_node(first, rest, site),
        }
    }

    fn workspace_variable(&mut self, name: &str, site: Site) -> Option<Reference> {
        if !is_identifier(name) {
            return None;
        }
        let expression = if !site.reads_env() {
            self.remarks.todo(format!(
                "Flowise's variable `{name}` is now an input. Give it a `default`, unless it is a \
                 secret."
            ));
            self.input(name, "string".into())
        } else if self.env.holds_secret(name) {
            self.remarks.comment(
                "A variable's value is masked in replies. If it is no secret, write it here.",
            );
            self.remarks
                .todo(format!("Set `{name}` to the value that the export has in its place."));
            member("env", name)
        } else {
            let variable = self.env.workspace(name);
            self.remarks
                .todo(format!("Set `{variable}` to the value of Flowise's variable `{name}`."));
            member("env", &variable)
        };
        Some(Reference::new(expression, Shape::Text))
    }

    fn other_node(&mut self, id: &str, path: &str, site: Site) -> Option<Reference> {
        let node = *self.export.ids.get(id)?;
        let ("" | "output", path) = head(path) else { return None };
        if site == Site::Update(node) {
            self.remarks.note(
                "In `set`, its own name means this visit's output. In Flowise it meant the last \
                 one's.",
            );
        }
        let output = if self.scope.copies.contains_key(&node) {
            self.output_of(node)
        } else {
            let outer = self.outer.as_ref().filter(|outer| outer.copies.contains_key(&node))?;
            let output = self.output_in(outer, node);
            self.pass_in(&self.names[node].clone(), output, false)
        };
        self.part_of(node, &output, path)
    }

    pub(super) fn output_of(&self, node: NodeId) -> String {
        self.output_in(&self.scope, node)
    }

    fn output_in(&self, scope: &Scope, node: NodeId) -> String {
        match scope.kept.get(&node) {
            Some(key) => member("state", key),
            None => member("steps", &self.names[node]),
        }
    }

    /// What Flowise gave as a node's text, where its step's output is `output`.
    pub(super) fn text_of(&self, node: NodeId, output: &str) -> String {
        match &self.export.nodes[node].kind {
            Kind::Http(_) => format!("{output}.body"),
            Kind::Choose(..) => format!("{output}.scenario"),
            Kind::Iteration(_) => format!(r#"({output} or []) | join("\n")"#),
            _ => output.to_owned(),
        }
    }

    fn part_of(&self, node: NodeId, output: &str, path: &str) -> Option<Reference> {
        let kind = &self.export.nodes[node].kind;
        let data = |expression: String| Reference::new(expression, Shape::Data);
        match (kind, head(path)) {
            (Kind::Condition(_) | Kind::Loop { .. } | Kind::Human { .. } | Kind::Reply(_), _) => {
                None
            }
            (Kind::Ask(ask), (key, rest)) if ask.fields.iter().any(|field| field.key == key) => {
                Reference::new(member(output, key), field_shape(kind, key)).along(rest)
            }
            (_, ("" | "content", "")) => {
                Some(Reference::new(self.text_of(node, output), field_shape(kind, "content")))
            }
            (Kind::Http(_), ("http", rest)) => match head(rest) {
                ("data", rest) => data(format!("{output}.body")).along(rest),
                ("status", "") => Some(Reference::new(format!("{output}.status"), Shape::Number)),
                _ => None,
            },
            (Kind::Iteration(_), ("iterationResults", rest)) => data(output.to_owned()).along(rest),
            (Kind::Missing { .. } | Kind::Flow { .. }, _) => data(output.to_owned()).along(path),
            _ => None,
        }
    }

    /// The sum of the visits to these stops.
    pub(super) fn visits(&self, stops: impl IntoIterator<Item = usize>) -> Reference {
        let terms: Vec<_> =
            stops.into_iter().map(|stop| member("visits", &self.scope.names[stop])).collect();
        let sum = match &terms[..] {
            [] => "0".to_owned(),
            [only] => only.clone(),
            _ => format!("({})", terms.join(" + ")),
        };
        Reference::new(sum, Shape::Number)
    }

    fn replies_so_far(&mut self) -> Reference {
        let scope = &self.scope;
        let earlier = Scope::walk(scope.before(scope.here), |stop| Some(scope.before(stop)));
        if self.outer.is_some()
            || earlier
                .iter()
                .any(|&it| matches!(self.kind(it), Kind::Iteration(_) | Kind::Human { .. }))
        {
            self.remarks.note(
                "`runtime_messages_length` is now the number of replies from this flow's own \
                 steps, whatever an Iteration or a person adds.",
            );
        }
        self.visits(earlier.into_iter().filter(|&stop| self.kind(stop).speaks()))
    }
}
