//! Finds the one graph in a file: an editor's export, a stored record or a workspace's export.

use serde_json::Value;

use crate::Error;

const MOST_BYTES: usize = 16 << 20;

pub(super) struct Graph {
    pub name: Option<String>,
    pub id: Option<String>,
    pub description: Option<String>,
    pub nodes: Vec<Value>,
    pub edges: Vec<Value>,
}

pub(super) fn graph(text: &str, choice: Option<&str>) -> Result<Graph, Error> {
    if text.len() > MOST_BYTES {
        return Err(Error::File(format!("it is over the limit of {} MiB", MOST_BYTES >> 20)));
    }
    let parse = |text: &str, what: &str| {
        serde_json::from_str::<Value>(text.trim_start_matches('\u{feff}'))
            .map_err(|cause| Error::File(format!("{what} is not JSON: {cause}")))
    };
    let mut record = choose(parse(text, "it")?, choice)?;
    let words = |key: &str| {
        record[key].as_str().map(str::trim).filter(|text| !text.is_empty()).map(str::to_owned)
    };
    let (name, id, description) = (words("name"), words("id"), words("description"));
    let mut graph = match record.get_mut("flowData").map(Value::take) {
        Some(Value::String(text)) => parse(&text, "its `flowData`")?,
        Some(graph) => graph,
        None => record,
    };
    let mut list = |key: &str| match graph.get_mut(key).map(Value::take) {
        Some(Value::Array(items)) => Ok(items),
        _ => Err(Error::File(format!("it has no list of `{key}`, as a Flowise export does"))),
    };
    Ok(Graph { nodes: list("nodes")?, edges: list("edges")?, name, id, description })
}

fn choose(mut file: Value, choice: Option<&str>) -> Result<Value, Error> {
    let is_listed = file.is_array() || file.get("AgentFlowV2").is_some();
    let mut records = match file.get_mut("AgentFlowV2").map(Value::take).unwrap_or(file) {
        Value::Array(records) => records,
        record => vec![record],
    };
    let chosen: Vec<usize> = (0..records.len())
        .filter(|&index| {
            let is = |choice| records[index]["name"] == choice || records[index]["id"] == choice;
            !is_listed || choice.is_none_or(is)
        })
        .collect();
    if let [only] = chosen[..] {
        return Ok(records.swap_remove(only));
    }
    if records.is_empty() {
        return Err(Error::File("it holds no Agentflow V2".to_owned()));
    }
    // Where several have the chosen name, only their ids tell them apart.
    let key = if choice.is_some() && !chosen.is_empty() { "id" } else { "name" };
    let names = records.iter().map(|record| super::shown(record[key].as_str().unwrap_or("")));
    Err(Error::Choice(names.collect()))
}
