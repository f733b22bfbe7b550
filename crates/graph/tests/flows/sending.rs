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
fn every_route_of_a_rejection_counts() {
    assert!(warns("routes: { proceed: out, retry: out }", POST));
    assert!(warns("routes: { proceed: out, retry: { to: writer, max: 1 }, alert: out }", POST));
}

#[test]
fn a_report_or_a_message_without_the_draft_is_no_warning() {
    let beside =
        |more: &str| warns(SPENT, &POST.replace("}}'", &format!("}}}} {{{{ {more} }}}}'")));
    for more in ["feedback", "run.reason", "gates.reviewer", "steps.reviewer.action"] {
        assert!(!beside(more), "{more}");
    }
    for more in ["gates.reviewer.score", "steps.reviewer.score", "run.id"] {
        assert!(beside(more), "{more}");
    }
    assert!(!warns(SPENT, &POST.replace("draft", "run.id")));
    assert!(!warns(&SPENT.replace("proceed: out", "proceed: end"), POST));
    assert!(!warns("routes: { proceed: end, retry: end, alert: out }", POST));
}

#[test]
fn a_condition_on_the_verdict_guards_until_its_loop_is_spent() {
    let again = "next: [{ when: verdict != 'proceed', to: writer, max: 1 }, out]";
    assert!(!warns("next: [{ when: output.score > 80, to: out }, end]", POST));
    assert!(!warns(again, POST));
    assert!(warns(&again.replace("max: 1", "max: 1, exhausted: out"), POST));
    assert!(warns(&again.replace("verdict != 'proceed'", "visits.writer < 2"), POST));
}

/// What is said of a flow with these steps between its writer and its post.
fn between(steps: &str) -> String {
    problems(&format!(
        "steps: {{ writer: {{ role: writer, next: a }}, {steps}, out: {{ {POST}, next: end }} }}"
    ))
}

#[test]
fn a_person_or_a_judged_rewrite_undoes_a_rejection_and_another_gate_does_not() {
    let check = "check: { rules: { short: { assert: draft | words < 9 } } }";
    let routes = "routes: { proceed: out, retry: end }";
    for routing in ["next: b", &SPENT.replace(": out", ": b")] {
        let after = |rest: &str| between(&format!("a: {{ role: reviewer, {routing} }}, b: {rest}"));
        let chosen =
            |when: &str| format!("{{ {check}, next: [{{ when: {when}, to: out }}, end] }}");
        for rest in [
            format!("{{ {check}, {routes} }}"),
            chosen("output.score > 80"),
            "{ role: finalizer, next: out }".to_owned(),
        ] {
            assert!(after(&rest).contains("unapproved-send"), "{routing} {rest}");
        }
        for rest in [
            format!("{{ human: Send it, {routes} }}"),
            chosen("verdict == 'proceed'"),
            format!("{{ role: writer, next: c }}, c: {{ {check}, {routes} }}"),
        ] {
            assert_eq!(after(&rest), "", "{routing} {rest}");
        }
    }
}

#[test]
fn a_rewrite_may_be_sent_on_its_way_to_the_gate() {
    let gate = "role: reviewer, routes: { proceed: out, retry: { to: writer, max: 1 } }";
    assert_eq!(between(&format!("a: {{ {POST}, next: b }}, b: {{ {gate} }}")), "");
}

#[test]
fn a_rejection_leaves_a_sub_flow_unless_that_escalates() {
    let flow = |routing: &str| {
        format!(
            "{{ steps: {{ w: {{ role: writer, next: r }}, r: {{ role: reviewer, {routing} }} }} }}"
        )
    };
    let after = |flow: &str, next: &str| between(&format!("a: {{ flow: {flow}, next: {next} }}"));
    let advised = flow("next: end");
    let nested = format!("{{ steps: {{ inner: {{ flow: {advised}, next: end }} }} }}");
    for flow in [&advised, &nested] {
        assert!(after(flow, "out").contains("even after a gate in `a` has rejected it"));
        assert_eq!(after(flow, "[{ when: verdict == 'proceed', to: out }, end]"), "");
    }
    for retry in ["end", "{ to: w, max: 1 }"] {
        assert_eq!(after(&flow(&format!("routes: {{ proceed: end, retry: {retry} }}")), "out"), "");
    }
}
