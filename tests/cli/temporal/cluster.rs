//! A development server on loopback, and its workers.

use std::net::TcpListener;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use redraft_temporal::Temporal;
use serde_json::Value;
use tempfile::TempDir;

use crate::support::{Finish, Ran, Sandbox, Server};

pub(super) struct Cluster {
    pub address: String,
    port: String,
    folder: TempDir,
    server: Option<Process>,
}

/// Dropping it kills it, as `kill -9` does.
pub(super) struct Process(pub Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

pub(super) struct Worker {
    pub process: Process,
    _sandbox: Sandbox,
}

pub(super) fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

/// As `eventually`, for what takes long, or is costly to ask.
#[track_caller]
pub(super) fn in_time(what: &str, mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < Duration::from_mins(10), "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(200));
    }
}

impl Cluster {
    pub(super) fn start() -> Self {
        let (port, folder) = (free_port().to_string(), TempDir::new().unwrap());
        let mut cluster = Self { address: format!("127.0.0.1:{port}"), port, folder, server: None };
        cluster.restart();
        cluster
    }

    /// Kills the server, if there is one, and starts another on its database.
    pub(super) fn restart(&mut self) {
        self.server = None;
        let mut command =
            self.temporal(&["server", "start-dev", "--headless", "--ip", "127.0.0.1"]);
        command.args(["--port", &self.port, "--db-filename", "temporal.db"]);
        command.args(["--dynamic-config-value", "frontend.enableServerVersionCheck=false"]);
        let server = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        let mut server = Process(server.expect("`temporal` is not on the PATH"));
        in_time("the server", || {
            assert_eq!(server.0.try_wait().unwrap(), None, "the server has ended");
            self.tool(&["workflow", "count"]).code == Some(0)
        });
        self.server = Some(server);
    }

    fn temporal(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new("temporal");
        command.args(arguments).current_dir(&self.folder).env_clear().stdin(Stdio::null());
        command.env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", self.folder.path());
        command.env("TEMPORAL_VERSION_CHECK_DISABLED", "1");
        command
    }

    /// Temporal's own command.
    pub(super) fn tool(&self, arguments: &[&str]) -> Ran {
        self.temporal(arguments).args(["--address", &self.address]).finish()
    }

    /// Waits until the server lists this many workflows.
    pub(super) fn comes_to_hold(&self, workflows: usize) {
        let count = || self.tool(&["workflow", "count", "--output", "json"]).exits(0).json();
        in_time("the workflows", || count()["count"] == workflows.to_string().as_str());
    }

    /// A worker with the key to `model`, and no flow file.
    pub(super) fn worker(&self, model: &Server) -> Worker {
        self.worker_in(Sandbox::new().served_by(model))
    }

    pub(super) fn worker_in(&self, sandbox: Sandbox) -> Worker {
        let mut command = self.command(&sandbox, &["worker"]);
        let process = Process(command.stderr(Stdio::null()).spawn().unwrap());
        Worker { process, _sandbox: sandbox }
    }

    pub(super) fn command(&self, node: &Sandbox, arguments: &[&str]) -> Command {
        node.command(&[arguments, &["--temporal", &self.address]].concat())
    }

    pub(super) fn redraft(&self, node: &Sandbox, arguments: &[&str]) -> Ran {
        self.command(node, arguments).finish()
    }

    /// As [`Sandbox::run`].
    pub(super) fn run(&self, node: &Sandbox, options: &[&str]) -> Ran {
        node.run(&[options, &["--temporal", &self.address]].concat())
    }

    /// The history of the run with this result.
    pub(super) fn history(&self, result: &Value) -> Vec<u8> {
        tokio::runtime::Runtime::new().unwrap().block_on(async {
            let temporal = Temporal::connect(&self.address).await.unwrap();
            temporal.record(id(result)).await.unwrap()
        })
    }
}

pub(super) fn id(result: &Value) -> &str {
    result["id"].as_str().unwrap()
}
