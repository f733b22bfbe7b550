//! The workloads whose size is varied.

use std::iter::{repeat_with, successors};
use std::time::Duration;

use serde_json::{Map, Value, json};

use super::Probe::{self, Batch, Command, Embedded, Get, Post, Run};
use crate::child::tools::TOOL;
use crate::model::{Answer, Rule, Script};
use crate::prose::Prose;

pub(super) struct Case {
    /// The usual size, in what `name` counts.
    pub size: usize,
    pub name: &'static str,
    pub job: fn(usize) -> Job,
    pub probes: &'static [Probe],
}

pub(super) struct Job {
    pub flow: Value,
    pub script: Script,
    /// Of each run.
    pub calls: usize,
    pub runs: usize,
}

const RUN: Probe = Run("");
const STREAMED: Probe = Run("--events");
const SHOW: Probe = Command("show last");
const POST: Probe = Post("/v1/flows/flow/runs?wait=true");
const CHAT: Probe = Post("/v1/chat/completions");
const RESULT: Probe = Get("/v1/runs/RUN");
const EVENTS: Probe = Get("/v1/runs/RUN/events");
const PAGE: Probe = Get("/runs/RUN");
const RERUN: Probe = Command("rerun last");
const EVERY_WAY: &[Probe] =
    &[RUN, STREAMED, Embedded, CHAT, POST, RESULT, EVENTS, PAGE, Get("/runs"), SHOW, RERUN];
const RUN_AND_READ: &[Probe] = &[RUN, POST, PAGE, SHOW];
const CHECK_AND_DRAW: &[Probe] = &[
    Command("check flow.yaml"),
    Command("graph flow.yaml"),
    Get("/flows/flow"),
    RUN,
    POST,
    PAGE,
    SHOW,
];

pub(super) const CASES: &[Case] = &[
    Case { size: 20, name: "KB drafts, revised", job: |kb| revised(4, kb), probes: EVERY_WAY },
    Case { size: 20, name: "KB drafts, rewritten", job: rewritten, probes: RUN_AND_READ },
    Case { size: 20, name: "KB drafts, an edit a KB", job: edited, probes: RUN_AND_READ },
    Case { size: 20, name: "rounds", job: |rounds| revised(rounds, 4), probes: EVERY_WAY },
    Case { size: 20, name: "rounds, with the transcript", job: transcript, probes: RUN_AND_READ },
    Case {
        size: 20,
        name: "rounds, then a person",
        job: asking,
        probes: &[RUN, Command("resume last --approve")],
    },
    Case { size: 50, name: "steps", job: chain, probes: CHECK_AND_DRAW },
    Case { size: 50, name: "parallel reviewers", job: group, probes: CHECK_AND_DRAW },
    Case { size: 100, name: "items of a map", job: map, probes: EVERY_WAY },
    Case { size: 20, name: "tool calls", job: tools, probes: &[Run("--quiet"), POST, PAGE, SHOW] },
    Case {
        size: 1000,
        name: "runs at once",
        job: crowd,
        probes: &[Batch, Embedded, Command("stats flow")],
    },
];

fn job(steps: Value, rules: Vec<Rule>, calls: usize) -> Job {
    let mut flow = json!({ "inputs": { "request": "string" } });
    flow["steps"] = steps;
    let script = Script { rules, latency: Duration::ZERO, per_token: Duration::ZERO };
    Job { flow, script, calls, runs: 1 }
}

fn texts(texts: impl Iterator<Item = String>, count: usize) -> Rule {
    Rule::in_turn(&[], texts.take(count).map(Answer::Text))
}

fn revisions(count: usize, kilobytes: usize) -> Rule {
    let mut prose = Prose::new();
    texts(successors(Some(prose.text(kilobytes * 1000)), |last| Some(prose.revised(last))), count)
}

/// Verdicts with 1 KB of feedback, of which the first `retries` send the draft back.
fn verdicts(retries: usize, passes: usize) -> Rule {
    let mut prose = Prose::new();
    let verdict = |number| {
        let action = if number < retries { "retry" } else { "proceed" };
        let verdict = json!({ "feedback": prose.words(200), "score": 70, "action": action });
        Answer::Text(verdict.to_string())
    };
    Rule::in_turn(&["json_schema"], (0..retries + passes).map(verdict))
}

fn gate(writer: &str, rounds: usize, next: &str) -> Value {
    json!({ "role": "reviewer", "routes": { "proceed": next, "retry": { "to": writer, "max": rounds } } })
}

