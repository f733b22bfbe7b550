//! Turns Ctrl-C and SIGTERM into a request to stop.

use std::io;

use tokio::sync::watch;

use crate::exit::Exit;

/// Whether the user has asked to stop. Asking twice ends the process, in case stopping is stuck.
#[derive(Clone)]
pub(crate) struct Interrupt(watch::Receiver<bool>);

impl Interrupt {
    pub(crate) fn listen() -> io::Result<Self> {
        let mut signals = Signals::new()?;
        let (sender, receiver) = watch::channel(false);
        tokio::spawn(async move {
            signals.next().await;
            sender.send_replace(true);
            signals.next().await;
            std::process::exit(Exit::Cancelled as i32);
        });
        Ok(Self(receiver))
    }

    pub(crate) fn was_asked(&self) -> bool {
        *self.0.borrow()
    }

    /// What `work` comes to, or `None` if the user asks to stop first.
    pub(crate) async fn unless_asked<T>(&self, work: impl IntoFuture<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            () = self.clone().asked() => None,
            done = work => Some(done),
        }
    }

    pub(crate) async fn asked(mut self) {
        // The sender lives as long as the runtime.
        let _ = self.0.wait_for(|&asked| asked).await;
    }
}

#[cfg(unix)]
struct Signals([tokio::signal::unix::Signal; 2]);

#[cfg(unix)]
impl Signals {
    fn new() -> io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self([signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?]))
    }

    async fn next(&mut self) {
        let [interrupt, terminate] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    }
}

#[cfg(windows)]
struct Signals(tokio::signal::windows::CtrlC);

#[cfg(windows)]
impl Signals {
    fn new() -> io::Result<Self> {
        tokio::signal::windows::ctrl_c().map(Self)
    }

    async fn next(&mut self) {
        self.0.recv().await;
    }
}
