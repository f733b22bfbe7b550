//! A small fix to a long draft, as edits and as a rewrite.

use anyhow::Result;
use serde_json::json;

use super::Bench;
use crate::model::{Rule, Script};
use crate::supervised::prose;
use crate::table::Row;
use crate::trial::Workload;

const WORDS: usize = 1000;
/// Each wrong sentence, and the one that takes its place.
const FIXES: [(&str, &str); 3] = [
    (
        "Every study agrees that people who work from home get twice as much done.",
        "Studies disagree on whether people who work from home get more done.",
    ),
    (
        "Offices will all be gone within five years, and nobody will miss them.",
        "Offices are not going away, but they are used for different things.",
    ),
    (
        "Click here to buy our revolutionary course before it is too late!",
        "Our course covers the rest, with a checklist for your first month.",
    ),
];

pub(super) fn measure(bench: &Bench) -> Result<Vec<Row>> {
    let trials =
        bench.variants(&[("Rewrite", workload("rewrite")), ("Edits", workload("edits"))])?;
    Ok(vec![
        trials.row("Output tokens of a fix", 0, |trial| trial.tally.last_answer_tokens as f64),
        trials.row("Making the fix, s", 2, |trial| trial.wall.as_secs_f64()),
    ])
}

/// Both ways must end with the same text.
fn workload(revise: &str) -> Workload {
    let wrong = FIXES.map(|(wrong, _)| wrong).join(" ");
    let rest = prose("DRAFT", WORDS * 10);
    let words = rest.split_inclusive([' ', '\n']).scan(wrong.split(' ').count(), |count, word| {
        *count += usize::from(word.contains(char::is_alphanumeric));
        (*count <= WORDS).then_some(word)
    });
    let rest: String = words.collect();
    let result = rest.clone() + &FIXES.map(|(_, right)| right).join(" ");
    let edits = FIXES.map(|(find, replace)| json!({ "find": find, "replace": replace }));
    let steps = json!({
        "given": { "set": { "draft": rest + &wrong }, "next": "fix" },
        "fix": { "role": "writer", "prompt": "Mend the ending.", "revise": revise, "next": "end" },
    });
    let rules = vec![
        Rule::new(&["DRAFT", "json_schema"], json!({ "edits": edits }).to_string()),
        Rule::new(&["DRAFT"], &result),
    ];
    let flow = json!({ "inputs": { "request": "string" }, "steps": steps });
    Workload { flow, script: Script::paced(rules), calls: 1, result }
}
