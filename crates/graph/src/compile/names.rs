//! Which variables exist where. Each is described by a JSON Schema, so one walk checks any path.

use indexmap::{IndexMap, IndexSet};
use serde_json::{Value, json};

use crate::template::uses::Read;
use crate::{Code, Fields, Meaning, StepId, Variable, did_you_mean};

/// Where a template stands, which decides what it may read.
#[derive(Clone, Copy)]
pub(super) enum Site<'a> {
    /// In `models` or `tools`, before any run: only `env`.
    Setup,
    /// Anywhere in a run.
    Run,
    /// In `http` or `email`: the run, and `env`.
    Sending,
    /// In `with` under `for_each`: the run, and `item`.
    Item,
    /// After this step's work, so with its `output`.
    After(&'a str),
}

pub(super) struct Names {
    /// The schema of each variable that a whole run can read.
    roots: Value,
    /// The steps that an edge can lead to, in the order of the file.
    pub targets: IndexSet<String>,
    /// Of each step and each member of a group.
    meanings: IndexMap<String, Meaning>,
    /// Whether any step has declared what it writes to the draft.
    pub drafted: bool,
}

/// A misuse of a variable.
pub(super) struct Misuse {
    pub code: Code,
    /// The words of the template to point at.
    pub words: String,
    pub message: String,
    pub hint: String,
}

fn object(properties: &Value) -> Value {
    json!({ "type": "object", "properties": properties })
}

impl Default for Names {
    fn default() -> Self {
        let (text, nothing_yet) = (json!({ "type": "string" }), object(&json!({})));
        let reasons =
            json!({ "enum": ["loop_limit", "stalled", "alert", "rejected", "budget", "no_route"] });
        let roots = json!({
            "inputs": nothing_yet, "state": nothing_yet, "steps": nothing_yet, "visits": nothing_yet,
            "gates": nothing_yet, "draft": text, "feedback": text, "instructions": text, "verdict": actions(),
            "run": object(&json!({ "id": text, "started": text, "reason": reasons, "error": text })),
        });
        Self { roots, targets: IndexSet::new(), meanings: IndexMap::new(), drafted: false }
    }
}

fn actions() -> Value {
    json!({ "enum": ["proceed", "retry", "alert"] })
}

/// The schema of any gate's verdict.
pub(super) fn verdict_schema() -> Value {
    object(
        &json!({ "action": actions(), "score": { "type": "integer" }, "failed": {}, "feedback": { "type": "string" } }),
    )
}

impl Names {
    pub(super) fn step_id(&self, name: &str) -> Option<StepId> {
        self.targets.get_index_of(name).map(StepId)
    }

    pub(super) fn meaning(&self, name: &str) -> Meaning {
        self.meanings.get(name).copied().unwrap_or(Meaning::Data)
    }

    pub(super) fn draft(&self) -> &Value {
        &self.roots["draft"]
    }

