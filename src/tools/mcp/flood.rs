//! Stops reading a local server whose line has no end.
//!
//! rmcp drops a message that is past its limit, but fails the call only once the line is over.

use std::{
    io,
    pin::Pin,
    task::{Context, Poll, ready},
};

use rmcp::transport::async_rw::DEFAULT_MAX_LINE_LENGTH;
use tokio::{
    io::{AsyncRead, ReadBuf},
    process::ChildStdout,
};
use tokio_util::sync::CancellationToken;

/// Up to here a line is read to its end, so that one large result does not cost a server its state.
const MAX_LINE_BYTES: usize = 4 * DEFAULT_MAX_LINE_LENGTH;

pub(super) struct FloodGate {
    output: ChildStdout,
    line_bytes: usize,
    flooded: CancellationToken,
}

impl FloodGate {
    /// `flooded` fires when the gate shuts.
    pub fn new(output: ChildStdout, flooded: CancellationToken) -> Self {
        Self { output, line_bytes: 0, flooded }
    }
}

impl AsyncRead for FloodGate {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        if self.line_bytes > MAX_LINE_BYTES {
            self.flooded.cancel();
            return Poll::Ready(Err(io::ErrorKind::FileTooLarge.into()));
        }
        let start = buffer.filled().len();
        ready!(Pin::new(&mut self.output).poll_read(context, buffer))?;
        let read = &buffer.filled()[start..];
        self.line_bytes = memchr::memrchr(b'\n', read).map_or(self.line_bytes + read.len(), |end| read.len() - end - 1);
        Poll::Ready(Ok(()))
    }
}
