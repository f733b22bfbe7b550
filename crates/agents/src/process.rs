//! Plumbing for the programs that a flow runs: a check's command, a server of tools.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::{Child, Command};

/// How much of the end of a stream is kept.
const TAIL_BYTES: usize = 2_000;

/// A program's file: on `path`, or from `folder` if its name has a slash.
pub fn locate(program: &str, path: Option<OsString>, folder: &Path) -> Result<PathBuf, String> {
    which::which_in(program, path, folder).map_err(|_| {
        format!("the command `{program}` is not on the PATH, nor a program in {}", folder.display())
    })
}

/// Starts a program with its three streams piped, in a [`Group`] of its own.
pub fn spawn(command: &mut Command) -> io::Result<(Child, Group)> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
    #[cfg(unix)]
    command.process_group(0);
    let child = command.spawn()?;
    let group = Group::led_by(&child);
    Ok((child, group))
}

/// Reads a stream to its end and keeps the last of it, behind `…` if there was more.
pub async fn tail(stream: Option<impl AsyncRead + Unpin>, most_bytes: u64) -> io::Result<String> {
    let (Some(mut stream), mut kept, mut dropped) = (stream, Vec::with_capacity(64 << 10), 0)
    else {
        return Ok(String::new());
    };
    while stream.read_buf(&mut kept).await? > 0 {
        dropped += kept.drain(..kept.len().saturating_sub(TAIL_BYTES)).count() as u64;
        if dropped > most_bytes {
            return Err(io::Error::other(format!("it wrote more than {} MiB", most_bytes >> 20)));
        }
    }
    if dropped > 0 {
        // The cut may have left half a secret, which no mask would match.
        let word = kept[..TAIL_BYTES / 2].iter().position(u8::is_ascii_whitespace);
        kept.splice(..word.unwrap_or(TAIL_BYTES / 2), "…".bytes());
    }
    Ok(String::from_utf8_lossy(&kept).trim().to_owned())
}

/// On Unix, ends a program and all that it started, when this is dropped or this process dies.
pub struct Group {
    #[cfg(unix)]
    id: Option<rustix::process::Pid>,
    /// Waits on a pipe from this process, which closes however the process ends.
    _sentry: Option<Child>,
}

#[cfg(unix)]
impl Group {
    fn led_by(leader: &Child) -> Self {
        let id = leader.id().and_then(|id| i32::try_from(id).ok());
        let sentry = id.and_then(|id| {
            let mut shell = Command::new("/bin/sh");
            shell
                .args(["-c", "trap '' TERM; read -r _; kill -KILL 0"])
                .env_clear()
                .process_group(id);
            shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok()
        });
        Self { id: id.and_then(rustix::process::Pid::from_raw), _sentry: sentry }
    }

    /// Asks them all to end.
    pub fn terminate(&self) {
        if let Some(id) = self.id {
            let _ = rustix::process::kill_process_group(id, rustix::process::Signal::TERM);
        }
    }
}

#[cfg(not(unix))]
impl Group {
    fn led_by(_: &Child) -> Self {
        Self { _sentry: None }
    }

    /// Does nothing: only Unix has a way to ask.
    pub fn terminate(&self) {}
}

impl Drop for Group {
    fn drop(&mut self) {
        #[cfg(unix)]
        if let Some(id) = self.id {
            let _ = rustix::process::kill_process_group(id, rustix::process::Signal::KILL);
        }
    }
}
