//! Connects the screen to the terminal and to the engine.
//!
//! A key is drawn at once. Events are drawn at most once a frame, and between frames they are left in their channel,
//! so a fast stream costs a wake-up for each frame and not for each token. With nothing going on, no timer runs.

use std::{
    io,
    time::{Duration, Instant},
};

use tokio::{
    signal::unix::{Signal, SignalKind, signal},
    sync::mpsc::error::TryRecvError,
};

use super::{
    App,
    external::{self, Program},
    model::Request,
    screen::window_title,
    terminal::{Keyboard, Terminal},
};
use crate::protocol::{Event, EventKind, Link, Outcome};

/// No text waits longer than this to be shown.
const FRAME: Duration = Duration::from_millis(14);
/// In a flood of events, keys are looked at this often.
const EVENTS_AT_ONCE: usize = 2_000;

pub enum End {
    Quit,
    /// The terminal has gone, as when its window is closed.
    HungUp,
    /// By another program.
    Killed,
    /// The engine ended by itself, with this last error.
    EngineGone(Option<(String, Outcome)>),
}

struct Signals {
    resized: Signal,
    continued: Signal,
    interrupt: Signal,
    terminate: Signal,
    hangup: Signal,
}

pub struct EventLoop<'a> {
    app: &'a mut App,
    link: &'a mut Link,
    terminal: Terminal,
    keyboard: Keyboard,
    signals: Signals,
    /// Another program has had the terminal since the last key.
    lent: bool,
    last_error: Option<(String, Outcome)>,
}

impl<'a> EventLoop<'a> {
    pub fn new(app: &'a mut App, link: &'a mut Link) -> io::Result<Self> {
        // The handlers come first, so that no signal finds the terminal taken and nobody to give it back.
        let signals = Signals {
            resized: signal(SignalKind::window_change())?,
            continued: signal(SignalKind::from_raw(libc::SIGCONT))?,
            interrupt: signal(SignalKind::interrupt())?,
            terminate: signal(SignalKind::terminate())?,
            hangup: signal(SignalKind::hangup())?,
        };
        Ok(Self {
            app,
            link,
            terminal: Terminal::open()?,
            keyboard: Keyboard::new()?,
            signals,
            lent: false,
            last_error: None,
        })
    }

    pub async fn run(mut self) -> io::Result<End> {
        let (redraw, work_ended) = (self.app.redraw.clone(), self.link.work_ended.clone());
        // Until then, events wait in their channel.
        let mut resting: Option<Instant> = None;
        let mut changed = true;
        loop {
            if let Some(end) = self.serve_requests()? {
                return Ok(end);
            }
            if changed {
                self.draw()?;
            }
            let alarm = self.app.tick();
            changed = true;
            tokio::select! {
                biased;
                _ = self.signals.terminate.recv() => return Ok(End::Killed),
                _ = self.signals.hangup.recv() => return Ok(End::HungUp),
                // Ctrl+C in an editor or a pager reaches this process too, and was not meant for it.
                _ = self.signals.interrupt.recv() => if !self.lent { return Ok(End::Killed) },
                inputs = self.keyboard.read() => {
                    let Some(inputs) = inputs else { return Ok(End::HungUp) };
                    self.lent = false;
                    // A long paste takes many reads, and only the last gives anything.
                    changed = !inputs.is_empty();
                    inputs.into_iter().for_each(|input| self.app.input(input));
                }
                _ = self.signals.resized.recv() => self.app.repaint(),
                // It was stopped from outside, and the shell has put its own modes back.
                _ = self.signals.continued.recv() => if !self.lent {
                    self.terminal.lend(|| ())?;
                    self.app.repaint();
                },
                () = work_ended.notified(), if resting.is_some() => (resting, changed) = (Some(Instant::now()), false),
                () = at(resting) => {
                    let Some(count) = self.drain_events() else { return Ok(End::EngineGone(self.last_error)) };
                    changed = count > 0;
                    resting = changed.then(|| Instant::now() + if count < EVENTS_AT_ONCE { FRAME } else { Duration::ZERO });
                }
                event = self.link.events.recv(), if resting.is_none() => {
                    if event.and_then(|event| { self.take_in(&event); self.drain_events() }).is_none() {
                        return Ok(End::EngineGone(self.last_error));
                    }
                    resting = Some(Instant::now() + FRAME);
                }
                () = redraw.notified(), if resting.is_none() => resting = Some(Instant::now() + FRAME),
                () = at(alarm) => {}
            }
        }
    }

    fn draw(&mut self) -> io::Result<()> {
        let (title, mouse) = (window_title(&self.app.model), self.app.model.settings.ui.mouse);
        let area = self.terminal.area();
        self.terminal.show(self.app.frame(area), &title, mouse)
    }

    fn take_in(&mut self, event: &Event) {
        self.last_error = match &event.kind {
            EventKind::Error { message, outcome, .. } => Some((message.clone(), *outcome)),
            _ => None,
        };
        self.app.event(event);
    }

    /// Takes in the events that are waiting, and says how many. None once the engine has ended.
    fn drain_events(&mut self) -> Option<usize> {
        for count in 0..EVENTS_AT_ONCE {
            match self.link.events.try_recv() {
                Ok(event) => self.take_in(&event),
                Err(TryRecvError::Empty) => return Some(count),
                Err(TryRecvError::Disconnected) => return None,
            }
        }
        Some(EVENTS_AT_ONCE)
    }

    fn serve_requests(&mut self) -> io::Result<Option<End>> {
        loop {
            let requests = self.app.take_requests();
            if requests.is_empty() {
                return Ok(None);
            }
            for request in requests {
                match request {
                    // If the engine has gone, its events say so.
                    Request::Send(command) => _ = self.link.commands.send(command),
                    Request::Copy(text) => self.terminal.copy(&text)?,
                    Request::AskBackground => self.terminal.ask_background()?,
                    Request::Ring => self.terminal.ring()?,
                    Request::Repaint => self.app.repaint(),
                    Request::Suspend => {
                        self.terminal.suspend()?;
                        self.app.repaint();
                        self.lent = true;
                    }
                    Request::Edit(what, text) => {
                        let result = self.hand_over(Program::Editor(what), &text)?;
                        self.app.edited(what, &text, result);
                    }
                    Request::Page(text) => {
                        if let Err(problem) = self.hand_over(Program::Pager, &text)? {
                            self.app.model.flash(problem);
                        }
                    }
                    Request::Quit => return Ok(Some(End::Quit)),
                }
            }
        }
    }

    fn hand_over(&mut self, program: Program, text: &str) -> io::Result<Result<String, String>> {
        let result = self.terminal.lend(|| external::show(program, text, &self.app.model))?;
        self.app.repaint();
        self.lent = true;
        Ok(result)
    }
}

async fn at(time: Option<Instant>) {
    match time {
        Some(time) => tokio::time::sleep_until(time.into()).await,
        None => std::future::pending().await,
    }
}
