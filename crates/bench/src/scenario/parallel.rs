//! Two reviewers at once, against one.

use anyhow::Result;
use serde_json::{Value, json};

use super::Bench;
use crate::model::{Rule, Script};
use crate::supervised::prose;
use crate::table::Row;
use crate::trial::Workload;

pub(super) fn measure(bench: &Bench) -> Result<Vec<Row>> {
    let reviewer = json!({ "role": "reviewer" });
    let then = |next: &str| json!({ "role": "reviewer", "next": next });
    let group = json!({ "parallel": { "facts": reviewer, "voice": reviewer }, "next": "end" });
    let trials = bench.variants(&[
        ("One reviewer", workload(1, &[("review", then("end"))])),
        ("Two in parallel", workload(2, &[("review", group)])),
        ("Two in turn", workload(2, &[("review", then("voice")), ("voice", then("end"))])),
    ])?;
    Ok(vec![trials.row("Reviewing a draft, s", 2, |trial| trial.wall.as_secs_f64())])
}

/// The draft is given, so that only the reviews take time.
fn workload(calls: usize, reviews: &[(&str, Value)]) -> Workload {
    let draft = prose("DRAFT", 4000);
    let mut steps = json!({ "given": { "set": { "draft": draft }, "next": "review" } });
    for (name, step) in reviews {
        steps[name] = step.clone();
    }
    let verdict = json!({ "feedback": prose("REVIEW", 2000), "score": 90, "action": "proceed" });
    Workload {
        flow: json!({ "inputs": { "request": "string" }, "steps": steps }),
        script: Script::paced(vec![Rule::new(&["DRAFT"], verdict.to_string())]),
        calls,
        result: draft,
    }
}
