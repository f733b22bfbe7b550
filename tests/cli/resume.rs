//! Going on after each kind of stop, by the command that the stop printed.

use serde_json::json;

use crate::support::flows::{ONE_WRITER, REVIEW_LOOP, two_rounds};
use crate::support::{Finish, Reply, Sandbox, Server, assert_has, assert_lacks};

#[test]
fn a_failed_step_is_tried_again_on_the_runs_own_copy_of_its_flow() {
    let mut replies = Vec::from(two_rounds());
    replies.insert(1, Reply::Error(400, "no, thanks".into()));
    let server = Server::scripted(replies);
    let sandbox = Sandbox::with_flow(REVIEW_LOOP).served_by(&server);
    let failed = sandbox.run(&[]).exits(1);

    let ran = sandbox.file("flow.yaml", "gone").paste(failed.command()).exits(0);
    assert_eq!(ran.stdout, "Draft two.\n");
    assert_has(&ran.stderr, "flow, resumed after 1 call, run ");
    assert_has(&ran.stderr, "reviewer: retry, score 60, loop 1/1, resumed");
    assert_has(ran.last_line(), "completed, approved, 4 calls, 480 tokens");
    assert_lacks(&ran.stderr, "redraft resume");
    assert_eq!(server.requests().len(), 5);
}

#[test]
fn an_outage_is_waited_out() {
    let mut replies = Vec::from(two_rounds());
    replies.splice(2..2, (0..4).map(|_| Reply::Error(503, "overloaded".into())));
    let server = Server::scripted(replies);
    let sandbox = Sandbox::with_flow(REVIEW_LOOP).served_by(&server).env("REDRAFT_RETRIES", "1");

    let first = sandbox.run(&["--quiet"]).exits(1);
    let second = sandbox.paste(first.command()).exits(1);
    assert_eq!(second.stdout, "Draft one.\n");
    let events = sandbox.redraft(&["resume", "last", "--events"]).exits(0).json_lines();
    assert_eq!([&events[0]["type"], &events[1]["type"]], ["run_resumed", "step_resumed"]);
    assert_eq!(events.last().unwrap()["result"]["usage"]["calls"], 4);
}

#[test]
fn each_kind_of_spent_budget_is_raised_far_enough_to_go_on() {
    for (limit, raised) in [
        ("calls=2", "calls=4"),
        ("tokens=100", "tokens=20000"),
        ("usd=0.0001", "usd=0.1"),
        ("time=0s", "time=1m"),
    ] {
        let server = Server::scripted(two_rounds());
        let sandbox = Sandbox::with_flow(REVIEW_LOOP).served_by(&server);
        let spent = sandbox.run(&["--budget", limit]).exits(3);
        assert_has(spent.last_line(), "escalated (budget)");
        assert!(spent.command().ends_with(&format!(" --budget {raised}")), "{}", spent.stderr);

        assert_eq!(sandbox.paste(spent.command()).exits(0).stdout, "Draft two.\n");
        assert_eq!(server.requests().len(), 4);
    }
}

#[test]
fn limits_add_up_from_the_flow_and_the_options_and_the_last_wins() {
    let flow = format!("{REVIEW_LOOP}budget: {{ calls: 9, time: 1h }}");
    let sandbox = Sandbox::with_flow(&flow).served_by(&Server::scripted(two_rounds()));

    let ran = sandbox.run(&["--budget", "calls=1,usd=5", "--budget", "calls=3"]).exits(3);
    assert_has(ran.command(), "--budget calls=6,usd=5,time=1h");
    sandbox.run(&["--budget", "dollars=5"]).refuses("`dollars=5` is not a limit");

    let again = sandbox.redraft(&["resume", "last"]).exits(3);
    assert_has(&again.stderr, "unchanged");
    sandbox.paste(again.command()).exits(0);
}

#[test]
fn a_loop_that_ran_out_or_stalled_takes_more_rounds() {
    let retry = || Reply::verdict("retry", 50, "Again.");
    for (second, reason) in
        [(vec![Reply::text("Two."), retry()], "loop_limit"), (vec![Reply::text("One.")], "stalled")]
    {
        let mut replies = vec![Reply::text("One."), retry()];
        replies.extend(second);
        replies.extend(
            [Reply::text("Three."), retry()].into_iter().chain(two_rounds().into_iter().skip(2)),
        );
        let sandbox = Sandbox::with_flow(REVIEW_LOOP).served_by(&Server::scripted(replies));
        let spent = sandbox.run(&[]).exits(3);
        assert_has(spent.last_line(), reason);
        assert_has(spent.command(), "--more 2");

        let ran = sandbox.paste(spent.command()).exits(0);
        assert_has(&ran.stderr, "loop 3/3");
        assert_eq!(ran.stdout, "Draft two.\n");
    }
}

