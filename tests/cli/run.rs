//! What `run` asks of the model, and what it prints.

use std::sync::Arc;

use redraft::runtime::agents::provider::{Catalog, Defaults};
use serde_json::{Value, json};

use crate::support::flows::{CONTENT_GENERATOR, ONE_WRITER, REVIEW_LOOP, one_round};
use crate::support::{Finish, KEY, Reply, Sandbox, Server, assert_has, assert_lacks};

#[test]
fn with_an_openai_key_the_cheaper_model_routes() {
    let server = Server::scripted(one_round());
    let ran = Sandbox::with_flow(CONTENT_GENERATOR).served_by(&server).run(&[]).exits(0);

    assert_eq!(ran.stdout, "# Final\n");
    let catalog = Catalog::new(Arc::new(|name| (name == "OPENAI_API_KEY").then(|| KEY.into())));
    let Defaults { fast, default, .. } = catalog.defaults().unwrap();
    let names = [fast, default].map(|model| model.strip_prefix("openai/").unwrap());
    assert_ne!(fast, default);
    assert_eq!(server.asked("model"), names.repeat(3));
    assert_has(&server.requests()[0].head, &format!("Bearer {KEY}"));
    assert_has(&server.asked("messages")[1].to_string(), "A bottle");
}

#[test]
fn without_a_terminal_each_step_is_one_plain_line() {
    let server = Server::scripted(one_round());
    let ran = Sandbox::with_flow(CONTENT_GENERATOR).served_by(&server).run(&[]).exits(0);

    let starts = [
        "note: OPENAI_API_KEY is set",
        "content-generator, at most 23 model steps, run ",
        "supervisor: chose WRITER, ",
        "writer: draft 1, 3 words, loop 1/5, ",
        "supervisor: chose REVIEWER, ",
        "reviewer: proceed, score 91, loop 1/5, ",
        "supervisor: chose FINISH, ",
        "finalizer: draft 2, 2 words, ",
        "completed, not approved (no gate judged the final draft), 6 calls, 720 tokens, $0.",
    ];
    assert_eq!(ran.stderr.lines().count(), starts.len(), "{}", ran.stderr);
    for (line, start) in ran.stderr.lines().zip(starts) {
        assert!(line.starts_with(start), "{line}");
    }
    assert_has(&ran.stderr, " - Warm enough.");
}

#[test]
fn text_that_nobody_watches_is_not_streamed() {
    let server = Server::scripted(one_round());
    Sandbox::with_flow(CONTENT_GENERATOR).served_by(&server).run(&[]).exits(0);

    assert_eq!(server.asked("stream"), vec![Value::Null; 6]);
}

#[test]
fn a_piped_result_is_byte_for_byte() {
    let text = "one\r\n\ttwo \x1b[31m 三";
    let server = Server::scripted([Reply::text(text)]);
    let ran = Sandbox::with_flow(ONE_WRITER).served_by(&server).run(&["--quiet"]).exits(0);

    assert_eq!(ran.stdout, format!("{text}\n"));
    assert_eq!(ran.stderr, "");
}

#[test]
fn json_is_the_whole_result() {
    let server = Server::scripted([Reply::text("Draft."), Reply::verdict("proceed", 90, "Good.")]);
    let ran = Sandbox::with_flow(REVIEW_LOOP).served_by(&server).run(&["--json"]).exits(0);

    let result = ran.json();
    assert_eq!(result["status"], "completed");
    assert_eq!(result["output"], "Draft.");
    assert_eq!(result["approved"], true);
    assert_eq!(result["path"], json!(["writer", "reviewer"]));
    assert_eq!(result["gates"][0]["score"], 90);
    assert_eq!(result["usage"]["input_tokens"], 200);
    assert_has(ran.last_line(), "completed, approved, 2 calls");
}

