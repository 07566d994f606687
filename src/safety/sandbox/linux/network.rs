//! The broker's rules for sockets: loopback and the command's own Unix sockets, unless the network was granted.

use std::{
    ffi::{OsStr, c_int},
    net::{IpAddr, SocketAddr},
    os::{
        fd::{AsRawFd, OwnedFd},
        unix::ffi::OsStrExt,
    },
    path::{Path, PathBuf},
};

use rustix::{
    io::Errno,
    net::{self, AddressFamily, SocketAddrUnix, SocketFlags, SocketType},
};

use super::{
    broker::Command,
    caller::{Answer, Caller},
    checked,
    seccomp::SOCKET_TYPE,
};
use crate::safety::sandbox::{Refusal, profile::Network};

const MAX_ADDRESS: usize = size_of::<libc::sockaddr_storage>();
const MAX_SERVERS: usize = 4096;

#[derive(PartialEq)]
pub enum Address {
    Internet(SocketAddr),
    Path(PathBuf),
    Abstract(Vec<u8>),
    /// Netlink, or the empty address that disconnects.
    Other,
}

impl Address {
    fn parse(bytes: &[u8]) -> Result<Self, Errno> {
        fn at<const N: usize>(bytes: &[u8], offset: usize) -> Result<[u8; N], Errno> {
            bytes.get(offset..).and_then(<[u8]>::first_chunk).copied().ok_or(Errno::INVAL)
        }
        let internet = |ip: IpAddr| Ok(Self::Internet((ip.to_canonical(), u16::from_be_bytes(at(bytes, 2)?)).into()));
        match (c_int::from(u16::from_ne_bytes(at(bytes, 0)?)), &bytes[2..]) {
            (libc::AF_INET, _) => internet(at::<4>(bytes, 4)?.into()),
            (libc::AF_INET6, _) => internet(at::<16>(bytes, 8)?.into()),
            (libc::AF_UNIX, []) => Err(Errno::INVAL),
            (libc::AF_UNIX, [0, name @ ..]) => Ok(Self::Abstract(name.to_vec())),
            (libc::AF_UNIX, name) => {
                let end = memchr::memchr(0, name).unwrap_or(name.len());
                Ok(Self::Path(OsStr::from_bytes(&name[..end]).into()))
            }
            _ => Ok(Self::Other),
        }
    }

    /// Whether a connection to `target` reaches the server that listens here.
    fn serves(&self, target: &SocketAddr) -> bool {
        let Self::Internet(own) = self else { return false };
        own.port() == target.port()
            && (own.ip() == target.ip() || own.ip().is_unspecified() || target.ip().is_unspecified())
    }
}

pub fn socket(caller: &Caller, command: &Command) -> Result<Answer, Errno> {
    let [family, kind, protocol, ..] = caller.arguments.map(|argument| argument as c_int);
    let flags = SocketFlags::from_bits_truncate(kind as u32) & (SocketFlags::NONBLOCK | SocketFlags::CLOEXEC);
    match (family, kind & SOCKET_TYPE as c_int, protocol) {
        // Where the broker cannot connect on the caller's behalf, it cannot keep a Unix socket to any one path.
        (libc::AF_UNIX, libc::SOCK_STREAM | libc::SOCK_SEQPACKET, _) if Caller::can_borrow() => Ok(Answer::Proceed),
        (libc::AF_INET | libc::AF_INET6, libc::SOCK_STREAM, 0 | libc::IPPROTO_TCP)
            if command.profile.network != Network::Closed =>
        {
            let family = AddressFamily::from_raw(family as u16);
            let descriptor = net::socket_with(family, SocketType::STREAM, flags | SocketFlags::CLOEXEC, None)?;
            keep_to_loopback(&descriptor)?;
            Ok(Answer::Descriptor { descriptor, close_on_exec: flags.contains(SocketFlags::CLOEXEC) })
        }
        // A datagram needs no `connect`, and can choose its own interface.
        (libc::AF_INET | libc::AF_INET6, ..) => Err(command.refuse(Refusal::Network, Errno::ACCESS)),
        _ => Err(Errno::ACCESS),
    }
}

