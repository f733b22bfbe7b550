//! The kinds of node, each with the settings that it has.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::ask::{Ask, stores};
use super::http::Http;
use super::settings::{Pairs, Settings};
use super::{NodeId, shown};

const USUAL_RUNS: u32 = 5;
/// Flowise failed a run after about this many nodes.
const MOST_RUNS: u32 = 1_000;

pub(crate) enum Kind {
    Start(Start),
    /// An LLM or an Agent.
    Ask(Ask),
    Condition(Vec<Test>),
    /// A Condition Agent, and its scenarios.
    Choose(Ask, Vec<String>),
    Loop {
        target: NodeId,
        /// How many times the body may run.
        runs: u32,
        has_fallback: bool,
    },
    Human {
        question: String,
        /// The model that writes the question.
        writer: Option<Ask>,
    },
    Reply(String),
    Http(Http),
    /// With the text that gives its list.
    Iteration(String),
    Flow {
        id: String,
        input: String,
    },
    Retriever {
        stores: Vec<String>,
        query: String,
    },
    /// What has no counterpart: a function, a tool, or a kind that does not exist.
    Missing {
        what: String,
        advice: &'static str,
        arguments: Pairs,
    },
}

pub(crate) struct Start {
    /// `chatInput`, `formInput` or a trigger.
    pub input: String,
    pub description: String,
    /// Names and their schemas.
    pub form: Vec<(String, Value)>,
    pub state: Pairs,
    pub forgets: bool,
    pub persists: bool,
}

pub(crate) struct Test {
    /// `string`, `number` or `boolean`.
    pub kind: String,
    pub operation: String,
    pub operands: [String; 2],
}

impl Kind {
    /// How many outputs it chooses among, if it chooses.
    pub(crate) fn branches(&self) -> Option<usize> {
        match self {
            Self::Condition(tests) => Some(tests.len() + 1),
            Self::Choose(_, scenarios) => Some(scenarios.len()),
            Self::Human { .. } => Some(2),
            _ => None,
        }
    }

    /// Whether it does work, rather than steer.
    pub(crate) fn has_answer(&self) -> bool {
        self.branches().is_none() && !matches!(self, Self::Start(_) | Self::Loop { .. })
    }

    /// Whether Flowise added its reply to the conversation.
    pub(crate) fn speaks(&self) -> bool {
        matches!(self, Self::Ask(_) | Self::Flow { .. })
    }

    pub(super) fn read(
        name: &str,
        settings: &mut Settings,
        ids: &BTreeMap<String, NodeId>,
    ) -> Result<Self, String> {
        Ok(match name {
            "start" => Self::Start(start(settings)?),
            "llm" | "agent" => Self::Ask(Ask::read(name, settings)?),
            "condition" => Self::Condition(settings.rows("conditions", test)?),
            "conditionAgent" => choose(settings)?,
            "loop" => jump(settings, ids)?,
            "humanInput" => human(settings)?,
            "directReply" => Self::Reply(settings.text("directReplyMessage")?),
            "http" => Self::Http(Http::read(settings)?),
            "iteration" => Self::Iteration(settings.text("iterationInput")?),
            "executeFlow" => {
                settings.ignore(&["executeFlowReturnResponseAs"]);
                let id = settings.word("executeFlowSelectedFlow");
                Self::Flow { id, input: settings.text("executeFlowInput")? }
            }
            "retriever" => {
                settings.ignore(&["outputFormat"]);
                let stores = stores(settings, "retrieverKnowledgeDocumentStores")?;
                Self::Retriever { stores, query: settings.text("retrieverQuery")? }
            }
            _ => missing(name, settings)?,
        })
    }
}

fn start(settings: &mut Settings) -> Result<Start, String> {
    let input = settings.word("startInputType");
    let mut form = settings.rows("formInputTypes", form_field)?;
    let description = settings.any(&["formDescription", "formTitle"]);
    // The editor keeps a form that was switched off.
    let is_form = input == "formInput";
    form.retain(|(name, _)| is_form && !name.is_empty());
    let mut state = settings.rows("startState", |row| Ok((row.word("key"), row.raw("value"))))?;
    state.retain(|(key, _)| !key.is_empty());
    Ok(Start {
        input,
        description: if is_form { description } else { String::new() },
        form,
        state,
        forgets: settings.flag("startEphemeralMemory"),
        persists: settings.flag("startPersistState"),
    })
}

