//! Processes that are killed, and processes that compete for a run.

use std::process::Child;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::flows::{REVIEW_LOOP, two_rounds};
use crate::support::{Ran, Reply, Sandbox, Server, assert_has, eventually};

fn killed(mut child: Child) -> Ran {
    child.kill().unwrap();
    child.wait_with_output().unwrap().into()
}

#[test]
fn a_kill_during_the_third_call_costs_only_that_call() {
    let mut replies = Vec::from(two_rounds());
    replies.insert(2, Reply::Stall(String::new()));
    let server = Server::scripted(replies);
    let sandbox = Sandbox::with_flow(REVIEW_LOOP).served_by(&server);
    let child = sandbox.run_command(&[]).spawn().unwrap();
    eventually("the third call", || server.requests().len() == 3);
    assert_eq!(sandbox.runs(&["--status", "running"]).len(), 1);
    assert!(sandbox.runs(&["--status", "interrupted"]).is_empty());
    let told = killed(child).stderr;

    assert_has(&sandbox.redraft(&["runs", "--status", "interrupted"]).stdout, "interrupted");
    let id = told.lines().find_map(|line| line.split_once(", run ")).unwrap().1;
    let shown = sandbox.redraft(&["show", id]).exits(0);
    let ran = sandbox.paste(shown.command()).exits(0);
    assert_has(ran.last_line(), "completed, approved, 4 calls, 480 tokens");
    let prompts = server.asked("messages");
    assert_eq!((prompts.len(), &prompts[2]), (5, &prompts[3]));
}

#[test]
fn a_killed_call_is_charged_to_the_budget_and_the_printed_command_makes_room() {
    let server = Server::scripted([Reply::Stall(String::new())].into_iter().chain(two_rounds()));
    let sandbox = Sandbox::with_flow(REVIEW_LOOP).served_by(&server);
    let child = sandbox.run_command(&["--budget", "calls=4,tokens=1000000"]).spawn().unwrap();
    eventually("the first call", || server.count() == 1);
    killed(child);

    let stopped = sandbox.redraft(&["resume", "last"]).exits(3);
    assert_has(&stopped.stderr, "writer: call abandoned - the budget is charged");
    assert_eq!(server.count(), 4);
    assert_has(sandbox.paste(stopped.command()).exits(0).last_line(), "4 calls and 1 abandoned");
}

#[test]
fn of_two_processes_that_resume_one_run_one_does_and_the_other_is_told_which() {
    let (release, held) = mpsc::channel();
    let server = Server::answering(move |_| held.recv().unwrap());
    let sandbox = Sandbox::with_flow(REVIEW_LOOP).served_by(&server);
    sandbox.run(&["--budget", "calls=0"]).exits(3);

    let resume = || sandbox.command(&["resume", "last", "--budget", "calls=9"]).spawn().unwrap();
    let mut rivals = [resume(), resume()];
    eventually("one to give up", || {
        rivals.swap(0, 1);
        rivals[0].try_wait().unwrap().is_some()
    });
    let owner = format!("is at work in process {};", rivals[1].id());
    let pruned = sandbox.redraft(&["prune", "--older-than", "0s"]);
    for reply in two_rounds() {
        release.send(reply).unwrap();
    }

    let [loser, winner] = rivals.map(|child| Ran::from(child.wait_with_output().unwrap()));
    loser.refuses(&owner);
    assert_has(&pruned.stdout, "deleted 0 runs");
    assert_eq!(winner.exits(0).stdout, "Draft two.\n");
    assert_eq!(server.requests().len(), 4);
}

const KILLS: u64 = 200;
const LANES: u64 = 4;
const CALLS: usize = 4;

/// Which call of [`two_rounds`] a request is, from what it shows the model.
fn place(request: &Value) -> usize {
    let prompt = request["messages"].to_string();
    let marks = ["Draft one.", "Name the price.", "Draft two."];
    marks.iter().rposition(|mark| prompt.contains(mark)).map_or(0, |index| index + 1)
}

#[test]
fn no_run_is_lost_to_a_kill_at_any_moment() {
    let lane = |lane: u64| {
        let server = Server::answering(|request| {
            two_rounds().into_iter().nth(place(&request.body)).unwrap()
        });
        let seeds = (lane..KILLS).step_by(usize::try_from(LANES).unwrap());
        seeds.filter(|&seed| kill_and_resume(&server, seed)).count()
    };
    let resumed: usize = thread::scope(|scope| {
        let lanes: Vec<_> = (0..LANES).map(|number| scope.spawn(move || lane(number))).collect();
        lanes.into_iter().map(|lane| lane.join().unwrap()).sum()
    });
    assert!(resumed >= 50, "only {resumed} of {KILLS} kills fell inside a run");
}

/// Returns whether the kill fell inside the run, and not before or after it.
fn kill_and_resume(server: &Server, seed: u64) -> bool {
    let (mut random, request) = (fastrand::Rng::with_seed(seed), format!("Bottle {seed}!"));
    let earlier = server.count();
    let calls = || -> Vec<usize> {
        let bodies = server.requests_from(earlier).into_iter().map(|request| request.body);
        bodies.filter(|body| body.to_string().contains(&request)).map(|body| place(&body)).collect()
    };
    let sandbox = Sandbox::with_flow(REVIEW_LOOP).served_by(server);
    let child = sandbox.command(&["run", "flow.yaml", &request, "--events"]).spawn().unwrap();
    // Counting from a call spreads the moments over the run on a machine of any speed.
    let after = random.usize(..CALLS);
    eventually("a call", || server.count() >= earlier + after);
    thread::sleep(Duration::from_micros(random.u64(..if after == 0 { 80_000 } else { 5_000 })));
    let reported = killed(child).stdout.matches(r#""type":"call_finished""#).count();

    let ran = sandbox.redraft(&["resume", "last", "--json"]);
    if ran.stderr.contains("there is no run") {
        assert_eq!(calls(), [0; 0], "seed {seed}: a run that made a call is lost");
        return false;
    }
    let (was_inside, result) = (ran.stderr.contains("resumed after"), ran.exits(0).json());
    let ending =
        json!([result["output"], result["approved"], result["path"], result["usage"]["calls"]]);
    let path = ["writer", "reviewer", "writer", "reviewer"];
    assert_eq!(ending, json!(["Draft two.", true, path, CALLS]), "seed {seed}");

    let mut calls = calls();
    if let Some(repeated) = calls.windows(2).position(|pair| pair[0] == pair[1]) {
        assert!(repeated >= reported, "seed {seed}: finished call {repeated} was made again");
        calls.remove(repeated);
    }
    assert_eq!(calls, [0, 1, 2, 3], "seed {seed}");
    was_inside
}
