//! The command on a real pseudo-terminal.

use serde_json::Value;

use crate::support::flows::{
    CONTENT_GENERATOR, ONE_WRITER, REVIEW_LOOP, SIGNED, one_round, two_rounds,
};
use crate::support::{Reply, Sandbox, Server, Terminal, assert_has, assert_lacks};

/// Sets the title, clears the screen in 7 and 8 bits, rubs out, and reverses the text.
const ESCAPES: &str = "a\x1b]0;title\x07 \x1b[2J \u{9b}2J \x08\x7f \u{202e}z";

#[track_caller]
fn assert_harmless(terminal: &Terminal) {
    for sequence in ["\x1b]", "\x07", "\x1b[2J", "\u{9b}", "\x08", "\x7f", "\u{202e}"] {
        assert_lacks(&terminal.raw(), sequence);
    }
}

#[test]
fn a_finished_run_leaves_its_steps_its_result_and_its_totals() {
    let server = Server::scripted(one_round());
    let sandbox = Sandbox::with_flow(CONTENT_GENERATOR).served_by(&server);
    let terminal = Terminal::start(sandbox.run_command(&[]), 120).exits(0);

    let screen = terminal.screen();
    let mut rest = screen.as_str();
    for part in [
        "content-generator · at most 23 model steps",
        "→ supervisor  chose WRITER",
        "│ Write it warmly.",
        "✓ writer      draft 1 · 3 words · loop 1/5",
        "✓ reviewer    proceed · score 91 · loop 1/5",
        "│ Warm enough.",
        "── result ──",
        "# Final",
        "completed · not approved (no gate judged the final draft) · 6 calls · 720 tokens · $",
    ] {
        assert_has(rest, part);
        rest = rest.split_once(part).unwrap().1;
    }
    assert_lacks(&screen, "A first draft.");
    assert_eq!(screen.matches("tokens").count(), 1, "{screen}");
    assert_has(&terminal.raw(), "\x1b[32mproceed");
}

#[test]
fn a_long_answer_streams_through_a_small_window_that_then_closes() {
    let lines: Vec<String> = (1..=2_000).map(|number| format!("line {number}.")).collect();
    let server = Server::scripted([Reply::Stall(lines.join("\n"))]);
    let sandbox = Sandbox::with_flow(ONE_WRITER).served_by(&server);
    let terminal = Terminal::start(sandbox.run_command(&[]), 80);

    let screen = terminal.showing("│ line 2000.");
    assert_has(&screen, "s · openai/");
    assert!(screen.matches('│').count() <= 9, "{screen}");

    terminal.interrupt();
    let screen = terminal.exits(130).screen();
    assert_lacks(&screen, "│");
    assert_has(&screen, "✗ writer  did not finish");
}

#[test]
fn wide_characters_fold_within_a_narrow_terminal() {
    let server = Server::scripted([
        Reply::text("Draft."),
        Reply::verdict("retry", 10, &"水".repeat(30)),
        Reply::Stall("筒".repeat(40) + "。"),
    ]);
    let sandbox = Sandbox::with_flow(REVIEW_LOOP).served_by(&server);
    let screen = Terminal::start(sandbox.run_command(&[]), 30).showing("。");

    assert_eq!(screen.matches('水').count(), 30, "{screen}");
    assert_has(&screen, "loop 1/1");
    for row in screen.lines().filter(|row| row.contains(['水', '筒'])) {
        assert!(row.starts_with("  │ "), "{screen}");
    }
}

#[test]
fn no_color_keeps_the_live_view_and_a_dumb_terminal_gets_plain_lines() {
    let run_with = |name, value| {
        let server = Server::scripted(one_round());
        let sandbox = Sandbox::with_flow(CONTENT_GENERATOR).served_by(&server).env(name, value);
        Terminal::start(sandbox.run_command(&[]), 100).exits(0).raw()
    };

    let colorless = run_with("NO_COLOR", "1");
    assert_has(&colorless, "✓ reviewer    proceed");
    assert_lacks(&colorless, "\x1b[0m");
    let dumb = run_with("TERM", "dumb");
    assert_has(&dumb, "reviewer: proceed");
    assert_lacks(&dumb, "\x1b");
}

