//! The flow file as it is written. These types are also its JSON Schema, so their doc comments are
//! what editors show.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// The JSON Schema of a flow file.
pub fn json_schema() -> Value {
    schemars::schema_for!(FlowSpec).to_value()
}

/// A Redraft flow.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Redraft flow")]
pub(crate) struct FlowSpec {
    /// The flow's name. Default: the file's stem.
    pub name: Option<String>,
    /// What the flow is for.
    pub description: Option<String>,
    /// What a run is given. The first input takes the command line's plain text.
    #[serde(default)]
    pub inputs: IndexMap<String, FieldSpec>,
    /// Keys that steps can `set`, with their first values.
    #[serde(default)]
    pub state: Map<String, Value>,
    /// Names for models. `default`, `fast` and `image` always exist.
    #[serde(default)]
    pub models: IndexMap<String, ModelSpec>,
    /// Names for folders of documents, which steps can search.
    #[serde(default)]
    pub knowledge: IndexMap<String, KnowledgeSpec>,
    /// Names for MCP servers, whose tools steps can call.
    #[serde(default)]
    pub tools: IndexMap<String, ServerSpec>,
    /// The most that one run may spend.
    pub budget: Option<BudgetSpec>,
    /// The steps, by name. A run starts at the first.
    pub steps: IndexMap<String, StepSpec>,
    /// An `http` or `email` step that runs when a run ends `failed` or `escalated`.
    pub alerter: Option<StepSpec>,
    /// A template for the run's output. Default: the draft, or else the last step's output.
    pub result: Option<Value>,
}

pub(crate) const TYPE_WORDS: [&str; 4] = ["string", "integer", "number", "boolean"];

/// A type word, or a JSON Schema. A field without a `default` is required.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
pub(crate) enum FieldSpec {
    Word(#[schemars(extend("enum" = TYPE_WORDS))] String),
    Schema(Map<String, Value>),
}

/// A model as `provider/name`, alone or with settings.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
pub(crate) enum ModelSpec {
    Name(String),
    Settings(ModelSettings),
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ModelSettings {
    /// The model, as `provider/name`. `default` and `fast` may leave it open, and set only token caps.
    pub model: Option<String>,
    /// The address of a compatible server, in place of the provider's.
    pub base_url: Option<String>,
    /// The environment variable that holds the key.
    pub api_key_env: Option<String>,
    /// Dollars per million tokens.
    pub price: Option<PriceSpec>,
    /// The longest answer, in tokens.
    #[schemars(range(min = 1, max = 100_000_000))]
    pub max_tokens: Option<u32>,
    /// The longest prompt, in tokens.
    #[schemars(range(min = 1, max = 100_000_000))]
    pub max_input_tokens: Option<u32>,
    /// The most requests to start in a minute, across all runs of the process.
    #[schemars(range(min = 1, max = 100_000_000))]
    pub requests_per_minute: Option<u32>,
}

/// Dollars per million tokens.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PriceSpec {
    /// For the prompt.
    #[schemars(range(min = 0))]
    pub input: f64,
    /// For the answer.
    #[schemars(range(min = 0))]
    pub output: f64,
}

/// A folder of Markdown, text, HTML and PDF files, alone or with an embedding model.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
pub(crate) enum KnowledgeSpec {
    Folder(String),
    Settings(KnowledgeSettings),
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct KnowledgeSettings {
    /// The folder, relative to the flow file.
    pub folder: String,
    /// A name from `models`, or `provider/name`. With it, search goes by meaning as well as by words.
    pub embedding: Option<String>,
}

/// An MCP server, with a `command` or a `url`. Its texts are templates that can read `env.NAME`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ServerSpec {
    /// A program and its arguments. It runs in the flow's folder, with no shell.
    pub command: Option<Vec<String>>,
    /// The variables that the program is given.
    #[serde(default)]
    pub env: IndexMap<String, String>,
    /// The address of a streamable HTTP server.
    pub url: Option<String>,
    /// Sent with every request.
    #[serde(default)]
    pub headers: IndexMap<String, String>,
    /// How long it may take to start, and to answer one call. Default: `1m`.
    pub timeout: Option<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct BudgetSpec {
    /// Model replies, repairs included.
    pub calls: Option<u64>,
    /// Input and output tokens together.
    pub tokens: Option<u64>,
    /// Dollars.
    #[schemars(range(min = 0))]
    pub usd: Option<f64>,
    /// Time at work, such as `10m`. Waiting is left out.
    pub time: Option<String>,
}

/// One step.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct StepSpec {
    /// What the step does. A supervisor is shown it beside the route that leads here.
    pub description: Option<String>,
    /// How long one visit may take, such as `30s`.
    pub timeout: Option<String>,
    /// On a gate, the lowest score that may proceed.
    #[schemars(range(max = 100))]
    pub min_score: Option<u8>,
    /// State keys, or `draft`, to templates. Applied after the step and before routing.
    #[serde(default)]
    pub set: Map<String, Value>,
    /// Where to go next: an edge, or a list of which the first whose `when` holds is taken.
    pub next: Option<NextSpec>,
    /// An edge for each decision of a gate or a supervisor.
    pub routes: Option<IndexMap<String, EdgeSpec>>,

    /// A template for a question. A person approves the draft or rejects it, and the run waits.
    pub human: Option<String>,
    /// A gate with no model.
    pub check: Option<CheckSpec>,
    /// Sends a request. The output is `{ status, body }`.
    pub http: Option<HttpSpec>,
    /// Sends an email.
    pub email: Option<EmailSpec>,
    /// Waits this long, such as `30s`. It may be a template.
    pub sleep: Option<String>,
    /// Steps, without routing, that work at once.
    pub parallel: Option<IndexMap<String, StepSpec>>,
    /// A flow to run on `with`: its path, or the flow itself.
    pub flow: Option<OrFile<Box<FlowSpec>>>,
    /// An expression for a list. The flow runs once for each `item`, all at once.
    pub for_each: Option<String>,
    /// The most items that `for_each` may have.
    #[schemars(range(max = 10_000))]
    pub max_items: Option<u32>,

