//! The `human` step, with a person at the terminal.

use std::sync::mpsc;

use crate::support::flows::{EACH_SIGNED, SIGNED};
use crate::support::{Reply, Sandbox, Server, Terminal, assert_has, assert_lacks, eventually};

const ASKS: &str = "sign asks: Send it?";

fn signed() -> Sandbox {
    let sandbox = Sandbox::with_flow(SIGNED);
    let folder = sandbox.path("");
    let server = Server::answering(|_| Reply::text("A cold steel bottle for you."));
    sandbox.served_by(&server).env("TMPDIR", folder.to_str().unwrap())
}

/// `script` is given the file as `$1`.
fn with_editor(script: &str) -> Sandbox {
    signed().file("editor.sh", script).env("VISUAL", "/bin/sh editor.sh").env("EDITOR", "false")
}

#[test]
fn a_person_sees_the_draft_and_its_verdicts_and_rejects_and_then_approves() {
    let flow = SIGNED
        .replace("next: sign }", "next: adviser }\n  adviser: { role: reviewer, next: sign }");
    let server = Server::scripted([
        Reply::text("Draft one."),
        Reply::verdict("retry", 60, "Name the price."),
        Reply::text("Draft two."),
        Reply::verdict("retry", 70, "Still dull."),
    ]);
    let sandbox = Sandbox::with_flow(&flow).served_by(&server);
    let terminal = Terminal::attended(sandbox.run_command(&[]));

    let screen = terminal.showing(ASKS);
    let question = screen.split_once("── draft").unwrap().1;
    assert_has(question, "│ Draft one.\n\n↻ adviser  retry · score 60\n  │ Name the price.");
    terminal.answer(ASKS, "r\n");
    terminal.answer("What should change?", "Warmer.\n\nAnd shorter.\n\n");
    terminal.answer("│ Draft two.", "a\n");

    assert_has(&terminal.exits(0).screen(), "completed · approved · 4 calls");
    assert_has(&server.asked("messages")[2].to_string(), r"Warmer.\n\nAnd shorter.");
}

#[test]
fn neither_keys_typed_ahead_nor_a_bare_enter_approve() {
    let (release, held) = mpsc::channel();
    let server = Server::answering(move |_| held.recv().unwrap());
    let sandbox = Sandbox::with_flow(SIGNED).served_by(&server);
    let terminal = Terminal::attended(sandbox.run_command(&["--quiet"]));
    terminal.press("a\napprove");
    terminal.showing("approve");
    release.send(Reply::text("Draft.")).unwrap();

    terminal.answer(ASKS, "\n");
    terminal.answer("Type a, e, r or l", "l\n");
    assert_has(&terminal.exits(4).screen(), "--approve");
}

#[test]
fn the_end_of_input_or_an_interrupt_leaves_it_waiting() {
    let sandbox = signed();
    let ended = Terminal::attended(sandbox.run_command(&[]));
    ended.answer(ASKS, "\x04");
    assert_has(&ended.exits(4).screen(), "redraft resume");

    let interrupted = Terminal::attended(sandbox.command(&["resume", "last"]));
    interrupted.answer(ASKS, "r\n");
    interrupted.answer("What should change?", "Half a thou");
    interrupted.interrupt();
    assert_has(&interrupted.exits(4).screen(), "redraft resume");
    assert_eq!(sandbox.runs(&[])[0]["gates"], serde_json::json!([]));
}

#[test]
fn a_program_that_reads_json_is_never_kept_waiting() {
    for option in ["--json", "--events"] {
        let sandbox = signed();
        assert_lacks(
            &Terminal::attended(sandbox.run_command(&[option])).exits(4).raw(),
            "eave it waiting",
        );
        assert_eq!(sandbox.runs(&["--status", "waiting"]).len(), 1);
    }
}

#[test]
fn an_edit_is_made_in_private_shown_and_only_then_approved() {
    let script = r#"ls -ld "${1%/*}" > seen; printf %s "$1" > path
        echo 'A warm steel bottle for you.' > "$1""#;
    let sandbox = with_editor(script);
    let terminal = Terminal::attended(sandbox.run_command(&[]));

    terminal.answer(ASKS, "e\n");
    terminal.answer("A [-cold-]{+warm+} steel", "a\n");
    terminal.exits(0);
    assert_eq!(sandbox.runs(&["--approved"])[0]["output"], "A warm steel bottle for you.");
    assert!(sandbox.read("seen").starts_with("drwx------"));
    assert!(!sandbox.path(&sandbox.read("path")).exists());
}

#[test]
fn a_refused_edit_is_opened_again_and_kept_on_leaving() {
    let flow = SIGNED.replace("role: writer,", "role: writer, output: { title: string },");
    let server = Server::scripted([Reply::text(r#"{ "title": "Bottle" }"#)]);
    let sandbox = with_editor(r#"printf %s "$1" > path; echo 'more' >> "$1""#);
    let sandbox = sandbox.file("flow.yaml", flow).served_by(&server);
    let terminal = Terminal::attended(sandbox.run_command(&[]));

    terminal.answer(ASKS, "e\n");
    terminal.answer("pprove your edit", "a\n");
    terminal.answer("the draft is JSON, and the edit is not", "e\n");
    terminal.answer("│ more\n  │ more+}", "l\n");
    assert_has(&terminal.exits(4).screen(), "your edit is kept in");
    assert!(sandbox.read(&sandbox.read("path")).ends_with("}\nmore\nmore\n"));
}

#[test]
fn an_editor_that_fails_leaves_the_question_standing() {
    let sandbox = with_editor("exit 7");
    let terminal = Terminal::attended(sandbox.run_command(&[]));

    terminal.answer(ASKS, "e\n");
    terminal.answer("failed (exit status: 7)", "l\n");
    assert_lacks(&terminal.exits(4).screen(), "is kept");
}

#[test]
fn an_answer_that_came_from_elsewhere_meanwhile_stands() {
    let sandbox = signed();
    let terminal = Terminal::attended(sandbox.run_command(&[]));
    terminal.showing(ASKS);
    sandbox.redraft(&["resume", "last", "--reject", "No."]).exits(4);

    terminal.answer(ASKS, "a\n");
    assert_has(&terminal.exits(4).screen(), "not waiting for an answer to question");
}

#[test]
fn several_questions_are_put_in_turn_and_one_that_is_left_stays_open() {
    let sandbox = signed().file("flow.yaml", EACH_SIGNED);
    let terminal = Terminal::attended(sandbox.run_command(&[]));
    for (number, keys) in ["a\n", "l\n", "a\n"].into_iter().enumerate() {
        eventually("a question", || terminal.raw().matches("sign asks:").count() > number);
        terminal.answer("asks:", keys);
    }

    assert_lacks(&terminal.exits(4).raw(), "did not finish");
    assert_eq!(sandbox.runs(&[])[0]["questions"].as_array().unwrap().len(), 1);
}
