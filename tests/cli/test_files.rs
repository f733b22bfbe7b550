//! `test`.

use serde_json::json;

use crate::support::flows::REVIEW_LOOP;
use crate::support::{Ran, Sandbox, Server, assert_has, assert_lacks};

const INPUTS: &str = "inputs: { request: Tea }\ncases:\n";

fn test(flow: &str, cases: &str, options: &[&str]) -> Ran {
    let sandbox = Sandbox::with_flow(flow).file("flow.test.yaml", format!("{INPUTS}{cases}"));
    sandbox.redraft(&[&["test"], options].concat())
}

#[test]
fn a_case_needs_no_key_sends_nothing_never_sleeps_and_stores_nothing() {
    let flow = "
inputs: { request: string }
budget: { usd: 0.01 }
steps:
  writer: { role: writer, next: pause }
  pause: { sleep: 24h, next: editor }
  editor: { human: Is it good?, routes: { proceed: post, retry: { to: writer, max: 1 } } }
  post: { http: { url: '{{ env.API }}', json: '{{ draft }}' }, next: end }
result: '{{ steps.post.body.id }}'
";
    let server = Server::scripted([]);
    let cases = format!(
        "  edited:
    env: {{ API: '{}' }}
    replies: {{ writer: [One., Two.] }}
    answers: {{ editor: [reject: Longer., edit: Three.] }}
    http: {{ post: [body: {{ id: 7 }}] }}
    expect: {{ output: 7, draft: Three., approved: true, requests: [{{ step: post, json: Three. }}] }}
  unanswered:
    env: {{ API: 'https://api.example.com' }}
    replies: {{ writer: [One.] }}
    expect: {{ status: waiting, path: [writer, pause] }}",
        server.url()
    );
    let sandbox = Sandbox::with_flow(flow).file("flow.test.yaml", format!("{INPUTS}{cases}"));
    let sandbox = sandbox.served_by(&server).env("REDRAFT_MODEL", "openai/gpt-4o");

    assert_has(&sandbox.redraft(&["test"]).exits(0).stdout, "2 cases passed");
    assert!(server.requests().is_empty());
    assert!(!sandbox.path("redraft-home").exists());
}

#[test]
fn a_failure_shows_expected_against_actual_and_the_routes_that_no_case_took() {
    let cases = "  wrong:
    replies: { writer: [One., Two.], reviewer: [proceed] }
    expect:
      path: [writer]
      output: { contains: Two }";

    let expected = r#"flow.test.yaml
  ✗ wrong
      `path` differs (flow.test.yaml:6)
        expected: [writer]
        actual:   [writer, reviewer]
      `output` differs (flow.test.yaml:7)
        expected: {"contains":"Two"}
        actual:   "One."
      `writer` left 1 scripted answer unused (flow.test.yaml:4)
  2 of 4 routes taken
  no case took reviewer -> writer (retry)
  no case took reviewer -> end (retry, exhausted)

0 cases passed, 1 failed
"#;
    assert_eq!(test(REVIEW_LOOP, cases, &[]).exits(1).stdout, expected);

    let report = test(REVIEW_LOOP, cases, &["--json"]).exits(1).json();
    assert_eq!(report["ok"], false);
    assert_eq!(report["cases"][0]["failures"][0]["actual"], json!(["writer", "reviewer"]));
    assert_eq!(report["routes"]["untaken"][1]["exhausted"], true);
}

#[test]
fn running_out_of_replies_fails_even_a_case_that_expects_a_failure() {
    let cases =
        "  dry: { replies: { writer: [One.], reviewer: [junk] }, expect: { status: failed } }";
    let ran = test(REVIEW_LOOP, cases, &[]).exits(1);

    assert_has(&ran.stdout, "`reviewer` has no reply left");
    assert_has(&ran.stdout, "note: a reply for `reviewer` was unusable");
}

#[test]
fn mistakes_in_a_test_file_are_shown_at_their_source() {
    for (case, message) in [
        ("{ expect: { staus: failed } }", "did you mean `status`?"),
        ("{ expect: { status: done } }", "`status` cannot be \"done\""),
        ("{ expect: { path: [writter] } }", "the flow has no step `writter`"),
        ("{ expect: { gates: { writer: {} } } }", "the flow has no gate `writer`"),
        ("{ replies: { reviwer: [proceed] } }", "did you mean `reviewer`?"),
        ("{ replies: { reviewer: [retyr: No.] } }", "did you mean `retry`?"),
        ("{ answers: { reviewer: [approve] } }", "no `human` step `reviewer`"),
        ("{ inputs: { requets: Tea } }", "requets"),
    ] {
        let ran = test(REVIEW_LOOP, &format!("  mistaken: {case}"), &[]).exits(2);
        assert_has(&ran.stderr, message);
        assert_has(&ran.stderr, "--> flow.test.yaml:3:");
    }
}

#[test]
fn a_flow_under_test_sees_none_of_the_real_environment() {
    let flow = "steps: { post: { http: { url: '{{ env.API }}' }, next: end } }";
    let sandbox = Sandbox::with_flow(flow).file("flow.test.yaml", "cases: { any: {} }");
    let ran = sandbox.env("API", "real").redraft(&["test"]).exits(2);

    assert_has(&ran.stderr, "API is not set");
}

#[test]
fn the_items_of_a_map_wait_for_their_own_answers_and_share_their_routes() {
    let flow = "
inputs: { request: string }
steps:
  each:
    flow:
      steps:
        writer: { role: writer, next: editor }
        editor: { human: Good?, routes: { proceed: end, retry: end } }
    for_each: '[1, 2, 3]'
    max_items: 3
    next: end
";
    let cases = "  one is approved:
    replies:
      each/writer: [A., B., C.]
    answers:
      each[1]/editor: [approve]
    expect:
      status: waiting
      path: ['each[0]/writer', 'each[1]/writer', 'each[1]/editor', 'each[2]/writer']";
    let ran = test(flow, cases, &[]).exits(0);

    assert_has(&ran.stdout, "no case took each/editor -> end (retry)");
    assert_lacks(&ran.stdout, "(proceed)");
}

#[test]
fn test_files_are_found_by_folder_or_flow_and_finding_none_is_an_error() {
    let cases = "flow: ../flow.yaml\ncases: { ends: {} }";
    let sandbox = Sandbox::with_flow("steps: { only: { next: end } }");
    let sandbox = sandbox.file("tests/a.test.yaml", cases).file(".hidden/b.test.yaml", "junk");

    assert_has(&sandbox.redraft(&["test"]).exits(0).stdout, "1 case passed");
    sandbox.redraft(&["test", "flow.yaml"]).refuses("found no test file");
    sandbox.redraft(&["test", "nowhere"]).refuses("nowhere");
    let checked = sandbox.redraft(&["check", "flow.yaml", "tests/a.test.yaml"]).exits(0);
    assert_eq!(checked.stdout.lines().count(), 1);
}

#[test]
fn a_route_listed_as_impossible_must_exist_and_stay_untaken() {
    let listing = |route: &str| {
        let case = "  passes: { replies: { writer: [Tea.], reviewer: [proceed] } }";
        test(REVIEW_LOOP, &format!("{case}\nimpossible: ['{route}']"), &[])
    };
    let ran = listing("reviewer -> end (retry, exhausted)").exits(0);
    assert_has(&ran.stdout, "2 of 3 routes taken");
    assert_lacks(&ran.stdout, "exhausted");
    assert_has(&listing("writer -> reviewer").exits(2).stderr, "a case took `writer -> reviewer`");
    assert_has(&listing("writer -> end").exits(2).stderr, "has no route `writer -> end`");
}
