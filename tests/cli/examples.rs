//! The programs in `examples/`, which a plain `cargo test` builds beside this one.

use std::env::consts::EXE_EXTENSION;
use std::path::Path;
use std::process::Command;

use crate::support::flows::{CONTENT_GENERATOR, one_round};
use crate::support::{Finish, Ran, Reply, Sandbox, Server, assert_has};

fn command(name: &str, arguments: &[&str], sandbox: &Sandbox) -> Command {
    let program = Path::new(env!("CARGO_BIN_EXE_redraft")).with_file_name("examples").join(name);
    assert!(program.with_extension(EXE_EXTENSION).exists(), "run `cargo build --examples` first");
    sandbox.program(program.to_str().unwrap(), arguments)
}

fn sandbox() -> Sandbox {
    Sandbox::new()
        .file("hype.yaml", HYPE_GATE)
        .file(
            "hype.test.yaml",
            "cases: { hype: { inputs: { text: Revolutionary! }, expect: { reason: rejected } } }",
        )
        .file("flows/content-generator.yaml", CONTENT_GENERATOR)
}

fn example(name: &str, arguments: &[&str], replies: impl IntoIterator<Item = Reply>) -> Ran {
    let server = Server::scripted(replies);
    command(name, arguments, &sandbox().served_by(&server)).finish()
}

const HYPE_GATE: &str = "inputs: { text: string }
steps:
  take: { set: { draft: '{{ inputs.text }}' }, next: gate }
  gate: { role: no_hype, routes: { proceed: end, retry: end } }";

#[test]
fn embed() {
    assert_eq!(
        example("embed", &[], one_round()).exits(0).stdout,
        "Read before publishing:\n# Final\n"
    );
}

#[test]
fn stream_events() {
    let ran = example("stream_events", &[], one_round()).exits(0);
    assert_has(&ran.stdout, "== writer, visit 1\nA first draft.");
    assert_has(&ran.stdout, "completed after 6 calls");
}

#[test]
fn model_role() {
    let replies = [r#"{"audience": "nurses", "points": ["Rest"]}"#, "A post."].map(Reply::text);
    assert_eq!(example("model_role", &[], replies).exits(0).stdout, "A post.\n");
}

#[test]
fn rust_gate() {
    let replies = [Reply::text(&"Tea ".repeat(13)), Reply::text("Tea.")];
    assert_eq!(example("rust_gate", &[], replies).exits(0).stdout, "Tea. (approved: true)\n");
}

#[test]
fn rust_tool() {
    let replies =
        [Reply::Call("price", serde_json::json!({ "name": "Sencha" })), Reply::text("$12.50")];
    let server = Server::scripted(replies);
    let ran = command("rust_tool", &[], &sandbox().served_by(&server)).finish();
    assert_eq!(ran.exits(0).stdout, "$12.50\n");
    assert_has(&server.asked("messages")[1].to_string(), "12.5");
}

#[test]
fn custom_command() {
    example("custom_command", &["run", "hype.yaml", "A bottle."], []).exits(0);
    let ran =
        example("custom_command", &["run", "hype.yaml", "A revolutionary bottle."], []).exits(3);
    assert_has(&ran.stderr, "Drop `revolutionary`.");
    example("custom_command", &["test", "hype.test.yaml"], []).exits(0);
}

#[cfg(feature = "server")]
#[test]
fn mount_router() {
    use crate::support::serving::{Serving, TOKEN};

    let sandbox = sandbox().served_by(&Server::scripted(one_round())).env("REDRAFT_TOKEN", TOKEN);
    let app = Serving::start(command("mount_router", &["127.0.0.1:0"], &sandbox));
    assert_eq!(app.get(""), "Your own application");

    let inputs = serde_json::json!({ "inputs": { "request": "A bottle" } });
    let run = app.post("redraft/v1/flows/content-generator/runs?wait=true", &inputs, 200);
    assert_eq!(run["output"], "# Final");
}
