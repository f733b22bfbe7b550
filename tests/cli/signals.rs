//! Cancelling a run.

use rustix::process::{Pid, Signal, kill_process};

use crate::support::flows::REVIEW_LOOP;
use crate::support::{Ran, Reply, Sandbox, Server, assert_has, eventually};

fn signalled_during_review(signal: Signal, options: &[&str]) -> (Sandbox, Ran) {
    let approval = Reply::verdict("proceed", 90, "Good.");
    let server = Server::scripted([Reply::text("So far."), Reply::Stall(String::new()), approval]);
    let sandbox = Sandbox::with_flow(REVIEW_LOOP).served_by(&server);
    let child = sandbox.run_command(options).spawn().unwrap();
    eventually("the reviewer's call", || server.requests().len() == 2);
    kill_process(Pid::from_child(&child), signal).unwrap();
    (sandbox, child.wait_with_output().unwrap().into())
}

#[test]
fn an_interrupt_cancels_the_run_and_says_how_to_go_on() {
    let (sandbox, ran) = signalled_during_review(Signal::INT, &[]);
    let ran = ran.exits(130);

    assert_eq!(ran.stdout, "So far.\n");
    assert_has(&ran.stderr, "reviewer: did not finish");
    assert_has(&ran.stderr, "not finished work");
    assert_has(ran.last_line(), "cancelled, not approved, 1 call");
    assert_has(sandbox.paste(ran.command()).exits(0).last_line(), "completed, approved, 2 calls");
}

#[test]
fn so_does_a_request_to_terminate() {
    let result = signalled_during_review(Signal::TERM, &["--json"]).1.exits(130).json();

    assert_eq!(result["status"], "cancelled");
    assert_eq!(result["output"], "So far.");
}
