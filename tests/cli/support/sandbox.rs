//! Runs the binary in a folder of its own, with none of the developer's environment.

use std::io::{Seek, Write};
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

use serde_json::Value;
use tempfile::TempDir;

use super::Server;

pub(crate) const KEY: &str = "sk-test-0123456789abcdef";

pub(crate) struct Sandbox {
    folder: TempDir,
    variables: Vec<(&'static str, String)>,
}

impl Sandbox {
    pub(crate) fn new() -> Self {
        // It is not an address, so a test that falls back on the local model reaches no hub.
        let variables = vec![("HF_ENDPOINT", "off".into()), ("REDRAFT_RETRY_WAIT", "1ms".into())];
        Self { folder: TempDir::new().unwrap(), variables }
    }

    /// A folder that holds `yaml` as `flow.yaml`.
    pub(crate) fn with_flow(yaml: &str) -> Self {
        Self::new().file("flow.yaml", yaml)
    }

    pub(crate) fn file(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
        self
    }

    pub(crate) fn env(mut self, name: &'static str, value: &str) -> Self {
        self.variables.push((name, value.to_owned()));
        self
    }

    /// Sets an OpenAI key, and has `server` stand in for OpenAI.
    pub(crate) fn served_by(self, server: &Server) -> Self {
        self.env("OPENAI_API_KEY", KEY).env("OPENAI_BASE_URL", server.url())
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(crate) fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// Every byte that is stored about runs.
    pub(crate) fn stored(&self) -> String {
        let files = walkdir::WalkDir::new(self.path("redraft-home")).into_iter().flatten();
        let bytes = files.flat_map(|file| std::fs::read(file.path()).unwrap_or_default());
        String::from_utf8_lossy(&bytes.collect::<Vec<_>>()).into_owned()
    }

    /// The command, with standard input closed and both outputs piped.
    pub(crate) fn command(&self, arguments: &[&str]) -> Command {
        self.program(env!("CARGO_BIN_EXE_redraft"), arguments)
    }

    /// As [`command`](Self::command), for a program that starts the binary.
    pub(crate) fn program(&self, program: &str, arguments: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(&self.folder).env_clear();
        command.env("HOME", self.path("home")).env("REDRAFT_HOME", self.path("redraft-home"));
        command.envs(self.variables.clone());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub(crate) fn redraft(&self, arguments: &[&str]) -> Ran {
        self.command(arguments).finish()
    }

    /// Runs a command line that the binary printed.
    pub(crate) fn paste(&self, line: &str) -> Ran {
        self.redraft(&line.split(' ').skip(1).collect::<Vec<_>>())
    }

    /// The stored runs that `options` select.
    pub(crate) fn runs(&self, options: &[&str]) -> Vec<Value> {
        let ran = self.redraft(&[&["runs", "--json"], options].concat()).exits(0);
        serde_json::from_str(&ran.stdout).unwrap()
    }

    /// `redraft run flow.yaml "A bottle"`, and then `options`.
    pub(crate) fn run_command(&self, options: &[&str]) -> Command {
        self.command(&[&["run", "flow.yaml", "A bottle"], options].concat())
    }

    pub(crate) fn run(&self, options: &[&str]) -> Ran {
        self.run_command(options).finish()
    }
}

pub(crate) trait Finish {
    fn finish(&mut self) -> Ran;
    fn finish_on(&mut self, input: impl AsRef<[u8]>) -> Ran;
}

impl Finish for Command {
    fn finish(&mut self) -> Ran {
        self.output().unwrap().into()
    }

    fn finish_on(&mut self, input: impl AsRef<[u8]>) -> Ran {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(input.as_ref()).unwrap();
        file.rewind().unwrap();
        self.stdin(file).finish()
    }
}

#[derive(Debug)]
pub(crate) struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

impl Ran {
    #[track_caller]
    pub(crate) fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that it exited 2 with no output, and said `why`.
    #[track_caller]
    pub(crate) fn refuses(self, why: &str) -> Self {
        super::assert_has(&self.stderr, why);
        assert_eq!(self.stdout, "");
        self.exits(2)
    }

    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }

    pub(crate) fn json_lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// The last line of the report, which an empty line parts from any command to go on.
    pub(crate) fn last_line(&self) -> &str {
        self.stderr.split("\n\n").next().unwrap().lines().last().unwrap()
    }

    /// The first command that it offered for going on.
    #[track_caller]
    pub(crate) fn command(&self) -> &str {
        let mut lines = self.stderr.lines().chain(self.stdout.lines());
        lines
            .find(|line| line.starts_with("  redraft ") && line.contains(" resume "))
            .expect(&self.stderr)
            .trim()
    }
}