#[test]
fn a_finished_run_is_only_reported_again() {
    let server = Server::scripted([Reply::text("Draft.")]);
    let sandbox = Sandbox::with_flow(ONE_WRITER).served_by(&server);
    sandbox.redraft(&["resume", "last"]).refuses("there is no run `last`");
    let first = sandbox.run(&["--json"]).exits(0).json();

    assert_eq!(sandbox.redraft(&["resume", "last", "--json"]).exits(0).json(), first);
    sandbox.redraft(&["resume", "last", "--more", "1"]).refuses("no loop of this run has run out");
    sandbox.redraft(&["resume", "last", "--approve"]).refuses("the run is completed");
}

#[test]
fn a_run_keeps_its_models_whatever_keys_are_set_until_it_is_given_another() {
    let server = Server::scripted([]);
    let sandbox = Sandbox::with_flow(ONE_WRITER).env("GROQ_BASE_URL", server.url());
    let sandbox = sandbox.env("GROQ_API_KEY", "gsk-test-0123456789");
    sandbox.run(&[]).exits(1);

    // A new run would now choose OpenAI.
    let preferred = Server::scripted([Reply::text("Draft.")]);
    let sandbox = sandbox.served_by(&preferred);
    sandbox.redraft(&["resume", "last"]).exits(1);
    let models = server.asked("model");
    assert_eq!((models.len(), &models[0]), (2, &models[1]));
    let mut keyless = sandbox.command(&["resume", "last"]);
    keyless.env_remove("GROQ_API_KEY").env_remove("GROQ_BASE_URL").finish().refuses("GROQ_API_KEY");
    assert!(preferred.requests().is_empty());

    sandbox.redraft(&["resume", "last", "--model", "openai/other"]).exits(0);
    assert_eq!(preferred.asked("model"), [json!("other")]);
}

#[test]
fn a_budget_that_ran_out_after_a_loop_is_named_and_only_its_limits_are_raised() {
    let flow = REVIEW_LOOP.replace("max: 1", "max: 1, exhausted: last")
        + "  last: { role: finalizer, next: end }";
    let retry = || Reply::verdict("retry", 50, "Again.");
    let replies = [Reply::text("One."), retry(), Reply::text("Two."), retry(), Reply::text("End.")];
    let sandbox = Sandbox::with_flow(&flow).served_by(&Server::scripted(replies));
    let spent = sandbox.run(&["--budget", "calls=4"]).exits(3);
    assert_has(&spent.stderr, "the budget is spent");
    assert_has(&spent.stderr, " --more 2 --budget calls=8\n");

    let shown = sandbox.redraft(&["show", "last"]);
    assert!(shown.command().ends_with(" --budget calls=8"), "{}", shown.stdout);
    assert_eq!(sandbox.paste(shown.command()).exits(3).stdout, "End.\n");
}

#[test]
fn a_fault_in_the_runs_own_flow_is_not_offered_a_resume() {
    let cut_off = json!({ "choices": [{ "index": 0, "finish_reason": "length",
        "message": { "role": "assistant", "content": "Hal" } }] });
    let header = "content-type: application/json\r\n";
    let capped = "models: { default: { model: openai/gpt-4o, max_input_tokens: 1 } }";
    for (flow, reply) in [
        (
            ONE_WRITER
                .replace("next:", "prompt: '{{ 1 // (inputs.request | length * 0) }}', next:"),
            None,
        ),
        (format!("{capped}{ONE_WRITER}"), None),
        (ONE_WRITER.to_owned(), Some(Reply::Raw(200, header.into(), cut_off.to_string()))),
    ] {
        let ran = Sandbox::with_flow(&flow).served_by(&Server::scripted(reply)).run(&[]).exits(1);
        assert_has(&ran.stderr, "The flow or its inputs must be changed");
        assert_has(&ran.stderr, " --flow FILE");
        assert_lacks(&ran.stderr, "redraft resume");
    }
}

#[test]
fn a_result_that_cannot_be_rendered_at_a_stop_gives_way_to_the_draft() {
    let flow = format!("{REVIEW_LOOP}result: '{{{{ steps.reviewer.score + 1 }}}}'");
    let sandbox = Sandbox::with_flow(&flow).served_by(&Server::scripted(two_rounds()));
    assert_eq!(sandbox.run(&["--budget", "calls=1"]).exits(3).stdout, "Draft one.\n");
}
