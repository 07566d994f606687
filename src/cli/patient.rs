//! A standard stream that waits, even if the program on its other end has made it non-blocking, as Node does.

use std::{
    io::{self, Read, Write},
    os::fd::AsFd,
};

use rustix::{
    event::{PollFd, PollFlags, poll},
    io::Errno,
};

/// It keeps no buffer.
pub struct Patient<S>(pub S);

impl<S: AsFd> Patient<S> {
    fn when(&self, ready: PollFlags, mut attempt: impl FnMut(&S) -> rustix::io::Result<usize>) -> io::Result<usize> {
        loop {
            match attempt(&self.0) {
                Err(Errno::AGAIN) => poll(&mut [PollFd::new(&self.0, ready)], None)?,
                done => return Ok(done?),
            };
        }
    }
}

impl<S: AsFd> Read for Patient<S> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.when(PollFlags::IN, |stream| rustix::io::read(stream, &mut *buffer))
    }
}

impl<S: AsFd> Write for Patient<S> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.when(PollFlags::OUT, |stream| rustix::io::write(stream, bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
