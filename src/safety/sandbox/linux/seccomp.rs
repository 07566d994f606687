//! The system call filter: which calls are refused, and which go to the broker.
//!
//! The program is assembled here because seccompiler can neither notify nor give different calls different answers.

use std::os::fd::{FromRawFd, OwnedFd};

use libc::{c_int, c_long, sock_filter};
use rustix::io::Errno;

use super::{SIGNAL_ABI, abi, checked, metadata};
use crate::safety::sandbox::Filter;

/// `AUDIT_ARCH_*`. Both are little-endian, so an argument's low half comes first.
pub const ARCHITECTURE: Option<u32> = if cfg!(target_arch = "x86_64") {
    Some(0xC000_003E)
} else if cfg!(all(target_arch = "aarch64", target_endian = "little")) {
    Some(0xC000_00B7)
} else {
    None
};

// Calls that libc has no name for yet. From 424 on, all architectures share their numbers.
const SETXATTRAT: c_long = 463;
const REMOVEXATTRAT: c_long = 466;
const FILE_SETATTR: c_long = 469;
/// What a later call does is not known, so it does not exist. This also shuts out the x32 calls.
const LAST_KNOWN: u32 = 469;

/// Programs do without these when the kernel lacks them. io_uring would make calls that no filter sees.
const ABSENT: &[c_long] = &[
    libc::SYS_io_uring_setup,
    libc::SYS_io_uring_enter,
    libc::SYS_io_uring_register,
    libc::SYS_keyctl,
    libc::SYS_add_key,
    libc::SYS_request_key,
    libc::SYS_bpf,
];

/// Landlock does not cover attributes, and tools that copy them do without where a file system has none.
const UNSUPPORTED: &[c_long] = &[
    libc::SYS_setxattr,
    libc::SYS_lsetxattr,
    libc::SYS_fsetxattr,
    libc::SYS_removexattr,
    libc::SYS_lremovexattr,
    libc::SYS_fremovexattr,
    SETXATTRAT,
    REMOVEXATTRAT,
    FILE_SETATTR,
];

/// Debuggers and databases need these, but reading does not.
const BUILD_ONLY: &[c_long] = &[
    libc::SYS_ptrace,
    libc::SYS_process_vm_writev,
    libc::SYS_shmget,
    libc::SYS_shmat,
    libc::SYS_shmctl,
    libc::SYS_semget,
    libc::SYS_semop,
    libc::SYS_semtimedop,
    libc::SYS_semctl,
    libc::SYS_msgget,
    libc::SYS_msgsnd,
    libc::SYS_msgrcv,
    libc::SYS_msgctl,
    libc::SYS_mq_open,
    libc::SYS_mq_unlink,
];

/// Calls whose first argument is the process that they act on, or 0 for the caller.
pub const ON_PROCESS: &[c_long] = &[
    libc::SYS_prlimit64,
    libc::SYS_sched_setaffinity,
    libc::SYS_sched_setattr,
    libc::SYS_sched_setparam,
    libc::SYS_sched_setscheduler,
];
/// The same for signals, which matters only where Landlock does not confine them.
pub const SIGNALS: &[c_long] =
    &[libc::SYS_kill, libc::SYS_tkill, libc::SYS_tgkill, libc::SYS_rt_sigqueueinfo, libc::SYS_rt_tgsigqueueinfo];
/// Calls whose first argument says what the second is, with the value that means "a process".
pub const ON_KIND: &[(c_long, u32)] = &[(libc::SYS_setpriority, 0), (libc::SYS_ioprio_set, 1)];

/// File systems' own ioctls change files through descriptors that are open only for reading. These are the type bytes
/// of the generic and ext4 ones, the old version ones, XFS, Btrfs, F2FS, FAT and bcachefs.
const FILE_SYSTEM_IOCTLS: &[u8] = &[b'f', b'v', b'X', 0x94, 0xF5, b'r', 0xBC];
/// `FS_IOC_GETFLAGS`, `FS_IOC_GETVERSION`, `FS_IOC_FSGETXATTR`, `FS_IOC_FIEMAP`, `FICLONE` and `FICLONERANGE`.
const HARMLESS_IOCTLS: &[u32] = &[0x8008_6601, 0x8008_7601, 0x801C_581F, 0xC020_660B, 0x4004_9409, 0x4020_940D];
/// `TIOCSTI` and `TIOCLINUX`, which type on a terminal, and `FIOSETOWN` and `SIOCSPGRP`, which aim SIGIO.
const REFUSED_IOCTLS: &[u32] = &[0x5412, 0x541C, 0x8901, 0x8902];
const F_SETOWN_EX: u32 = 15;

