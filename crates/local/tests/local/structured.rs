//! Replies to a schema. The models are random, so only the grammar can make these fit.

use redraft_agents::{Finish, ModelErrorKind, Request};
use serde_json::{Value, json};

use crate::support::tiny::{Habit, Tiny};
use crate::support::{
    ask, decision_schema, fitting, object, streamed, verdict_schema, with_schema,
};

async fn answer(habit: Habit, schema: &Value, max_tokens: Option<u32>) -> Value {
    let model = Tiny::qwen3(habit).open().await;
    let request = with_schema(Request { max_tokens, ..ask("Hi", 0) }, schema);
    let reply = streamed(&*model, &request).await;
    assert!(max_tokens.is_none_or(|most| reply.tokens.unwrap().output <= most.into()));
    fitting(&reply, schema)
}

#[tokio::test]
async fn a_decision_fits_with_its_keys_in_order() {
    let decision = answer(Habit::Letters, &decision_schema(), None).await;
    let keys: Vec<_> = decision.as_object().unwrap().keys().collect();
    assert_eq!(keys, ["reasoning", "next", "instructions"]);
}

#[tokio::test]
async fn a_verdict_fits_whatever_the_model_would_rather_write() {
    for habit in [Habit::Bytes, Habit::Digits, Habit::Silence] {
        let verdict = answer(habit, &verdict_schema(), Some(200)).await;
        assert!(verdict["failed"].as_array().unwrap().len() <= 4);
    }
}

#[tokio::test]
async fn json_is_closed_before_a_tight_cap() {
    for max_tokens in [70, 80, 100] {
        let verdict = answer(Habit::Letters, &verdict_schema(), Some(max_tokens)).await;
        assert!(verdict["action"].is_string());
    }
}

#[tokio::test]
async fn a_cap_too_small_for_any_answer_is_a_cut_off() {
    let model = Tiny::llama(Habit::Letters).open().await;
    let reply = streamed(&*model, &with_schema(ask("Hi", 10), &verdict_schema())).await;
    assert_eq!((reply.finish, reply.tokens.unwrap().output), (Finish::CutOff, 10));
}

#[tokio::test]
async fn a_schemas_own_limits_are_kept() {
    let schema = object(&json!({
        "code": { "type": "string", "pattern": "^[A-Z]{2}-[0-9]{2}$" },
        "day": { "type": "string", "format": "date" },
        "short": { "type": ["string", "null"], "maxLength": 3 },
        "flags": { "type": "array", "items": { "type": "boolean" }, "minItems": 6 },
        "word": { "type": "string", "enum": ["día ☀"] },
    }));
    let value = answer(Habit::Letters, &schema, None).await;
    assert_eq!(value["word"], "día ☀");
}

#[tokio::test]
async fn numbers_end() {
    let schema = object(&json!({ "whole": { "type": "integer" }, "part": { "type": "number" } }));
    let value = answer(Habit::Digits, &schema, None).await;
    assert!(value["whole"].is_i64(), "{value}");
}

#[tokio::test]
async fn recursion_ends() {
    let children = json!({ "type": "array", "items": { "$ref": "#/$defs/node" } });
    let mut schema = object(&json!({
        "next": { "anyOf": [{ "$ref": "#" }, { "type": "null" }] },
        "tree": { "$ref": "#/$defs/node" },
    }));
    schema["$defs"] = json!({ "node": object(&json!({ "children": children })) });
    let value = answer(Habit::Bytes, &schema, Some(150)).await;
    assert!(value["tree"]["children"].is_array());
}

#[tokio::test]
async fn a_schema_that_nothing_fits_is_an_error() {
    let schema = object(&json!({ "n": { "type": "integer", "minimum": 2, "maximum": 1 } }));
    let model = Tiny::llama(Habit::Letters).open().await;
    let error = model.reply(&with_schema(ask("Hi", 50), &schema), None).await.unwrap_err();
    assert_eq!(error.kind, ModelErrorKind::Request);
    assert!(error.message.starts_with("the local model cannot follow this schema"), "{error}");
}
