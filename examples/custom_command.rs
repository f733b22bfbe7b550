//! The whole `redraft` command, plus a gate of one's own that flows can name as `role: no_hype`.
//!
//!     cargo run --example custom_command -- check my-flow.yaml

use std::process::ExitCode;

use redraft::runtime::{Meaning, Method, Role, Verdict};
use redraft::{Builder, Runtime};

struct NoHype;

impl Role for NoHype {
    type Output = Verdict;
    const MEANING: Meaning = Meaning::Verdict;

    fn method(self) -> Method<Verdict> {
        Method::rust(|scene| async move {
            let draft = scene.draft_text().to_lowercase();
            let hype = ["revolutionary", "game-changing"].into_iter().find(|it| draft.contains(it));
            Ok(hype.map_or_else(Verdict::proceed, |word| Verdict::retry(format!("Drop `{word}`."))))
        })
    }
}

fn roles() -> Builder {
    Runtime::builder().role("no_hype", NoHype)
}

fn main() -> ExitCode {
    redraft::main(roles())
}

#[test]
fn the_command_runs_and_tests_a_flow_that_names_the_role() {
    let yaml = "
inputs: { text: string }
steps:
  take: { set: { draft: '{{ inputs.text }}' }, next: gate }
  gate: { role: no_hype, routes: { proceed: end, retry: end } }";
    let flow = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&flow, yaml).unwrap();
    let path = flow.path().to_str().unwrap();
    let run = |text| {
        redraft::main_with(roles().journal_in_memory(), ["custom", "run", path, text, "--quiet"])
    };

    assert_eq!(run("A bottle."), ExitCode::SUCCESS);
    assert_eq!(run("A revolutionary bottle."), ExitCode::from(3));

    let folder = tempfile::tempdir().unwrap();
    let test_file = folder.path().join("hype.test.yaml");
    let case = "{ inputs: { text: Revolutionary! }, expect: { reason: rejected } }";
    std::fs::write(&test_file, format!("flow: {path}\ncases: {{ hype: {case} }}")).unwrap();
    let tested = redraft::main_with(roles(), ["custom", "test", test_file.to_str().unwrap()]);
    assert_eq!(tested, ExitCode::SUCCESS);
}
