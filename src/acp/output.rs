//! Standard output. It has a thread of its own, so an editor that is slow to read holds nothing up.

use std::{
    io::{self, Write},
    sync::mpsc,
    thread::{self, JoinHandle},
};

use futures::Sink;
use tokio::sync::watch;

/// With more than this unwritten, the editor is not keeping up.
const FULL: usize = 64 << 10;

/// How many bytes wait for the editor to read them.
#[derive(Clone)]
pub struct Backlog(watch::Receiver<usize>);

impl Backlog {
    pub fn is_full(&self) -> bool {
        *self.0.borrow() > FULL
    }

    pub async fn has_room(&mut self) {
        // It fails once there is no output left to wait for.
        let _ = self.0.wait_for(|&bytes| bytes <= FULL).await;
    }
}

pub struct Output {
    lines: mpsc::Sender<String>,
    unwritten: watch::Sender<usize>,
}

impl Output {
    /// The thread ends when the output has been dropped and all of it is written.
    pub fn start() -> io::Result<(Self, JoinHandle<io::Result<()>>)> {
        let (lines, waiting) = mpsc::channel();
        let output = Self { lines, unwritten: watch::Sender::new(0) };
        let unwritten = output.unwritten.clone();
        let writer = thread::Builder::new().name("output".into()).spawn(move || write(&waiting, &unwritten))?;
        Ok((output, writer))
    }

    pub fn backlog(&self) -> Backlog {
        Backlog(self.unwritten.subscribe())
    }

    pub fn into_sink(self) -> impl Sink<String, Error = io::Error> + Send {
        futures::sink::unfold(self, async |output: Self, line: String| {
            let line = line + "\n";
            output.unwritten.send_modify(|bytes| *bytes += line.len());
            output.lines.send(line).map_err(|_| io::Error::other("standard output cannot be written"))?;
            Ok(output)
        })
    }
}

fn write(waiting: &mpsc::Receiver<String>, unwritten: &watch::Sender<usize>) -> io::Result<()> {
    while let Ok(mut lines) = waiting.recv() {
        lines.extend(waiting.try_iter());
        match io::stdout().write_all(lines.as_bytes()) {
            // An editor that has closed its end is about to hang up, which is no failure.
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => return Err(error),
            _ => unwritten.send_modify(|bytes| *bytes -= lines.len()),
        }
    }
    Ok(())
}
