//! Inputs from the command line.

use serde_json::json;

use crate::support::flows::ECHO;
use crate::support::{Finish, Sandbox, assert_has};

#[test]
fn text_is_the_first_input_and_values_take_their_types() {
    let ran = Sandbox::with_flow(ECHO).run(&["-i", "words=50", "--input", "note=a=1"]).exits(0);

    assert_eq!(ran.json(), json!(["A bottle", 50, "a=1"]));
}

#[test]
fn a_dash_reads_standard_input() {
    let sandbox = Sandbox::with_flow(ECHO);
    let ran = sandbox.command(&["run", "flow.yaml", "-"]).finish_on("\u{feff}one\ntwo\n").exits(0);

    assert_eq!(ran.json()[0], "one\ntwo");
}

#[test]
fn an_at_sign_reads_a_file_and_two_are_one() {
    let utf16: Vec<u8> = "\u{feff}café\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let sandbox = Sandbox::with_flow(ECHO).file("brief.txt", utf16).file("words.txt", "7\n");
    let inputs = ["-i", "request=@brief.txt", "-i", "words=@words.txt", "-i", "note=@@home"];
    let ran = sandbox.command(&["run", "flow.yaml"]).args(inputs).finish().exits(0);

    assert_eq!(ran.json(), json!(["café", 7, "@home"]));
}

#[test]
fn a_file_must_be_text_of_a_sane_size() {
    let sandbox =
        Sandbox::with_flow(ECHO).file("huge", "a".repeat(17 << 20)).file("photo", b"\x89PNG");

    sandbox.run(&["-i", "note=@huge"]).refuses("over the limit of 16 MiB");
    sandbox.run(&["-i", "note=@photo"]).refuses("not UTF-8 text");
    let ran = sandbox.run(&["-i", "note=@bob"]).refuses("cannot read `bob` for input `note`");
    assert_has(&ran.stderr, "write @@");
}

#[test]
fn a_missing_input_says_how_to_pass_it() {
    let ran = Sandbox::with_flow(ECHO).redraft(&["run", "flow.yaml"]);

    let ran = ran.refuses("input `request` is required");
    assert_has(&ran.stderr, "as text after the flow's path, or with `-i request=VALUE`");
}

#[test]
fn inputs_that_do_not_fit_are_refused() {
    let sandbox = Sandbox::with_flow(ECHO).file("bare.yaml", "steps: { only: { next: end } }");

    sandbox.run(&["-i", "request=again"]).refuses("input `request` is given twice");
    sandbox.run(&["-i", "words=1", "-i", "words=2"]).refuses("input `words` is given twice");
    sandbox.run(&["-i", "words=many"]).refuses("input `words` is not valid");
    sandbox.run(&["-i", "wrds=1"]).refuses("did you mean `words`?");
    sandbox.run(&["-i", "words"]).refuses("NAME=VALUE");
    sandbox.redraft(&["run", "flow.yaml", " "]).refuses("TEXT is blank");
    sandbox.redraft(&["run", "flow.yaml", "-"]).refuses("standard input is blank");
    sandbox.redraft(&["run", "bare.yaml", "text"]).refuses("this flow has no inputs");
}
