//! The `human` step, with nobody at a terminal.

use crate::support::flows::{EACH_SIGNED, SIGNED};
use crate::support::{Finish, Reply, Sandbox, Server, assert_has};

fn signed() -> (Server, Sandbox) {
    let server = Server::scripted([Reply::text("Draft one."), Reply::text("Draft two.")]);
    let sandbox = Sandbox::with_flow(SIGNED).served_by(&server);
    (server, sandbox)
}

#[test]
fn piped_input_answers_nothing_and_the_printed_command_does() {
    let (_, sandbox) = signed();
    let waiting = sandbox.run_command(&[]).finish_on("a\n").exits(4);
    assert_eq!(waiting.stdout, "Draft one.\n");
    assert_has(&waiting.stderr, "sign: asks a person");
    assert_has(&waiting.stderr, "sign asks: Send it?");
    assert_eq!(sandbox.redraft(&["resume", "last"]).exits(4).command(), waiting.command());

    let ran = sandbox.paste(waiting.command()).exits(0);
    assert_has(ran.last_line(), "completed, approved, 1 call");
}

#[test]
fn a_rejection_is_feedback_and_a_stale_answer_is_refused() {
    let (server, sandbox) = signed();
    let first = sandbox.run(&[]).exits(4);
    let second = sandbox.redraft(&["resume", "last", "--reject", "- Warmer."]).exits(4);
    assert_has(&server.asked("messages")[1].to_string(), "- Warmer.");
    assert_has(&second.stderr, "sign: retry, loop 1/2");

    let stale = sandbox.paste(first.command()).refuses("not waiting for an answer to question");
    assert_has(&stale.stderr, "is open, at sign: Send it?");
    assert_eq!(sandbox.paste(second.command()).exits(0).stdout, "Draft two.\n");
}

#[test]
fn an_edit_is_what_is_approved_and_that_takes_no_key() {
    let sandbox = signed().1.file("mine.md", "Mine.\n");
    sandbox.run(&[]).exits(4);

    let mut resume =
        sandbox.command(&["resume", "last", "--approve", "--edit", "mine.md", "--json"]);
    let result = resume.env_remove("OPENAI_API_KEY").finish().exits(0).json();
    assert_eq!(result["output"], "Mine.");
    assert_eq!(result["approved"], true);
}

#[test]
fn an_answer_that_makes_no_sense_changes_nothing() {
    let sandbox = signed().1.file("empty.md", "\n");
    let waiting = sandbox.run(&["--json"]).exits(4).json();

    for (options, why) in [
        (&["--approve", "--reject", "No."][..], "cannot be used with"),
        (&["--reject", "No.", "--edit", "empty.md"], "cannot be used with"),
        (&["--approve", "--more", "1"], "cannot be used with"),
        (&["--edit", "empty.md"], "--approve"),
        (&["--question", "x"], "--approve"),
        (&["--reject", " "], "must say what is wrong"),
        (&["--approve", "--edit", "empty.md"], "the edited draft is empty"),
        (&["--approve", "--edit", "absent.md"], "cannot read `absent.md`"),
    ] {
        sandbox.redraft(&[&["resume", "last"], options].concat()).refuses(why);
    }
    assert_eq!(sandbox.runs(&[]), [waiting]);
}

#[test]
fn of_several_open_questions_none_is_guessed_and_each_has_its_command() {
    let server = Server::answering(|_| Reply::text("Draft."));
    let sandbox = Sandbox::with_flow(EACH_SIGNED).served_by(&server);
    let waiting = sandbox.run(&[]).exits(4);
    assert_eq!(waiting.stderr.matches("--reject TEXT").count(), 3);

    let refused = sandbox.redraft(&["resume", "last", "--approve"]).refuses("several questions");
    assert_has(&refused.stderr, "]/sign: Send the mug?");
    let fewer = sandbox.paste(waiting.command()).exits(4);
    assert_eq!(fewer.stderr.matches("--reject TEXT").count(), 2);
    sandbox.paste(fewer.command()).exits(4);
    sandbox.redraft(&["resume", "last", "--approve"]).exits(0);
}
