//! A check's command.

use std::path::PathBuf;
use std::process::ExitStatus;
use std::sync::Arc;
use std::time::Duration;

use redraft_agents::Image;
use redraft_agents::process::{self, tail};
use redraft_graph::Command;
use serde_json::Value;
use tokio::io::AsyncWriteExt;

use super::{Performed, Stage};

/// How long a command may take when its step has no `timeout`.
pub(crate) const COMMAND_TIMEOUT: Duration = Duration::from_mins(10);
/// A command that writes more than this to a stream is stopped.
const MOST_OUTPUT_BYTES: u64 = 64 << 20;

#[derive(Clone)]
pub(crate) struct Execution {
    pub command: Command,
    pub draft: Arc<str>,
    /// The file that it reads in place of the text, where the draft is an image.
    pub image: Option<Image>,
}

/// The program's file: on the `PATH`, or from the flow's folder if its name has a slash.
pub(crate) fn locate(command: &Command) -> Result<PathBuf, String> {
    let program = command.arguments.first().map_or("", String::as_str);
    process::locate(program, std::env::var_os("PATH"), &command.folder)
}

impl Execution {
    /// Answers null for a pass, and otherwise what the command said.
    pub(super) async fn perform(self, stage: &Stage) -> Performed {
        let withheld: Vec<String> = stage.secret_names().collect();
        match self.run(&withheld).await {
            Ok((status, _)) if status.success() => Performed::Answered(Value::Null),
            Ok((status, said)) if said.is_empty() => {
                Performed::Answered(format!("it refused the draft ({status})").into())
            }
            Ok((_, mut said)) => {
                stage.secrets().mask(&mut said, 0);
                Performed::Answered(said.into())
            }
            Err(error) => Performed::failed(format!("its command failed: {error}")),
        }
    }

    async fn run(&self, withheld: &[String]) -> std::io::Result<(ExitStatus, String)> {
        let mut command =
            tokio::process::Command::new(locate(&self.command).map_err(std::io::Error::other)?);
        command.args(self.command.arguments.iter().skip(1)).current_dir(&self.command.folder);
        for name in withheld {
            command.env_remove(name);
        }
        let (mut child, group) = process::spawn(&mut command)?;
        let stdin = child.stdin.take();
        let out = tail(child.stdout.take(), MOST_OUTPUT_BYTES);
        let errors = tail(child.stderr.take(), MOST_OUTPUT_BYTES);
        let feed = async {
            if let Some(mut stdin) = stdin {
                let draft = self.image.as_ref().map_or(self.draft.as_bytes(), Image::bytes);
                // A command need not read its input.
                let _ = stdin.write_all(draft).await;
            }
            Ok(())
        };
        // Whatever it left running would hold the pipes open.
        let exit = async { child.wait().await.inspect(|_| drop(group)) };
        let ((), status, out, errors) = tokio::try_join!(feed, exit, out, errors)?;
        Ok((status, format!("{out}\n{errors}").trim().to_owned()))
    }
}
