//! The store's file: shared, full, newer, and free of secrets.

use rusqlite::Connection;

use crate::support::flows::{ECHO, REVIEW_LOOP};
use crate::support::{Finish, KEY, Ran, Reply, Sandbox, Server, assert_has, assert_lacks};

const STORE: &str = "redraft-home/runs.db";

fn integrity(sandbox: &Sandbox) -> String {
    let store = Connection::open(sandbox.path(STORE)).unwrap();
    store.query_row("PRAGMA integrity_check", [], |row| row.get(0)).unwrap()
}

#[test]
fn many_processes_share_a_store_that_none_of_them_found() {
    let sandbox = Sandbox::with_flow(ECHO);
    let children: Vec<_> = (0..24).map(|_| sandbox.run_command(&[]).spawn().unwrap()).collect();
    for child in children {
        Ran::from(child.wait_with_output().unwrap()).exits(0);
    }

    assert_eq!(sandbox.runs(&["--all", "--status", "completed"]).len(), 24);
    assert_eq!(integrity(&sandbox), "ok");
}

#[cfg(unix)]
#[test]
fn a_store_that_cannot_grow_stops_the_run_and_is_none_the_worse() {
    let long = "word ".repeat(200_000) + "end.";
    let server = Server::scripted([
        Reply::text("Short."),
        Reply::verdict("retry", 50, "Longer."),
        Reply::text(&long),
        Reply::text(&long),
        Reply::verdict("proceed", 90, "Good."),
    ]);
    let sandbox = Sandbox::with_flow(REVIEW_LOOP).served_by(&server);
    // In blocks of 512 or 1,024 bytes, by the shell.
    let limited = r#"trap '' XFSZ; ulimit -f 600; exec "$0" run flow.yaml 'A bottle'"#;
    let mut command = sandbox.program("/bin/sh", &["-c", limited, env!("CARGO_BIN_EXE_redraft")]);

    let stopped = command.finish().exits(1);
    assert_has(&stopped.stderr, "runs.db cannot be used: ");
    assert!(stopped.stdout.trim_end() == long, "the draft is not kept");
    assert_eq!(server.count(), 3);
    assert_eq!(integrity(&sandbox), "ok");
    assert_has(sandbox.paste(stopped.command()).exits(0).last_line(), "approved, 4 calls");
}

#[test]
fn a_newer_format_is_refused_and_left_as_it_is() {
    let sandbox = Sandbox::with_flow(ECHO);
    sandbox.run(&[]).exits(0);
    Connection::open(sandbox.path(STORE)).unwrap().pragma_update(None, "user_version", 99).unwrap();
    let before = std::fs::read(sandbox.path(STORE)).unwrap();

    for arguments in [
        &["run", "flow.yaml", "x"][..],
        &["resume", "last"],
        &["runs"],
        &["show", "last"],
        &["prune"],
    ] {
        sandbox.redraft(arguments).refuses("has format 99");
    }
    assert!(std::fs::read(sandbox.path(STORE)).unwrap() == before);
}

#[test]
fn a_key_that_the_server_echoes_is_never_stored() {
    for options in [&[][..], &["--events"]] {
        let server = Server::scripted([
            Reply::Text(format!("Your key is {KEY}.")),
            Reply::Text(format!("No verdict, but {KEY}.")),
            Reply::Error(401, format!("Incorrect API key provided: {KEY}")),
            Reply::verdict("proceed", 90, KEY),
        ]);
        let sandbox = Sandbox::with_flow(REVIEW_LOOP).served_by(&server);
        sandbox.paste(sandbox.run(options).exits(1).command()).exits(0);

        let files = std::fs::read_dir(sandbox.path("redraft-home")).unwrap();
        let files = files.map(|entry| entry.unwrap().path()).filter(|path| path.is_file());
        let bytes: Vec<u8> = files.flat_map(|path| std::fs::read(path).unwrap()).collect();
        let text = String::from_utf8_lossy(&bytes);
        assert_has(&text, "Your key is [redacted].");
        assert_lacks(&text, KEY);
    }
}
