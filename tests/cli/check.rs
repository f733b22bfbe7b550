//! `check` and `graph`.

use serde_json::{Value, json};

use crate::support::flows::{CONTENT_GENERATOR, ONE_WRITER, REVIEW_LOOP};
use crate::support::{Reply, Sandbox, Server, assert_has, assert_lacks};

const BROKEN: &str = "\
steps:
  writer: { role: writter, next: reviewer }
  reviewer: { role: reviewer, routes: { proceed: end, retry: writer } }
";

#[test]
fn a_sound_flow_gets_its_bound_without_a_key() {
    let sandbox = Sandbox::with_flow(CONTENT_GENERATOR);
    let ran = sandbox.redraft(&["check", "flow.yaml", "--model", "openai/gpt-4o"]).exits(0);

    assert_has(
        &ran.stdout,
        "flow.yaml: ok, at most 23 model steps (69 calls with every repair) and $",
    );
    assert_eq!(ran.stderr, "");
}

#[test]
fn an_unknown_cost_says_what_would_make_it_known() {
    let check = |model: &str| {
        let flow = format!("models: {{ default: {model} }}{ONE_WRITER}");
        Sandbox::with_flow(&flow).redraft(&["check", "flow.yaml"]).exits(0)
    };
    let unknown = check("openai/mine");
    assert_has(&unknown.stdout, "an unknown cost");
    assert_has(&unknown.stderr, "openai/mine has no known `price` or `max_input_tokens` or");
    let uncapped = check("{ model: openai/mine, price: { input: 1, output: 1 }, max_tokens: 9 }");
    assert_has(&uncapped.stderr, "openai/mine has no known `max_input_tokens`\n");

    let advice = unknown.stderr.split('`').find(|quoted| quoted.starts_with('{')).unwrap();
    let known = check(&advice.replace("NAME", "openai/mine"));
    assert_has(&known.stdout, "and $0.09");
    assert_lacks(&known.stderr, "hint");
}

#[test]
fn every_problem_of_every_flow_is_shown_at_its_source() {
    let sandbox = Sandbox::with_flow(ONE_WRITER).file("broken.yaml", BROKEN);
    let ran = sandbox.redraft(&["check", "broken.yaml", "flow.yaml"]).exits(2);

    assert_has(&ran.stderr, "error[unknown-role]");
    assert_has(&ran.stderr, "--> broken.yaml:2:19");
    assert_has(&ran.stderr, "error[unbounded-cycle]");
    assert_has(&ran.stdout, "broken.yaml: 2 errors\nflow.yaml: ok");
}

#[test]
fn json_is_a_line_for_each_flow() {
    let sandbox = Sandbox::with_flow(REVIEW_LOOP).file("broken.yaml", BROKEN);
    let ran =
        sandbox.redraft(&["check", "--json", "-m", "openai/mine", "flow.yaml", "broken.yaml"]);

    let [sound, broken] = ran.exits(2).json_lines().try_into().unwrap();
    let bound = json!({ "steps": 4, "calls": 12, "usd": null });
    assert_eq!(
        sound,
        json!({ "file": "flow.yaml", "ok": true, "bound": bound, "diagnostics": [] })
    );
    assert_eq!((&broken["ok"], broken.get("bound")), (&json!(false), Some(&Value::Null)));
    let first = ["code", "severity", "line", "column"].map(|key| &broken["diagnostics"][0][key]);
    assert_eq!(json!(first), json!(["unknown-role", "error", 2, 19]));
}

#[test]
fn a_warning_is_shown_by_check_and_by_run_and_stops_neither() {
    let flow = REVIEW_LOOP.replace("proceed: end", "proceed: polish");
    let flow = flow + "  polish: { role: finalizer, next: end }";
    let server =
        Server::scripted([Reply::text("A."), Reply::verdict("proceed", 90, ""), Reply::text("B.")]);
    let sandbox = Sandbox::with_flow(&flow).served_by(&server);

    for ran in [sandbox.redraft(&["check", "flow.yaml"]), sandbox.run(&[])] {
        assert_has(&ran.exits(0).stderr, "warning[ungated-draft]");
    }
}

#[test]
fn graph_draws_in_each_format() {
    let sandbox = Sandbox::with_flow(CONTENT_GENERATOR).file("broken.yaml", BROKEN);
    let formats =
        [(&[][..], "flowchart"), (&["--format", "dot"], "digraph"), (&["--format", "svg"], "<svg")];

    for (options, keyword) in formats {
        let ran = sandbox.redraft(&[&["graph", "flow.yaml"], options].concat()).exits(0);
        assert_has(&ran.stdout, keyword);
        assert_has(&ran.stdout, "finalizer");
    }
    sandbox.redraft(&["graph", "broken.yaml"]).refuses("error[unknown-role]");
}
