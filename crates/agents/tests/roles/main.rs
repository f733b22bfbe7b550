//! The schemas that roles send, through the public API.

#![allow(clippy::unwrap_used, reason = "test helpers fail by panicking")]

use std::collections::{BTreeMap, BTreeSet};
use std::marker::PhantomData;

use redraft_agents::{Agent, AnyRole, Attempt, Casting, Meaning, Method, Request, Role, Scene};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

struct Answers<T>(PhantomData<T>);

impl<T: JsonSchema + Serialize + DeserializeOwned + 'static> Role for Answers<T> {
    type Output = T;
    const MEANING: Meaning = Meaning::Data;

    fn method(self) -> Method<T> {
        Method::model("Answer.", |brief| brief)
    }
}

fn agent<T: JsonSchema + Serialize + DeserializeOwned + 'static>(output: Option<Value>) -> Agent {
    let role = AnyRole::new(Answers::<T>(PhantomData)).unwrap();
    let casting = Casting { output: output.unwrap_or(role.output.clone()), ..Casting::default() };
    Agent::new(role, casting).unwrap()
}

fn request(agent: &Agent) -> Request {
    agent.request(&Scene::default(), &Attempt::default()).unwrap()
}

/// Not for the model.
#[derive(Serialize, Deserialize, JsonSchema)]
struct Everything {
    /// Why.
    why: String,
    /// How loud.
    tone: Tone,
    count: u32,
    note: Option<String>,
    #[serde(default)]
    tags: BTreeSet<String>,
    place: Place,
}

#[derive(Serialize, Deserialize, JsonSchema)]
enum Tone {
    /// Hushed.
    Soft,
    Loud,
}

#[derive(Serialize, Deserialize, JsonSchema)]
enum Place {
    Town { name: String },
    Sea(f64),
}

#[test]
fn what_schemars_emits_is_rewritten_for_strict_mode() {
    let closed = |name: &str, field| json!({ "type": "object", "properties": { name: field }, "required": [name], "additionalProperties": false });
    let strict = request(&agent::<Everything>(None)).schema.unwrap().strict().clone();
    let expected = json!({
        "type": "object",
        "additionalProperties": false,
        "required": ["why", "tone", "count", "note", "tags", "place"],
        "properties": {
            "why": { "type": "string", "description": "Why." },
            "tone": { "type": "string", "enum": ["Loud", "Soft"], "description": "How loud. \"Soft\": Hushed." },
            "count": { "type": "integer", "minimum": 0 },
            "note": { "type": ["string", "null"] },
            "tags": { "type": "array", "items": { "type": "string" } },
            "place": { "anyOf": [closed("Town", closed("name", json!({ "type": "string" }))), closed("Sea", json!({ "type": "number" }))] },
        },
    });
    assert_eq!(strict, expected);
    assert_eq!(strict["properties"].as_object().unwrap().keys().next().unwrap(), "why");
}

#[test]
fn what_strict_mode_drops_is_still_validated() {
    let answer =
        json!({ "why": "", "tone": "Soft", "count": 1, "tags": ["a", "a"], "place": { "Sea": 1 } });
    assert_eq!(
        agent::<Everything>(None).accept(answer, &[]).unwrap_err(),
        "`tags` has non-unique elements"
    );
}

#[test]
fn a_recursive_type_keeps_references_with_no_siblings() {
    #[derive(Serialize, Deserialize, JsonSchema)]
    struct Outline {
        /// The top.
        top: Section,
    }
    #[derive(Serialize, Deserialize, JsonSchema)]
    struct Section {
        parts: Vec<Section>,
    }
    let strict = request(&agent::<Outline>(None)).schema.unwrap().strict().clone();
    assert_eq!(
        strict["$defs"]["Section"]["properties"]["parts"]["items"],
        json!({ "$ref": "#/$defs/Section" })
    );
    assert_eq!(strict["$defs"]["Section"]["additionalProperties"], false);
}

#[test]
fn a_shape_that_strict_mode_cannot_hold_is_asked_for_in_words() {
    #[derive(Serialize, Deserialize, JsonSchema)]
    struct Tally {
        counts: BTreeMap<String, u8>,
    }
    let agent = agent::<Tally>(None);
    assert_eq!(request(&agent).schema, None);
    assert!(
        request(&agent).messages[0]
            .content
            .to_string()
            .contains("JSON object, with these fields:\n- counts (")
    );
    assert!(agent.accept(json!({ "counts": { "a": 1 } }), &[]).is_ok());
    assert!(
        agent.accept(json!({ "counts": { "a": "one" } }), &[]).unwrap_err().contains("`counts.a`")
    );
}

#[test]
fn an_optional_field_is_sent_as_nullable_and_comes_back_absent() {
    let link = json!({ "properties": { "url": { "type": "string", "format": "uri" }, "kind": { "enum": ["a"] } }, "required": ["url"] });
    let agent = agent::<String>(Some(link));
    let fields = request(&agent).schema.unwrap().strict()["properties"].clone();
    assert_eq!(
        fields,
        json!({ "url": { "type": "string" }, "kind": { "anyOf": [{ "type": "string", "enum": ["a"] }, { "type": "null" }] } })
    );
    let answer = agent.accept(json!({ "kind": null, "url": "https://example.com/" }), &[]).unwrap();
    assert_eq!(answer.to_string(), r#"{"url":"https://example.com/"}"#);
}
