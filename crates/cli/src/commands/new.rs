//! `redraft new`.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::builder::PossibleValue;
use serde_json::{Value, json};

use super::program_name;
use crate::exit::{Exit, hinted};
use crate::output::{self, Line, Tone};

macro_rules! template {
    ($name:literal, $arguments:expr) => {
        Template {
            name: $name,
            yaml: include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/flows/", $name, ".yaml")),
            arguments: $arguments,
        }
    };
}

const BOTTLE: &str = "\"Write a product description for a smart water bottle\"";

/// Every flow in `flows/`. The first is the default.
const TEMPLATES: &[Template] =
    &[template!("content-generator", BOTTLE), template!("content-generator-explicit", BOTTLE)];

#[derive(Clone, Copy)]
struct Template {
    name: &'static str,
    yaml: &'static str,
    /// Inputs to try it with, as typed in a shell.
    arguments: &'static str,
}

/// Write a flow to start from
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
        let file = path.to_string_lossy();
        let yaml = self.from.renamed(&name);
        match File::create_new(&path).and_then(|mut new| new.write_all(yaml.as_bytes())) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                return Err(hinted(format!("`{file}` already exists"), "choose another name"));
            }
            written => written.with_context(|| format!("cannot write `{file}`"))?,
        }
        let next = format!("{} run {} {}", program_name(), shell_word(&file), self.from.arguments);
        if self.json {
            output::print_json(&json!({ "file": file, "template": self.from.name, "next": next }))?;
        } else {
            output::print_lines(&[
                Line::plain("Wrote ").and(Tone::Strong, &file).and(Tone::Plain, ". To try it:"),
                Line::plain("  ").and(Tone::Accent, next),
            ])?;
        }
        Ok(Exit::Success)
    }
}

/// NAME may have a folder before it, and may have the extension already.
fn path_and_name(given: &Path) -> Result<(PathBuf, String)> {
    let has_extension = given.extension().is_some_and(|it| it == "yaml" || it == "yml");
    let path = if has_extension { given.to_owned() } else { given.with_added_extension("yaml") };
    let name = path.file_stem().and_then(|stem| stem.to_str()).map(str::to_owned);
    let is_folder = given.to_string_lossy().ends_with(std::path::is_separator);
    let is_fit = |name: &String| !name.trim().is_empty() && !name.contains(char::is_control);
    match name.filter(|name| !is_folder && is_fit(name)) {
        Some(name) => Ok((path, name)),
        None => Err(hinted(
            format!("`{}` cannot name a flow", given.display()),
            "use a name such as `blog-post`",
        )),
    }
}

impl Template {
    fn renamed(&self, name: &str) -> String {
        let line = |name: &str| format!("name: {name}");
        self.yaml.replacen(&line(self.name), &line(&yaml_word(name)), 1)
    }
}

impl clap::ValueEnum for Template {
    fn value_variants<'a>() -> &'a [Self] {
        TEMPLATES
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        let description = self.yaml.lines().find_map(|line| line.strip_prefix("description: "));
        Some(PossibleValue::new(self.name).help(description.unwrap_or_default()))
    }
}

fn is_plain(word: &str) -> bool {
    word.chars().all(|character| character.is_alphanumeric() || "-_./".contains(character))
}

fn yaml_word(word: &str) -> String {
    let is_keyword = ["true", "false", "null"].iter().any(|it| word.eq_ignore_ascii_case(it));
    if is_plain(word) && word.starts_with(char::is_alphabetic) && !is_keyword {
        word.to_owned()
    } else {
        Value::from(word).to_string()
    }
}

fn shell_word(word: &str) -> String {
    if is_plain(word) { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}
