//! What is written, and what is never written over.

use super::{batch, numbered, oblige, served, written};
use crate::support::flows::{ECHO, ONE_WRITER, REVIEW_LOOP};
use crate::support::{Reply, Sandbox, Server, assert_has};

fn as_csv(sandbox: &Sandbox, code: i32) -> Vec<Vec<String>> {
    sandbox.redraft(&["batch", "flow.yaml", "rows.csv", "--out", "out.csv", "-c", "1"]).exits(code);
    let mut reader = csv::ReaderBuilder::new();
    let reader = reader.has_headers(false).from_path(sandbox.path("out.csv")).unwrap();
    reader.into_deserialize().map(Result::unwrap).collect()
}

#[test]
fn carried_columns_keep_their_text_and_no_cell_is_a_formula() {
    let server = Server::answering(|_| Reply::text("=1+1"));
    let rows = "request,@sum,status,n,n\n+A,\" =B1\",007 ,-1.50,-1+2\n";
    let sandbox = served(ONE_WRITER, rows, &server);
    let table = as_csv(&sandbox, 0);

    let header = ["row", "request", "'@sum", "status", "n", "n (5)", "redraft_status", "approved"];
    assert_eq!(table[0][..8], header);
    let row = ["1", "'+A", "' =B1", "007 ", "-1.50", "'-1+2", "completed", "false", "'=1+1"];
    assert_eq!(table[1][..9], row);
}

#[test]
fn a_carried_json_value_is_written_as_it_came() {
    let carried = r#""id":123456789012345678901234567890,"cost":1.50,"status":"=old""#;
    let sandbox =
        Sandbox::with_flow(ECHO).file("rows.jsonl", format!(r#"{{"request":"Tea",{carried}}}"#));
    sandbox.redraft(&["batch", "flow.yaml", "rows.jsonl", "--out", "out.jsonl"]).exits(0);

    assert_has(&sandbox.read("out.jsonl"), &format!(r#""columns":{{{carried}}}"#));
    assert_eq!(written(&sandbox, "status"), ["completed"]);
}

#[test]
fn an_escalated_row_has_its_draft_and_what_is_wrong_with_it() {
    let sent_back = || Reply::verdict("retry", 40, "Dull.");
    let server = Server::scripted([Reply::text("A"), sent_back(), Reply::text("B"), sent_back()]);
    let sandbox = served(REVIEW_LOOP, &numbered(1), &server);
    let row = as_csv(&sandbox, 3).remove(1);
    assert_eq!(
        row[2..10],
        ["escalated", "false", "B", "loop_limit", "", "", "reviewer: Dull.", "4"]
    );

    let again = sandbox.redraft(&["batch", "flow.yaml", "rows.csv", "--out", "out.csv"]).exits(3);
    assert_has(&again.stderr, &format!("to review row 1: redraft show {}", &row[11][..12]));
    assert_eq!(server.requests().len(), 4);
}

#[test]
fn neither_the_input_nor_a_strangers_file_nor_an_edited_output_is_overwritten() {
    let server = Server::answering(oblige);
    let sandbox = served(ONE_WRITER, &numbered(2), &server).file("out.jsonl", "Mine.");
    let to = |out| sandbox.redraft(&["batch", "flow.yaml", "rows.csv", "--out", out]);
    to("./rows.csv").refuses("is the input");
    to("out.xlsx").refuses("end its name with .csv or .jsonl");
    to("nowhere/out.csv").refuses("cannot find the folder");
    batch(&sandbox, &["--restart"]).refuses("is not this batch's output");
    assert_eq!((sandbox.read("out.jsonl").as_str(), server.requests().len()), ("Mine.", 0));

    std::fs::remove_file(sandbox.path("out.jsonl")).unwrap();
    batch(&sandbox, &[]).exits(0);
    let first = sandbox.read("out.jsonl");
    let sandbox = sandbox.file("out.jsonl", first.replace("Post 1", "Post I"));
    batch(&sandbox, &[]).refuses("has changed since this batch wrote it");

    std::fs::remove_file(sandbox.path("out.jsonl")).unwrap();
    batch(&sandbox, &[]).exits(0);
    assert_eq!((sandbox.read("out.jsonl"), server.requests().len()), (first, 2));
}

#[test]
fn nor_is_a_file_that_appears_while_the_rows_run() {
    let sandbox = Sandbox::with_flow(ONE_WRITER).file("rows.csv", numbered(1));
    let out = sandbox.path("out.jsonl");
    let server = Server::answering(move |request| {
        std::fs::write(&out, "Mine.").unwrap();
        oblige(request)
    });
    let sandbox = sandbox.served_by(&server);

    assert_has(&batch(&sandbox, &[]).exits(1).stderr, "it is not overwritten");
    assert_eq!(sandbox.read("out.jsonl"), "Mine.");
}
