//! `.env`, the choice of model, and the log.

use crate::support::flows::{ECHO, ONE_WRITER};
use crate::support::{Finish, Reply, Sandbox, Server, assert_has, assert_lacks};

#[test]
fn the_option_beats_the_variable_which_beats_dotenv() {
    let server = Server::answering(|_| Reply::text("Draft."));
    let dotenv =
        format!("\u{feff}OPENAI_BASE_URL={}\r\nREDRAFT_MODEL=openai/file\r\n", server.url());
    let sandbox = Sandbox::with_flow(ONE_WRITER).file(".env", dotenv);

    sandbox.run(&[]).exits(0);
    let sandbox = sandbox.env("REDRAFT_MODEL", "openai/variable");
    sandbox.run(&[]).exits(0);
    sandbox.run(&["--model", "openai/option"]).exits(0);

    assert_eq!(server.asked("model"), ["file", "variable", "option"]);
}

#[test]
fn a_malformed_dotenv_is_named_without_its_values() {
    for line in ["KEY=hunter2 oops", "KEY hunter2", "KEY=\"hunter2"] {
        let sandbox = Sandbox::with_flow(ECHO).file(".env", format!("# keys\nA=1\n{line}\nB=2\n"));
        let ran = sandbox.run(&[]).refuses("`.env` is malformed at line 3");
        assert_lacks(&ran.stderr, "hunter2");
    }
}

#[test]
fn only_a_file_in_the_working_folder_is_dotenv() {
    let sandbox = Sandbox::with_flow(ECHO).file(".env", "not valid").file("a/.env/pyvenv.cfg", "");
    let sandbox = sandbox.file("b/empty", "");

    for folder in ["a", "b"] {
        let mut check = sandbox.command(&["check", "../flow.yaml"]);
        check.current_dir(sandbox.path(folder)).finish().exits(0);
    }
}

#[test]
fn a_model_that_cannot_exist_is_refused() {
    let sandbox = Sandbox::with_flow(ONE_WRITER);

    sandbox.run(&["--model", "gpt-4o"]).refuses("write `provider/name`");
    sandbox.run(&["--model", "opnai/gpt-4o"]).refuses("did you mean `openai`?");
}

#[test]
fn the_log_is_off_until_asked_for() {
    let server = Server::answering(|_| Reply::text("Draft."));
    let sandbox = Sandbox::with_flow(ONE_WRITER).served_by(&server).env("RUST_LOG", "trace");
    assert_eq!(sandbox.run(&["--quiet"]).exits(0).stderr, "");

    let ran = sandbox.env("REDRAFT_LOG", "redraft=debug").run(&["--quiet"]).exits(0);
    assert_has(&ran.stderr, "call finished");
    assert_eq!(ran.stdout, "Draft.\n");
}
