//! Rate limits, refusals, signals and kills.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use super::{batch, command, numbered, oblige, posts, served, topic, written};
use crate::support::flows::{ONE_WRITER, REVIEW_LOOP};
use crate::support::{Reply, Server, assert_has, eventually};

#[test]
fn a_429_pauses_every_row_and_costs_no_turn() {
    let (times, arrivals) = mpsc::channel();
    let mut calls = 0;
    let server = Server::answering(move |request| {
        times.send(Instant::now()).unwrap();
        calls += 1;
        if calls == 20 { Reply::TooMany(3) } else { oblige(request) }
    });
    let sandbox = served(REVIEW_LOOP, &numbered(100), &server);
    batch(&sandbox, &[]).exits(0);

    assert_eq!(written(&sandbox, "output"), posts(100));
    assert_eq!(written(&sandbox, "path"), vec![serde_json::json!(["writer", "reviewer"]); 100]);
    let arrivals: Vec<Instant> = arrivals.try_iter().collect();
    assert_eq!(arrivals.len(), 201);
    // Calls that were on their way are let through.
    assert!(arrivals[60] - arrivals[19] >= Duration::from_secs(3));
}

#[test]
fn rows_share_the_requests_of_a_minute() {
    let server = Server::answering(oblige);
    let model = "models: { default: { model: openai/gpt-4o, requests_per_minute: 300 } }";
    let sandbox = served(&format!("{model}{ONE_WRITER}"), &numbered(8), &server);
    let summary = batch(&sandbox, &["--json"]).exits(0).json();
    assert!(summary["millis"].as_u64().unwrap() >= 7 * 200);
}

#[test]
fn a_bad_key_or_a_spent_quota_stops_the_batch_and_fails_no_row() {
    for (status, message) in [(401, "Incorrect API key"), (429, "insufficient_quota")] {
        let is_mended = Arc::new(AtomicBool::new(false));
        let seen = is_mended.clone();
        let server = Server::answering(move |request| {
            let is_served = topic(request).len() == 1 || seen.load(Ordering::SeqCst);
            if is_served { oblige(request) } else { Reply::Error(status, message.into()) }
        });
        let sandbox = served(ONE_WRITER, &numbered(30), &server);
        let ran = batch(&sandbox, &["--json", "--concurrency", "2"]).exits(1);
        assert_has(&ran.stderr, message);
        assert_eq!([&ran.json()["failed"], &ran.json()["undone"]], [0, 21]);
        assert_eq!(written(&sandbox, "output"), posts(9));
        assert!(server.requests().len() <= 11);

        is_mended.store(true, Ordering::SeqCst);
        batch(&sandbox, &[]).exits(0);
        assert_eq!(written(&sandbox, "output"), posts(30));
    }
}

#[cfg(unix)]
#[test]
fn a_slow_row_holds_up_no_other_a_second_process_is_refused_and_an_interrupt_says_how_to_go_on() {
    let mut has_stalled = false;
    let server = Server::answering(move |request| {
        if topic(request) == "1" && !std::mem::replace(&mut has_stalled, true) {
            return Reply::Stall(String::new());
        }
        oblige(request)
    });
    let sandbox = served(ONE_WRITER, &numbered(40), &server);
    let terminal = crate::support::Terminal::start(command(&sandbox, &["-c", "2"]), 100);
    let screen = terminal.showing("39 of 40 rows");
    for part in ["━─", "39 calls", "$0.0", " left"] {
        assert_has(&screen, part);
    }
    batch(&sandbox, &[]).refuses("is at work in process");

    terminal.interrupt();
    let screen = terminal.exits(130).screen();
    assert_has(&screen, "1 not done");
    assert_has(&screen, "to go on: redraft batch flow.yaml rows.csv --out out.jsonl -c 2");
    assert!(!screen.contains('━'), "{screen}");
    assert_eq!(written(&sandbox, "output"), posts(40)[1..]);

    batch(&sandbox, &[]).exits(0);
    assert_eq!(written(&sandbox, "output"), posts(40));
    assert_eq!(server.requests().len(), 41);
}

#[test]
fn killed_at_any_moment_the_same_command_finishes_it() {
    const CONCURRENCY: usize = 4;
    const ROUNDS: usize = 12;
    const ROWS_PER_ROUND: usize = 5;
    let options = ["--concurrency", &CONCURRENCY.to_string()];
    let mut random = fastrand::Rng::with_seed(5);
    let server = Server::answering(oblige);
    let mut sandbox = served(REVIEW_LOOP, "", &server);
    for rows in (1..=ROUNDS).map(|round| round * ROWS_PER_ROUND) {
        sandbox = sandbox.file("rows.csv", numbered(rows));
        let before = server.requests().len();
        // After so many of its calls, from none to all, and a little longer.
        let calls = random.usize(..=2 * ROWS_PER_ROUND + 3).min(2 * ROWS_PER_ROUND);
        let mut child = command(&sandbox, &options).spawn().unwrap();
        eventually("the calls", || server.requests().len() >= before + calls);
        std::thread::sleep(Duration::from_micros(random.u64(..20_000)));
        child.kill().and_then(|()| child.wait()).unwrap();
        if sandbox.path("out.jsonl").exists() {
            let left = written(&sandbox, "output");
            assert!(left == posts(rows) || left == posts(rows - ROWS_PER_ROUND), "{left:?}");
        }

        batch(&sandbox, &options).exits(0);
        assert_eq!(written(&sandbox, "output"), posts(rows));
        assert!(server.requests().len() - before <= 2 * ROWS_PER_ROUND + CONCURRENCY);
    }
    let names = std::fs::read_dir(sandbox.path("")).unwrap().map(|it| it.unwrap().file_name());
    assert!(names.into_iter().all(|name| !name.to_string_lossy().ends_with(".partial")));
}