/// With this, a server on every address is still out of the network's reach. Undoing it needs `CAP_NET_RAW`.
fn keep_to_loopback(socket: &OwnedFd) -> Result<(), Errno> {
    let name = c"lo".to_bytes_with_nul();
    // SAFETY: the name outlives the call, which is told its length.
    let result = unsafe {
        libc::setsockopt(
            socket.as_raw_fd(),
            libc::SOL_SOCKET,
            libc::SO_BINDTODEVICE,
            name.as_ptr().cast(),
            name.len() as u32,
        )
    };
    checked(result).map(drop)
}

/// Notes the address, so that the command may connect to it.
pub fn listen(caller: &Caller, command: &Command) -> Result<Answer, Errno> {
    if !Caller::can_borrow() {
        return Ok(Answer::Proceed);
    }
    let socket = caller.borrow(caller.arguments[0] as c_int)?;
    net::listen(&socket, caller.arguments[1] as c_int)?;
    let (mut bytes, mut length) = ([0; MAX_ADDRESS], MAX_ADDRESS as libc::socklen_t);
    // SAFETY: the kernel writes at most `length` bytes.
    checked(unsafe { libc::getsockname(socket.as_raw_fd(), bytes.as_mut_ptr().cast(), &raw mut length) })?;
    let mut servers = command.servers.lock();
    if servers.len() == MAX_SERVERS {
        servers.remove(0);
    }
    servers.extend(bytes.get(..length as usize).and_then(|bytes| Address::parse(bytes).ok()));
    Ok(Answer::Done)
}

pub fn connect(caller: &Caller, command: &Command) -> Result<Answer, Errno> {
    let [descriptor, address, length, ..] = caller.arguments;
    let mut bytes = [0; MAX_ADDRESS];
    let bytes = bytes.get_mut(..length as u32 as usize).ok_or(Errno::INVAL)?;
    caller.read(address, bytes)?;
    match Address::parse(bytes)? {
        Address::Path(path) => return connect_to_path(caller, command, &path),
        Address::Internet(target) if !may_reach(command, &target) => {
            return Err(command.refuse(Refusal::Connection(target.to_string()), Errno::ACCESS));
        }
        name @ Address::Abstract(_) if !command.servers.lock().contains(&name) => return Err(Errno::ACCESS),
        _ => {}
    }
    if !Caller::can_borrow() {
        // The command then has no Unix sockets, and the others reach no further whatever address it swaps in.
        return Ok(Answer::Proceed);
    }
    let socket = caller.borrow(descriptor as c_int)?;
    // SAFETY: the address outlives the call, which is told its length.
    checked(unsafe { libc::connect(socket.as_raw_fd(), bytes.as_ptr().cast(), bytes.len() as u32) })
        .map(|_| Answer::Done)
}

fn may_reach(command: &Command, target: &SocketAddr) -> bool {
    let is_local = target.ip().is_loopback() || target.ip().is_unspecified();
    match command.profile.network {
        Network::Closed => false,
        Network::OwnServers => is_local && command.servers.lock().iter().any(|server| server.serves(target)),
        Network::Loopback => is_local,
        Network::Open => true,
    }
}

fn connect_to_path(caller: &Caller, command: &Command, path: &Path) -> Result<Answer, Errno> {
    let target = caller.find(libc::AT_FDCWD, path, true)?;
    let location = command.profile.as_real(&target.location()?);
    if !command.profile.can_connect(&location) {
        return Err(command.refuse(Refusal::UnixSocket(location), Errno::ACCESS));
    }
    let socket = caller.borrow(caller.arguments[0] as c_int)?;
    net::connect(socket, &SocketAddrUnix::new(target.link())?).map(|()| Answer::Done)
}
