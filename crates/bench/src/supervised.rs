//! The supervisor workload: two drafts, one review and a final text, in eight calls.

use std::time::Duration;

use serde_json::json;

use crate::model::{Rule, Script};
use crate::trial::Workload;

pub(crate) const MAX_LOOPS: usize = 12;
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
    with_reviews(1, latency)
}

/// Each review adds a draft, and four calls.
pub(crate) fn with_reviews(reviews: usize, latency: Duration) -> Workload {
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
    let script = Script { rules: rules(reviews, &result), latency, per_token: Duration::ZERO };
    Workload { flow, script, calls: 4 + 4 * reviews, result }
}

/// A run moves on only if each role is shown the work that came before.
fn rules(reviews: usize, result: &str) -> Vec<Rule> {
    let route = |next: &str, instructions: &str| {
        let reasoning = "That is what the work needs now.";
        json!({ "next": next, "instructions": instructions, "reasoning": reasoning }).to_string()
    };
    let write =
        route("WRITER", "Write the piece, or revise it to meet every point of the latest review.");
    let review = route("REVIEWER", "Review the latest draft and give specific suggestions.");
    let draft = |number: usize| format!("DRAFT-v{number}");
    let last = draft(reviews + 1);
    let mut rules = vec![
        Rule::new(&["ROLE:FINALIZER", &last], result),
        Rule::new(&["ROLE:SUPERVISOR", &last], route("FINISH", "Produce the final version.")),
    ];
    // Latest first, since a whole history holds the earlier marks too.
    for round in (1..=reviews).rev() {
        let (judged, remarks) = (draft(round), format!("REVIEW-v{round}"));
        let feedback = prose(&remarks, 1000);
        let verdict = json!({ "feedback": feedback, "score": 60, "action": "retry" }).to_string();
        rules.extend([
            Rule::new(&["ROLE:SUPERVISOR", &remarks], &write),
            Rule::new(&["ROLE:SUPERVISOR", &judged], &review),
            Rule::new(&["ROLE:WRITER", &judged, &remarks], prose(&draft(round + 1), 4000)),
            Rule::new(&["ROLE:REVIEWER", &judged, "json_schema"], verdict),
            Rule::new(&["ROLE:REVIEWER", &judged], feedback),
        ]);
    }
    rules.push(Rule::new(&["ROLE:SUPERVISOR"], write));
    rules.push(Rule::new(&["ROLE:WRITER"], prose(&draft(1), 4000)));
    rules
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
