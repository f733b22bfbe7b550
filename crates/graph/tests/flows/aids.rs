use insta::assert_snapshot;
use redraft_graph::{Flow, Source};

use crate::{load, problems, roles, summary};

#[test]
fn a_sub_flow_uses_its_parents_knowledge_and_tools() {
    let flow = load(
        "knowledge: { facts: { folder: docs, embedding: openai/text-embedding-3-small } }
tools: { files: { command: [server, '{{ env.ROOT }}'] } }
steps:
  inner:
    flow: { steps: { writer: { role: writer, knowledge: facts, tools: files.read, next: end } } }
    next: end
",
    );

    let flow = flow.unwrap();
    let writer = flow.all_steps().find_map(|step| step.role()).unwrap();
    assert!(writer.knowledge[0].folder.is_absolute() && writer.knowledge[0].embedding.is_some());
    assert_eq!(writer.tools[0].server().unwrap().required_env().collect::<Vec<_>>(), ["ROOT"]);
    assert_eq!((&**writer.tools[0].tool().unwrap(), writer.max_tool_calls), ("read", 8));
}

#[test]
fn mistakes_in_a_step_are_named() {
    assert_snapshot!(problems(
        "knowledge: { facts: docs }
tools: { files: { command: [server] } }
steps:
  a: { role: writer, knowledge: fact, tools: [files, file.read], next: b }
  b: { role: writer, max_tool_calls: 2, model: image, next: c }
  c: { role: illustrator, tools: files, next: end }
"
    ), @"
    4:33 unknown-knowledge: unknown knowledge `fact` / did you mean `facts`? (name its folder at the top: `knowledge: { fact: docs }`)
    4:54 unknown-tool: unknown tool server `file` / did you mean `files`? (name it under `tools` at the top; `SERVER.TOOL` is one tool)
    5:22 unknown-key: `max_tool_calls` has no meaning on a step without `tools` / list what it may call
    5:48 invalid-value: the model `image` cannot answer for the role `writer` / leave `model` out to get `default`
    6:27 unknown-key: `tools` has no meaning on the role `illustrator` / an image model takes a prompt, and its settings under `with`
    ");
}

#[test]
fn a_mistake_in_a_server_is_named_once() {
    assert_snapshot!(problems(
        "tools:
  both: { command: [server], url: 'https://example.com' }
  local: { command: [server, '{{ draft }}'], headers: { A: b } }
  remote: { url: example.com, timeout: soon }
steps:
  a: { role: writer, tools: [both, local, remote], next: end }
"
    ), @"
    2:3 invalid-value: a server has either a `command` or a `url` / write `command: [PROGRAM, ARGUMENT]`, or `url: https://HOST/mcp`
    3:34 unknown-variable: unknown variable `draft` / only `env.NAME` can be read here
    3:46 unknown-key: `headers` has no meaning on a server with `command` / give it `env`
    4:18 invalid-value: this is not an address / begin with `https://`, `http://` or `{{ env.NAME }}`
    4:40 invalid-value: `soon` is not a duration / write a number and a unit: `500ms`, `30s`, `10m`
    ");
}

#[test]
fn a_missing_folder_stops_a_file_but_not_a_runs_own_copy() {
    let folder = tempfile::tempdir().unwrap();
    let (path, docs) = (folder.path().join("post.yaml"), folder.path().join("docs"));
    let yaml =
        "knowledge: { facts: docs }\nsteps: { a: { role: writer, knowledge: facts, next: end } }";
    std::fs::write(&path, yaml).unwrap();
    std::fs::create_dir(&docs).unwrap();
    let copy = Flow::load(Source::on_disk(&path), &roles()).unwrap().source().clone();

    std::fs::remove_dir(&docs).unwrap();

    assert!(Flow::load(copy, &roles()).is_ok());
    let problems = Flow::load(Source::on_disk(&path), &roles()).unwrap_err();
    assert!(summary(&problems).starts_with("1:21 unreadable-file: there is no folder `docs`"));
}
