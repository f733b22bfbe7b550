//! Reads an export into typed nodes and edges, and refuses one that Flowise could not have run.

mod ask;
mod file;
mod html;
mod http;
mod kind;
mod notes;
mod settings;

use std::collections::BTreeMap;

pub(crate) use ask::{Ask, Memory, Model, Tool};
pub(crate) use http::{Body, Http};
pub(crate) use kind::{Kind, Start, Test};
use serde_json::Value;
use settings::Settings;

use crate::text::spelled_out;
use crate::{Error, secrets};

const MOST_NODES: usize = 500;
const MOST_EDGES: usize = 2_000;
const LONGEST_SHOWN: usize = 80;

/// A node's place in [`Export::nodes`].
pub(crate) type NodeId = usize;

pub(crate) struct Export {
    pub name: Option<String>,
    pub id: Option<String>,
    pub description: Option<String>,
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
    pub start: NodeId,
    /// Whether any setting may read `loop_count`.
    pub counts_loops: bool,
    /// Nodes by their ids in the file.
    pub ids: BTreeMap<String, NodeId>,
}

pub(crate) struct Node {
    pub id: String,
    pub label: String,
    /// The Iteration that it is in.
    pub parent: Option<NodeId>,
    pub kind: Kind,
    /// State keys, and their new values.
    pub updates: Vec<(String, String)>,
    /// The sticky notes beside it.
    pub notes: Vec<String>,
    /// The names of the settings that were not understood.
    pub unread: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Edge {
    pub from: NodeId,
    /// Which of a branching node's outputs it leaves by.
    pub output: Option<usize>,
    pub to: NodeId,
}

/// Words from the export, fit for a message: on one line, short, and with no secret.
pub(crate) fn shown(text: &str) -> String {
    let text = secrets::removed_from(text).split_whitespace().collect::<Vec<_>>().join(" ");
    let cut = text.floor_char_boundary(LONGEST_SHOWN);
    spelled_out(&text[..cut]) + if cut < text.len() { "…" } else { "" }
}

fn blame(label: &str, id: &str, cause: impl Into<String>) -> Error {
    Error::Node { label: shown(label), id: shown(id), cause: cause.into() }
}

impl Node {
    pub(crate) fn fault(&self, cause: impl Into<String>) -> Error {
        blame(&self.label, &self.id, cause)
    }
}

fn word(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(crate) fn read(text: &str, choice: Option<&str>) -> Result<Export, Error> {
    let file::Graph { name, id, description, nodes, edges } = file::graph(text, choice)?;
    if nodes.len() > MOST_NODES || edges.len() > MOST_EDGES {
        let message = format!("it is over the limit of {MOST_NODES} nodes and {MOST_EDGES} edges");
        return Err(Error::File(message));
    }
    let (stickies, saved): (Vec<Value>, Vec<Value>) =
        nodes.into_iter().partition(|node| word(&node["data"]["name"]).starts_with("stickyNote"));
    refuse_chatflow(&saved)?;
    let mut ids = BTreeMap::new();
    for (index, node) in saved.iter().enumerate() {
        match word(&node["id"]) {
            "" => return Err(blame(label(node), "no id", "it has no `id`")),
            id if ids.insert(id.to_owned(), index).is_some() => {
                return Err(blame(label(node), id, "another node has the same id"));
            }
            _ => {}
        }
    }
    let nodes = saved.iter().map(|node| read_node(node, &ids)).collect::<Result<Vec<_>, _>>()?;
    let start = only_start(&nodes)?;
    let counts_loops = (saved.iter())
        .any(|node| node["data"]["inputs"].to_string().replace('\\', "").contains("loop_count"));
    let mut export =
        Export { name, id, description, nodes, edges: Vec::new(), start, counts_loops, ids };
    notes::attach(&stickies, &saved, &mut export)?;
    let is_sticky = |end: &Value| stickies.iter().any(|sticky| sticky["id"] == *end);
    for edge in edges.iter().filter(|it| !is_sticky(&it["source"]) && !is_sticky(&it["target"])) {
        let edge = export.read_edge(edge)?;
        if !export.edges.contains(&edge) {
            export.edges.push(edge);
        }
    }
    (0..export.nodes.len()).try_for_each(|node| export.check_place(node))?;
    Ok(export)
}

fn label(node: &Value) -> &str {
    let names = [&node["data"]["label"], &node["data"]["name"], &node["id"]];
    names.into_iter().map(|name| word(name).trim()).find(|name| !name.is_empty()).unwrap_or("node")
}

fn refuse_chatflow(nodes: &[Value]) -> Result<(), Error> {
    let is_v2 = nodes.iter().any(|node| word(&node["data"]["name"]).ends_with("Agentflow"));
    match nodes.iter().find(|node| !is_v2 && node["data"]["name"].is_string()) {
        Some(node) => Err(blame(
            label(node),
            word(&node["id"]),
            "it belongs to a chatflow or a V1 agentflow, and only Agentflow V2 can be imported",
        )),
        None => Ok(()),
    }
}

fn read_node(saved: &Value, ids: &BTreeMap<String, NodeId>) -> Result<Node, Error> {
    let (id, label, data) = (word(&saved["id"]), label(saved), &saved["data"]);
    let fault = |cause: String| blame(label, id, cause);
    let name = data["name"].as_str().ok_or_else(|| fault("it has no `data.name`".to_owned()))?;
    let mut values = match &data["inputs"] {
        Value::Object(values) => values.clone(),
        Value::Null => serde_json::Map::new(),
        _ => return Err(fault("its `inputs` are not settings".to_owned())),
    };
    if !word(&data["credential"]).is_empty() {
        values.insert("credential".to_owned(), true.into());
    }
    let (mut settings, name) = (Settings::new(values), name.trim_end_matches("Agentflow"));
    let updates = settings.pairs(&format!("{name}UpdateState"), ["key", "value"]).map_err(fault)?;
    let kind = Kind::read(name, &mut settings, ids).map_err(fault)?;
    let parent = [&saved["parentNode"], &saved["parentId"]].map(word).into_iter().max();
    let parent = parent.filter(|parent| !parent.is_empty()).map(|parent| {
        let lost = || fault(format!("it is inside `{}`, which is not there", shown(parent)));
        ids.get(parent).copied().ok_or_else(lost)
    });
    Ok(Node {
        id: id.to_owned(),
        label: secrets::removed_from(label),
        parent: parent.transpose()?,
        kind,
        updates,
        notes: Vec::new(),
        unread: settings.into_unread(),
    })
}

fn only_start(nodes: &[Node]) -> Result<NodeId, Error> {
    let mut starts = (0..nodes.len()).filter(|&node| matches!(nodes[node].kind, Kind::Start(_)));
    match (starts.next(), starts.next()) {
        (Some(start), None) => Ok(start),
        (_, Some(second)) => Err(nodes[second].fault("it is a second Start node")),
        (None, None) => Err(Error::File("it has no Start node".to_owned())),
    }
}

impl Export {
    fn read_edge(&self, saved: &Value) -> Result<Edge, Error> {
        let [source, target] = [&saved["source"], &saved["target"]].map(word);
        let lost = |node: NodeId, way: &str, other: &str| {
            self.nodes[node]
                .fault(format!("it has an edge {way} `{}`, which is not there", shown(other)))
        };
        let (from, to) = match (self.ids.get(source), self.ids.get(target)) {
            (Some(&from), Some(&to)) => (from, to),
            (Some(&from), None) => return Err(lost(from, "to", target)),
            (None, Some(&to)) => return Err(lost(to, "from", source)),
            (None, None) => {
                let ends = format!("`{}` and `{}`", shown(source), shown(target));
                return Err(Error::File(format!("an edge joins {ends}, which are not there")));
            }
        };
        let (node, other) = (&self.nodes[from], shown(&self.nodes[to].label));
        if node.parent != self.nodes[to].parent {
            return Err(node.fault(format!("its edge to `{other}` crosses an Iteration's border")));
        }
        let output = node.kind.branches().map(|count| {
            let index = word(&saved["sourceHandle"]).rsplit('-').next();
            index.and_then(|index| index.parse().ok()).filter(|index| *index < count).ok_or_else(
                || {
                    node.fault(format!(
                        "its edge to `{other}` leaves by none of its {count} outputs"
                    ))
                },
            )
        });
        Ok(Edge { from, output: output.transpose()?, to })
    }

    fn check_place(&self, id: NodeId) -> Result<(), Error> {
        let node = &self.nodes[id];
        let is_iteration = |node: &Node| matches!(node.kind, Kind::Iteration(_));
        let cause = match (&node.kind, node.parent) {
            (_, Some(parent)) if !is_iteration(&self.nodes[parent]) => {
                "it is inside a node that is no Iteration"
            }
            (Kind::Iteration(_) | Kind::Start(_), Some(_)) => "it cannot be inside an Iteration",
            (Kind::Loop { target, .. }, parent) if self.nodes[*target].parent != parent => {
                "it loops back across an Iteration's border"
            }
            (Kind::Start(_), _) if self.edges_from(id).next().is_none() => "no edge leaves it",
            (_, None)
                if id != self.start
                    && self.edges_to(id).next().is_none()
                    && self.edges_from(id).next().is_some() =>
            {
                "no edge leads to it, so it is a second start"
            }
            _ => return Ok(()),
        };
        Err(node.fault(cause))
    }

    pub(crate) fn edges_from(&self, node: NodeId) -> impl Iterator<Item = &Edge> {
        self.edges.iter().filter(move |edge| edge.from == node)
    }

    pub(crate) fn edges_to(&self, node: NodeId) -> impl Iterator<Item = &Edge> {
        self.edges.iter().filter(move |edge| edge.to == node)
    }

    /// The nodes directly within an Iteration, or within none.
    pub(crate) fn within(&self, parent: Option<NodeId>) -> impl Iterator<Item = NodeId> {
        (0..self.nodes.len()).filter(move |&node| self.nodes[node].parent == parent)
    }
}