#[test]
fn events_stream_the_text_and_end_with_the_result() {
    let server = Server::scripted([Reply::text("Three small words.")]);
    let ran = Sandbox::with_flow(ONE_WRITER).served_by(&server).run(&["--events"]).exits(0);

    let events = ran.json_lines();
    let text: String = events.iter().filter_map(|event| event["text"].as_str()).collect();
    assert_eq!(text, "Three small words.");
    assert_eq!(events[0]["type"], "run_started");
    assert_eq!(events.last().unwrap()["result"]["output"], text);
    assert_eq!(server.asked("stream"), [true]);
}

#[test]
fn repairs_and_transport_retries_are_told_beside_the_events() {
    let server = Server::scripted([
        Reply::Error(503, "overloaded".into()),
        Reply::text("Draft."),
        Reply::text("Looks fine to me."),
        Reply::verdict("proceed", 90, ""),
    ]);
    let ran = Sandbox::with_flow(REVIEW_LOOP).served_by(&server).run(&["--events"]).exits(0);

    assert_has(&ran.stderr, "writer: trying again in ");
    assert_has(&ran.stderr, "overloaded");
    assert_has(&ran.stderr, "reviewer: unusable reply - ");
    assert_has(&ran.stderr, "reviewer: proceed, score 90, 1 repair");
}

#[test]
fn what_is_unknown_is_not_shown_as_zero() {
    let server = Server::scripted([Reply::Uncounted("Draft.")]);
    let ran = Sandbox::with_flow(ONE_WRITER).served_by(&server).run(&[]).exits(0);

    assert_has(ran.last_line(), "not approved (no gate ran), 1 call, tokens unknown, cost unknown");
}

#[test]
fn a_key_that_the_server_echoes_is_never_printed() {
    for options in [&[][..], &["--json"], &["--events"]] {
        let server = Server::scripted([
            Reply::Error(503, format!("busy with {KEY}")),
            Reply::Text(format!("Your key is {KEY}.")),
            Reply::Error(401, format!("Incorrect API key provided: {KEY}")),
        ]);
        let sandbox = Sandbox::with_flow(REVIEW_LOOP).served_by(&server);
        let ran = sandbox.env("REDRAFT_LOG", "trace").run(options).exits(1);

        assert_has(&ran.stderr, "Incorrect API key provided: [redacted]");
        assert_lacks(&(ran.stdout + &ran.stderr), KEY);
    }
}

#[test]
fn closed_pipes_do_not_change_how_a_run_ends() {
    let server = Server::scripted([Reply::text("Draft.")]);
    let sandbox = Sandbox::with_flow(ONE_WRITER).served_by(&server);
    let closed = || std::io::pipe().unwrap().1;

    sandbox.run_command(&[]).stdout(closed()).stderr(closed()).finish().exits(0);
}

#[test]
fn a_run_whose_events_nobody_reads_is_cancelled() {
    let server = Server::scripted([Reply::Stall("word ".repeat(5_000))]);
    let sandbox = Sandbox::with_flow(ONE_WRITER).served_by(&server);
    let closed = std::io::pipe().unwrap().1;

    let ran = sandbox.run_command(&["--events"]).stdout(closed).finish().exits(130);
    assert_has(ran.last_line(), "cancelled");
}

#[cfg(target_os = "linux")]
#[test]
fn a_result_that_cannot_be_written_is_a_failure() {
    let server = Server::scripted([Reply::text("Draft.")]);
    let sandbox = Sandbox::with_flow(ONE_WRITER).served_by(&server);
    let full_disk = std::fs::File::options().write(true).open("/dev/full").unwrap();

    let ran = sandbox.run_command(&[]).stdout(full_disk).finish().exits(1);
    assert_has(ran.last_line(), "error: cannot write to standard output");
}

#[test]
fn a_step_that_sets_its_own_draft_shows_only_that_one() {
    let flow = ONE_WRITER.replace("next:", "set: { draft: '{{ output }} and more' }, next:");
    let model = Server::scripted([Reply::text("Tea")]);
    let ran = Sandbox::with_flow(&flow).served_by(&model).run(&[]).exits(0);
    assert_has(&ran.stderr, "writer: draft 2, 3 words, ");
}
