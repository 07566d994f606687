//! Takes the terminal over, and gives it back as it was: on exit, on a panic, and for another program.

use std::{
    io::{self, IsTerminal},
    sync::atomic::{AtomicBool, Ordering},
    thread,
};

use crossterm::{Command, clipboard::CopyToClipboard, terminal};
use parking_lot::Mutex;
use ratatui::layout::Rect;
use rustix::process::{Signal, kill_current_process_group};

use crate::tui::look::text::printable;

/// Each mode that is set, and what unsets it.
const MODES: [(&str, &str); 5] = [
    // The window's title is saved.
    ("\x1b[22;0t", "\x1b[23;0t"),
    ("\x1b[?1049h", "\x1b[?1049l"),
    // No wrapping, so that a character of disputed width cannot spill into the next row.
    ("\x1b[?7l", "\x1b[?7h"),
    // Bracketed paste.
    ("\x1b[?2004h", "\x1b[?2004l"),
    // The kitty keyboard protocol, which tells Shift+Enter from Enter.
    ("\x1b[>1u", "\x1b[<u"),
];
/// Buttons and the wheel, but not movement, which would wake the program for nothing.
const MOUSE: (&str, &str) = ("\x1b[?1000h\x1b[?1006h", "\x1b[?1006l\x1b[?1000l");
const ASK_BACKGROUND: &str = "\x1b]11;?\x1b\\";

static TAKEN: AtomicBool = AtomicBool::new(false);
/// What other threads' panics said while nobody could have read it.
static PANICS: Mutex<Vec<String>> = Mutex::new(Vec::new());

pub struct Terminal {
    mouse: bool,
    title: String,
}

impl Terminal {
    pub fn open() -> io::Result<Self> {
        if !io::stdin().is_terminal() || !io::stdout().is_terminal() {
            return Err(io::Error::other("there is no terminal; give a prompt instead, as in: planwright \"PROMPT\""));
        }
        let (drawing, report) = (thread::current().id(), std::panic::take_hook());
        std::panic::set_hook(Box::new(move |panic| {
            if thread::current().id() != drawing && TAKEN.load(Ordering::Relaxed) {
                PANICS.lock().push(panic.to_string());
            } else {
                give_back();
                report(panic);
            }
        }));
        let mut terminal = Self { mouse: false, title: String::new() };
        terminal.take()?;
        Ok(terminal)
    }

    /// The answer, if there is one, arrives among the keys. Nothing waits for it.
    pub fn ask_background(&self) -> io::Result<()> {
        write(ASK_BACKGROUND)
    }

    fn take(&mut self) -> io::Result<()> {
        terminal::enable_raw_mode()?;
        TAKEN.store(true, Ordering::Relaxed);
        (self.mouse, self.title) = (false, String::new());
        write(&MODES.map(|(set, _)| set).concat())
    }

    /// Lets `other` use the terminal. The screen must be painted afresh after it.
    pub fn lend<T>(&mut self, other: impl FnOnce() -> T) -> io::Result<T> {
        give_back();
        let result = other();
        self.take().map(|()| result)
    }

    /// Stops, as Ctrl+Z stops any program, until the shell says to go on.
    pub fn suspend(&mut self) -> io::Result<()> {
        Ok(self.lend(|| kill_current_process_group(Signal::TSTP))??)
    }

    pub fn area(&self) -> Rect {
        // A serial line or a bare pseudo-terminal has no size.
        let size = rustix::termios::tcgetwinsize(io::stdout()).ok().filter(|size| size.ws_col > 0 && size.ws_row > 0);
        size.map_or(Rect::new(0, 0, 80, 24), |size| Rect::new(0, 0, size.ws_col, size.ws_row))
    }

    pub fn show(&mut self, frame: &str, title: &str, mouse: bool) -> io::Result<()> {
        write(frame)?;
        if std::mem::replace(&mut self.mouse, mouse) != mouse {
            write(if mouse { MOUSE.0 } else { MOUSE.1 })?;
        }
        if self.title != title {
            title.clone_into(&mut self.title);
            write(&format!("\x1b]2;{}\x07", printable(title).replace(['\n', '\t'], " ")))?;
        }
        Ok(())
    }

    pub fn ring(&self) -> io::Result<()> {
        write("\x07")
    }

    /// Sets the clipboard of the user's own machine, even over SSH.
    pub fn copy(&self, text: &str) -> io::Result<()> {
        let mut sequence = String::new();
        CopyToClipboard::to_clipboard_from(text).write_ansi(&mut sequence).map_err(io::Error::other)?;
        write(&sequence)?;
        // tmux takes the plain form with `set-clipboard on`, and the wrapped one with `allow-passthrough on`.
        if std::env::var_os("TMUX").is_some() {
            write(&format!("\x1bPtmux;{}\x1b\\", sequence.replace('\x1b', "\x1b\x1b")))?;
        }
        Ok(())
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        give_back();
        for panic in PANICS.lock().drain(..) {
            eprintln!("planwright {}", printable(&panic));
        }
    }
}

fn give_back() {
    if TAKEN.swap(false, Ordering::Relaxed) {
        let unset: String = MODES.iter().rev().map(|&(_, unset)| unset).collect();
        // These fail only if the terminal is gone, and then there is nothing to restore.
        let _ = write(&format!("\x1b[m\x1b[?25h{}{unset}", MOUSE.1));
        let _ = terminal::disable_raw_mode();
    }
}

/// Writes past the standard library's line buffer, so that a frame goes out in one piece.
fn write(text: &str) -> io::Result<()> {
    let mut rest = text.as_bytes();
    while !rest.is_empty() {
        rest = &rest[rustix::io::retry_on_intr(|| rustix::io::write(io::stdout(), rest))?..];
    }
    Ok(())
}
