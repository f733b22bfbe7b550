//! Promises that must hold for any flow and any replies.

use std::fmt::Write;

use fastrand::Rng;
use redraft_runtime::agents::Request;
use redraft_runtime::{Action, Event, Line, Scripted, Status, Verdict, json};

use crate::crashes::builder;
use crate::tools::price_of;
use crate::{load, watch_on};

const ROLES: [&str; 11] = [
    "supervisor",
    "writer",
    "reviewer",
    "finalizer",
    "agent",
    "",
    "group",
    "map",
    "editor",
    "shopper",
    "illustrator",
];
const CHILD: &str =
    "{ steps: { c: { role: agent, next: [{ to: c, when: visits.c < 2, max: 1 }, end] } } }";
const CONDITIONS: [&str; 4] = ["draft", "not verdict", "verdict == 'retry'", "visits.s0 % 2 == 0"];

/// A random flow that loads. Its steps are named `s0`, `s1` and so on, and described by their role.
pub(crate) fn random_flow(rng: &mut Rng) -> String {
    let runtime = builder().build().unwrap();
    std::iter::repeat_with(|| any_flow(rng))
        .find(|yaml| runtime.load_str("f", yaml).is_ok())
        .unwrap()
}

fn any_flow(rng: &mut Rng) -> String {
    let count = rng.usize(1..7);
    let mut yaml = "steps:\n".to_owned();
    for step in 0..count {
        // Half begin as real flows do, or few drafts would ever meet a gate.
        let usual = ["writer", "reviewer"].get(step).filter(|_| count.is_multiple_of(2));
        let role = *usual.unwrap_or(&ROLES[rng.usize(..ROLES.len())]);
        let is_routed = rng.bool();
        let mut edge = |guarded| any_edge(rng, step, count, guarded);
        let routing = match role {
            "supervisor" => format!("routes: {{ A: {}, B: {} }}", edge(is_routed), edge(false)),
            "reviewer" | "group" if is_routed => {
                format!("routes: {{ proceed: {}, retry: {} }}", edge(false), edge(false))
            }
            _ => format!("next: [{}, {}]", edge(true), edge(false)),
        };
        let role = match role {
            "" => String::new(),
            "editor" => "role: writer, system: editor, revise: edits, ".to_owned(),
            "shopper" => {
                "role: writer, revise: edits, tools: price, max_tool_calls: 2, ".to_owned()
            }
            "group" => format!(
                "parallel: {{ a{step}: {{ role: reviewer, system: reviewer }}, b{step}: {{ role: reviewer, system: reviewer too }} }}, "
            ),
            "map" => format!("for_each: '[1, 2]', max_items: 2, flow: {CHILD}, "),
            role => format!("role: {role}, system: {role}, "),
        };
        writeln!(yaml, "  s{step}: {{ {role}{routing} }}").unwrap();
    }
    yaml
}

fn any_edge(rng: &mut Rng, from: usize, count: usize, guarded: bool) -> String {
    let name = |step| if step < count { format!("s{step}") } else { "end".to_owned() };
    let to = rng.usize(..=count);
    let mut edge = format!("{{ to: {}", name(to));
    if guarded {
        write!(edge, ", when: \"{}\"", CONDITIONS[rng.usize(..CONDITIONS.len())]).unwrap();
    }
    // Mostly sound, so that most flows load, but the checker has the last word.
    if rng.u8(..20) < if to <= from { 19 } else { 5 } {
        let earliest = if rng.u8(..10) == 0 { 0 } else { from + 1 };
        write!(edge, ", max: {}, exhausted: {}", rng.u8(..4), name(rng.usize(earliest..=count)))
            .unwrap();
    }
    edge + " }"
}

/// A reply that is mostly valid. It depends only on the seed and the request.
pub(crate) fn random_reply(seed: u64, request: &Request) -> Line {
    let text: String = request.messages.iter().map(|message| message.content.to_string()).collect();
    let mut rng = Rng::with_seed(
        text.bytes().fold(seed, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte.into())),
    );
    match rng.u8(..8) {
        0 => "".into(),
        roll if request.image.is_some() => Line::image(3, 2, roll.into()),
        ..6 if !request.tools.is_empty() => price_of("tea"),
        _ if text.starts_with("supervisor") => Line::route(["A", "B"][rng.usize(..2)]),
        roll if text.starts_with("reviewer") => {
            let action = [Action::Proceed, Action::Retry, Action::Retry][usize::from(roll % 3)];
            Verdict { score: rng.u8(..=100), action, ..Verdict::retry("Noted.") }.into()
        }
        _ => format!("Text {}", rng.u8(..12)).into(),
    }
}

#[tokio::test]
async fn no_run_exceeds_its_bound_and_none_is_wrongly_approved() {
    let (mut reached, mut approved) = (0, 0);
    for seed in 0..600 {
        let yaml = random_flow(&mut Rng::with_seed(seed));
        let bound = load(builder(), &yaml).1.bound();
        let model = Scripted::new().otherwise(move |request| random_reply(seed, request));
        let (result, events) = watch_on(builder().model(model), &yaml).await;

        let steps = events
            .iter()
            .filter(|event| matches!(event, Event::StepStarted { model: Some(_), .. }))
            .count() as u64;
        assert!(
            steps <= bound.steps && result.usage.calls <= bound.calls,
            "seed {seed}: {bound:?}\n{yaml}"
        );
        reached += usize::from(steps == bound.steps && steps > 2);
        if result.approved {
            approved += 1;
            assert_eq!(result.status, Status::Completed);
            assert!(every_gate_passed(&events, &json!(result.output)), "seed {seed}\n{yaml}");
        }
    }
    assert!(
        reached > 5 && approved > 5,
        "the flows are too tame to show anything: {reached}, {approved}"
    );
}

/// Works `approved` out again from the events alone.
fn every_gate_passed(events: &[Event], delivered: &serde_json::Value) -> bool {
    let (mut drafts, mut current) = (vec![json!(null)], 0);
    let mut passed = std::collections::BTreeMap::new();
    for event in events {
        match event {
            Event::Drafted { number, draft, .. } => {
                drafts.resize(drafts.len().max(number + 1), json!(draft));
                current = *number;
            }
            Event::Restored { number, .. } => current = *number,
            Event::Judged { judgement, .. } => {
                let passed = passed.entry(&judgement.step).or_insert(false);
                if drafts[current] == *delivered {
                    *passed = judgement.action == Action::Proceed;
                }
            }
            _ => {}
        }
    }
    !passed.is_empty() && passed.values().all(|passed| *passed)
}