fn form_field(row: &mut Settings) -> Result<(String, Value), String> {
    let (name, label) = (row.word("name"), row.word("label"));
    let options = row.rows("addOptions", |option| Ok(option.raw("option")))?;
    let mut schema = match &*row.word("type") {
        "options" if !options.is_empty() => json!({ "type": "string", "enum": options }),
        kind @ ("number" | "boolean") => json!({ "type": kind }),
        _ => json!({ "type": "string" }),
    };
    if !label.is_empty() && !label.eq_ignore_ascii_case(&name) {
        schema["description"] = label.into();
    }
    Ok((name, schema))
}

fn test(row: &mut Settings) -> Result<Test, String> {
    let operands = [row.text("value1")?, row.text("value2")?];
    Ok(Test { kind: row.word("type"), operation: row.word("operation"), operands })
}

fn choose(settings: &mut Settings) -> Result<Kind, String> {
    let scenarios = settings.rows("conditionAgentScenarios", |row| Ok(row.word("scenario")))?;
    if scenarios.is_empty() {
        return Err("it has no scenarios".to_owned());
    }
    let mut ask = Ask::read("conditionAgent", settings)?;
    let own = settings.text("conditionAgentSystemPrompt")?;
    let own = settings.flag("conditionAgentOverrideSystemPrompt").then_some(own);
    let task = "Choose the scenario that best fits the input.".to_owned();
    let system = own.into_iter().chain([settings.text("conditionAgentInstructions")?, task]);
    ask.messages.extend(system.map(|text| ("system".to_owned(), text)));
    let input = Some(settings.text("conditionAgentInput")?).filter(|input| !input.is_empty());
    ask.messages.push(("user".to_owned(), input.unwrap_or_else(|| "{{ question }}".to_owned())));
    Ok(Kind::Choose(ask, scenarios))
}

fn jump(settings: &mut Settings, ids: &BTreeMap<String, NodeId>) -> Result<Kind, String> {
    // It is saved as `ID-LABEL`.
    let saved = settings.word("loopBackToNode");
    let is_named = |id: &str| {
        saved.strip_prefix(id).is_some_and(|rest| rest.is_empty() || rest.starts_with('-'))
    };
    let Some((_, &target)) = ids.iter().rfind(|(id, _)| is_named(id)) else {
        return Err(match &*saved {
            "" => "it has no node to loop back to".to_owned(),
            _ => format!("it loops back to `{}`, which is not there", shown(&saved)),
        });
    };
    let runs = settings.number("maxLoopCount").filter(|runs| *runs > 0).unwrap_or(USUAL_RUNS);
    let has_fallback = settings.has("fallbackMessage");
    Ok(Kind::Loop { target, runs: runs.min(MOST_RUNS), has_fallback })
}

fn human(settings: &mut Settings) -> Result<Kind, String> {
    let question = settings.text("humanInputDescription")?;
    let writer = if settings.word("humanInputDescriptionType") == "dynamic" {
        let task = Some(settings.text("humanInputModelPrompt")?).filter(|task| !task.is_empty());
        let usual = "Sum up the work so far, and ask whether to go on with it.";
        let mut ask = Ask::read("humanInput", settings)?;
        ask.messages.push(("user".to_owned(), task.unwrap_or_else(|| usual.to_owned())));
        Some(Ask { memory: super::Memory::All, ..ask })
    } else {
        settings.ignore(&["humanInputModel", "humanInputModelConfig", "humanInputModelPrompt"]);
        None
    };
    settings.ignore(&["humanInputEnableFeedback"]);
    Ok(Kind::Human { question, writer })
}

fn missing(name: &str, settings: &mut Settings) -> Result<Kind, String> {
    let (what, advice, arguments) = match name {
        "customFunction" => {
            settings.ignore(&["customFunctionJavascriptFunction"]);
            let names = ["variableName", "variableValue"];
            (
                "a JavaScript function".to_owned(),
                "Its code stays in the export, since code can hold secrets. Put it behind an `http` \
                 step or an MCP tool, or rewrite it as a `set`.",
                settings.pairs("customFunctionInputVariables", names)?,
            )
        }
        "tool" => {
            settings.ignore(&["toolAgentflowSelectedToolConfig", "selectedToolConfig"]);
            let tool = settings.any(&["toolAgentflowSelectedTool", "selectedTool"]);
            (
                format!("a call to the tool `{}`", shown(&tool)),
                "Put an `http` or `email` step here, or an agent with an MCP tool.",
                settings.pairs("toolInputArgs", ["inputArgName", "inputArgValue"])?,
            )
        }
        _ => (
            format!("a node of the unknown kind `{}`", shown(name)),
            "Put a step here that does its work.",
            Vec::new(),
        ),
    };
    Ok(Kind::Missing { what, advice, arguments })
}
