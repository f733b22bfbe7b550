//! `redraft serve`.

mod clients;
mod connections;
#[cfg(unix)]
mod restarts;
#[cfg(target_os = "linux")]
mod soak;
#[cfg(all(unix, feature = "otel"))]
mod traces;

use serde_json::{Value, json};

use crate::support::flows::{ECHO, ONE_WRITER, REVIEW_LOOP, SIGNED};
use crate::support::serving::{Serving, TOKEN};
use crate::support::{Reply, Sandbox, Server, assert_has, assert_lacks, eventually};

const RUN: &str = "v1/flows/flow/runs?wait=true";

fn bottle() -> Value {
    json!({ "inputs": { "request": "A bottle" } })
}

#[test]
fn without_a_token_it_makes_one_and_prints_it_only_in_the_link() {
    let sandbox = Sandbox::with_flow(ECHO);
    let mut command = sandbox.command(&["serve", ".", "--port", "0"]);
    command.stderr(std::fs::File::create(sandbox.path("log")).unwrap());
    let serving = Serving::start(command);
    let (root, token) = serving.link.split_once("#token=").unwrap();
    assert!(root.starts_with("http://127.0.0.1:") && token.len() == 32, "{}", serving.link);

    assert_eq!(serving.post(RUN, &bottle(), 200)["status"], "completed");
    assert_lacks(&sandbox.read("log"), token);
}

#[test]
fn the_log_is_json_lines_with_no_token_and_no_input() {
    let sandbox = Sandbox::with_flow(ECHO);
    let serving = sandbox.serve(&[]);
    let run = serving.post(RUN, &bottle(), 200);

    let log = sandbox.read("serve.log");
    let records: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(
        records.iter().any(|record| record["run"] == run["id"] && record["status"] == "completed")
    );
    assert_lacks(&(log.clone() + &serving.link), TOKEN);
    assert_lacks(&log, "A bottle");
}

#[test]
fn it_does_not_start_with_no_flow_a_bad_token_or_a_port_that_is_taken() {
    let serve = |sandbox: Sandbox, port: &str| sandbox.redraft(&["serve", ".", "--port", port]);
    serve(Sandbox::with_flow("steps: {"), "0").refuses("there is no flow to serve");
    serve(Sandbox::with_flow(ECHO).env("REDRAFT_TOKEN", "two words"), "0").refuses("REDRAFT_TOKEN");
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port().to_string();
    serve(Sandbox::with_flow(ECHO), &port).refuses("cannot listen on");
}

#[test]
fn a_full_queue_answers_429_until_there_is_room() {
    let server = Server::answering(|_| Reply::Stall(String::new()));
    let sandbox = Sandbox::with_flow(ONE_WRITER).served_by(&server);
    let serving = sandbox.serve(&["--concurrency", "1", "--queue", "1"]);
    let (first, _) = (serving.start_run("One"), serving.start_run("Two"));

    let refused = serving.request(RUN, Some(&bottle())).send().unwrap();
    assert_eq!(refused.status(), 429);
    assert_eq!(refused.headers()["retry-after"], "5");
    eventually("the queue", || serving.get("metrics").contains("redraft_runs_queued 1"));

    serving.post(&format!("{first}/cancel"), &json!({}), 200);
    serving.start_run("Three");
    assert_eq!(sandbox.runs(&[]).len(), 3);
}

#[test]
fn a_broken_edit_is_reported_while_the_last_good_flow_serves() {
    let saying = |word| format!("steps: {{ only: {{ set: {{ draft: {word} }}, next: end }} }}");
    let sandbox = Sandbox::with_flow(&saying("First"));
    let serving = sandbox.serve(&[]);
    let output = || serving.post(RUN, &json!({}), 200)["output"].take();

    let sandbox = sandbox.file("flow.yaml", saying("Broken").replace("end", "nowhere"));
    let problems = || serving.json("v1/flows")["problems"].take();
    eventually("the report", || problems().to_string().contains("unknown-step"));
    assert_has(&sandbox.read("serve.log"), "unknown-step");
    assert_eq!(output(), "First");

    let _sandbox = sandbox.file("flow.yaml", saying("Second"));
    eventually("the mended flow", || output() == "Second");
    assert_eq!(problems(), json!({}));
}

#[test]
fn a_loop_that_runs_out_gives_the_same_result_as_on_the_command_line() {
    let rounds = [("One.", 75), ("Two.", 40)].into_iter().cycle().take(4);
    let replies = rounds
        .flat_map(|(draft, score)| [Reply::text(draft), Reply::verdict("retry", score, "No.")]);
    let sandbox = Sandbox::with_flow(REVIEW_LOOP).served_by(&Server::scripted(replies));
    let mut results =
        [sandbox.run(&["--json"]).exits(3).json(), sandbox.serve(&[]).post(RUN, &bottle(), 200)];
    for result in &mut results {
        for key in ["id", "started", "millis"] {
            result[key].take();
        }
    }
    assert_eq!(results[0], results[1]);
    assert_eq!(
        (&results[1]["reason"], &results[1]["output"]),
        (&json!("loop_limit"), &json!("One."))
    );
}

#[test]
fn a_stale_answer_is_refused_and_changes_nothing() {
    let server = Server::scripted(["One.", "Two."].map(Reply::text));
    let sandbox = Sandbox::with_flow(SIGNED).served_by(&server);
    let serving = sandbox.serve(&[]);
    let run = serving.start_run("A bottle");
    let (resume, question) =
        (format!("{run}/resume?wait=true"), &serving.stopped(&run)["questions"][0]["id"]);
    let second = serving.post(&resume, &json!({ "question": question, "reject": "Warmer." }), 200);

    let refusal = serving.post(&resume, &json!({ "question": question, "approve": true }), 409);
    assert_eq!(refusal["error"]["code"], "stale_answer");
    assert_eq!(serving.json(&run), second);
}

#[test]
fn a_body_is_taken_up_to_the_limit_and_no_further() {
    let sandbox = Sandbox::with_flow(ECHO);
    let serving = sandbox.serve(&["--max-body", "1000"]);
    let of_size = |size| json!({ "inputs": { "request": "x".repeat(size - r#"{"inputs":{"request":""}}"#.len()) } });
    serving.post(RUN, &of_size(1000), 200);
    for path in [RUN, "v1/flows/flow/chat", "v1/chat/completions"] {
        let refusal = serving.post(path, &of_size(1001), 413);
        assert_eq!(refusal["error"]["message"], "the body is over the limit of 1000 bytes");
    }
}
