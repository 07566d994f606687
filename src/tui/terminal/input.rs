//! Reads keys, pastes, the mouse and the terminal's answers.
//!
//! The bytes are read on the thread that draws, so a key is echoed with no hand-over between threads. They are parsed
//! by termina, because crossterm would take the terminal's answer about its background for typed text.

use std::{io, os::fd::AsFd};

use ratatui::layout::Position;
use ratatui_textarea::Key as Code;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use termina::{
    Event, Parser,
    escape::osc::{ColorOrQuery, Osc},
    event::{KeyCode, KeyEvent, KeyEventKind, Modifiers, MouseButton, MouseEventKind},
};
use tokio::net::unix::pipe::Receiver;

use crate::tui::commands::Key;

/// Terminals send a pasted line end as they send Enter or Ctrl+J, some even in their extended encoding of those keys.
/// The replacements are made in this order.
const LINE_ENDS: &[(&str, &str)] = &[
    ("\x1b[13u", "\r"),
    ("\x1b[13;1u", "\r"),
    ("\x1b[27;1;13~", "\r"),
    ("\x1b[106;5u", "\n"),
    ("\x1b[27;5;106~", "\n"),
    ("\r\n", "\n"),
    ("\r", "\n"),
];

#[derive(Debug, Clone, PartialEq)]
pub enum Input {
    Key(Key),
    Paste(String),
    /// Negative is up.
    Wheel(Position, isize),
    Click(Position),
    /// The terminal said what its background is.
    Background {
        light: bool,
    },
}

#[derive(Default)]
pub struct Decoder(Parser);

impl Decoder {
    /// `more` says that more bytes are waiting, so that an Esc at the end may be the start of a sequence.
    pub fn decode(&mut self, bytes: &[u8], more: bool) -> Vec<Input> {
        self.0.parse(bytes, more);
        std::iter::from_fn(|| self.0.pop()).filter_map(input).collect()
    }
}

fn input(event: Event) -> Option<Input> {
    match event {
        Event::Key(event) => key(event).map(Input::Key),
        Event::Paste(text) => {
            Some(Input::Paste(LINE_ENDS.iter().fold(text, |text, (sent, meant)| text.replace(sent, meant))))
        }
        Event::Mouse(mouse) => {
            let at = Position::new(mouse.column, mouse.row);
            match mouse.kind {
                MouseEventKind::ScrollUp => Some(Input::Wheel(at, -3)),
                MouseEventKind::ScrollDown => Some(Input::Wheel(at, 3)),
                MouseEventKind::Down(MouseButton::Left) => Some(Input::Click(at)),
                _ => None,
            }
        }
        Event::Osc(Osc::ChangeDynamicColors(_, colours)) => {
            let ColorOrQuery::Color(colour) = colours.first()? else { return None };
            let luma = 0.299 * f32::from(colour.red) + 0.587 * f32::from(colour.green) + 0.114 * f32::from(colour.blue);
            Some(Input::Background { light: luma > 127.0 })
        }
        _ => None,
    }
}

fn key(event: KeyEvent) -> Option<Key> {
    let held = |modifier| event.modifiers.contains(modifier);
    if event.kind == KeyEventKind::Release || held(Modifiers::SUPER) {
        return None;
    }
    let code = match event.code {
        KeyCode::Char(character) => Code::Char(character),
        KeyCode::Function(number) => Code::F(number),
        KeyCode::Tab | KeyCode::BackTab => Code::Tab,
        KeyCode::Enter => Code::Enter,
        KeyCode::Backspace => Code::Backspace,
        KeyCode::Delete => Code::Delete,
        KeyCode::Escape => Code::Esc,
        KeyCode::Left => Code::Left,
        KeyCode::Right => Code::Right,
        KeyCode::Up => Code::Up,
        KeyCode::Down => Code::Down,
        KeyCode::Home => Code::Home,
        KeyCode::End => Code::End,
        KeyCode::PageUp => Code::PageUp,
        KeyCode::PageDown => Code::PageDown,
        _ => return None,
    };
    // A character says by itself whether Shift was held.
    let shift = held(Modifiers::SHIFT) && !matches!(code, Code::Char(_));
    Some(Key { code, ctrl: held(Modifiers::CONTROL), alt: held(Modifiers::ALT), shift })
}

pub struct Keyboard {
    stdin: Receiver,
    decoder: Decoder,
}

impl Keyboard {
    pub fn new() -> io::Result<Self> {
        // It is no pipe, but this is tokio's safe way to wait for any descriptor.
        let stdin = Receiver::from_owned_fd_unchecked(io::stdin().as_fd().try_clone_to_owned()?)?;
        Ok(Self { stdin, decoder: Decoder::default() })
    }

    /// What has arrived, or none once the terminal is gone. Nothing is lost if the future is dropped.
    pub async fn read(&mut self) -> Option<Vec<Input>> {
        loop {
            self.stdin.readable().await.ok()?;
            let mut bytes = [0; 4096];
            // Standard input stays blocking, since the shell and standard output share that flag.
            let read = || match is_waiting() {
                true => Ok(rustix::io::retry_on_intr(|| rustix::io::read(&self.stdin, &mut bytes))?),
                false => Err(io::ErrorKind::WouldBlock.into()),
            };
            match self.stdin.try_io(read) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                Ok(0) | Err(_) => return None,
                Ok(count) => return Some(self.decoder.decode(&bytes[..count], is_waiting())),
            }
        }
    }
}

fn is_waiting() -> bool {
    poll(&mut [PollFd::new(&io::stdin(), PollFlags::IN)], Some(&Timespec::default())).is_ok_and(|ready| ready > 0)
}
