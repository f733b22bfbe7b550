//! The flows and commands in the README and the manual.

use std::path::Path;

use serde_json::{Value, json};

use crate::import::export;
use crate::support::flows::PICTURE;
use crate::support::{Finish, Reply, Request, Sandbox, Server};

/// Commands that build, install or measure. `.ci/run` and the benchmark run their like.
const TOOLING: [&str; 7] = ["cargo ", "npm ", "pip ", "apt-get ", "for ", "scripts/", "temporal "];
/// The addresses in examples. The test's own server takes the place of each.
const ADDRESSES: [&str; 3] =
    ["http://localhost:8080/v1", "http://localhost:3000", "https://cms.example.com"];

const POST: &str = "
name: post
inputs:
  request: string
  words: { type: integer, default: 200 }
  style: { type: string, default: '' }
steps:
  writer: { role: writer, next: reviewer }
  reviewer: { role: reviewer, routes: { proceed: end, retry: { to: writer, max: 1 } } }
";
const POST_TEST: &str = "
inputs: { request: Tea }
cases:
  passes: { replies: { writer: [Tea.], reviewer: [proceed] }, expect: { approved: true } }
";

/// The code blocks in one language, each with the name of its page.
pub(crate) fn blocks(language: &str) -> Vec<(String, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let pages = root.join("docs").read_dir().unwrap().map(|page| page.unwrap().path());
    let pages = pages.filter(|page| page.extension().is_some_and(|it| it == "md"));
    let blocks = pages.chain([root.join("README.md")]).flat_map(|page| {
        let (text, name) = (std::fs::read_to_string(&page).unwrap(), page.file_stem().unwrap());
        let fenced = text.split("\n```").skip(1).step_by(2);
        let code = fenced.filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n'));
        code.map(|code| (name.display().to_string(), format!("{code}\n"))).collect::<Vec<_>>()
    });
    blocks.collect()
}

/// A folder with the shipped flows, and the files that the examples speak of.
pub(crate) fn desk() -> Sandbox {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let shipped = walkdir::WalkDir::new(root.join("flows")).into_iter().flatten();
    let sandbox = shipped.filter(|it| it.path().is_file()).fold(Sandbox::new(), |sandbox, file| {
        let name = file.path().strip_prefix(root).unwrap().to_str().unwrap();
        sandbox.file(name, std::fs::read(file.path()).unwrap())
    });
    let mut workbook = rust_xlsxwriter::Workbook::new();
    workbook.add_worksheet().write_column(0, 0, ["request", "A kettle"]).unwrap();
    let reply = json!({ "directReplyMessage": "On its way." });
    let texts = ["post.md", "style.txt", "brief.txt", "thread.txt", "docs/a.md", "manuals/a.md"];
    let sandbox = texts.into_iter().fold(sandbox, |sandbox, name| sandbox.file(name, "Tea."));
    let flows = ["post.yaml", "stricter.yaml"];
    (flows.into_iter().fold(sandbox, |sandbox, name| sandbox.file(name, POST)))
        .file("post.test.yaml", POST_TEST)
        .file("products.xlsx", workbook.save_to_buffer().unwrap())
        .file("export.json", export(&[("directReply", reply)]).to_string())
}

/// Makes a whole flow of an example that is only a step, a step's routing or a top-level key.
fn whole_flow(example: &str) -> String {
    let indented = |by: &str| example.lines().flat_map(|line| [by, line, "\n"]).collect::<String>();
    let inputs = "inputs: { text: string, slug: string, topic: string, author: string, \
        rounds: integer, languages: { type: array, items: { type: string } } }";
    match example.split(':').next().unwrap() {
        _ if example.lines().any(|line| line == "steps:") => example.to_owned(),
        "models" | "alerter" => {
            format!("{example}steps: {{ write: {{ role: writer, next: end }} }}")
        }
        "next" => format!("{inputs}\nsteps:\n  write:\n    role: writer\n{}", indented("    ")),
        step => format!(
            "{inputs}\nsteps:\n  writer: {{ role: writer, next: {step} }}\n{}",
            indented("  ").replace(" translation.yaml", " flows/translation.yaml")
        ),
    }
}

#[test]
fn every_flow_in_the_manual_passes_check() {
    let mut examples = blocks("yaml");
    // That page's examples are test files.
    examples.retain(|(page, _)| page != "testing");
    assert!(examples.len() > 10);
    let mut sandbox = desk();
    for (page, example) in examples {
        sandbox = sandbox.file("example.yaml", whole_flow(&example));
        let ran = sandbox.redraft(&["check", "example.yaml"]);
        assert_eq!(ran.code, Some(0), "in {page}:\n{example}{}", ran.stderr);
    }
}

#[test]
fn the_example_of_a_test_file_passes() {
    let flow = "
inputs: { topic: string }
steps:
  writer: { role: writer, next: reviewer }
  reviewer: { role: reviewer, routes: { proceed: post, retry: { to: writer, max: 1 } } }
  post: { http: { url: '{{ env.API_BASE_URL }}/content', json: { content: '{{ draft }}' } }, next: end }
";
    let parts = blocks("yaml").into_iter().filter(|(page, _)| page == "testing");
    let file: String = parts.map(|(_, part)| part).collect();
    Sandbox::with_flow(flow).file("flow.test.yaml", file).redraft(&["test"]).exits(0);
}

