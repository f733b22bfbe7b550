//! From a prediction's body to a flow's inputs.

use redraft_runtime::{Answer, Flow};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};
use uuid::Uuid;

pub(super) use crate::api::conversation::HISTORY;
use crate::api::conversation::history;
use crate::error::ApiError;

/// Other keys are allowed, and ignored.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(in crate::api) struct PredictionRequest {
    /// The flow's first input.
    pub(super) question: Option<String>,
    /// The flow's inputs, by name.
    pub(super) form: Option<Map<String, Value>>,
    /// `true` or `"true"` for server-sent events.
    streaming: Option<Value>,
    /// Names the conversation. Default: a new id.
    chat_id: Option<String>,
    override_config: Option<Overrides>,
    /// The earlier turns, in place of those that the server has.
    pub(super) history: Option<Vec<Said>>,
    /// Must be empty.
    uploads: Option<Vec<Value>>,
    /// Answers the question that the conversation is waiting on.
    pub(super) human_input: Option<Decision>,
}

/// Other keys are ignored: the flow decides them.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Overrides {
    /// Names the conversation, in place of `chatId`.
    session_id: Option<String>,
}

/// Flowise documents `role` and `content`, and its SDK's types ask for `type` and `message`.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Said {
    /// `userMessage` or `apiMessage`.
    role: Option<String>,
    content: Option<String>,
    #[serde(rename = "type")]
    kind: Option<String>,
    message: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Decision {
    #[serde(rename = "type")]
    kind: DecisionKind,
    /// Words for the steps that follow.
    feedback: Option<String>,
    /// The step that asks, from `action.data.nodeId`.
    pub start_node_id: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum DecisionKind {
    Proceed,
    Reject,
}

fn given(text: Option<&String>) -> Option<&str> {
    text.map(String::as_str).filter(|text| !text.trim().is_empty())
}

impl Decision {
    pub(super) fn answer(&self) -> Answer {
        match (&self.kind, given(self.feedback.as_ref())) {
            (DecisionKind::Proceed, None) => Answer::Approve,
            (DecisionKind::Proceed, Some(words)) => Answer::ApproveWith(words.into()),
            (DecisionKind::Reject, words) => Answer::Reject(words.unwrap_or("Rejected.").into()),
        }
    }
}

impl Said {
    fn turn(&self) -> Result<(&str, String), ApiError> {
        let role = match self.role.as_deref().or(self.kind.as_deref()) {
            Some("userMessage" | "user") => Some("user"),
            Some("apiMessage" | "assistant") => Some("assistant"),
            _ => None,
        };
        role.zip(self.content.clone().or_else(|| self.message.clone())).ok_or_else(|| {
            let shape = "each turn of `history` has `content`, and the `role` `userMessage` or `apiMessage`";
            ApiError::invalid("history", shape)
        })
    }
}

impl PredictionRequest {
    pub(super) fn streams(&self) -> bool {
        self.streaming.as_ref().is_some_and(|flag| *flag == true || flag == "true")
    }

    /// The chat's id and the session's.
    pub(super) fn ids(&self) -> (String, String) {
        let chat =
            given(self.chat_id.as_ref()).map_or_else(|| Uuid::new_v4().to_string(), Into::into);
        let session = self.override_config.as_ref().and_then(|it| given(it.session_id.as_ref()));
        (chat.clone(), session.map_or(chat, Into::into))
    }

    /// `earlier` is the last turn's `messages`, and its answer.
    pub(super) fn inputs(
        &self,
        flow: &Flow,
        earlier: Option<(Value, String)>,
        [chat_id, session_id]: [&str; 2],
    ) -> Result<Map<String, Value>, ApiError> {
        if self.uploads.as_ref().is_some_and(|uploads| !uploads.is_empty()) {
            return Err(ApiError::invalid("uploads", "a flow takes only text, and no `uploads`"));
        }
        let fields = flow.graph().inputs();
        let schema = |name| fields.iter().find(|(other, _)| *other == name).map(|(_, it)| it);
        let (mut inputs, said) = self.own_inputs(flow)?;
        if let Some(schema) = schema(HISTORY) {
            let (before, answer) = earlier.unzip();
            let given = self.history.iter().flatten().map(Said::turn);
            let mut turns = given.collect::<Result<Vec<_>, _>>()?;
            turns.extend(answer.map(|answer| ("assistant", answer)));
            let messages = history(turns.into_iter().chain([("user", said)]), schema);
            inputs.entry(HISTORY).or_insert_with(|| joined(before, messages));
        }
        for (name, id) in [("chatId", chat_id), ("sessionId", session_id)] {
            if schema(name).is_some() {
                inputs.entry(name).or_insert_with(|| id.into());
            }
        }
        Ok(inputs)
    }

    /// The inputs that the user gave, and those as a turn of the conversation.
    fn own_inputs(&self, flow: &Flow) -> Result<(Map<String, Value>, String), ApiError> {
        let (fields, refusal) = (flow.graph().inputs(), |why| ApiError::invalid("question", why));
        match (given(self.question.as_ref()), self.form.as_ref()) {
            (Some(_), Some(form)) if !form.is_empty() => {
                Err(refusal("send `question` or `form`, not both"))
            }
            (Some(question), _) => {
                let (first, _) = fields
                    .iter()
                    .next()
                    .ok_or_else(|| refusal("the flow has no input to take it"))?;
                let input =
                    (first != HISTORY).then(|| (first.to_owned(), fields.convert(first, question)));
                Ok((input.into_iter().collect(), question.to_owned()))
            }
            (None, Some(form)) => {
                // A web form sends its numbers as text.
                let inputs = form.iter().map(|(name, value)| {
                    (
                        name.clone(),
                        value
                            .as_str()
                            .map_or_else(|| value.clone(), |text| fields.convert(name, text)),
                    )
                });
                Ok((inputs.collect(), Value::from(form.clone()).to_string()))
            }
            (None, None) => Err(refusal("send a `question`, a `form` or `humanInput`")),
        }
    }
}

fn joined(before: Option<Value>, after: Value) -> Value {
    match (before, after) {
        (Some(Value::String(before)), Value::String(after)) => {
            format!("{before}\n\n{after}").into()
        }
        (Some(Value::Array(before)), Value::Array(after)) => [before, after].concat().into(),
        (_, after) => after,
    }
}
