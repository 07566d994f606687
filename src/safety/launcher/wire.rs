//! What planwright and a keeper say to each other: JSON after its length, with descriptors attached.

use std::{
    ffi::OsString,
    io::{self, IoSlice, IoSliceMut, Read, Write},
    mem::MaybeUninit,
    os::{
        fd::{BorrowedFd, OwnedFd},
        unix::net::UnixStream,
    },
};

use rustix::{
    io::{FdFlags, fcntl_setfd, retry_on_intr},
    net::{
        RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags,
        recvmsg, sendmsg,
    },
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::safety::sandbox::{Profile, Report};

#[derive(Serialize, Deserialize)]
pub enum Order {
    /// Comes with the command's input, output and error descriptors.
    Run(Box<Job>),
    /// Ends the running command, if there is one. With `grace` it first gets a moment to tidy up.
    Stop { grace: bool },
    /// Ends the running command and the keeper. A socket that closes without this means that planwright is gone.
    Retire,
}

#[derive(Serialize, Deserialize)]
pub struct Job {
    pub program: OsString,
    /// The first is the program's name.
    pub arguments: Vec<OsString>,
    pub folder: OsString,
    /// Added to the keeper's own.
    pub variables: Vec<(OsString, OsString)>,
    /// The private temp folder, for the keeper to remove if planwright is killed.
    pub temp: Option<OsString>,
    pub profile: Option<Profile>,
}

/// The one answer to [`Order::Run`], sent when the command's whole tree is gone.
#[derive(Serialize, Deserialize)]
pub struct Ended {
    /// The status as `waitpid` gives it, or why the command did not start.
    pub status: Result<i32, String>,
    /// Some of its processes were still running when it exited.
    pub strays: bool,
    pub report: Report,
}

pub fn send(mut socket: &UnixStream, message: &impl Serialize, descriptors: &[BorrowedFd<'_>]) -> io::Result<()> {
    let mut bytes = vec![0; 4];
    serde_json::to_writer(&mut bytes, message)?;
    let length = u32::try_from(bytes.len() - 4).map_err(io::Error::other)?;
    bytes[..4].copy_from_slice(&length.to_ne_bytes());

    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(3))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    if !descriptors.is_empty() {
        control.push(SendAncillaryMessage::ScmRights(descriptors));
    }
    let sent = retry_on_intr(|| sendmsg(socket, &[IoSlice::new(&bytes)], &mut control, SendFlags::empty()))?;
    socket.write_all(&bytes[sent..])
}

/// Blocks until a whole message has come. A closed socket is an error.
pub fn receive<T: DeserializeOwned>(mut socket: &UnixStream) -> io::Result<(T, Vec<OwnedFd>)> {
    let mut length = [0; 4];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(3))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let got = retry_on_intr(|| recvmsg(socket, &mut [IoSliceMut::new(&mut length)], &mut control, RecvFlags::empty()))?;
    let mut descriptors = Vec::new();
    for message in control.drain() {
        if let RecvAncillaryMessage::ScmRights(received) = message {
            descriptors.extend(received);
        }
    }
    for descriptor in &descriptors {
        fcntl_setfd(descriptor, FdFlags::CLOEXEC)?;
    }
    socket.read_exact(&mut length[got.bytes..])?;
    let mut body = vec![0; u32::from_ne_bytes(length) as usize];
    socket.read_exact(&mut body)?;
    Ok((serde_json::from_slice(&body)?, descriptors))
}
