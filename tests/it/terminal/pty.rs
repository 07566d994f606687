//! The real program in a real pseudo-terminal.

use std::{
    io::{Read, Write},
    num::NonZeroU16,
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::{Mutex, MutexGuard};
use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};
use rustix::process::{Pid, Signal, kill_process};

use super::emulator::{self, ENTER, Emulator, emulator};
use crate::support::{PATIENCE, Project};

pub struct Pty {
    child: Box<dyn Child + Send + Sync>,
    master: Box<dyn MasterPty + Send>,
    keyboard: Box<dyn Write + Send>,
    emulator: Arc<Mutex<Emulator>>,
    output: Arc<Mutex<Vec<u8>>>,
}

impl Pty {
    /// Opens the screen at 80 by 24, and waits for its session.
    pub fn open(project: &Project, arguments: &[&str], variables: &[(&str, &str)]) -> Self {
        let model = project.model_arguments();
        let words =
            [Project::BINARY].into_iter().chain(model.iter().map(String::as_str)).chain(arguments.iter().copied());
        let pty = Self::run(project, &words.collect::<Vec<_>>(), variables);
        pty.shows("scripted");
        pty
    }

    pub fn run(project: &Project, words: &[&str], variables: &[(&str, &str)]) -> Self {
        let mut command = CommandBuilder::new(words[0]);
        command.args(&words[1..]);
        command.cwd(&project.root);
        command.env_clear();
        project.environment().into_iter().for_each(|(name, value)| command.env(name, value));
        [("TERM", "xterm-256color")].iter().chain(variables).for_each(|(name, value)| command.env(name, value));
        let pair = native_pty_system().openpty(PtySize { cols: 80, rows: 24, ..PtySize::default() }).unwrap();
        let (child, mut reader) = (pair.slave.spawn_command(command).unwrap(), pair.master.try_clone_reader().unwrap());
        let (emulator, output) = (Arc::new(Mutex::new(emulator(80, 24))), Arc::<Mutex<Vec<u8>>>::default());
        let (screen, record) = (emulator.clone(), output.clone());
        std::thread::spawn(move || {
            let mut bytes = vec![0; 1 << 16];
            while let Ok(count @ 1..) = reader.read(&mut bytes) {
                record.lock().extend(&bytes[..count]);
                screen.lock().process(&bytes[..count]);
            }
        });
        Self { child, keyboard: pair.master.take_writer().unwrap(), master: pair.master, emulator, output }
    }

    pub fn press(&mut self, keys: &str) -> &mut Self {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    pub fn say(&mut self, text: &str) -> &mut Self {
        self.press(text).press(ENTER)
    }

    /// Presses a key until it has its effect: what has only just appeared does not listen yet.
    #[track_caller]
    pub fn insist(&mut self, key: &str, while_showing: &str) {
        self.shows(while_showing);
        let deadline = Instant::now() + PATIENCE;
        while self.screen().contains(while_showing) {
            assert!(Instant::now() < deadline, "{key:?} did nothing:\n{}", self.screen());
            self.press(key).holds_within(Duration::from_millis(400), |pty| !pty.screen().contains(while_showing));
        }
    }

    pub fn terminal(&self) -> MutexGuard<'_, Emulator> {
        self.emulator.lock()
    }

    pub fn screen(&self) -> String {
        emulator::text(&self.terminal())
    }

    /// All that the program has written.
    pub fn output(&self) -> String {
        String::from_utf8_lossy(&self.output.lock()).into()
    }

    fn holds_within(&self, time: Duration, holds: impl Fn(&Self) -> bool) -> bool {
        let deadline = Instant::now() + time;
        while !holds(self) {
            if Instant::now() > deadline {
                return false;
            }
            std::thread::sleep(Duration::from_millis(5));
        }
        true
    }

    #[track_caller]
    pub fn wait(&self, what: &str, holds: impl Fn(&Self) -> bool) -> &Self {
        assert!(self.holds_within(PATIENCE, holds), "waited in vain for {what}:\n{}", self.screen());
        self
    }

    #[track_caller]
    pub fn shows(&self, text: &str) -> &Self {
        self.wait(text, |pty| pty.screen().contains(text))
    }

    #[track_caller]
    pub fn loses(&self, text: &str) -> &Self {
        self.wait(&format!("{text} to go"), |pty| !pty.screen().contains(text))
    }

    pub fn resize(&mut self, columns: u16, rows: u16) -> &mut Self {
        self.terminal().set_size(NonZeroU16::new(rows).unwrap(), NonZeroU16::new(columns).unwrap());
        self.master.resize(PtySize { cols: columns, rows, ..PtySize::default() }).unwrap();
        self
    }

    pub fn id(&self) -> u32 {
        self.child.process_id().unwrap()
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_raw(self.id() as i32).unwrap(), signal).unwrap();
    }

    pub fn exit_code(&mut self) -> u32 {
        let mut status = None;
        crate::support::wait_until("the program exits", || {
            status = self.child.try_wait().unwrap();
            status.is_some()
        });
        status.unwrap().exit_code()
    }

    /// Waits until the terminal is as a shell expects it.
    #[track_caller]
    pub fn is_restored(&self) {
        self.wait("the terminal to be restored", |pty| {
            let modes = pty.master.get_termios().unwrap().local_flags.bits();
            let (terminal, cooked) = (pty.terminal(), libc::ECHO | libc::ICANON | libc::ISIG);
            let screen = terminal.screen();
            let mouse = screen.mouse_protocol_mode() != vt100::MouseProtocolMode::None;
            modes & cooked == cooked
                && !(screen.alternate_screen() || screen.hide_cursor() || screen.bracketed_paste() || mouse)
        });
    }
}

impl Drop for Pty {
    fn drop(&mut self) {
        if self.child.try_wait().is_ok_and(|status| status.is_none()) {
            let _ = self.child.kill();
            let _ = self.child.wait();
        }
    }
}
