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
fn a_file_that_cannot_be_read_says_what_to_do() {
    let large = "é".repeat(2 << 20);
    for (bytes, words) in [
        (large.as_bytes(), "over the limit of 2 MiB / pass data as an input"),
        (b"name: caf\xe9", "/ save it as UTF-8"),
    ] {
        let folder = folder(&[("f.yaml", bytes)]);
        let source = Source::on_disk(folder.path().join("f.yaml"));
        let problems = summary(&Flow::load(source, &roles()).unwrap_err());
        assert!(problems.contains(words), "{problems}");
    }
}

#[test]
fn text_past_a_limit_is_refused_with_that_limit() {
    let doubling = (1..40).map(|n| format!("  k{n}: &k{n} [*k{0}, *k{0}]\n", n - 1));
    let doubling = format!("state:\n  k0: &k0 x\n{}", doubling.collect::<Vec<_>>().concat());
    let copies = |text: &str, count| format!("result: [&a {text}{}]", ", *a".repeat(count));
    for (text, words) in [
        ("#".repeat(3 << 20), "over the limit of 2 MiB / pass data as an input"),
        (format!("result: {}{}", "[".repeat(60), "]".repeat(60)), "more than 48 levels deep"),
        (format!("result:\n{}", "- 1\n".repeat(200_000)), "has over 200000 values / pass data"),
        (doubling, "aliases expand to over 200000 values / each `*alias`"),
        (copies(&"x".repeat(1 << 20), 9), "aliases expand to over 8 MiB of text / each `*alias`"),
        (copies("x", 60_000), "too many anchors and aliases / each `*alias`"),
    ] {
        let problems = problems(&text);
        assert!(problems.contains(words), "{problems}");
    }
    assert_eq!(problems(&(copies("x", 500) + "\nsteps: { a: { next: end } }")), "");
}