    /// The role that does the step: `supervisor`, `writer`, `reviewer`, `finalizer`, `agent` or
    /// `illustrator`.
    pub role: Option<String>,
    /// A name from `models`, or `provider/name`. Default: `default`, and `image` for an illustrator.
    pub model: Option<String>,
    /// A template that replaces the role's own system prompt.
    pub system: Option<String>,
    /// A template for the task.
    pub prompt: Option<String>,
    /// Fields of a JSON answer. They join the role's own fields, if it has any.
    pub output: Option<IndexMap<String, FieldSpec>>,
    /// What the role is shown in place of its usual context.
    pub context: Option<Context>,
    /// A reviewer's requirements by id, or the path of a file that holds them.
    pub rules: Option<OrFile<IndexMap<String, String>>>,
    /// The longest answer, in tokens.
    #[schemars(range(min = 1, max = 100_000_000))]
    pub max_tokens: Option<u32>,
    /// Sent to the model only when set.
    #[schemars(range(min = 0, max = 2))]
    pub temperature: Option<f64>,
    /// Sent to the model only when set.
    pub reasoning_effort: Option<String>,
    /// Names from `knowledge`. The role is shown the passages that bear on its task.
    pub knowledge: Option<OneOrMore>,
    /// What the role may call: `SERVER` for all of a server's tools, `SERVER.TOOL` for one, or a
    /// function that the program has registered.
    pub tools: Option<OneOrMore>,
    /// The most calls to tools in one visit. Default: 8.
    #[schemars(range(min = 1, max = 1_000))]
    pub max_tool_calls: Option<u32>,
    /// How a writer changes a draft that it already has.
    pub revise: Option<Revise>,
    /// The role's own settings, or the inputs of a `flow`, as templates.
    pub with: Option<Map<String, Value>>,
}

/// `edits` asks only for what changes. `rewrite`, the default, asks for the whole piece.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Revise {
    Rewrite,
    Edits,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct CheckSpec {
    /// Rules by id, or the path of a file that holds them.
    pub rules: Option<OrFile<IndexMap<String, RuleSpec>>>,
    /// A JSON Schema for a structured draft, or the path of one.
    pub schema: Option<OrFile<Map<String, Value>>>,
    /// A program and its arguments. It reads the draft on standard input, and passes it by exiting 0.
    pub command: Option<Vec<String>>,
    /// An expression from 0 to 100. Default: the percentage of rules passed.
    pub score: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct RuleSpec {
    /// The condition that a good draft meets.
    pub assert: String,
    /// A template for what the writer is told when it does not.
    pub feedback: Option<String>,
    /// What the gate decides then. Default: `retry`.
    pub action: Option<RuleAction>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum RuleAction {
    Retry,
    Alert,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct HttpSpec {
    /// A template for the address. Every value but `env.NAME` is percent-encoded.
    pub url: String,
    /// Default: POST with a body, and otherwise GET.
    pub method: Option<String>,
    /// Names to templates.
    #[serde(default)]
    pub headers: IndexMap<String, String>,
    /// A JSON body, whose strings are templates.
    pub json: Option<Value>,
    /// A URL-encoded body: names to a template, or to a list of them.
    pub form: Option<IndexMap<String, OneOrMore>>,
    /// The same as `form`, sent as `multipart/form-data`.
    pub multipart: Option<IndexMap<String, OneOrMore>>,
    /// A template for a body of text, which is sent as it is.
    pub body: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct EmailSpec {
    /// The server, such as `smtps://user:password@host`. Usually `{{ env.SMTP_URL }}`.
    pub smtp: String,
    /// A template for the sender.
    pub from: String,
    /// A template for the recipient, or a list of them.
    pub to: OneOrMore,
    /// A template for the subject.
    pub subject: String,
    /// A template for the text.
    pub body: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
pub(crate) enum OneOrMore {
    One(String),
    Several(Vec<String>),
}

impl OneOrMore {
    pub(crate) fn into_vec(self) -> Vec<String> {
        match self {
            Self::One(only) => vec![only],
            Self::Several(all) => all,
        }
    }
}

/// A value in place, or the path of a YAML or JSON file that holds it.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
pub(crate) enum OrFile<T> {
    Path(String),
    Inline(T),
}

/// What a role is shown in place of its usual context: `transcript` is every earlier reply of the
/// run, and `none` is the prompt alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[expect(missing_docs, reason = "a documented variant would make the schema a `oneOf`")]
pub enum Context {
    Transcript,
    None,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
pub(crate) enum NextSpec {
    List(Vec<EdgeSpec>),
    One(EdgeSpec),
}

/// A step's name or `end`, alone or with a condition and a bound.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
pub(crate) enum EdgeSpec {
    Target(String),
    Full(FullEdge),
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct FullEdge {
    /// A step's name, or `end`.
    pub to: String,
    /// A condition.
    pub when: Option<String>,
    /// The most times that a run takes this edge.
    pub max: Option<MaxSpec>,
    /// Where to go once `max` is spent. Default: `end`.
    pub exhausted: Option<String>,
}

/// The largest `max`.
pub(crate) const MOST_TURNS: u32 = 100_000;

/// A whole number, or `inputs.NAME` for an integer input that has a `maximum`.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
pub(crate) enum MaxSpec {
    Fixed(#[schemars(range(max = MOST_TURNS))] u32),
    Input(String),
}
