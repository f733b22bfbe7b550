//! A development server on loopback, and its workers.

use std::fs::File;
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use redraft_temporal::Temporal;
use serde_json::Value;
use tempfile::TempDir;

use crate::support::{Finish, Ran, Sandbox, Server};

pub(super) const SERVER: &str = "server start-dev --db-filename temporal.db";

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

/// A port below those that the system hands out. One of those could go to another test, or to the
/// server's own services, before the server has bound it or while it restarts.
pub(super) fn free_port() -> u16 {
    static TAKEN: AtomicU32 = AtomicU32::new(0);
    let next = || std::process::id() * 100 + TAKEN.fetch_add(1, Ordering::Relaxed);
    let mut ports = std::iter::repeat_with(|| u16::try_from(20_000 + next() % 10_000).unwrap());
    ports.find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap()
}

/// A test that fails shows what its server and its workers said.
impl Drop for Cluster {
    #[expect(clippy::print_stderr, reason = "the harness shows it with the failure")]
    fn drop(&mut self) {
        self.server = None;
        if std::thread::panicking() {
            let log = std::fs::read_to_string(self.folder.path().join("log"));
            eprintln!("{}", log.unwrap_or_default());
        }
    }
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
        let mut command = self.temporal(&SERVER.split(' ').collect::<Vec<_>>());
        command.args(["--headless", "--ip", "127.0.0.1", "--port", &self.port]);
        command.args(["--dynamic-config-value", "frontend.enableServerVersionCheck=false"]);
        let server = command.stdout(Stdio::null()).stderr(self.log()).spawn();
        let mut server = Process(server.expect("`temporal` is not on the PATH"));
        in_time("the server", || {
            assert_eq!(server.0.try_wait().unwrap(), None, "the server has ended");
            self.tool(&["workflow", "count"]).code == Some(0)
        });
        self.server = Some(server);
    }

    fn log(&self) -> File {
        File::options().create(true).append(true).open(self.folder.path().join("log")).unwrap()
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
        let process = Process(command.stderr(self.log()).spawn().unwrap());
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
