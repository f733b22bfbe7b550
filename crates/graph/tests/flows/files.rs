use std::fs;

use redraft_graph::{Flow, Source, Variable};
use serde_json::json;

use crate::{problems, roles, summary};

const FLOW: &str = "inputs: { topic: string }
steps:
  review:
    role: reviewer
    prompt: '{% include \"parts/task.md\" %}'
    rules: rules.yaml
    next: end
";

fn folder(files: &[(&str, &[u8])]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("parts")).unwrap();
    for (name, bytes) in files {
        fs::write(folder.path().join(name), bytes).unwrap();
    }
    folder
}

#[test]
fn a_flow_keeps_the_files_that_it_reads() {
    let folder = folder(&[
        ("f.yaml", FLOW.as_bytes()),
        ("parts/task.md", b"On {{ inputs.topic }}"),
        ("rules.yaml", b"1: Be brief."),
    ]);
    let source = Flow::load(Source::on_disk(folder.path().join("f.yaml")), &roles())
        .unwrap()
        .source()
        .clone();
    drop(folder);

    let flow = Flow::load(source, &roles()).unwrap();
    let step = flow.steps()[0].role().unwrap();
    assert_eq!(
        &*step.prompt.as_ref().unwrap().render(&|_: &Variable| json!("tea")).unwrap(),
        "On tea"
    );
    assert_eq!(step.rules["1"], "Be brief.");
    assert_eq!(&**flow.name(), "f");
}

#[test]
fn a_problem_in_another_file_points_into_that_file() {
    let folder = folder(&[
        ("f.yaml", FLOW.as_bytes()),
        ("parts/task.md", b"\nOn {{ inputs.topik }}"),
        ("rules.yaml", b"A: [x]"),
    ]);
    let problems = Flow::load(Source::on_disk(folder.path().join("f.yaml")), &roles()).unwrap_err();
    assert!(problems.diagnostics()[0].location.file().ends_with("task.md"));
    insta::assert_snapshot!(summary(&problems), @"
    2:7 unknown-variable: unknown variable `inputs.topik` / did you mean `topic`?
    1:4 invalid-value: `A` cannot be a list / write text
    ");
}

#[test]
fn a_missing_file_is_named_where_it_is_mentioned() {
    let problems = problems(FLOW);
    assert!(
        problems.starts_with("5:26 unreadable-file: cannot read `parts/task.md`"),
        "{problems}"
    );
    assert!(problems.contains("6:12 unreadable-file: cannot read `rules.yaml`"), "{problems}");
}

#[test]
fn files_as_windows_saves_them_load() {
    let text = "\u{feff}description: Café\r\nsteps:\r\n  a: { next: end }\r\n";
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.as_bytes(), &utf16] {
        let folder = folder(&[("f.yaml", bytes)]);
        let flow = Flow::load(Source::on_disk(folder.path().join("f.yaml")), &roles()).unwrap();
        assert_eq!(flow.description(), Some("Café"));
    }
}

#[test]
fn files_past_the_limits_are_refused() {
    assert!(problems(&"#".repeat(3 << 20)).contains("over the limit of 2 MiB"));
    assert!(problems(&format!("result: {}", "[".repeat(200))).contains("syntax"));
    let doubling: String = (1..40)
        .map(|n| format!("  k{n}: &k{n} [*k{}, *k{}]\n", n - 1, n - 1))
        .collect::<Vec<_>>()
        .concat();
    assert!(problems(&format!("state:\n  k0: &k0 x\n{doubling}")).contains("syntax"));
}
