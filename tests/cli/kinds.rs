//! How checks, effects, groups, maps and the alerter are shown.

#[cfg(unix)]
use crate::support::Terminal;
use crate::support::{Reply, Sandbox, Server, assert_has, assert_lacks};

const EVERY_KIND: &str = "
inputs: { request: string }
steps:
  take: { set: { draft: '{{ inputs.request }}' }, next: pause }
  pause: { sleep: 1ms, next: post }
  post: { http: { url: '{{ env.API }}', json: {} }, next: audit }
  audit:
    parallel:
      size: { check: { rules: { S-1: { assert: draft | words > 5, feedback: Say more. } } } }
      case: { check: { rules: { C-1: { assert: draft != draft | upper } } } }
    routes: { proceed: end, retry: end }
alerter: { http: { url: '{{ env.API }}', json: {} } }
";

/// The first 20 items rest for `request`, and those from `bad` on are rejected.
const MAP: &str = r#"
inputs: { request: string, bad: { type: integer, default: 1000 } }
steps:
  each:
    flow:
      inputs: { n: integer, bad: integer, rest: string }
      steps:
        rest: { sleep: '{{ inputs.rest }}', set: { draft: 'Item {{ inputs.n }}' }, next: gate }
        gate:
          check: { rules: { N: { assert: inputs.n < inputs.bad } } }
          routes: { proceed: end, retry: end }
    for_each: range(1000) | list
    max_items: 1000
    with: { n: '{{ item }}', bad: '{{ inputs.bad }}', rest: '{{ inputs.request if item < 20 else "0s" }}' }
    next: end
result: Done.
"#;

#[test]
fn each_kind_has_a_plain_line_that_says_what_it_did() {
    for (status, alerted) in [(200, "alerter: sent"), (403, "alerter: not sent - POST")] {
        let server = Server::scripted([Reply::status(201, ""), Reply::status(status, "")]);
        let ran = Sandbox::with_flow(EVERY_KIND).env("API", server.url()).run(&[]).exits(3);

        for part in [
            "pause: paused, ",
            "post: HTTP 201, ",
            "size: retry, score 0, broke S-1, ",
            " - S-1: Say more.\ncase: proceed, score 100, ",
            "audit: retry, ",
            alerted,
        ] {
            assert_has(&ran.stderr, part);
        }
    }
}

#[test]
fn a_models_transport_retry_reaches_the_plain_view() {
    let server = Server::scripted([Reply::Error(503, "Busy.".into()), Reply::text("A draft.")]);
    let sandbox = Sandbox::with_flow(crate::support::flows::ONE_WRITER).served_by(&server);

    assert_has(&sandbox.run(&[]).exits(0).stderr, "writer: trying again in");
}

#[test]
fn a_maps_objections_are_few_and_speak_of_the_current_draft() {
    let ran = Sandbox::with_flow(MAP).redraft(&["run", "flow.yaml", "0s", "-i", "bad=900", "-q"]);

    let stderr = ran.exits(3).stderr;
    assert_has(&stderr, "each[900]/gate: retry, score 0, broke N\n");
    assert_has(&stderr, "and 92 more gates");
    assert_lacks(&stderr, "earlier draft");
}

#[cfg(unix)]
#[test]
fn a_thousand_items_fit_on_one_screen_at_work_and_afterwards() {
    let sandbox = Sandbox::with_flow(MAP);
    let terminal = Terminal::start(sandbox.command(&["run", "flow.yaml", "1h"]), 100);
    let screen = terminal.showing("980 of 1,000 items done");
    for part in ["flow · at most", "each[0]/rest", "pausing"] {
        assert_has(&screen, part);
    }

    let screen =
        Terminal::start(sandbox.command(&["run", "flow.yaml", "0s"]), 100).exits(0).screen();
    for part in ["flow · at most", "and 1,976 more lines from items", " 1,000 items · "] {
        assert_has(&screen, part);
    }
}

#[cfg(unix)]
#[test]
fn a_failed_commands_line_has_the_beginning_and_the_end_of_its_output() {
    let flow = "
inputs: { request: string }
steps:
  test:
    check: { command: [/bin/sh, -c, 'for n in 1 2 3 4 5; do echo case $n; done; echo FAILED; exit 1'] }
    next: end";

    let ran = Sandbox::with_flow(flow).run(&[]);

    assert_has(&ran.stderr, " - command: case 1 … case 5 FAILED\n");
}
