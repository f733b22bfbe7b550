//! Lines typed at the terminal on standard input.

use std::io::{self, BufRead};

pub(crate) use system::is_attended;
pub(super) use system::{discard_pending, has_pending};

/// `None` at the end of input. A line that Enter did not end is no answer.
pub(super) async fn read_line() -> Option<String> {
    let read = tokio::task::spawn_blocking(|| {
        let mut line = Vec::new();
        io::stdin().lock().read_until(b'\n', &mut line).ok()?;
        line.ends_with(b"\n").then(|| String::from_utf8_lossy(&line).into_owned())
    });
    read.await.ok()?
}

#[cfg(unix)]
mod system {
    use std::io::{IsTerminal, stderr, stdin};

    use rustix::termios::{QueueSelector, tcflush, tcgetpgrp};

    /// Whether someone can see a question and answer it.
    pub(crate) fn is_attended() -> bool {
        // The system would suspend a background job that read from its terminal.
        let is_in_background =
            tcgetpgrp(stdin()).is_ok_and(|foreground| foreground != rustix::process::getpgrp());
        stdin().is_terminal() && stderr().is_terminal() && !is_in_background
    }

    pub(crate) fn discard_pending() {
        // This fails only on a terminal that is gone, and then so does the next read.
        let _ = tcflush(stdin(), QueueSelector::IFlush);
    }

    pub(crate) fn has_pending() -> bool {
        rustix::io::ioctl_fionread(stdin()).is_ok_and(|bytes| bytes > 0)
    }
}

/// With no way to discard keys typed ahead, nobody is asked and the run waits.
#[cfg(not(unix))]
mod system {
    pub(crate) fn is_attended() -> bool {
        false
    }

    pub(crate) fn discard_pending() {}

    pub(crate) fn has_pending() -> bool {
        false
    }
}
