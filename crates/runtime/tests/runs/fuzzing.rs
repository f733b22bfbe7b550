//! Mangled flows and replies. `REDRAFT_FUZZ_CASES` asks for more of them than the usual few.

use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;
use redraft_runtime::agents::roles::{Reviewer, Supervisor, Writer};
use redraft_runtime::agents::{Agent, AnyRole, Casting, Finish, ProseStream, Reply, Route, Scene};
use redraft_runtime::graph::draw;
use redraft_runtime::json;

use crate::builder;

/// What parsers give a meaning to, parted by bars.
const SPECIAL: &str = "{|}|[|]|\"|'|\\|:|,|#|&a |*a|<<: |- |? |!!|\n|\r\n|\t|  |\0|\u{1}|\u{1b}|\u{feff}|\
    \u{2028}|é|𝄞|{{|}}|{%|%}|{#|.|~|null|-1|0|1e999|99999999999999999999|end|max: |```|<think>|</think>|\
    \\ud800|\n</think>\n\n";

fn cases(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("REDRAFT_FUZZ_CASES").map_or(usual, |cases| cases.parse().unwrap())
}

/// One of `samples` with a few spans dropped, or replaced by something special or by other text.
fn mangled(rng: &mut Rng, samples: &[impl AsRef<str>]) -> String {
    let span = |rng: &mut Rng, text: &str| {
        let start = text.floor_char_boundary(rng.usize(..=text.len()));
        let length = rng.choice([0, 1, 3, 12, 60]).unwrap();
        start..text.ceil_char_boundary(start + length)
    };
    let special: Vec<&str> = SPECIAL.split('|').collect();
    let mut text = rng.choice(samples).unwrap().as_ref().to_owned();
    for _ in 0..rng.u8(1..4) {
        let other = rng.choice(samples).unwrap().as_ref();
        let (gone, new) = match rng.u8(..4) {
            0 => (span(rng, &text), ""),
            1 => (span(rng, &text), &other[span(rng, other)]),
            2 => (span(rng, &text), *rng.choice(&special).unwrap()),
            // Whole lines mostly keep YAML valid, and so reach the checks behind the parser.
            _ => {
                let start = text[..span(rng, &text).start].rfind('\n').map_or(0, |end| end + 1);
                let end = text[start..].find('\n').map_or(text.len(), |end| start + end);
                (start..end, rng.choice(other.lines().collect::<Vec<_>>()).unwrap())
            }
        };
        text.replace_range(gone, new);
    }
    text
}

/// Returns how many of the texts `accepts` said yes to.
fn survive(usual: u64, samples: &[impl AsRef<str>], accepts: impl Fn(&str) -> bool) -> usize {
    let accepted = cases(usual).filter(|&seed| {
        let text = mangled(&mut Rng::with_seed(seed), samples);
        let outcome = catch_unwind(AssertUnwindSafe(|| accepts(&text)));
        outcome.unwrap_or_else(|_| panic!("case {seed} panicked on {text:?}"))
    });
    accepted.count()
}

#[test]
fn a_mangled_flow_loads_or_is_explained() {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../../flows");
    let mut paths: Vec<_> = folder.read_dir().unwrap().map(|it| it.unwrap().path()).collect();
    paths.retain(|path| path.is_file() && !path.to_string_lossy().contains(".test."));
    paths.sort();
    let flows: Vec<_> = paths.iter().map(|path| std::fs::read_to_string(path).unwrap()).collect();
    let runtime = builder().model_name("openai/gpt-4o").build().unwrap();

    let loaded = survive(500, &flows, |yaml| {
        let flow = runtime.load_str(folder.join("mangled.yaml"), yaml);
        match &flow {
            Ok(flow) => {
                assert!(flow.bound().steps <= flow.bound().calls);
                assert!(draw::svg(flow.graph()).contains("</svg>"));
            }
            Err(problems) => assert!(problems.render(false).contains("error")),
        }
        flow.is_ok()
    });
    assert!(loaded > 10, "only {loaded} got past the checks");
}