/// A writer and a reviewer, who passes the last of `rounds` drafts.
fn review_loop(rounds: usize, drafts: Rule) -> Job {
    let writer = json!({ "role": "writer", "next": "reviewer" });
    let steps = json!({ "writer": writer, "reviewer": gate("writer", rounds, "end") });
    job(steps, vec![verdicts(rounds - 1, 1), drafts], 2 * rounds)
}

fn revised(rounds: usize, kilobytes: usize) -> Job {
    review_loop(rounds, revisions(rounds, kilobytes))
}

/// No draft is like the last, which is the worst case for comparing them.
fn rewritten(kilobytes: usize) -> Job {
    let mut prose = Prose::new();
    review_loop(4, texts(repeat_with(|| prose.text(kilobytes * 1000)), 4))
}

fn edited(kilobytes: usize) -> Job {
    let draft = Prose::new().text(kilobytes * 1000);
    let edit = |number: usize| {
        let find = &draft[number * 1000..][..80];
        json!({ "find": find, "replace": find.to_uppercase() })
    };
    let edits = json!({ "edits": (0..kilobytes).map(edit).collect::<Value>() });
    let mut job = review_loop(2, Rule::new(&[], draft));
    job.script.rules.insert(0, Rule::new(&["\"edits\""], edits.to_string()));
    job.flow["steps"]["writer"]["revise"] = "edits".into();
    job
}

fn transcript(rounds: usize) -> Job {
    let mut job = revised(rounds, 4);
    job.flow["steps"]["writer"]["context"] = "transcript".into();
    job
}

fn asking(rounds: usize) -> Job {
    let mut job = revised(rounds, 4);
    job.flow["steps"]["reviewer"] = gate("writer", rounds, "person");
    let routes = json!({ "proceed": "end", "retry": "end" });
    job.flow["steps"]["person"] = json!({ "human": "Publish it?", "routes": routes });
    job
}

/// Writers, each with a reviewer who could send its draft back.
fn chain(steps: usize) -> Job {
    let (pairs, mut chain) = (steps / 2, Map::new());
    for pair in 1..=pairs {
        let (writer, reviewer) = (format!("write{pair}"), format!("review{pair}"));
        let next = if pair == pairs { "end".to_owned() } else { format!("write{}", pair + 1) };
        chain.insert(writer.clone(), json!({ "role": "writer", "next": reviewer }));
        chain.insert(reviewer, gate(&writer, 2, &next));
    }
    job(chain.into(), vec![verdicts(0, pairs), revisions(pairs, 4)], steps)
}

fn group(reviewers: usize) -> Job {
    let member = |number| (format!("review{number}"), json!({ "role": "reviewer" }));
    let members: Map<_, _> = (0..reviewers).map(member).collect();
    let steps = json!({
        "writer": { "role": "writer", "next": "reviews" },
        "reviews": { "parallel": members, "next": "end" },
    });
    job(steps, vec![verdicts(0, reviewers), revisions(1, 4)], 1 + reviewers)
}

/// Each item is written and reviewed, within a budget that every call reserves from.
fn map(items: usize) -> Job {
    let each = json!({
        "flow": revised(1, 1).flow, "for_each": "state.outline.items", "max_items": items,
        "with": { "request": "{{ inputs.request }} {{ state.outline.title }}: {{ item }}" },
        "next": "end",
    });
    let mut job =
        job(json!({ "each": each }), vec![verdicts(0, items), revisions(items, 1)], 2 * items);
    let mut prose = Prose::new();
    let items: Value = repeat_with(|| prose.words(8)).take(items).collect();
    job.flow["state"] = json!({ "outline": { "title": prose.words(5), "items": items } });
    job.flow["budget"] = json!({ "calls": job.calls });
    job
}

fn tools(calls: usize) -> Job {
    let agent =
        json!({ "role": "agent", "tools": "notes", "max_tool_calls": calls, "next": "end" });
    let answers = (0..calls).map(|_| Answer::Call(TOOL.into()));
    let rule = Rule::in_turn(&[], answers.chain([Answer::Text(Prose::new().text(1000))]));
    let mut job = job(json!({ "agent": agent }), vec![rule], calls + 1);
    let server = json!([std::env::current_exe().unwrap_or_default(), "tools"]);
    job.flow["tools"] = json!({ "notes": { "command": server } });
    job
}

/// The model is slow enough that every run starts before the first one ends.
fn crowd(runs: usize) -> Job {
    let mut job = revised(1, 4);
    job.script.latency = Duration::from_secs(2);
    Job { runs, ..job }
}
