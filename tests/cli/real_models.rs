//! The shipped flows on real models. Prose is never asserted, only the shape of the run.
//!
//!     .ci/llama-server cargo test --release --test cli -- --ignored --test-threads 1

use std::process::Command;

use crate::support::{Finish, Ran, Sandbox};

const REQUEST: &str = "Write a product description for a smart water bottle";
const BOUND: usize = 23;

fn readme_command(sandbox: &Sandbox, flow: &str) -> Command {
    let path = format!("{}/flows/{flow}.yaml", env!("CARGO_MANIFEST_DIR"));
    sandbox.command(&["run", &path, REQUEST])
}

/// A small model may never satisfy its reviewer, so an escalated run has worked too.
#[expect(clippy::print_stdout, reason = "what a real model did is worth reading")]
fn assert_whole_team_worked(ran: &Ran) {
    println!("{}\n{}", ran.stderr, ran.stdout);
    assert!(matches!(ran.code, Some(0 | 3)), "exit code {:?}", ran.code);
    let is_finished_step = |&(step, what): &(&str, &str)| {
        ["supervisor", "writer", "reviewer", "finalizer"].contains(&step)
            && ["chose", "draft", "proceed", "retry"].iter().any(|word| what.starts_with(word))
    };
    let lines = ran.stderr.lines().filter_map(|line| line.split_once(": "));
    let path: Vec<&str> = lines.filter(is_finished_step).map(|(step, _)| step).collect();
    assert_eq!(path[..2], ["supervisor", "writer"]);
    assert!(path.contains(&"reviewer"));
    assert_eq!(path.last(), Some(&"finalizer"));
    assert!(path.len() <= BOUND);
    assert!(!ran.stdout.trim().is_empty());
    assert!(!ran.last_line().contains("tokens unknown"));
}

#[cfg(feature = "local")]
fn run_on_the_local_model(flow: &str) {
    // What it takes to reach the hub and the developer's cache of models, and no provider's key.
    let is_needed = |name: &str| {
        ["HOME", "XDG_CACHE_HOME", "REDRAFT_CACHE", "REDRAFT_LOCAL_SEED"].contains(&name)
            || ["HF_", "SSL_"].iter().any(|prefix| name.starts_with(prefix))
            || name.to_uppercase().ends_with("_PROXY")
    };
    let sandbox = Sandbox::new();
    let mut command = readme_command(&sandbox, flow);
    command.env_remove("HF_ENDPOINT").envs(std::env::vars().filter(|(name, _)| is_needed(name)));
    let ran = command.finish();

    assert_whole_team_worked(&ran);
    assert!(ran.stderr.contains("using the local model"));
    assert!(ran.last_line().contains(", $0, "));
}

#[cfg(feature = "local")]
#[test]
#[ignore = "downloads a model, and takes minutes even in release"]
fn content_generator_runs_on_the_local_model() {
    run_on_the_local_model("content-generator");
}

#[cfg(feature = "local")]
#[test]
#[ignore = "downloads a model, and takes minutes even in release"]
fn content_generator_explicit_runs_on_the_local_model() {
    run_on_the_local_model("content-generator-explicit");
}

#[test]
#[ignore = "needs the llama-server that .ci/llama-server starts"]
fn content_generator_runs_on_llama_server_through_the_openai_client() {
    let url = std::env::var("LLAMA_SERVER_URL").expect("run this under .ci/llama-server");
    let sandbox = Sandbox::new().env("OPENAI_BASE_URL", &url);
    let mut command = readme_command(&sandbox, "content-generator");

    assert_whole_team_worked(&command.args(["--model", "openai/smollm2"]).finish());
}
