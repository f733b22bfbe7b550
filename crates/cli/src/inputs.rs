//! A run's inputs, from the command line.

use std::fs::File;
use std::io::{self, IsTerminal};

use anyhow::{Context, Result, bail};
use redraft_graph::{Fields, InputError};
use serde_json::{Map, Value};

use crate::exit::hinted;
use crate::{output, text_file};

#[derive(clap::Args)]
pub(crate) struct Inputs {
    /// The flow's first input; `-` reads it from standard input
    text: Option<String>,

    #[command(flatten)]
    assignments: Assignments,
}

#[derive(clap::Args)]
pub(crate) struct Assignments {
    /// Set an input; a VALUE of @FILE reads a file, and @@ is a literal @
    #[arg(short, long = "input", value_name = "NAME=VALUE", value_parser = assignment)]
    inputs: Vec<(String, String)>,
}

fn assignment(argument: &str) -> Result<(String, String), &'static str> {
    let (name, value) = argument.split_once('=').ok_or("write it as NAME=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}

impl Assignments {
    /// The values, converted to the types of `fields` but not yet checked.
    pub(crate) fn read(&self, fields: &Fields) -> Result<Map<String, Value>> {
        let mut given = Map::new();
        for (name, value) in &self.inputs {
            if given.contains_key(name) {
                bail!("input `{name}` is given twice");
            }
            let text = read_value(name, value)?;
            given.insert(name.clone(), fields.convert(name, &text));
        }
        Ok(given)
    }
}

impl Inputs {
    /// The inputs, converted to the types of `fields` and checked against them.
    pub(crate) fn read(&self, fields: &Fields) -> Result<Value> {
        let first = fields.iter().next().map(|(name, _)| name);
        let mut given = self.assignments.read(fields)?;
        if let Some(text) = &self.text {
            let Some(name) = first else {
                return Err(hinted(
                    "this flow has no inputs, so it takes no TEXT",
                    "leave the text out, or declare an input in the flow: `inputs: { request: string }`",
                ));
            };
            if given.contains_key(name) {
                bail!("input `{name}` is given twice: as TEXT, and with `-i`");
            }
            given.insert(name.to_owned(), fields.convert(name, &read_text(name, text)?));
        }
        match fields.accept(given.clone().into()) {
            Ok(accepted) => Ok(accepted.into()),
            Err(error) => Err(explain(error, &given, first)),
        }
    }
}

fn read_text(name: &str, argument: &str) -> Result<String> {
    let (text, source) = if argument == "-" {
        if io::stdin().is_terminal() {
            output::note(&format!("type the `{name}`, then Ctrl-D on a line of its own"));
        }
        let text = text_file::read(io::stdin()).context("cannot read standard input")?;
        (without_final_newline(text), "standard input")
    } else {
        (argument.to_owned(), "TEXT")
    };
    if text.trim().is_empty() {
        bail!("{source} is blank, so there is nothing for input `{name}`");
    }
    Ok(text)
}

fn read_value(name: &str, value: &str) -> Result<String> {
    match value.strip_prefix('@') {
        None => Ok(value.to_owned()),
        Some(escaped) if escaped.starts_with('@') => Ok(escaped.to_owned()),
        Some(path) => {
            File::open(path).and_then(text_file::read).map(without_final_newline).map_err(|error| {
                hinted(
                    format!("cannot read `{path}` for input `{name}`: {error}"),
                    "@ names a file; write @@ for a value that begins with @",
                )
            })
        }
    }
}

/// Editors and `echo` add one, and it would keep a word from matching an `enum`.
fn without_final_newline(mut text: String) -> String {
    let body = text.strip_suffix("\r\n").or_else(|| text.strip_suffix('\n'));
    text.truncate(body.unwrap_or(&text).len());
    text
}

/// Adds how to pass each input that is missing.
fn explain(error: InputError, given: &Map<String, Value>, first: Option<&str>) -> anyhow::Error {
    let names = error.faults.iter().map(|(name, _)| name.as_str());
    let hints: Vec<String> = names
        .filter(|name| !name.is_empty() && !given.contains_key(*name))
        .map(|name| {
            let as_text =
                if Some(name) == first { "as text after the flow's path, or " } else { "" };
            format!("pass `{name}` {as_text}with `-i {name}=VALUE`")
        })
        .collect();
    if hints.is_empty() { error.into() } else { hinted(error.to_string(), hints.join("\n")) }
}
