//! `redraft import`.

use std::fs::File;
use std::io;
use std::path::PathBuf;

use anyhow::{Context, Result};
use redraft_flowise::{Error, Level};

use super::program_name;
use crate::exit::{Exit, hinted};
use crate::output::{self, Tone};
use crate::text_file;

const EXAMPLE: &str = "\
Example:
  redraft import export.json > flow.yaml

What cannot come along is named on standard error, and marked TODO in the flow.";

/// Print a Flowise Agentflow V2 export as a flow
#[derive(clap::Args)]
#[command(after_help = EXAMPLE)]
pub(super) struct Import {
    /// The export, or - for standard input
    file: PathBuf,

    /// The flow to take from a workspace's export
    #[arg(long, value_name = "NAME_OR_ID")]
    flow: Option<String>,
}

impl Import {
    pub(super) fn execute(self) -> Result<Exit> {
        let text = if self.file.as_os_str() == "-" {
            text_file::read(io::stdin())
        } else {
            File::open(&self.file).and_then(text_file::read)
        };
        let text = text.with_context(|| format!("cannot read `{}`", self.file.display()))?;
        let name = self.file.file_stem().unwrap_or_default().to_string_lossy();
        let import = redraft_flowise::import(&text, &name, self.flow.as_deref());
        let import = import.map_err(|error| {
            let message = format!("cannot import `{}`: {error}", self.file.display());
            match error {
                Error::Choice(_) => hinted(message, "name it with `--flow`"),
                _ => anyhow::anyhow!(message),
            }
        })?;
        output::print(import.yaml.trim_end())?;
        for notice in &import.notices {
            let (tone, label) = match notice.level {
                Level::Note => (Tone::Accent, "note"),
                Level::Todo => (Tone::Warning, "todo"),
                Level::Missing => (Tone::Bad, "missing"),
            };
            output::tell_as(tone, label, &notice.to_string());
        }
        if import.notices.iter().any(|notice| notice.level == Level::Missing) {
            let program = program_name();
            output::note(&format!(
                "the flow passes `{program} check` once what is missing is there"
            ));
        }
        if let Some(id) = import.id {
            output::note(&format!("save it as `{id}.yaml`, and `serve` answers to its Flowise id"));
        }
        Ok(Exit::Success)
    }
}