#[test]
fn nothing_that_a_model_or_provider_says_is_obeyed() {
    for options in [&[][..], &["--quiet"], &["--json"], &["--events"]] {
        let server = Server::scripted([
            Reply::Error(503, ESCAPES.into()),
            Reply::text(ESCAPES),
            Reply::verdict("retry", 10, ESCAPES),
            Reply::Error(400, ESCAPES.into()),
        ]);
        let sandbox = Sandbox::with_flow(REVIEW_LOOP).served_by(&server);
        let terminal = Terminal::start(sandbox.run_command(options), 100).exits(1);

        assert_harmless(&terminal);
        assert_has(&terminal.raw(), "a\\u001b]0;title");
    }
}

#[test]
fn nor_is_text_as_it_streams() {
    let server = Server::scripted([Reply::Stall(format!("{ESCAPES} the end."))]);
    let sandbox = Sandbox::with_flow(ONE_WRITER).served_by(&server);
    let terminal = Terminal::start(sandbox.run_command(&[]), 100);

    terminal.showing("the end.");
    assert_harmless(&terminal);
}

#[test]
fn nor_is_a_flow_file_or_an_argument() {
    let flow = format!("steps:\n  one: {{ role: {}, next: end }}", Value::from(ESCAPES));
    let sandbox = Sandbox::with_flow(ONE_WRITER).file("odd.yaml", flow);
    let assignment = format!("{ESCAPES}=1");

    for arguments in [
        &["check", "odd.yaml"][..],
        &["check", "odd.yaml", "--json"],
        &["check", ESCAPES],
        &["graph", "odd.yaml"],
        &["new", ESCAPES],
        &["run", "flow.yaml", "-i", &assignment],
        &["run", "flow.yaml", "--model", ESCAPES],
        &[ESCAPES],
    ] {
        assert_harmless(&Terminal::start(sandbox.command(arguments), 100).exits(2));
    }
}

#[test]
fn nor_is_a_stored_run() {
    let draft = |ending| Reply::Text(format!("{ESCAPES} {ending}"));
    let server = Server::scripted([draft("one"), draft(ESCAPES)]);
    let flow = SIGNED.replace("Send it?", "{{ draft }}");
    let sandbox = Sandbox::with_flow(&flow).served_by(&server);
    sandbox.redraft(&["run", "flow.yaml", ESCAPES]).exits(4);
    sandbox.redraft(&["resume", "last", "--reject", ESCAPES]).exits(4);

    for (arguments, code) in [
        (&["runs"][..], 0),
        (&["runs", "--json"], 0),
        (&["show", "last"], 0),
        (&["show", "last", "--json"], 0),
        (&["resume", "last"], 4),
        (&["resume", "last", "--approve", "--question", "stale"], 2),
    ] {
        let terminal = Terminal::start(sandbox.command(arguments), 140).exits(code);
        assert_harmless(&terminal);
        assert_has(&terminal.raw(), "a\\u001b]0;title");
    }
    let asking = Terminal::attended(sandbox.command(&["resume", "last"]));
    asking.answer("sign asks", "l\n");
    assert_harmless(&asking.exits(4));
}

#[test]
fn a_resumed_run_counts_on_from_what_it_had_spent() {
    let replies = two_rounds().into_iter().take(2).chain([Reply::Stall("Again.".into())]);
    let sandbox = Sandbox::with_flow(REVIEW_LOOP).served_by(&Server::scripted(replies));
    sandbox.run(&["--budget", "calls=2"]).exits(3);

    let resume = sandbox.command(&["resume", "last", "--budget", "calls=4"]);
    let screen = Terminal::start(resume, 100).showing("│ Again.");
    assert_has(&screen, "flow · resumed after 2 calls · run ");
    assert_has(&screen, "2 calls · 240 tokens");
}

#[test]
fn json_made_harmless_keeps_its_meaning() {
    let server = Server::scripted([Reply::text(ESCAPES)]);
    let sandbox = Sandbox::with_flow(ONE_WRITER).served_by(&server);
    let terminal = Terminal::start(sandbox.run_command(&["--json", "--quiet"]), 100).exits(0);

    assert_eq!(serde_json::from_str::<Value>(&terminal.raw()).unwrap()["output"], ESCAPES);
}

#[test]
fn problems_are_coloured() {
    let sandbox = Sandbox::with_flow(&ONE_WRITER.replace("end", "ned"));
    let terminal = Terminal::start(sandbox.command(&["check", "flow.yaml"]), 100).exits(2);

    assert_has(&terminal.screen(), "error[unknown-step]");
    assert_has(&terminal.raw(), "merror[unknown-step]\x1b[0m");
}
