use insta::assert_snapshot;

use crate::problems;

const POST: &str = "http: { url: 'http://h', json: '{{ draft }}' }";
const SPENT: &str = "routes: { proceed: out, retry: { to: writer, max: 1, exhausted: out } }";

fn check(routing: &str, out: &str) -> String {
    problems(&format!(
        "steps:
  writer: {{ role: writer, next: reviewer }}
  reviewer: {{ role: reviewer, {routing} }}
  out: {{ {out}, next: end }}"
    ))
}

fn warns(routing: &str, out: &str) -> bool {
    let problems = check(routing, out);
    assert!(problems.lines().all(|line| line.contains(" unapproved-send: ")), "{problems}");
    !problems.is_empty()
}

#[test]
fn the_warning_names_the_sender_and_the_way_to_it() {
    assert_snapshot!(check(SPENT, POST), @r#"4:3 unapproved-send: `out` sends the draft out even after a loop is spent at `reviewer` / come here only by a gate's `proceed` or `when: verdict == "proceed"`; to tell someone of a rejected draft, use the `alerter`"#);
    assert!(check("next: out", POST).contains("even after `reviewer` has rejected it"));
}

#[test]
fn every_way_of_sending_a_draft_counts() {
    for out in [
        "http: { url: 'http://h', body: '{{ steps.writer }}' }",
        "email: { smtp: 'smtp://h', from: a@h, to: b@h, subject: Hi, body: '{{ draft }}' }",
        "check: { command: [publish] }",
        &format!("parallel: {{ post: {{ {POST} }} }}"),
        "with: { text: '{{ draft }}' }, flow: { inputs: { text: string }, \
         steps: { a: { http: { url: 'http://h', body: '{{ inputs.text }}' }, next: end } } }",
    ] {
        assert!(warns(SPENT, out) && warns("next: out", out), "{out}");
        assert!(!warns(&SPENT.replace(", exhausted: out", ""), out), "{out}");
    }
}

#[test]
fn a_report_or_a_message_without_the_draft_is_no_warning() {
    assert!(!warns(SPENT, &POST.replace("{{ draft }}", "{{ draft }} {{ feedback }}")));
    assert!(!warns(SPENT, &POST.replace("draft", "run.id")));
}

#[test]
fn a_condition_on_the_verdict_guards_until_its_loop_is_spent() {
    let again = "next: [{ when: verdict != 'proceed', to: writer, max: 1 }, out]";
    assert!(!warns("next: [{ when: output.score > 80, to: out }, end]", POST));
    assert!(!warns(again, POST));
    assert!(warns(&again.replace("max: 1", "max: 1, exhausted: out"), POST));
    assert!(warns(&again.replace("verdict != 'proceed'", "visits.writer < 2"), POST));
}

#[test]
fn a_later_gate_guards_and_a_later_writer_does_not() {
    let after = |step: &str| {
        problems(&format!(
            "steps:
  writer: {{ role: writer, next: reviewer }}
  reviewer: {{ role: reviewer, next: between }}
  between: {{ {step} }}
  out: {{ {POST}, next: end }}"
        ))
    };
    let routes = "routes: { proceed: out, retry: { to: writer, max: 1 } }";
    assert_eq!(after(&format!("human: Send it, {routes}")), "");
    assert_eq!(after(&format!("check: {{ command: [test] }}, {routes}")), "");
    assert!(after("role: finalizer, next: out").contains("unapproved-send"));
}
