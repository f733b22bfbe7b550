//! `redraft new`.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::json;

use super::program_name;
use crate::exit::{Exit, hinted};
use crate::output::{self, Line, Tone};
use crate::shipped::{TEMPLATES, Template, is_plain};
use crate::testing::is_test_file;

/// Write a flow to start from, with its test file
#[derive(clap::Args)]
pub(super) struct New {
    /// The new flow's name; it is written to NAME.yaml
    name: PathBuf,

    /// The shipped flow to copy
    #[arg(long, value_name = "TEMPLATE", default_value = TEMPLATES[0].name)]
    from: Template,

    /// Report as JSON
    #[arg(long)]
    json: bool,
}

impl New {
    pub(super) fn execute(self) -> Result<Exit> {
        let (path, name) = path_and_name(&self.name)?;
        let files = self.from.copied_to(&path, &name);
        if let Some((taken, _)) = files.iter().find(|(path, _)| path.symlink_metadata().is_ok()) {
            let message = format!("`{}` already exists", taken.display());
            return Err(hinted(message, "choose another name"));
        }
        // The flow goes last, so that it is never there without what it reads.
        for (path, text) in files.iter().rev() {
            write_new(path, text).with_context(|| format!("cannot write `{}`", path.display()))?;
        }
        let names: Vec<_> = files.iter().map(|(path, _)| path.to_string_lossy()).collect();
        let (program, file) = (program_name(), shell_word(&names[0]));
        let next = format!("{program} run {file} {}", self.from.arguments);
        if self.json {
            let template = self.from.name;
            let report =
                json!({ "file": names[0], "files": names, "template": template, "next": next });
            output::print_json(&report)?;
        } else {
            let names: Vec<_> = names.iter().map(|name| Line::new(Tone::Strong, name)).collect();
            let wrote = Line::plain("Wrote ").then(&Line::join(&names, ", "));
            output::print_lines(&[
                wrote.and(Tone::Plain, ". To try it:"),
                Line::plain("  ").and(Tone::Accent, format!("{program} test {file}")),
                Line::plain("  ").and(Tone::Accent, next),
            ])?;
        }
        Ok(Exit::Success)
    }
}

fn write_new(path: &Path, text: &str) -> io::Result<()> {
    path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
    File::create_new(path)?.write_all(text.as_bytes())
}

/// NAME may have a folder before it, and may have the extension already.
fn path_and_name(given: &Path) -> Result<(PathBuf, String)> {
    let has_extension = given.extension().is_some_and(|it| it == "yaml" || it == "yml");
    let path = if has_extension { given.to_owned() } else { given.with_added_extension("yaml") };
    let name = path.file_stem().and_then(|stem| stem.to_str()).map(str::to_owned);
    let is_folder = given.to_string_lossy().ends_with(std::path::is_separator);
    let is_fit = |name: &String| !name.trim().is_empty() && !name.contains(char::is_control);
    match name.filter(|name| !is_folder && !is_test_file(&path) && is_fit(name)) {
        Some(name) => Ok((path, name)),
        None => Err(hinted(
            format!("`{}` cannot name a flow", given.display()),
            "use a name such as `blog-post`",
        )),
    }
}

fn shell_word(word: &str) -> String {
    if is_plain(word) { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}
