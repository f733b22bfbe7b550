//! Images, from a scripted images endpoint to files.

use serde_json::json;

use crate::support::flows::PICTURE;
use crate::support::{Reply, Sandbox, Server, assert_has, assert_lacks};

const BANNER: &str = "inputs: { request: string }
steps:
  draw: { role: illustrator, with: { size: 1536x1024 }, next: look }
  look: { role: reviewer, routes: { proceed: end, retry: end } }
";
const FILE: &str = "flow-473a80a2.png";

fn studio() -> Server {
    Server::answering(|request| {
        if request.head.contains("/images/generations") {
            Reply::image(PICTURE)
        } else {
            Reply::verdict("proceed", 90, "Good.")
        }
    })
}

fn is_the_picture(sandbox: &Sandbox, file: &str) -> bool {
    let picture = redraft_runtime::Image::from_base64(PICTURE).unwrap();
    std::fs::read(sandbox.path(file)).unwrap() == picture.bytes()
}

#[test]
fn run_writes_the_file_and_prints_its_name_and_the_journal_holds_it_once() {
    let server = studio();
    let sandbox = Sandbox::with_flow(BANNER).served_by(&server);

    let ran = sandbox.run(&["--model", "openai/gpt-4o-mini"]).exits(0);

    assert_eq!(ran.stdout.trim(), FILE);
    assert!(is_the_picture(&sandbox, FILE));
    assert_has(&ran.stderr, "draft 1, 3x2 image");
    assert_eq!(server.asked("model"), ["gpt-image-2.5-flare", "gpt-4o-mini"]);
    assert_eq!(server.asked("size")[0], "1536x1024");
    assert_has(&server.asked("messages")[1].to_string(), PICTURE);
    let shown = sandbox.redraft(&["show", "last", "--images", "all"]).exits(0);
    assert!(is_the_picture(&sandbox, &format!("all/{FILE}")));
    assert_lacks(&(ran.stderr + &shown.stdout), PICTURE);

    let journal = rusqlite::Connection::open(sandbox.path("redraft-home/runs.db")).unwrap();
    let count = "SELECT count(*) FROM records WHERE instr(body || CAST(texts AS TEXT), ?)";
    assert_eq!(journal.query_row(count, [PICTURE], |row| row.get(0)), Ok(1));
}

#[test]
fn a_file_of_the_users_is_never_overwritten() {
    let sandbox = Sandbox::with_flow(BANNER).served_by(&studio()).file(FILE, "mine");

    for _ in 0..2 {
        let files = sandbox.run(&["--json"]).exits(0).json()["images"].clone();
        assert_eq!(files, json!([FILE.replace(".png", "-2.png")]));
    }
    assert_eq!(sandbox.read(FILE), "mine");
}

#[test]
fn an_image_that_cannot_be_written_is_not_lost() {
    let sandbox = Sandbox::with_flow(BANNER).served_by(&studio());

    assert_has(
        &sandbox.run(&["--images", "flow.yaml"]).exits(1).stderr,
        "--images FOLDER` writes it",
    );
}

#[test]
fn a_batch_names_each_rows_file() {
    let sandbox =
        Sandbox::with_flow(BANNER).served_by(&studio()).file("rows.csv", "request\nTea\n");

    sandbox.redraft(&["batch", "flow.yaml", "rows.csv", "--out", "out.csv"]).exits(0);

    let file = std::path::Path::new("out.images").join(FILE).display().to_string();
    assert_has(&sandbox.read("out.csv"), &format!("\"{file}\""));
    assert!(is_the_picture(&sandbox, &file));
}