    pub(super) fn declare_flow<'a>(
        &mut self,
        inputs: &Fields,
        steps: impl Iterator<Item = &'a String>,
    ) {
        self.targets = steps.cloned().collect();
        self.roots["inputs"] = inputs.schema();
    }

    pub(super) fn declare_state<'a>(&mut self, keys: impl Iterator<Item = &'a String>) {
        self.roots["state"] = object(&keys.map(|key| (key, json!({}))).collect());
    }

    /// Returns whether the name was free.
    pub(super) fn declare_step(&mut self, name: &str, meaning: Meaning, output: Value) -> bool {
        match meaning {
            Meaning::Draft => self.declare_draft(&output),
            Meaning::Verdict => self.roots["gates"]["properties"][name] = verdict_schema(),
            Meaning::Choice | Meaning::Data => {}
        }
        self.roots["steps"]["properties"][name] = output;
        self.roots["visits"]["properties"][name] = json!({ "type": "integer" });
        self.meanings.insert(name.to_owned(), meaning).is_none()
    }

    /// The draft has every field that any step gives it.
    pub(super) fn declare_draft(&mut self, schema: &Value) {
        let draft = &mut self.roots["draft"];
        if !std::mem::replace(&mut self.drafted, true) || draft["type"] == "string" {
            *draft = schema.clone();
        } else if let (Some(known), Some(more)) =
            (draft.get_mut("properties"), schema["properties"].as_object())
        {
            for (name, field) in more {
                let agreed = known.get(name).is_none_or(|other| other == field);
                known[name] = if agreed { field.clone() } else { json!({}) };
            }
        } else if schema["type"] != "string" {
            *draft = json!({});
        }
    }

    /// The keys of `inputs`, `state` or `steps`, each with its schema.
    pub(super) fn members(&self, root: &str) -> &Value {
        &self.roots[root]["properties"]
    }

    /// The variables behind a read, or what is wrong with it.
    pub(super) fn resolve(&self, read: &Read, site: Site<'_>) -> Result<Vec<Variable>, Misuse> {
        static ANY: Value = Value::Null;
        let (root, key) = (read.path[0].as_str(), read.path.get(1));
        let mut schema = match (site, root) {
            (Site::Setup | Site::Sending, "env") if key.is_some() => &ANY,
            (Site::Item, "item") => &ANY,
            (Site::Setup, _) => return Err(self.unknown_root(root, site)),
            (Site::After(step), "output") => &self.members("steps")[step],
            _ if let Some(schema) = self.roots.get(root) => schema,
            _ => return Err(self.unknown_root(root, site)),
        };
        let keys: Vec<&String> = match (key, schema["properties"].as_object()) {
            (None, Some(all)) => all.keys().collect(),
            _ => key.into_iter().collect(),
        };
        for depth in 1..read.path.len() {
            schema = field(schema, &read.path[..=depth])?;
        }
        possible(read, schema)?;
        Ok(match Variable::named(root, "") {
            Some(plain) if plain.spelling().1.is_none() => vec![plain],
            _ => keys.into_iter().filter_map(|key| Variable::named(root, key)).collect(),
        })
    }

    /// A score does not, since its reader cannot know what passes.
    pub(super) fn tells_a_verdict(&self, read: &Read) -> bool {
        let is_of_a_verdict = match (read.path[0].as_str(), read.path.get(1)) {
            ("verdict" | "feedback" | "gates", _) => true,
            ("steps", Some(step)) => self.meaning(step) == Meaning::Verdict,
            ("run", field) => field.is_none_or(|field| field == "reason"),
            _ => false,
        };
        is_of_a_verdict && read.path.last().is_some_and(|field| field != "score")
    }

    fn unknown_root(&self, root: &str, site: Site<'_>) -> Misuse {
        let owner = ["inputs", "state", "steps"]
            .into_iter()
            .find(|owner| self.members(owner).get(root).is_some());
        let hint = match (site, root, owner) {
            (Site::Setup, ..) => "only `env.NAME` can be read here".to_owned(),
            (_, "env", _) => "`env.NAME` is read only in `models`, `tools`, `http` and `email`, so that no secret reaches a prompt; pass an input".to_owned(),
            (_, "output", _) => "`output` exists only after a step's work, in its `set` and `next`; try `steps.NAME`".to_owned(),
            (_, "item", None) => "`item` exists only in `with`, beside `for_each`".to_owned(),
            (_, _, Some(owner)) => format!("did you mean `{owner}.{root}`?"),
            _ => did_you_mean(root, self.roots.as_object().into_iter().flat_map(|roots| roots.keys())),
        };
        Misuse {
            code: Code::UnknownVariable,
            words: root.to_owned(),
            message: format!("unknown variable `{root}`"),
            hint,
        }
    }
}

/// The schema of the last field of `path`, within the schema of its parent.
fn field<'a>(parent: &'a Value, path: &[String]) -> Result<&'a Value, Misuse> {
    let (owner, name) = (path[..path.len() - 1].join("."), &path[path.len() - 1]);
    let is_open = parent.get("additionalProperties").is_some_and(|more| *more != false);
    let hint = match (parent["properties"].as_object(), parent["type"].as_str()) {
        (Some(fields), _) if !fields.contains_key(name) && !is_open => {
            did_you_mean(name, fields.keys())
        }
        (None, Some("string" | "integer" | "number" | "boolean" | "null")) => {
            format!("`{owner}` has no fields")
        }
        _ => return Ok(&parent["properties"][name]),
    };
    let words = path.join(".");
    Err(Misuse {
        code: Code::UnknownVariable,
        message: format!("unknown variable `{words}`"),
        words,
        hint,
    })
}

fn possible(read: &Read, schema: &Value) -> Result<(), Misuse> {
    let Some(values) = schema["enum"].as_array() else { return Ok(()) };
    let same = |a: &Value, b: &Value| a == b || (a.is_number() && a.as_f64() == b.as_f64());
    // Anything is none until its step has run.
    let mut compared = read.compared_with.iter().filter(|value| !value.is_null());
    let Some(odd) = compared.find(|odd| !values.iter().any(|value| same(value, odd))) else {
        return Ok(());
    };
    let plain = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    Err(Misuse {
        code: Code::ImpossibleCondition,
        message: format!("`{}` is never {odd}", read.path.join(".")),
        hint: did_you_mean(&plain(odd), values.iter().map(plain)),
        words: plain(odd),
    })
}
