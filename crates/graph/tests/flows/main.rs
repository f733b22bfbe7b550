//! Loading flows through the public API.

#![allow(clippy::unwrap_used, reason = "test helpers fail by panicking")]

mod aids;
mod bound;
mod diagnostics;
mod files;
mod inputs;
mod models;
mod sending;
mod templates;

use redraft_graph::{Flow, Meaning, Problems, RoleInfo, Source};
use serde_json::json;

fn roles() -> Vec<RoleInfo> {
    let text = json!({ "type": "string" });
    let choice = json!({ "type": "object", "properties": { "next": text, "instructions": text } });
    let action = json!({ "enum": ["proceed", "retry", "alert"] });
    let verdict = json!({ "type": "object", "properties": { "feedback": text, "score": { "type": "integer" }, "action": action } });
    let role = |name: &str, meaning, output| RoleInfo {
        name: name.to_owned(),
        meaning,
        output,
        settings: None,
        calls_model: true,
    };
    let settings = json!({ "properties": { "limit": {} }, "required": ["limit"] });
    vec![
        RoleInfo {
            settings: Some(settings),
            calls_model: false,
            ..role("word_limit", Meaning::Verdict, verdict.clone())
        },
        role("supervisor", Meaning::Choice, choice),
        role("writer", Meaning::Draft, text.clone()),
        role("reviewer", Meaning::Verdict, verdict),
        role("finalizer", Meaning::Draft, text.clone()),
        role(
            "illustrator",
            Meaning::Draft,
            json!({ "format": "image", "properties": { "width": {} } }),
        ),
        role("agent", Meaning::Data, text),
    ]
}

fn load(yaml: &str) -> Result<Flow, Problems> {
    Flow::load(Source::new("essay.yaml", yaml), &roles())
}

/// Each problem as `line:column code: message / hint`.
fn summary(problems: &Problems) -> String {
    let lines = problems.diagnostics().iter().map(|problem| {
        let at = &problem.location;
        format!(
            "{}:{} {}: {} / {}",
            at.line(),
            at.column(),
            problem.code,
            problem.message,
            problem.hint
        )
    });
    lines.collect::<Vec<_>>().join("\n")
}

fn problems(yaml: &str) -> String {
    summary(&load(yaml).map_or_else(|problems| problems, |flow| flow.warnings().clone()))
}