#[cfg(unix)]
#[test]
fn the_limit_on_open_files_is_raised_to_fit_the_rows_at_work() {
    let server = Server::answering(|_| Reply::Stall(String::new()));
    let sandbox = served(ONE_WRITER, &numbered(150), &server);
    let redraft = command(&sandbox, &["--concurrency", "150"]);
    let mut shell = std::process::Command::new("/bin/sh");
    shell.args(["-c", "ulimit -Sn 64 && exec \"$0\" \"$@\" 2>/dev/null"]);
    shell.arg(redraft.get_program()).args(redraft.get_args()).current_dir(sandbox.path(""));
    shell.env_clear().envs(redraft.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let mut child = shell.spawn().unwrap();

    eventually("every row's call at once", || server.requests().len() == 150);
    child.kill().and_then(|()| child.wait()).unwrap();
}

#[test]
fn a_403_fails_its_row_alone_unless_every_row_gets_one() {
    let blocked = || Reply::Error(403, "Blocked by content policy".into());
    let server = Server::answering(move |request| {
        if ["2", "4", "6"].contains(&&*topic(request)) { blocked() } else { oblige(request) }
    });
    let sandbox = served(ONE_WRITER, &numbered(7), &server);
    for _ in 0..2 {
        let summary = batch(&sandbox, &["--json", "-c", "1"]).exits(1).json();
        assert_eq!([&summary["completed"], &summary["failed"]], [4, 3]);
        assert!(summary["stopped"].is_null());
    }

    let server = Server::answering(move |_| blocked());
    let ran = batch(&served(ONE_WRITER, &numbered(9), &server), &["--json", "-c", "1"]).exits(1);
    assert_eq!(ran.json()["stopped"], "error");
    assert_eq!(server.count(), 3);
}

#[test]
fn only_a_rows_own_trouble_is_alerted() {
    let alerts = Server::answering(|_| Reply::status(200, ""));
    let flow = format!("{REVIEW_LOOP}alerter: {{ http: {{ url: '{}' }} }}\n", alerts.url());
    let refusing = Server::answering(|_| Reply::Error(401, "Incorrect API key".into()));
    batch(&served(&flow, &numbered(4), &refusing), &[]).exits(1);

    let server = Server::answering(oblige);
    let sandbox = served(&flow, &numbered(4), &server);
    let spend = || batch(&sandbox, &["--json", "--budget", "calls=1"]).exits(3).json();
    let journal = || sandbox.runs(&[]);
    let (first, runs) = (spend(), journal());
    for summary in [first, spend()] {
        assert_eq!([&summary["escalated"], &summary["undone"]], [1, 3]);
        assert_eq!(summary["stopped"], "budget");
    }
    assert_eq!(journal(), runs);
    assert_eq!(alerts.count(), 0);

    let flow = format!("{flow}budget: {{ calls: 1 }}");
    batch(&served(&flow, &numbered(2), &server), &["--budget", "calls=9"]).exits(3);
    assert_eq!(alerts.count(), 2);
}

#[test]
fn waiting_for_room_in_the_budget_is_no_part_of_a_timeout() {
    let server = Server::answering(|request| {
        std::thread::sleep(Duration::from_millis(400));
        oblige(request)
    });
    let flow = "inputs: { request: string }
steps:
  writer: { role: writer, max_tokens: 9000, timeout: 3s, next: end }";
    // There is room for one call at a time, so the last row waits for longer than its timeout.
    let sandbox = served(flow, &numbered(10), &server);
    batch(&sandbox, &["--concurrency", "10", "--budget", "tokens=15000"]).exits(0);
    assert_eq!(written(&sandbox, "output"), posts(10));
}

#[test]
fn a_silent_provider_is_charged_to_the_budget_at_each_try() {
    let flow = "inputs: { request: string }
steps:
  writer: { role: writer, max_tokens: 4000, next: end }";
    for (budget, tries) in [("tokens=4100", 1), ("tokens=99000", 3)] {
        let server = Server::answering(|_| Reply::Stall("A".into()));
        let sandbox = served(flow, &numbered(1), &server).env("REDRAFT_REPLY_TIMEOUT", "300ms");
        let usage = batch(&sandbox, &["--json", "--budget", budget]).json()["usage"].take();
        assert_eq!(server.requests().len(), tries, "{budget}");
        assert!(usage["abandoned_calls"] == tries && usage["usd"].is_null(), "{usage}");
    }
}
