//! `redraft stats`, against figures worked out from the script alone.
#![expect(clippy::cast_precision_loss, reason = "the counts are small")]

use serde_json::{Value, json};

use crate::support::{Reply, Sandbox, Server, assert_has, assert_lacks};

const PIECES: usize = 30;
/// Every call counts as 100 tokens in and 20 out.
const CALL_USD: f64 = (100.0 * 10.0 + 20.0 * 50.0) / 1e6;
const FLOW: &str = "
name: post
inputs: { request: string }
models: { default: { model: openai/test, price: { input: 10, output: 50 } } }
steps:
  writer: { role: writer, next: reviewer }
  reviewer:
    role: reviewer
    rules: { tone: Warm., facts: Right., spelling: British. }
    routes: { proceed: end, retry: { to: writer, max: 2 } }
";

/// The score and the broken rules of each of a piece's drafts.
fn script(piece: usize) -> Vec<(usize, Vec<&'static str>)> {
    let rejections = [0, 1, 1, 2, 3][piece % 5];
    let verdict = |round: usize| {
        let broken = [
            ("facts", piece % 4 != 1),
            ("tone", piece % 4 == 1 || (piece + round).is_multiple_of(3)),
        ];
        let broken = broken.into_iter().filter(|(_, is)| *is && round < rejections);
        (30 + piece + round * (piece % 7 + 4), broken.map(|(id, _)| id).collect())
    };
    (0..=rejections.min(2)).map(verdict).collect()
}

fn server() -> Server {
    let mut drafts = [0; PIECES];
    Server::answering(move |request| {
        let piece =
            request.body.to_string().split("piece-").nth(1).unwrap()[..2].parse::<usize>().unwrap();
        if request.body["response_format"].is_null() {
            drafts[piece] += 1;
            return Reply::text(&format!("Draft {}", drafts[piece]));
        }
        let (score, failed) = &script(piece)[drafts[piece] - 1];
        let action = if failed.is_empty() { "proceed" } else { "retry" };
        Reply::Text(
            json!({ "feedback": "So.", "failed": failed, "score": score, "action": action })
                .to_string(),
        )
    })
}

fn after_a_batch() -> Sandbox {
    let rows: Vec<_> = (0..PIECES).map(|piece| format!("piece-{piece:02}")).collect();
    let sandbox = Sandbox::with_flow(FLOW)
        .file("rows.csv", format!("request\n{}", rows.join("\n")))
        .served_by(&server());
    sandbox.redraft(&["batch", "flow.yaml", "rows.csv", "--out", "out.jsonl"]).exits(3);
    sandbox
}

#[track_caller]
fn assert_near(figure: &Value, expected: f64) {
    assert!((figure.as_f64().unwrap() - expected).abs() < 1e-9, "{figure} is not {expected}");
}

