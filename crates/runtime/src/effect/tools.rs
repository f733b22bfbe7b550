//! Listing a step's tools, and calling one.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::sync::Arc;

use async_trait::async_trait;
use redraft_agents::ToolDefinition;
use redraft_graph::{ToolUse, did_you_mean};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tracing::Instrument;

use super::{Performed, Stage};
use crate::spans;

/// A result stays in every later request of its visit, so it is paid for many times.
const MOST_RESULT_BYTES: usize = 32_000;
/// What every provider takes as a name, less room for a number that tells two apart.
const MOST_NAME_BYTES: usize = 60;

/// Answers for every server and function, none of which is then started or called. See
/// [`Builder::tool_stand_in`](crate::Builder::tool_stand_in).
#[async_trait]
pub trait ToolStandIn: Send + Sync + 'static {
    /// The tools that a server has, where a step lists it whole.
    fn tools(&self) -> Vec<String>;

    /// The tool's result, or its error.
    async fn call(&self, step: &str, tool: &str, arguments: Value) -> Result<String, String>;
}

/// A model's call to a tool, and what came of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ToolRun {
    /// The tool, as the model named it.
    pub tool: Arc<str>,
    /// The arguments, as text if they are not JSON.
    pub arguments: Value,
    /// How it went.
    pub outcome: ToolOutcome,
    /// What the model was told.
    pub text: Arc<str>,
    /// How long it took.
    pub millis: u64,
}

/// How a call to a tool went. The model is told either way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ToolOutcome {
    /// The tool gave a result.
    Answered,
    /// The tool gave an error.
    Failed,
    /// It was not run: the step has no such tool or no calls left, or the arguments are no object.
    Refused,
}

/// A tool that a step's model is offered.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Offer {
    /// `None` for a function.
    pub server: Option<Arc<str>>,
    /// Its own name, which may not be fit for a provider.
    pub tool: Arc<str>,
    pub definition: ToolDefinition,
}

/// Asks what tools the step with this serial number has.
pub(crate) struct Listing {
    pub serial: usize,
    pub step: Arc<str>,
}

/// A call to one of them.
pub(crate) struct Errand {
    pub serial: usize,
    pub step: Arc<str>,
    pub offer: Offer,
    pub arguments: Value,
}

impl Offer {
    pub(crate) fn is_listed_by(&self, listed: &ToolUse) -> bool {
        listed.server().map(|server| &server.name) == self.server.as_ref()
            && listed.tool().is_none_or(|tool| *tool == self.tool)
    }
}

fn listed_by(stage: &Stage, serial: usize) -> &[ToolUse] {
    stage.plan.part_at(serial).map_or(&[], |part| &part.tools)
}

impl Listing {
    pub(super) async fn perform(self, stage: &Stage) -> Performed {
        let (mut offers, mut names) = (Vec::<Offer>::new(), BTreeSet::new());
        let mut seen = BTreeSet::new();
        for listed in listed_by(stage, self.serial) {
            let definitions = match definitions(listed, stage).await {
                Ok(definitions) => definitions,
                Err(cause) => return Performed::failed(cause),
            };
            for mut definition in definitions {
                let server = listed.server().map(|server| server.name.clone());
                let tool = definition.name.clone();
                if seen.insert((server.clone(), tool.clone())) {
                    definition.name = free_name(server.as_deref(), &tool, &mut names);
                    offers.push(Offer { server, tool, definition });
                }
            }
        }
        Performed::Offered { step: self.step, offers }
    }
}

/// The tools that one entry of a step's `tools` stands for.
async fn definitions(listed: &ToolUse, stage: &Stage) -> Result<Vec<ToolDefinition>, String> {
    if let Some(stand_in) = &stage.world.tool_stand_in {
        let names = listed.tool().map_or_else(|| stand_in.tools(), |tool| vec![tool.to_string()]);
        let definitions = names.into_iter().map(|name| ToolDefinition {
            name: name.into(),
            description: Arc::default(),
            parameters: json!({ "type": "object" }),
        });
        return Ok(definitions.collect());
    }
    let all = match listed.server() {
        Some(server) => stage.servers.tools(server, stage).await?,
        None => stage.world.functions.values().map(|it| it.definition.clone()).collect(),
    };
    let Some(wanted) = listed.tool() else { return Ok(all) };
    let missing = || {
        let owner = listed.server().map_or("this program", |server| &server.name);
        let hint = did_you_mean(wanted, all.iter().map(|tool| &tool.name));
        format!("`{owner}` has no tool `{wanted}`; {hint}")
    };
    Ok(vec![all.iter().find(|tool| tool.name == *wanted).cloned().ok_or_else(missing)?])
}

/// The tool's own name, as far as providers take it and no other tool of the step has it.
fn free_name(server: Option<&str>, tool: &str, taken: &mut BTreeSet<String>) -> Arc<str> {
    let plain = |name: &str| -> String {
        let plain = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
        name.chars().map(plain).take(MOST_NAME_BYTES).collect()
    };
    let qualified = plain(&format!("{}_{tool}", server.unwrap_or("local")));
    let numbered = (2..).map(|number| format!("{qualified}{number}"));
    let mut candidates = [plain(tool), qualified.clone()].into_iter().chain(numbered);
    candidates
        .find(|name| !name.is_empty() && taken.insert(name.clone()))
        .unwrap_or_default()
        .into()
}

impl Errand {
    pub(super) async fn perform(self, stage: &Stage) -> Performed {
        let span = spans::tool(&self.offer.tool);
        let said = self.call(stage).instrument(span.clone()).await;
        if !matches!(said, Ok(Ok(_))) {
            spans::tool_failed(&span);
        }
        let (outcome, mut text) = match said {
            Ok(Ok(result)) => (ToolOutcome::Answered, result),
            Ok(Err(error)) => (ToolOutcome::Failed, error),
            Err(cause) => return Performed::failed(cause),
        };
        // Before the cut, which could leave half of one. A tool may have read a `.env` file.
        stage.secrets().mask(&mut text, 0);
        if text.len() > MOST_RESULT_BYTES {
            let whole = text.len();
            text.truncate(text.floor_char_boundary(MOST_RESULT_BYTES));
            let _ = write!(text, "\n[cut here: the whole result has {whole} bytes]");
        }
        Performed::Used { outcome, text: text.into() }
    }

    /// The outer error is the server's, and fails the step. The inner one is for the model.
    async fn call(self, stage: &Stage) -> Result<Result<String, String>, String> {
        let Self { serial, step, offer, arguments } = self;
        if let Some(stand_in) = &stage.world.tool_stand_in {
            return Ok(stand_in.call(&step, &offer.tool, arguments).await);
        }
        let listed = listed_by(stage, serial).iter().find(|listed| offer.is_listed_by(listed));
        match (listed.map(ToolUse::server), stage.world.functions.get(&*offer.tool)) {
            (Some(Some(server)), _) => {
                stage.servers.call(server, &offer.tool, arguments, stage).await
            }
            (Some(None), Some(function)) => Ok(function.call(arguments).await),
            _ => Err(format!("it has no tool `{}`", offer.tool)),
        }
    }
}
