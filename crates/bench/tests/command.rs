//! The benchmark as its users start it. Nothing here depends on how fast it goes.

use std::process::{Command, Output};

fn bench(arguments: &[&str]) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_redraft-bench"));
    command.args(arguments).output().expect("the benchmark starts")
}

#[test]
fn both_contenders_finish_and_redraft_sends_less() {
    let output = bench(&["start", "--repeat", "1"]);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let table = String::from_utf8(output.stdout).unwrap();
    for (measure, most_percent) in [("Prompt bytes", 60), ("five review rounds", 33)] {
        let row = table.lines().find(|line| line.contains(measure)).unwrap();
        let bytes: Vec<u32> = row.split(' ').filter_map(|cell| cell.parse().ok()).collect();
        let [floor, redraft] = bytes[..] else { panic!("{row}") };
        assert!(redraft * 100 <= floor * most_percent, "{row}");
    }
}

#[test]
fn a_contender_that_fails_is_named_and_gets_no_figures() {
    // This binary has no `run` command.
    let output = bench(&["start", "--redraft", env!("CARGO_BIN_EXE_redraft-bench")]);
    let errors = String::from_utf8(output.stderr).unwrap();
    assert!(!output.status.success() && output.stdout.is_empty());
    assert!(errors.contains("Command") && errors.contains("'run'"), "{errors}");
}

#[test]
fn edits_cost_under_a_quarter_of_a_rewrite() {
    let output = bench(&["parallel", "edits", "--repeat", "1"]);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let tables = String::from_utf8(output.stdout).unwrap();
    assert!(tables.contains("| One reviewer | Two in parallel |"), "{tables}");
    let row = tables.lines().find(|line| line.contains("Output tokens")).unwrap();
    let tokens: Vec<u32> = row.split(' ').filter_map(|cell| cell.parse().ok()).collect();
    assert!(matches!(tokens[..], [rewrite, edits] if edits * 4 < rewrite), "{row}");
}
