//! Small exports, as Flowise's editor would save them.

use redraft_flowise::{Import, import};
use serde_json::{Value, json};

/// Each node's id is its label too.
#[derive(Clone)]
pub(crate) struct Drawing(pub Value);

/// A variable as the editor's HTML has it.
pub(crate) fn mention(name: &str) -> String {
    format!(
        r#"<p><span class="variable" data-type="mention" data-id="{name}">{{{{ {name} }}}}</span> </p>"#
    )
}

pub(crate) fn pairs(pairs: &[(&str, &str)]) -> Value {
    pairs.iter().map(|(key, value)| json!({ "key": key, "value": value })).collect()
}

impl Drawing {
    pub(crate) fn new() -> Self {
        Self(json!({ "nodes": [], "edges": [] })).node(
            "start",
            "start",
            json!({ "startInputType": "chatInput" }),
        )
    }

    pub(crate) fn node(mut self, id: &str, kind: &str, inputs: Value) -> Self {
        let mut node =
            json!({ "id": id, "data": { "name": format!("{kind}Agentflow"), "label": id } });
        node["data"]["inputs"] = inputs;
        self.0["nodes"].as_array_mut().unwrap().push(node);
        self
    }

    /// LLM nodes with memory, each with its id as its system prompt.
    pub(crate) fn llms(self, ids: &str) -> Self {
        ids.split(' ').fold(self, |drawing, id| {
            let inputs = json!({
                "llmModel": "chatOpenAI",
                "llmModelConfig": { "modelName": "gpt-4o-mini", "topP": "", "streaming": true },
                "llmMessages": [{ "role": "system", "content": format!("<p>{id}</p>") }],
                "llmEnableMemory": true,
            });
            drawing.node(id, "llm", inputs)
        })
    }

    /// A Condition Agent whose scenarios are `0` and `1`.
    pub(crate) fn chooser(self, id: &str) -> Self {
        let inputs = json!({
            "conditionAgentInstructions": id,
            "conditionAgentScenarios": [{ "scenario": "0" }, { "scenario": "1" }],
        });
        self.node(id, "conditionAgent", inputs)
    }

    pub(crate) fn jump(self, id: &str, target: &str, count: impl Into<Value>) -> Self {
        let target = format!("{target}-A label-with dashes");
        self.node(id, "loop", json!({ "loopBackToNode": target, "maxLoopCount": count.into() }))
    }

    pub(crate) fn reply(self, id: &str, text: &str) -> Self {
        self.node(id, "directReply", json!({ "directReplyMessage": text }))
    }

    pub(crate) fn saved(&mut self, id: &str) -> &mut Value {
        self.0["nodes"].as_array_mut().unwrap().iter_mut().find(|node| node["id"] == id).unwrap()
    }

    pub(crate) fn set(mut self, id: &str, key: &str, value: impl Into<Value>) -> Self {
        self.saved(id)["data"]["inputs"][key] = value.into();
        self
    }

    pub(crate) fn inside(mut self, parent: &str, ids: &str) -> Self {
        ids.split(' ').for_each(|id| self.saved(id)["parentNode"] = parent.into());
        self
    }

    /// Paths such as `start>a>check check:1>b`, where a number is the output that an edge leaves by.
    pub(crate) fn wired(mut self, paths: &str) -> Self {
        for path in paths.split_whitespace() {
            let ends: Vec<_> =
                path.split('>').map(|end| end.split_once(':').unwrap_or((end, "plain"))).collect();
            for [(source, output), (target, _)] in ends.array_windows() {
                let handle = format!("{source}-output-{output}");
                let edge = json!({ "source": source, "sourceHandle": handle, "target": target });
                self.0["edges"].as_array_mut().unwrap().push(edge);
            }
        }
        self
    }

    #[track_caller]
    pub(crate) fn import(&self) -> Import {
        import(&self.0.to_string(), "test", None).unwrap()
    }

    #[track_caller]
    pub(crate) fn refusal(&self) -> String {
        import(&self.0.to_string(), "test", None).unwrap_err().to_string()
    }
}

/// Asserts that a notice says this, and that the file does too.
#[track_caller]
pub(crate) fn assert_told(import: &Import, words: &str) {
    assert!(import.notices.iter().any(|it| it.message.contains(words)), "{:#?}", import.notices);
    let comments: Vec<_> =
        import.yaml.lines().filter_map(|line| line.trim().strip_prefix("# ")).collect();
    assert!(comments.join(" ").contains(words), "{}", import.yaml);
}
