//! `new`.

use std::collections::BTreeSet;
use std::path::Path;

use crate::support::flows::{CONTENT_GENERATOR, one_round};
use crate::support::{Sandbox, Server, assert_has, assert_lacks};

#[test]
fn a_new_flow_has_its_own_name_and_runs() {
    let server = Server::scripted(one_round());
    let sandbox = Sandbox::new().served_by(&server);

    let ran = sandbox.redraft(&["new", "flow"]).exits(0);
    assert_has(&ran.stdout, "redraft run flow.yaml \"");
    assert_eq!(sandbox.read("flow.yaml"), CONTENT_GENERATOR.replace("content-generator", "flow"));
    assert_eq!(sandbox.run(&["--json"]).exits(0).json()["flow"], "flow");
}

#[test]
fn the_templates_are_the_shipped_flows() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("flows");
    let files = folder.read_dir().unwrap().map(|entry| entry.unwrap().file_name());
    let shipped: BTreeSet<String> =
        files.filter_map(|file| Some(file.to_str()?.strip_suffix(".yaml")?.to_owned())).collect();
    let shipped: BTreeSet<String> = shipped.into_iter().filter(|it| !it.contains('.')).collect();
    let sandbox = Sandbox::new();

    let ran = sandbox.redraft(&["new", "mine", "--from", "nope"]).refuses("[possible values: ");
    let (_, listed) = ran.stderr.split_once("[possible values: ").unwrap();
    let offered = listed.split_once(']').unwrap().0.split(", ").map(str::to_owned).collect();
    assert_eq!(shipped, offered);
    for template in shipped {
        let (name, file) = (format!("my-{template}"), format!("my-{template}.yaml"));
        sandbox.redraft(&["new", &name, "--from", &template]).exits(0);
        assert_has(&sandbox.read(&file), &format!("name: {name}\n"));
        assert_lacks(&sandbox.redraft(&["check", &file]).exits(0).stderr, "warning");
        sandbox.redraft(&["test", &file]).exits(0);
    }
}

#[test]
fn odd_names_still_make_flows_that_load() {
    let sandbox = Sandbox::new().file("flows/other", "");
    let names = [
        ("2027", "2027.yaml"),
        ("null", "null.yaml"),
        ("v1.2", "v1.2.yaml"),
        ("a: it's #1", "a: it's #1.yaml"),
        ("flows/post.yaml", "flows/post.yaml"),
        ("not/yet/there.yml", "not/yet/there.yml"),
    ];
    for (name, file) in names {
        let ran = sandbox.redraft(&["new", name, "--from", "cms-pipeline", "--json"]);
        assert_eq!(ran.exits(0).json()["file"], file);
        sandbox.redraft(&["check", file]).exits(0);
        sandbox.redraft(&["test", file]).exits(0);
    }
    assert_has(&sandbox.read("flows/post.yaml"), "name: post\n");
    sandbox.redraft(&["new", "post.test"]).refuses("cannot name a flow");
    sandbox.redraft(&["new", ".."]).refuses("cannot name a flow");
    sandbox.redraft(&["new", "flows/"]).refuses("cannot name a flow");
}

#[test]
fn a_file_is_never_overwritten() {
    let sandbox = Sandbox::with_flow("mine");

    sandbox.redraft(&["new", "flow"]).refuses("`flow.yaml` already exists");
    assert_eq!(sandbox.read("flow.yaml"), "mine");
}

#[test]
fn nothing_is_written_if_any_file_is_in_the_way() {
    for taken in ["mine.test.yaml", "mine/translation/glossary.md"] {
        let sandbox = Sandbox::new().file(taken, "mine");

        sandbox.redraft(&["new", "mine", "--from", "translate-many"]).refuses(taken);
        assert_eq!(sandbox.read(taken), "mine");
        assert!(!sandbox.path("mine.yaml").exists());
        assert!(!sandbox.path("mine/translation.yaml").exists());
    }
}