fn read(role: &AnyRole, scene: &Scene, revises_by_edits: bool) -> impl Fn(&str) -> Option<String> {
    let casting = Casting { output: role.output.clone(), revises_by_edits, ..Casting::default() };
    let agent = Agent::new(role.clone(), casting).unwrap();
    move |text| {
        let reply =
            Reply { text: text.into(), finish: Finish::Complete, tokens: None, attachment: None };
        Some(agent.read(&reply, scene, &agent.first_attempt(scene)).ok()?.to_string())
    }
}

fn wrapped(answer: &serde_json::Value) -> [String; 4] {
    [
        answer.to_string(),
        format!("Here it is:\n```json\n{answer:#}\n```\nAnything else?"),
        format!("<think>Is {{this}} {answer}?</think>\n{answer}"),
        format!("Thinking.\n</think>\n\n{answer}"),
    ]
}

#[test]
fn a_mangled_rejection_is_never_a_pass() {
    let verdict =
        json!({ "feedback": "Do not proceed.", "failed": [], "score": 9, "action": "retry" });
    let (role, scene) = (AnyRole::new(Reviewer).unwrap(), Scene::default());
    let read = read(&role, &scene, false);

    let verdicts = survive(5_000, &wrapped(&verdict), |text| {
        read(text).inspect(|verdict| assert!(verdict.ends_with(r#""action":"retry"}"#))).is_some()
    });
    assert!(verdicts > 100, "only {verdicts} were read");
}

#[test]
fn a_mangled_choice_names_an_open_route_or_none() {
    let choice = json!({ "reasoning": "Not FINISH.", "next": "WRITER", "instructions": "Write." });
    let (role, mut scene) = (AnyRole::new(Supervisor).unwrap(), Scene::default());
    scene.routes =
        ["WRITER", "REVIEWER"].map(|name| Route { name: name.into(), description: None }).into();
    let read = read(&role, &scene, false);

    let choices = survive(5_000, &wrapped(&choice), |text| {
        read(text).inspect(|choice| assert!(choice.contains(r#""next":"WRITER""#))).is_some()
    });
    assert!(choices > 100, "only {choices} were read");
}

#[test]
fn mangled_edits_change_the_draft_or_are_refused() {
    const DRAFT: &str = "Thé vert: 𝄞 steep it twice.\nSteep it well, and pour.";
    let edit = |find, replace| json!({ "find": find, "replace": replace });
    let edits = json!({ "edits": [edit("é vert: 𝄞", "e"), edit("twice.\nSteep", "once. Stir")] });
    let (role, mut scene) = (AnyRole::new(Writer).unwrap(), Scene::default());
    scene.draft = Some(DRAFT.into());
    let read = read(&role, &scene, true);

    let revisions = survive(5_000, &wrapped(&edits), |text| {
        read(text).inspect(|draft| assert!(draft != DRAFT && !draft.is_empty())).is_some()
    });
    assert!(revisions > 100, "only {revisions} applied");
}

#[test]
fn mangled_prose_streams_as_it_is_read() {
    let (role, scene) = (AnyRole::new(Writer).unwrap(), Scene::default());
    let read = read(&role, &scene, false);

    let drafts = survive(5_000, &wrapped(&"Thé, 𝄞 and <b>milk</b>.".into()), |text| {
        let mut stream = ProseStream::default();
        let pieces = text.split_inclusive(['k', ' ', '<']);
        let shown: String = pieces.map(|piece| stream.push(piece).to_owned()).collect();
        let whole = stream.finish(&text.into()).map_or_else(|anew| anew, |rest| shown + &rest);
        read(text).inspect(|draft| assert_eq!(*draft, whole)).is_some()
    });
    assert!(drafts > 100, "only {drafts} were read");
}
