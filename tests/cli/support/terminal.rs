//! Runs a command on a pseudo-terminal, and reads its screen as an emulator would draw it.

use std::fs::File;
use std::io::{Read, Write};
use std::process::{Child, Command};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use rustix::fs::{Mode, OFlags};
use rustix::io::{FdFlags, fcntl_setfd};
use rustix::process::{Pid, Signal, kill_process};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::termios::{Winsize, tcsetwinsize};

const ROWS: u16 = 60;

pub(crate) struct Terminal {
    child: Child,
    keyboard: File,
    columns: u16,
    bytes: Arc<Mutex<Vec<u8>>>,
    reader: Option<JoinHandle<()>>,
}

impl Terminal {
    /// Both outputs go to the terminal, which is an xterm unless the command sets `TERM`.
    pub(crate) fn start(command: Command, columns: u16) -> Self {
        Self::open(command, columns, false)
    }

    /// Standard input is the terminal too.
    pub(crate) fn attended(command: Command) -> Self {
        Self::open(command, 100, true)
    }

    fn open(mut command: Command, columns: u16, is_attended: bool) -> Self {
        let master = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
        fcntl_setfd(&master, FdFlags::CLOEXEC).unwrap();
        grantpt(&master).and_then(|()| unlockpt(&master)).unwrap();
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let name = ptsname(&master, Vec::new()).unwrap();
        let slave = rustix::fs::open(name, flags, Mode::empty()).unwrap();
        let size = Winsize { ws_row: ROWS, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 };
        tcsetwinsize(&slave, size).unwrap();
        if command.get_envs().all(|(name, _)| name != "TERM") {
            command.env("TERM", "xterm-256color");
        }
        if is_attended {
            command.stdin(slave.try_clone().unwrap());
        }
        let child = command.stdout(slave.try_clone().unwrap()).stderr(slave).spawn().unwrap();

        let bytes = Arc::<Mutex<Vec<u8>>>::default();
        let (sink, mut master) = (bytes.clone(), File::from(master));
        let keyboard = master.try_clone().unwrap();
        let reader = thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(length @ 1..) = master.read(&mut buffer) {
                sink.lock().unwrap().extend(&buffer[..length]);
            }
        });
        Self { child, keyboard, columns, bytes, reader: Some(reader) }
    }

    /// Everything that was written, escapes included.
    pub(crate) fn raw(&self) -> String {
        String::from_utf8_lossy(&self.bytes.lock().unwrap()).into_owned()
    }

    pub(crate) fn screen(&self) -> String {
        let mut emulator = vt100::Parser::new(ROWS, self.columns, 0);
        emulator.process(&self.bytes.lock().unwrap());
        emulator.screen().rows(0, self.columns).collect::<Vec<_>>().join("\n").trim().to_owned()
    }

    /// The screen, once it shows `text`.
    #[track_caller]
    pub(crate) fn showing(&self, text: &str) -> String {
        let mut screen = String::new();
        super::eventually(text, || {
            screen = self.screen();
            screen.contains(text)
        });
        screen
    }

    pub(crate) fn press(&self, keys: &str) {
        (&self.keyboard).write_all(keys.as_bytes()).unwrap();
    }

    /// Types `keys` once the screen shows `cue`, and the cursor waits at a prompt after it.
    #[track_caller]
    pub(crate) fn answer(&self, cue: &str, keys: &str) {
        super::eventually(cue, || {
            let screen = self.screen();
            screen.contains(cue) && (screen.ends_with("waiting:") || screen.ends_with('>'))
        });
        self.press(keys);
    }

    pub(crate) fn interrupt(&self) {
        kill_process(Pid::from_child(&self.child), Signal::INT).unwrap();
    }

    #[track_caller]
    pub(crate) fn exits(mut self, code: i32) -> Self {
        super::eventually("the command to end", || self.child.try_wait().unwrap().is_some());
        let status = self.child.wait().unwrap();
        self.reader.take().unwrap().join().unwrap();
        assert_eq!(status.code(), Some(code), "{}", self.screen());
        self
    }
}

/// A test that fails must not leave a stalled run behind.
impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill();
    }
}