#[cfg(unix)]
#[test]
fn the_flow_for_code_gives_its_command_no_fence() {
    let (_, flow) = blocks("yaml").into_iter().find(|it| it.1.contains("output.code")).unwrap();
    let fenced =
        |code: &str| Reply::Text(format!("Here:\n```json\n{}\n```", json!({ "code": code })));
    let server = Server::scripted([fenced("if"), fenced("echo `date`\n")]);
    let sandbox = Sandbox::with_flow(&flow).served_by(&server);
    let sandbox = sandbox.env("PATH", &std::env::var("PATH").unwrap());

    let result = sandbox.redraft(&["run", "flow.yaml", "Print the date", "--json"]).exits(0).json();
    assert_eq!((&result["output"], &result["approved"]), (&json!("echo `date`\n"), &json!(true)));
}

#[test]
fn the_first_program_is_an_example_that_is_run() {
    let (_, program) = blocks("rust").into_iter().find(|(page, _)| page == "embedding").unwrap();
    assert!(include_str!("../../examples/rust_gate.rs").ends_with(&program));
}

/// The least value that fits a schema, with the first of each set of choices.
fn instance(schema: &Value) -> Value {
    match (schema["enum"].get(0), schema["type"].as_str()) {
        (Some(first), _) => first.clone(),
        (_, Some("object")) => (schema["properties"].as_object().into_iter().flatten())
            .map(|(name, field)| (name.clone(), instance(field)))
            .collect(),
        (_, Some("array")) => (0..schema["minItems"].as_u64().unwrap_or(0))
            .map(|_| instance(&schema["items"]))
            .collect(),
        (_, Some("integer" | "number")) => schema.get("maximum").cloned().unwrap_or(1.into()),
        (_, Some("boolean")) => true.into(),
        _ => "Tea.".into(),
    }
}

pub(crate) fn anything(request: &Request) -> Reply {
    match request.body.pointer("/response_format/json_schema/schema") {
        _ if request.head.contains("/images/") => Reply::image(PICTURE),
        Some(schema) => Reply::Text(instance(schema).to_string()),
        None => Reply::Text(format!("Tea number {}.", fastrand::u32(..))),
    }
}

/// Stores the run that a command speaks of as `3f9a` or `last`, and returns the command for it.
fn on_a_stored_run(sandbox: &Sandbox, command: &str) -> String {
    let needs = [("--approve", "signed.yaml"), ("--more", "spent.yaml")];
    let flow = needs.iter().find(|(option, _)| command.contains(option));
    let run =
        sandbox.redraft(&["run", flow.map_or("post.yaml", |it| it.1), "Tea", "--json"]).json();
    let question = run["questions"][0]["id"].as_str().unwrap_or_default();
    command.replace("3f9a01c2-4", question).replace("3f9a", run["id"].as_str().unwrap())
}

#[test]
fn every_command_in_the_manual_runs() {
    let server = Server::answering(anything);
    let binary = Path::new(env!("CARGO_BIN_EXE_redraft")).parent().unwrap();
    let spent = POST.replace("role: reviewer,", "check: { rules: { R: { assert: 'false' } } },");
    let mut ran = 0;
    // Those pages' commands need a server, and have tests of their own.
    for (page, script) in blocks("sh").iter().filter(|it| it.0 != "server" && it.0 != "temporal") {
        let sandbox = desk().served_by(&server).file("spent.yaml", &spent);
        let sandbox = sandbox.file("signed.yaml", crate::support::flows::SIGNED);
        let sandbox = sandbox.env("PATH", binary.to_str().unwrap()).env("REDRAFT_RETRIES", "0");
        // An alert goes to a port of the test's own, and fails there without failing its run.
        let mail = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let smtp = format!("smtp://{}", mail.local_addr().unwrap());
        std::thread::spawn(move || mail.incoming().for_each(drop));
        let script = (ADDRESSES.iter())
            .fold(script.replace("\\\n", ""), |script, it| script.replace(it, server.url()))
            .replace("smtps://user:password@mail.example.com", &smtp)
            .replace("cargo run --release -- ", "redraft ");

        let mut addresses = script.split("_URL=").skip(1);
        assert!(addresses.all(|it| it[4..].starts_with("://127.0.0.1:")), "{script}");

        let (exports, commands): (Vec<_>, Vec<_>) =
            script.lines().partition(|line| line.starts_with("export "));
        for command in commands.iter().filter(|it| !TOOLING.iter().any(|by| it.starts_with(by))) {
            let line = format!("{}\n{}", exports.join("\n"), on_a_stored_run(&sandbox, command));
            let done = sandbox.program("/bin/sh", &["-c", &line]).finish();
            assert!(matches!(done.code, Some(0 | 3)), "in {page}: {command}\n{}", done.stderr);
            ran += 1;
        }
    }
    assert!(ran > 25, "only {ran} commands were found");
}

#[cfg(feature = "server")]
#[test]
fn the_server_in_the_manual_answers_its_request() {
    let (_, script) = blocks("sh").into_iter().find(|(page, _)| page == "server").unwrap();
    let (serve, request) = script.split_once('\n').unwrap();
    let server = Server::answering(anything);
    let sandbox = desk().served_by(&server).env("PATH", &std::env::var("PATH").unwrap());
    let serve = serve.replace(" redraft ", " exec \"$0\" ") + " --port 0 2>/dev/null";
    let serve = sandbox.program("/bin/sh", &["-c", &serve, env!("CARGO_BIN_EXE_redraft")]);
    let serving = crate::support::serving::Serving::start(serve);

    let request = request.replace("localhost:7337/", &serving.link);
    let result = sandbox.program("/bin/sh", &["-c", &request]).finish().exits(0).json();
    assert_eq!(result["status"], "completed", "{result}");
}
