//! `redraft completions`.

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use super::{Cli, program_name};
use crate::exit::Exit;
use crate::output;

const EXAMPLES: &str = "\
Examples:
  redraft completions bash > ~/.local/share/bash-completion/completions/redraft
  redraft completions fish > ~/.config/fish/completions/redraft.fish
  redraft completions zsh > \"${fpath[1]}/_redraft\"";

/// Print a completion script for a shell
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Completions {
    /// The shell
    shell: Shell,
}

impl Completions {
    pub(super) fn execute(self) -> Result<Exit> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), program_name(), &mut script);
        output::print(String::from_utf8_lossy(&script).trim_end())?;
        Ok(Exit::Success)
    }
}
