//! Help, the version, `schema` and `completions`.

use crate::support::{Sandbox, assert_has};

#[test]
fn help_says_how_to_start() {
    let sandbox = Sandbox::new();

    assert_has(&sandbox.redraft(&["--help"]).exits(0).stdout, "redraft new post");
    assert_has(&sandbox.redraft(&["run", "--help"]).exits(0).stdout, "Exit codes:");
    sandbox.redraft(&[]).refuses("redraft new post");
    sandbox.redraft(&["chek"]).refuses("'check'");
}

#[test]
fn the_version_is_the_packages() {
    let ran = Sandbox::new().redraft(&["--version"]).exits(0);

    assert_eq!(ran.stdout, concat!("redraft ", env!("CARGO_PKG_VERSION"), "\n"));
}

#[test]
fn the_schema_describes_a_flow_file() {
    let schema = Sandbox::new().redraft(&["schema"]).exits(0).json();

    assert!(schema["properties"]["steps"].is_object());
}

#[test]
fn completions_know_the_options() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        assert_has(&Sandbox::new().redraft(&["completions", shell]).exits(0).stdout, "events");
    }
}

#[test]
#[cfg(not(feature = "temporal"))]
fn without_its_feature_temporal_says_how_to_get_it() {
    for command in [&["worker"][..], &["runs", "--temporal", "127.0.0.1:1"]] {
        Sandbox::new().redraft(command).refuses("--features temporal");
    }
}
