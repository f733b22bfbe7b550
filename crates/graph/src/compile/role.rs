//! Checks a step that has a `role`.

use serde_json::{Map, Value, json};

use super::models::ALWAYS_THERE;
use super::{Compiler, Site};
use crate::read::Place;
use crate::spec::{Revise, StepSpec};
use crate::template::Variables;
use crate::{Code, Context, Meaning, RoleInfo, RoleStep, ValueTemplate, Variable, did_you_mean};

/// The keys that need a role. All but the last need one that calls a model.
pub(super) const KEYS: [&str; 14] = [
    "model",
    "system",
    "prompt",
    "output",
    "context",
    "rules",
    "revise",
    "max_tokens",
    "temperature",
    "reasoning_effort",
    "knowledge",
    "tools",
    "max_tool_calls",
    "with",
];

/// The keys that only a chat model has a use for.
const CHAT_KEYS: [&str; 6] =
    ["output", "revise", "temperature", "reasoning_effort", "tools", "max_tool_calls"];

const DEFAULT_TOOL_CALLS: u32 = 8;

impl<'a> Compiler<'a> {
    pub(super) fn role(&self, name: &str) -> Option<&'a RoleInfo> {
        self.roles.iter().find(|role| role.name == name)
    }

    /// The meaning and schema of the step's output.
    pub(super) fn role_output(&mut self, spec: &StepSpec, at: Place<'_>) -> (Meaning, Value) {
        let role = spec.role.as_deref().unwrap_or_default();
        let Some(role) = self.role(role) else {
            let hint = did_you_mean(role, self.roles.iter().map(|role| &role.name));
            self.problems.report(
                Code::UnknownRole,
                at.key("role").location(),
                format!("unknown role `{role}`"),
                hint,
            );
            return (Meaning::Data, json!({}));
        };
        let mut schema = role.output.clone();
        if let Some(fields) = spec.output.as_ref().filter(|fields| !fields.is_empty()) {
            let reserved = ["action", "score", "failed", "feedback"];
            for key in reserved
                .into_iter()
                .filter(|key| role.meaning == Meaning::Verdict && fields.contains_key(*key))
            {
                self.misplaced(
                    at.key("output"),
                    key,
                    "a gate's `output`",
                    "every verdict has this field; name only the extra ones",
                );
            }
            schema = with_fields(schema, self.fields(fields, at.key("output")).schema());
        }
        if role.meaning == Meaning::Choice {
            if let Some(routes) = &spec.routes {
                schema["properties"]["next"]["enum"] = routes.keys().map(String::as_str).collect();
            } else if schema["properties"]["next"].get("enum").is_none()
                && spec.next.is_some()
                && !at.is_damaged()
            {
                let hint =
                    "give it `routes`, or list its choices: `output: { next: { enum: [A, B] } }`";
                self.problems.report(
                    Code::MissingRoute,
                    at.key_location(),
                    "this supervisor has nothing to choose from",
                    hint,
                );
            }
        }
        (role.meaning, schema)
    }

    pub(super) fn role_step(
        &mut self,
        name: &str,
        spec: &mut StepSpec,
        at: Place<'_>,
    ) -> Option<RoleStep> {
        self.read = Variables::default();
        let mut template = |key, source: Option<String>| {
            source.map(|source| self.template(&source, at.key(key), Site::Run))
        };
        let (system, prompt) =
            (template("system", spec.system.take()), template("prompt", spec.prompt.take()));
        let role = self.role(spec.role.as_ref()?)?;
        let this_role = format!("the role `{}`", role.name);
        for key in at.keys().filter(|key| !role.calls_model && *key != "with" && KEYS.contains(key))
        {
            self.misplaced(at, key, &this_role, "it calls no model; its settings go under `with`");
        }
        if spec.rules.is_some() && role.meaning != Meaning::Verdict {
            self.misplaced(at, "rules", &this_role, "put the rules on a reviewer");
        }
        if spec.context == Some(Context::None) && prompt.is_none() && !at.is_damaged() {
            self.invalid(
                at.key("context"),
                "with no context and no prompt, the model is asked nothing",
                "add a `prompt`",
            );
        }
        let sees_work = self.read.all.iter().any(|variable| {
            matches!(variable, Variable::Draft | Variable::Step(_) | Variable::State(_))
        });
        if role.meaning == Meaning::Verdict
            && spec.context == Some(Context::None)
            && self.names.drafted
            && !sees_work
        {
            let message = "this gate would pass or reject a draft that it is never shown";
            self.problems.report(
                Code::BlindGate,
                at.key("context").location(),
                message,
                "put `{{ draft }}` in its prompt, or remove `context`",
            );
        }
        if spec.revise.is_some() && role.meaning != Meaning::Draft {
            self.misplaced(at, "revise", &this_role, "put it on a writer");
        }
        if spec.max_tool_calls.is_some() && spec.tools.is_none() && !at.is_damaged() {
            self.misplaced(at, "max_tool_calls", "a step without `tools`", "list what it may call");
        }
        let tools = self.step_tools(spec.tools.take(), at.key("tools"));
        let model = role.calls_model.then(|| self.role_model(role, spec.model.take(), at));
        Some(RoleStep {
            role: role.name.as_str().into(),
            model_entry: model.as_ref().and_then(|model| self.local.models.get(model)).cloned(),
            model,
            revises_by_edits: matches!(spec.revise, Some(Revise::Edits)),
            system,
            prompt,
            output: self.names.members("steps")[name].clone(),
            context: spec.context,
            rules: spec
                .rules
                .take()
                .and_then(|rules| self.or_file(rules, at.key("rules"), |_, rules, _| rules))
                .unwrap_or_default(),
            max_tokens: spec.max_tokens,
            temperature: spec.temperature,
            reasoning_effort: spec.reasoning_effort.take(),
            makes_images: role.makes_images(),
            knowledge: self.step_knowledge(spec.knowledge.take(), at.key("knowledge")),
            max_tool_calls: match spec.max_tool_calls {
                _ if tools.is_empty() => 0,
                most => most.unwrap_or(DEFAULT_TOOL_CALLS),
            },
            tools,
            with: self.settings(role, spec.with.take(), at),
        })
    }

    /// Checks that the step's model, and what it asks of it, are of the role's kind.
    fn role_model(&mut self, role: &RoleInfo, written: Option<String>, at: Place<'_>) -> String {
        let usual = if role.makes_images() { "image" } else { "default" };
        let name = self.step_model(written.unwrap_or_else(|| usual.to_owned()), at.key("model"));
        if ALWAYS_THERE.contains(&name.as_str()) && (name == "image") != role.makes_images() {
            let message = format!("the model `{name}` cannot answer for the role `{}`", role.name);
            self.invalid(at.key("model"), message, format!("leave `model` out to get `{usual}`"));
        }
        for key in at.keys().filter(|key| role.makes_images() && CHAT_KEYS.contains(key)) {
            let hint = "an image model takes a prompt, and its settings under `with`";
            self.misplaced(at, key, &format!("the role `{}`", role.name), hint);
        }
        name
    }

    fn settings(
        &mut self,
        role: &RoleInfo,
        with: Option<Map<String, Value>>,
        at: Place<'_>,
    ) -> Option<ValueTemplate> {
        let Some(schema) = &role.settings else {
            if with.is_some() {
                self.misplaced(
                    at,
                    "with",
                    &format!("the role `{}`", role.name),
                    "it takes no settings",
                );
            }
            return None;
        };
        let (with, at) = (with.unwrap_or_default(), at.key("with"));
        self.check_arguments(&with, schema, &format!("the role `{}`", role.name), at);
        self.check_literals(&with, schema, at);
        Some(self.value_template(with.into(), at, Site::Run))
    }

    /// Checks each setting that holds no template against the role's schema.
    fn check_literals(&mut self, with: &Map<String, Value>, schema: &Value, at: Place<'_>) {
        let Ok(validator) = jsonschema::validator_for(schema) else { return };
        let with = Value::from(with.clone());
        for error in validator.iter_errors(&with) {
            let Some(key) = error.instance_path().as_str().split('/').nth(1) else { continue };
            let written = with[key].to_string();
            if !["{{", "{%", "{#"].iter().any(|mark| written.contains(mark)) {
                let meaning = schema["properties"][key]["description"].as_str();
                let hint = meaning.unwrap_or("change it to what the role takes");
                self.invalid(at.key(key), format!("`{key}` cannot be used: {error}"), hint);
            }
        }
    }

    /// Checks the keys of a `with` against the schema of what its `owner` takes.
    pub(super) fn check_arguments(
        &mut self,
        with: &Map<String, Value>,
        schema: &Value,
        owner: &str,
        at: Place<'_>,
    ) {
        let Some(known) = schema["properties"].as_object() else { return };
        let strays: Vec<&String> = with.keys().filter(|key| !known.contains_key(*key)).collect();
        for key in &strays {
            let message = format!("{owner} takes no `{key}`");
            self.problems.report(
                Code::UnknownKey,
                at.key(key).key_location(),
                message,
                did_you_mean(key, known.keys()),
            );
        }
        let required =
            schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
        for key in required.filter(|key| strays.is_empty() && !with.contains_key(*key)) {
            self.problems.report(
                Code::MissingKey,
                at.key_location(),
                format!("{owner} needs `{key}`"),
                "add it under `with`",
            );
        }
    }
}

/// A role's schema with a step's `output` fields. New fields come first, because models write in
/// order and a role's own fields end on its decision.
fn with_fields(mut own: Value, added: Value) -> Value {
    let (Some(own_fields), Some(added_fields)) =
        (own["properties"].as_object(), added["properties"].as_object())
    else {
        return added;
    };
    let mut fields: Map<String, Value> = added_fields.clone();
    for (name, schema) in own_fields {
        let schema = fields.shift_remove(name).unwrap_or_else(|| schema.clone());
        fields.insert(name.clone(), schema);
    }
    let is_required = |name: &&String| {
        let owner = if added_fields.contains_key(*name) { &added } else { &own };
        owner["required"]
            .as_array()
            .is_some_and(|required| required.iter().any(|other| other == *name))
    };
    own["required"] = fields.keys().filter(is_required).map(String::as_str).collect();
    own["properties"] = fields.into();
    own
}
