//! Runs that do not end with approved work.

use crate::support::flows::{ONE_WRITER, REVIEW_LOOP};
use crate::support::{Reply, Sandbox, Server, assert_has};

#[test]
fn a_loop_that_runs_out_hands_back_its_best_draft_without_asking() {
    let server = Server::scripted([
        Reply::text("The better one."),
        Reply::verdict("retry", 70, "Name the price."),
        Reply::text("The worse one."),
        Reply::verdict("retry", 40, "Now it rambles."),
    ]);
    let ran = Sandbox::with_flow(REVIEW_LOOP).served_by(&server).run(&[]).exits(3);

    assert_eq!(ran.stdout, "The better one.\n");
    assert_has(&ran.stderr, "reviewer: retry, score 70, loop 1/1");
    assert_has(&ran.stderr, "reviewer: loop spent after 1 turn, on to end");
    assert_has(&ran.stderr, "back to draft 1");
    assert_has(&ran.stderr, "not finished work");
    assert_has(&ran.stderr, "  reviewer: retry, score 70\n    Name the price.\n");
    assert_has(ran.last_line(), "escalated (loop_limit), not approved, 4 calls");
}

#[test]
fn a_stall_is_told_even_when_quiet() {
    let server = Server::scripted([
        Reply::text("The same."),
        Reply::verdict("retry", 50, "Change it."),
        Reply::text("The same."),
    ]);
    let ran = Sandbox::with_flow(REVIEW_LOOP).served_by(&server).run(&["--quiet"]).exits(3);

    assert_has(&ran.stderr, "needs a person: a writer repeated a draft");
    assert_has(ran.last_line(), "escalated (stalled)");
}

#[test]
fn a_failed_step_keeps_the_draft_so_far() {
    let server = Server::scripted([Reply::text("So far."), Reply::Error(400, "no, thanks".into())]);
    let ran = Sandbox::with_flow(REVIEW_LOOP).served_by(&server).run(&[]).exits(1);

    assert_eq!(ran.stdout, "So far.\n");
    assert_has(&ran.stderr, "error: step `reviewer` failed: ");
    assert_has(&ran.stderr, "no, thanks");
    assert_has(&ran.stderr, "not finished work");
    assert_has(ran.last_line(), "failed, not approved, 1 call");
}

#[test]
fn a_failure_before_any_draft_prints_nothing() {
    let server = Server::scripted([]);
    let ran = Sandbox::with_flow(ONE_WRITER).served_by(&server).run(&[]).exits(1);

    assert_eq!(ran.stdout, "");
}

#[test]
fn an_adviser_who_objects_is_named() {
    let flow = "
inputs: { request: string }
steps:
  writer: { role: writer, next: adviser }
  adviser: { role: reviewer, next: end }";
    let server = Server::scripted([Reply::text("Draft."), Reply::verdict("retry", 50, "Dull.")]);
    let ran = Sandbox::with_flow(flow).served_by(&server).run(&[]).exits(0);

    assert_has(ran.last_line(), "completed, not approved (adviser said retry)");
}

#[test]
fn a_broken_flow_or_a_missing_key_is_refused_before_any_call() {
    let server = Server::scripted([]);
    let broken = Sandbox::with_flow(&ONE_WRITER.replace("end", "ned")).served_by(&server);
    broken.run(&[]).refuses("error[unknown-step]");

    let sound = Sandbox::with_flow(ONE_WRITER).served_by(&server);
    sound.redraft(&["run", "other.yaml"]).refuses("cannot read `other.yaml`");
    sound.run(&["--model", "azure/gpt-4o"]).refuses("AZURE_OPENAI_");
    assert!(server.requests().is_empty());
}
