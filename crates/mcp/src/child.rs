//! A server that runs as a child process.

use std::ffi::OsString;
use std::time::Duration;

use redraft_agents::net::Secrets;
use redraft_agents::process::{locate, spawn, tail};
use tokio::process::{ChildStdin, ChildStdout, Command};
use tokio::sync::{oneshot, watch};
use tokio::time::timeout;

use crate::{Error, Program};

/// What any program needs, on Unix and on Windows.
const INHERITED: &str = "HOME LANG LC_ALL LOGNAME PATH SHELL TERM TMPDIR TZ USER \
    NODE_EXTRA_CA_CERTS SSL_CERT_DIR SSL_CERT_FILE \
    APPDATA COMSPEC HOMEDRIVE HOMEPATH LOCALAPPDATA PATHEXT PROCESSOR_ARCHITECTURE PROGRAMFILES \
    SYSTEMDRIVE SYSTEMROOT TEMP TMP USERNAME USERPROFILE";

/// `npx` and `uvx` need these to download. One that holds a login is left for the flow to pass on.
const PROXIES: &str =
    "HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy";

/// How long a server has to end by itself once its input is closed.
const GRACE: Duration = Duration::from_secs(2);

/// How long it then has after `SIGTERM`.
const LAST_GRACE: Duration = Duration::from_secs(1);

/// Dropping it kills the server and all that it started.
pub(crate) struct Child {
    /// A message asks it to end first.
    alive: oneshot::Sender<()>,
    ending: watch::Receiver<Option<Ending>>,
}

#[derive(Clone)]
pub(crate) struct Ending {
    /// None if it was killed from here.
    pub status: Option<std::process::ExitStatus>,
    last_words: String,
}

impl Child {
    pub(crate) fn start(program: &Program) -> Result<(Self, (ChildStdout, ChildStdin)), Error> {
        let cannot = |why| Error::setup(format!("`{}` cannot be started: {why}", program.name));
        if !program.folder.is_dir() {
            return Err(cannot(format!("{} is not a folder", program.folder.display())));
        }
        let (mut process, group) =
            spawn(&mut command(program)?).map_err(|error| cannot(error.to_string()))?;
        let pipes = process.stdout.take().zip(process.stdin.take());
        let pipes = pipes.ok_or_else(|| cannot("it has no standard streams".into()))?;
        let (alive, dropped) = oneshot::channel::<()>();
        let (report, ending) = watch::channel(None);
        let errors = tail(process.stderr.take(), u64::MAX);
        let exit = async move {
            // Whatever it left running would hold the pipes open.
            let group = group;
            tokio::select! {
                status = process.wait() => return status.ok(),
                asked = dropped => asked.ok()?,
            }
            group.terminate();
            timeout(LAST_GRACE, process.wait()).await.ok()?.ok()
        };
        tokio::spawn(async move {
            let (status, errors) = tokio::join!(exit, errors);
            report.send_replace(Some(Ending { status, last_words: errors.unwrap_or_default() }));
        });
        Ok((Self { alive, ending }, pipes))
    }

    /// How it ended, if it does so soon.
    pub(crate) async fn ending(&self) -> Option<Ending> {
        await_ending(self.ending.clone()).await
    }

    /// Asks it to end, and kills it if it does not.
    pub(crate) async fn terminate(self) {
        let _ = self.alive.send(());
        await_ending(self.ending).await;
    }

    pub(crate) async fn kill(self) -> Option<Ending> {
        let ending = self.ending.clone();
        drop(self);
        await_ending(ending).await
    }
}

async fn await_ending(mut ending: watch::Receiver<Option<Ending>>) -> Option<Ending> {
    timeout(GRACE, ending.wait_for(Option::is_some)).await.ok()?.ok()?.clone()
}

fn command(program: &Program) -> Result<Command, Error> {
    let given_path = program.variables.iter().rfind(|(name, _)| name == "PATH");
    let path = given_path.map(|(_, it)| OsString::from(it)).or_else(|| std::env::var_os("PATH"));
    let folder = std::path::absolute(&program.folder).map_err(|it| Error::setup(it.to_string()))?;
    let mut command = Command::new(locate(&program.name, path, &folder).map_err(Error::setup)?);
    let set = |names: &'static str| {
        names.split_whitespace().filter_map(|name| Some((name, std::env::var_os(name)?)))
    };
    let proxies = set(PROXIES).filter(|(_, value)| !value.as_encoded_bytes().contains(&b'@'));
    let inherited = set(INHERITED).chain(proxies);
    command.args(&program.arguments).current_dir(folder);
    command.env_clear().envs(inherited).envs(program.variables.iter().cloned());
    Ok(command)
}

impl Ending {
    /// Adds the end of standard error to an error.
    pub(crate) fn quote(&self, error: &mut Error, secrets: &Secrets) {
        let mut words = self.last_words.clone();
        secrets.mask(&mut words, 0);
        let lines = words.lines().map(|line| secrets.quote(line));
        let lines: Vec<_> = lines.filter(|line| !line.is_empty()).collect();
        if !lines.is_empty() {
            error.message = format!("{}, and last said: {}", error.message, lines.join(" | "));
        }
    }
}