/// A socket's type, without its flags.
pub const SOCKET_TYPE: u32 = 0xF;

const ALLOW: u32 = libc::SECCOMP_RET_ALLOW;
const BROKER: u32 = libc::SECCOMP_RET_USER_NOTIF;

const fn fail(errno: c_int) -> u32 {
    libc::SECCOMP_RET_ERRNO | errno as u32
}

/// Holds when the masked low half of an argument has this value.
#[derive(Clone, Copy)]
struct Is {
    argument: u32,
    mask: u32,
    value: u32,
}

fn is(argument: u32, value: u32) -> Is {
    Is { argument, mask: u32::MAX, value }
}

/// Rules in order; the first that matches decides.
struct Program(Vec<sock_filter>);

impl Program {
    fn new(filter: Filter, brokered: bool) -> Self {
        let mut program = Self(Vec::new());
        program.load(4);
        program.jump(libc::BPF_JEQ, ARCHITECTURE.unwrap_or(0), 1, 0);
        program.give(libc::SECCOMP_RET_KILL_PROCESS);
        program.load(0);
        program.jump(libc::BPF_JGT, LAST_KNOWN, 0, 1);
        program.give(fail(libc::ENOSYS));

        program.ioctls();
        program.sockets(filter, brokered);
        program.processes(if brokered { BROKER } else { fail(libc::EPERM) });
        program.each(ABSENT, fail(libc::ENOSYS));
        program.each(UNSUPPORTED, fail(libc::EOPNOTSUPP));
        if filter == Filter::ReadOnly {
            program.each(BUILD_ONLY, fail(libc::EPERM));
        }
        // Without a broker a build keeps these everywhere, since compilers need them.
        if brokered || filter == Filter::ReadOnly {
            let calls: Vec<_> = metadata::CALLS.iter().map(|call| call.number).collect();
            program.each(&calls, if brokered { BROKER } else { fail(libc::EPERM) });
        }
        program.give(ALLOW);
        program
    }

    fn ioctls(&mut self) {
        for request in HARMLESS_IOCTLS {
            self.rule(libc::SYS_ioctl, &[is(1, *request)], ALLOW);
        }
        for request in REFUSED_IOCTLS {
            self.rule(libc::SYS_ioctl, &[is(1, *request)], fail(libc::EPERM));
        }
        for kind in FILE_SYSTEM_IOCTLS {
            let of_kind = Is { argument: 1, mask: 0xFF00, value: u32::from(*kind) << 8 };
            self.rule(libc::SYS_ioctl, &[of_kind], fail(libc::ENOTTY));
        }
    }

    fn sockets(&mut self, filter: Filter, brokered: bool) {
        // A datagram pair could still send to any named socket.
        for kind in [libc::SOCK_STREAM, libc::SOCK_SEQPACKET] {
            let connected = Is { argument: 1, mask: SOCKET_TYPE, value: kind as u32 };
            self.rule(libc::SYS_socketpair, &[is(0, libc::AF_UNIX as u32), connected], ALLOW);
        }
        self.rule(libc::SYS_socketpair, &[], fail(libc::EACCES));
        // These list interfaces and sockets; changing any needs a capability.
        for protocol in [libc::NETLINK_ROUTE, libc::NETLINK_SOCK_DIAG] {
            self.rule(libc::SYS_socket, &[is(0, libc::AF_NETLINK as u32), is(2, protocol as u32)], ALLOW);
        }
        if filter == Filter::Networked {
            for family in [libc::AF_INET, libc::AF_INET6] {
                self.rule(libc::SYS_socket, &[is(0, family as u32)], ALLOW);
            }
        }
        // Sending with this flag connects, with no call to `connect`.
        let fast_open = libc::MSG_FASTOPEN as u32;
        for (call, argument) in [(libc::SYS_sendto, 3), (libc::SYS_sendmsg, 2), (libc::SYS_sendmmsg, 3)] {
            self.rule(call, &[Is { argument, mask: fast_open, value: fast_open }], fail(libc::EOPNOTSUPP));
        }
        if brokered {
            self.each(&[libc::SYS_socket, libc::SYS_connect, libc::SYS_listen], BROKER);
        } else {
            self.rule(libc::SYS_socket, &[], fail(libc::EACCES));
        }
    }