#[test]
fn the_figures_are_those_of_the_script() {
    let stats = after_a_batch().redraft(&["stats", "flow.yaml", "--json"]).exits(0).json();
    let pieces: Vec<_> = (0..PIECES).map(script).collect();
    let verdicts: Vec<_> = pieces.iter().flatten().collect();
    let share = |part: usize, whole: usize| part as f64 / whole as f64;

    let approved = pieces.iter().filter(|piece| piece.last().unwrap().1.is_empty());
    let mut calls: Vec<usize> = approved.map(|piece| 2 * piece.len()).collect();
    calls.sort_unstable();
    let outcomes = json!([
        { "status": "completed", "reason": null, "approved": true, "runs": 24, "rate": 0.8 },
        { "status": "escalated", "reason": "loop_limit", "approved": false, "runs": 6, "rate": 0.2 },
    ]);
    assert_eq!((calls.len(), &stats["outcomes"]), (24, &outcomes));
    assert_near(&stats["per_approved"]["usd"]["median"], calls[11] as f64 * CALL_USD);
    assert_near(&stats["per_approved"]["usd"]["p95"], calls[22] as f64 * CALL_USD);
    assert_near(&stats["spend_per_approved"], share(2 * verdicts.len(), 24) * CALL_USD);
    for step in stats["steps"].as_array().unwrap() {
        assert_eq!(step["visits"], verdicts.len());
        assert_near(&step["per_visit"]["usd"]["p95"], CALL_USD);
    }

    let gate = &stats["gates"][0];
    let assert_rates = |figures: &Value, fails: &dyn Fn(&[&str]) -> bool| {
        let first_passes = pieces.iter().filter(|piece| !fails(&piece[0].1)).count();
        let retries = verdicts.iter().filter(|(_, broken)| fails(broken)).count();
        assert_near(&figures["first_pass_rate"], share(first_passes, PIECES));
        assert_near(&figures["retry_rate"], share(retries, verdicts.len()));
    };
    assert_rates(gate, &|broken| !broken.is_empty());
    for (place, id) in ["facts", "tone", "spelling"].into_iter().enumerate() {
        assert_eq!(gate["rules"][place]["id"], id);
        assert_rates(&gate["rules"][place], &|broken| broken.contains(&id));
    }
    assert_eq!(gate["rounds"][0]["gain"], Value::Null);
    for round in 1..3 {
        let reached = pieces.iter().filter(|piece| piece.len() > round);
        let gains: Vec<usize> = reached.map(|piece| piece[round].0 - piece[round - 1].0).collect();
        assert_near(&gate["rounds"][round]["gain"], share(gains.iter().sum(), gains.len()));
    }
}

#[test]
fn the_tables_have_bars_and_say_what_to_mend() {
    let sandbox = after_a_batch();
    let text = sandbox.redraft(&["stats", "post"]).exits(0).stdout;
    for part in [
        "post · 30 runs",
        "████████░░  80%",
        "24 of 30 first drafts",
        "fails most is `facts`",
        "do not raise `max`",
    ] {
        assert_has(&text, part);
    }
    for period in [["--since", "2200-01-01"], ["--before", "1d"]] {
        let ran = sandbox.redraft(&[&["stats", "post"], &period[..]].concat()).exits(0);
        assert_eq!(ran.stdout, "");
        assert_has(&ran.stderr, &format!("30 runs, left out by {}", period[0]));
    }
}

#[test]
fn versions_stand_side_by_side_and_names_stay_text() {
    let flow = |rule| {
        format!(
            "inputs: {{ request: string }}\nsteps: {{ gate: {{ check: {{ rules: {{ {rule} }} }}, next: end }} }}"
        )
    };
    let sandbox = Sandbox::with_flow(&flow("old: { assert: 'true' }"));
    sandbox.run(&[]).exits(0);
    sandbox.run(&[]).exits(0);
    let sandbox = sandbox.file("flow.yaml", flow(r#""new\e[2J": { assert: 'false' }"#));
    sandbox.run(&[]).exits(0);

    let stats =
        |options: &[&str]| sandbox.redraft(&[&["stats", "flow.yaml"], options].concat()).exits(0);
    let versions = stats(&["--by-version", "--json"]).json();
    assert_eq!([&versions[0]["runs"], &versions[1]["runs"]], [1, 2]);
    assert_eq!(stats(&["--version", "current", "--json"]).json(), versions[0]);
    let old = &versions[1]["versions"][0].as_str().unwrap()[..12];
    assert_eq!(stats(&["--version", old, "--json"]).json(), versions[1]);
    let text = stats(&["--by-version"]).stdout;
    assert_has(text.lines().next().unwrap(), "(current)");
    assert_has(text.lines().next().unwrap(), old);
    assert_has(&text, r"new\u001b[2J: first pass");
    assert_lacks(&stats(&[]).stdout, "\u{1b}");

    sandbox.redraft(&["stats", "flow", "--version", "current"]).refuses("is not a file");
    sandbox.redraft(&["stats", "flow", "--version", "v2"]).refuses("start of a hash");
    sandbox.redraft(&["stats", "missing.yaml"]).refuses("cannot read");
}
