//! Many runs, a model that fails in every way, and a server that keeps being killed.

use std::collections::BTreeSet;
use std::thread;

use serde_json::{Value, json};

use crate::support::serving::Serving;
use crate::support::{Reply, Request, Sandbox, Server, eventually};

const WAVES: usize = 80;
const CLIENTS: usize = 10;
const RUNS_PER_CLIENT: usize = 25;
const MOST_CALLS: u64 = 7;
const MOST_TOKENS: u64 = 6_000;

const FLOW: &str = "
inputs: { request: string }
budget: { calls: 7, tokens: 6000 }
models: { default: { model: openai/gpt-4o, max_tokens: 500 } }
steps:
  writer: { role: writer, next: reviewer }
  reviewer: { role: reviewer, routes: { proceed: end, retry: { to: writer, max: 2 } } }
";

/// Only a whole draft ends in `sound.`, and only such a draft ever gets a whole pass.
fn answer(rng: &mut fastrand::Rng, request: &Request) -> Reply {
    let is_review = request.body["response_format"].is_object();
    let pass = json!({ "feedback": "Fine.", "failed": [], "score": 99, "action": "proceed" });
    let bait = if is_review { pass.to_string() } else { "A piece of a".to_owned() };
    let unfinished = json!({ "choices": [{ "delta": { "content": bait } }] });
    match rng.u8(..100) {
        0..3 => Reply::TooMany(0),
        3..6 => Reply::Error(500, "Down.".into()),
        6..8 => Reply::Stall(bait),
        8..11 => Reply::status(200, &format!("data: {unfinished}\n\n")),
        11..13 => Reply::status(200, "<html>\u{1b}[2J"),
        13..18 => Reply::text("proceed {\"action\": \"proceed\""),
        _ if !is_review => {
            let quality = if rng.bool() { "sound" } else { "flawed" };
            Reply::Text(format!("Draft {} is {quality}.", rng.u32(..)))
        }
        _ if request.body["messages"][1].to_string().contains("is sound.") => Reply::Text(bait),
        _ => Reply::verdict("retry", 10, "Again."),
    }
}

/// Returns the ids of the runs that were accepted. Half of the clients have their models stream.
fn wave(serving: &Serving) -> Vec<String> {
    let client = |number: usize| {
        let path = format!("v1/flows/flow/runs?stream={}", number.is_multiple_of(2));
        let start = |_| serving.post(&path, &json!({ "inputs": { "request": "Tea" } }), 202);
        (0..RUNS_PER_CLIENT).map(start).map(|run| id(&run)).collect::<Vec<_>>()
    };
    thread::scope(|scope| {
        let clients: Vec<_> = (0..CLIENTS).map(|it| scope.spawn(move || client(it))).collect();
        clients.into_iter().flat_map(|client| client.join().unwrap()).collect()
    })
}

fn id(run: &Value) -> String {
    run["id"].as_str().unwrap().to_owned()
}

/// The server's own memory in KiB, and its open files, once no run is left to do.
fn at_rest(serving: &Serving) -> (u64, usize) {
    let is_idle = || serving.json("v1/runs?status=running&limit=1") == json!([]);
    eventually("every run to stop", is_idle);
    let process = format!("/proc/{}", serving.child.id());
    let status = std::fs::read_to_string(format!("{process}/status")).unwrap();
    let memory = status.split_whitespace().skip_while(|word| *word != "RssAnon:").nth(1);
    (memory.unwrap().parse().unwrap(), std::fs::read_dir(format!("{process}/fd")).unwrap().count())
}

#[test]
#[ignore = "takes a minute or two in release"]
fn twenty_thousand_runs_outlast_a_failing_model_and_forty_kills() {
    let mut rng = fastrand::Rng::with_seed(11);
    let model = Server::answering(move |request| answer(&mut rng, request));
    let sandbox = Sandbox::with_flow(FLOW).served_by(&model);
    let sandbox = sandbox.env("REDRAFT_REPLY_TIMEOUT", "1s").env("REDRAFT_IDLE_TIMEOUT", "500ms");
    let serve = || sandbox.serve(&["--concurrency", "100", "--queue", "20000"]);

    let mut accepted = BTreeSet::new();
    for _ in 0..WAVES / 2 {
        accepted.extend(wave(&serve()));
    }
    // The last server lives long enough for a leak to show.
    let serving = serve();
    let levels = [(); 4].map(|()| {
        accepted.extend((0..WAVES / 8).flat_map(|_| wave(&serving)));
        at_rest(&serving)
    });
    let [_, (memory, files), _, (last_memory, last_files)] = levels;
    assert!(last_memory < memory * 5 / 4 && last_files <= files + CLIENTS, "{levels:?}");

    let runs = sandbox.runs(&["--all"]);
    assert_eq!(accepted.len(), WAVES * CLIENTS * RUNS_PER_CLIENT);
    assert!(runs.iter().map(id).collect::<BTreeSet<_>>() == accepted);
    for run in &runs {
        let count = |name: &str| run["usage"][name].as_u64().unwrap();
        assert!(
            run["path"].as_array().unwrap().len() <= 6 && count("calls") <= MOST_CALLS,
            "{run}"
        );
        assert!(count("input_tokens") + count("output_tokens") <= MOST_TOKENS, "{run}");
        let is_sound = run["output"].as_str().is_some_and(|draft| draft.ends_with("is sound."));
        assert!(is_sound || run["approved"] == false, "{run}");
    }
    let endings = ["completed", "escalated", "failed"]
        .map(|status| runs.iter().filter(|run| run["status"] == status).count());
    assert_eq!(endings.iter().sum::<usize>(), runs.len());
    assert!(endings[0] > runs.len() / 2 && endings[1] > 0, "{endings:?}");
    println!("{} requests, endings {endings:?}, KiB and files {levels:?}", model.count());
}
