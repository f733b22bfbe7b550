//! The supervisor workload: two drafts, one review and a final text, in eight calls.

use std::time::Duration;

use serde_json::json;

use crate::model::{Rule, Script};
use crate::trial::Workload;

pub(crate) const MAX_LOOPS: usize = 5;
pub(crate) const SUPERVISOR: &str = "ROLE:SUPERVISOR
You run a small editorial desk with two people on it:
- WRITER: drafts the piece and revises it
- REVIEWER: judges whether a draft is correct, clear and worth reading

Look at the work so far and choose whose turn it is.
Choose FINISH once the piece is fit to publish.
Every turn costs money, so take as few as you can.";
pub(crate) const SUPERVISOR_TASK: &str =
    "Whose turn is it, given the work so far? Answer with WRITER, REVIEWER or FINISH.";
pub(crate) const WRITER: &str = "ROLE:WRITER
You write for a living. Turn the instructions that you are given into a piece that people will \
finish reading.

A good piece:
- uses plain words and short sentences
- has headings that show its shape
- moves easily from point to point
- claims only what is true
- is written in Markdown";
pub(crate) const REVIEWER: &str = "ROLE:REVIEWER
You have edited other people's work for years. Read the draft and tell its writer exactly what to \
change.

Look at:
- whether each sentence is clear
- whether the order makes sense
- whether the facts are right
- whether the voice suits the reader
- spelling and grammar

Name the place and the fix; a vague remark helps nobody.";
pub(crate) const FINALIZER: &str = "ROLE:FINALIZER";
pub(crate) const FINALIZER_TASK: &str = "Prepare the piece for publication, starting from the \
latest draft above. Work in every change that the reviewer asked for.

Answer with Markdown and nothing else.";

/// Each call is answered after `latency`.
pub(crate) fn workload(latency: Duration) -> Workload {
    let back = json!({ "to": "supervisor", "max": MAX_LOOPS, "exhausted": "finalizer" });
    let flow = json!({
        "inputs": { "request": "string" },
        "steps": {
            "supervisor": {
                "role": "supervisor", "system": SUPERVISOR, "prompt": SUPERVISOR_TASK,
                "routes": { "WRITER": "writer", "REVIEWER": "reviewer", "FINISH": "finalizer" },
            },
            "writer": { "role": "writer", "system": WRITER, "next": back },
            "reviewer": { "role": "reviewer", "system": REVIEWER, "next": back },
            "finalizer": {
                "role": "finalizer", "system": FINALIZER, "prompt": FINALIZER_TASK, "next": "end",
            },
        },
    });
    let result = prose("FINAL", 4000);
    let script = Script { rules: rules(&result), latency, per_token: Duration::ZERO };
    Workload { flow, script, calls: 8, result }
}

/// A run moves on only if each role is shown the work that came before.
fn rules(result: &str) -> Vec<Rule> {
    let route = |next: &str, instructions: &str| {
        let reasoning = "That is what the work needs now.";
        json!({ "next": next, "instructions": instructions, "reasoning": reasoning }).to_string()
    };
    let write =
        route("WRITER", "Write the piece, or revise it to meet every point of the latest review.");
    let review = route("REVIEWER", "Review the latest draft and give specific suggestions.");
    let feedback = prose("REVIEW-v1", 1000);
    let verdict = json!({ "feedback": feedback, "score": 60, "action": "retry" }).to_string();
    vec![
        Rule::new(&["ROLE:SUPERVISOR", "DRAFT-v2"], route("FINISH", "Produce the final version.")),
        Rule::new(&["ROLE:SUPERVISOR", "REVIEW-v1"], &write),
        Rule::new(&["ROLE:SUPERVISOR", "DRAFT-v1"], review),
        Rule::new(&["ROLE:SUPERVISOR"], write),
        Rule::new(&["ROLE:WRITER", "DRAFT-v1", "REVIEW-v1"], prose("DRAFT-v2", 4000)),
        Rule::new(&["ROLE:WRITER"], prose("DRAFT-v1", 4000)),
        Rule::new(&["ROLE:REVIEWER", "DRAFT-v1", "json_schema"], verdict),
        Rule::new(&["ROLE:REVIEWER", "DRAFT-v1"], feedback),
        Rule::new(&["ROLE:FINALIZER", "DRAFT-v2"], result),
    ]
}

/// Markdown of about this length, with characters that JSON must escape.
pub(crate) fn prose(opening: &str, bytes: usize) -> String {
    const SENTENCES: [&str; 5] = [
        "Remote work gives people back the hours they used to spend in traffic.",
        "Teams that write things down find that \"who decided this?\" has an answer.",
        "A quiet morning at home is often worth a whole day in an open office.",
        "Hiring is no longer bound to one city — and neither is a career.",
        "None of it comes free: trust, clear goals and good tools have to be built.",
    ];
    let mut text = format!("{opening}\n\n");
    for (index, sentence) in SENTENCES.into_iter().cycle().enumerate() {
        if text.len() >= bytes {
            break;
        }
        if index % 12 == 0 {
            text.extend(["## Part ", &(index / 12 + 1).to_string(), "\n\n"]);
        }
        text.extend([sentence, if index % 4 == 3 { "\n\n" } else { " " }]);
    }
    text.trim_end().to_owned()
}
