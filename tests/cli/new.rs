//! `new`.

use std::collections::BTreeSet;
use std::path::Path;

use crate::support::flows::{CONTENT_GENERATOR, one_round};
use crate::support::{Sandbox, Server, assert_has};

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
    let sandbox = Sandbox::new();

    let ran = sandbox.redraft(&["new", "mine", "--from", "nope"]).refuses("[possible values: ");
    let (_, listed) = ran.stderr.split_once("[possible values: ").unwrap();
    let offered = listed.split_once(']').unwrap().0.split(", ").map(str::to_owned).collect();
    assert_eq!(shipped, offered);
    for template in shipped {
        let (name, file) = (format!("my-{template}"), format!("my-{template}.yaml"));
        sandbox.redraft(&["new", &name, "--from", &template]).exits(0);
        assert_has(&sandbox.read(&file), &format!("name: {name}\n"));
        sandbox.redraft(&["check", &file]).exits(0);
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
    ];
    for (name, file) in names {
        assert_eq!(sandbox.redraft(&["new", name, "--json"]).exits(0).json()["file"], file);
        sandbox.redraft(&["check", file]).exits(0);
    }
    assert_has(&sandbox.read("flows/post.yaml"), "name: post\n");
    sandbox.redraft(&["new", ".."]).refuses("cannot name a flow");
    sandbox.redraft(&["new", "flows/"]).refuses("cannot name a flow");
}

#[test]
fn a_file_is_never_overwritten() {
    let sandbox = Sandbox::with_flow("mine");

    sandbox.redraft(&["new", "flow"]).refuses("`flow.yaml` already exists");
    assert_eq!(sandbox.read("flow.yaml"), "mine");
}