    /// `others` is the answer for a call that may be aimed at a process outside the sandbox.
    fn processes(&mut self, others: u32) {
        for call in ON_PROCESS {
            self.rule(*call, &[is(0, 0)], ALLOW);
            self.rule(*call, &[], others);
        }
        for (call, process) in ON_KIND {
            self.rule(*call, &[is(0, *process), is(1, 0)], ALLOW);
            self.rule(*call, &[], others);
        }
        // With no broker signals must stay open, for the keeper is under this filter too.
        if abi() < SIGNAL_ABI && others == BROKER {
            self.each(SIGNALS, BROKER);
            self.rule(libc::SYS_pidfd_send_signal, &[], fail(libc::ENOSYS));
            self.rule(libc::SYS_fcntl, &[is(1, libc::F_SETOWN as u32)], BROKER);
            self.rule(libc::SYS_fcntl, &[is(1, F_SETOWN_EX)], fail(libc::EPERM));
        }
    }

    fn each(&mut self, calls: &[c_long], answer: u32) {
        calls.iter().for_each(|call| self.rule(*call, &[], answer));
    }

    fn rule(&mut self, call: c_long, conditions: &[Is], answer: u32) {
        // A condition takes three instructions, and a miss skips those that are left and the answer.
        let to_end = |done: usize| (3 * (conditions.len() - done) + 1) as u8;
        self.load(0);
        self.jump(libc::BPF_JEQ, call as u32, 0, to_end(0));
        for (index, condition) in conditions.iter().enumerate() {
            self.load(16 + 8 * condition.argument);
            self.push(libc::BPF_ALU | libc::BPF_AND | libc::BPF_K, condition.mask, 0, 0);
            self.jump(libc::BPF_JEQ, condition.value, 0, to_end(index + 1));
        }
        self.give(answer);
    }

    /// Loads the word at this offset of `seccomp_data`.
    fn load(&mut self, offset: u32) {
        self.push(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, offset, 0, 0);
    }

    fn jump(&mut self, comparison: u32, value: u32, if_true: u8, if_false: u8) {
        self.push(libc::BPF_JMP | comparison | libc::BPF_K, value, if_true, if_false);
    }

    fn give(&mut self, answer: u32) {
        self.push(libc::BPF_RET | libc::BPF_K, answer, 0, 0);
    }

    fn push(&mut self, code: u32, k: u32, jt: u8, jf: u8) {
        self.0.push(sock_filter { code: code as u16, jt, jf, k });
    }

    fn install(mut self, flags: libc::c_ulong) -> Result<c_long, Errno> {
        rustix::thread::set_no_new_privs(true)?;
        let program = libc::sock_fprog { len: self.0.len() as u16, filter: self.0.as_mut_ptr() };
        // SAFETY: the program outlives the call, which copies it.
        checked(unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &raw const program) })
    }
}

/// Filters the calling thread and all that it starts, and gives the descriptor on which their calls reach the broker.
pub fn install_brokered(filter: Filter) -> Result<OwnedFd, Errno> {
    // Once the broker has a call, a signal must not restart it: it would be carried out twice.
    let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
    let listener = Program::new(filter, true).install(flags)?;
    // SAFETY: the kernel has just made this descriptor for us.
    Ok(unsafe { OwnedFd::from_raw_fd(listener as c_int) })
}

/// The same with no broker, which leaves a command no sockets unless it was granted the network.
pub fn install_alone(filter: Filter) -> Result<(), Errno> {
    Program::new(filter, false).install(0).map(drop)
}
