//! The macOS sandbox: a Seatbelt profile, applied by `sandbox-exec`.

use std::{
    ffi::{OsStr, OsString},
    io,
    path::{Path, PathBuf},
    process::Command,
};

use super::{Filter, Profile, Refusal, profile::Network};

const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";

/// Of the system's services, only those that look up users, groups and folders, and those that take log lines.
const BASE: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork file-read* sysctl-read user-preference-read ipc-posix-sem ipc-posix-shm-read*)
(allow signal process-info* (target same-sandbox))
(allow process-info-listpids)
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo" "com.apple.system.opendirectoryd.membership"
  "com.apple.bsd.dirhelper" "com.apple.system.logger" "com.apple.logd" "com.apple.system.notification_center"))
(deny file-read-data (regex #"^/dev/(ttys|r?disk)"))
(allow file-write-data file-ioctl (literal "/dev/null" "/dev/zero" "/dev/tty" "/dev/dtracehelper") (subpath "/dev/fd"))
(allow system-socket (socket-domain AF_UNIX))
"#;

/// The extension marks the terminals that the command made itself.
const BUILDING: &str = r#"(allow pseudo-tty ipc-posix-shm ipc-sysv-shm ipc-sysv-sem)
(allow file-read* file-write* file-ioctl (literal "/dev/ptmx")
  (require-all (regex #"^/dev/ttys[0-9]+") (extension "com.apple.sandbox.pty")))
"#;

const LOOPBACK: &str = r#"(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))
"#;

/// With the services that resolve names and check certificates.
const OPEN: &str = r#"(allow network-bind network-inbound (local ip "*:*"))
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow system-socket)
(allow mach-lookup (global-name "com.apple.SystemConfiguration.DNSConfiguration" "com.apple.SystemConfiguration.configd"
  "com.apple.networkd" "com.apple.ocspd" "com.apple.trustd" "com.apple.trustd.agent"))
"#;

/// What does the confining, or why nothing can.
pub fn support() -> Result<String, String> {
    if Path::new(SANDBOX_EXEC).exists() { Ok("Seatbelt".into()) } else { Err(format!("{SANDBOX_EXEC} is missing")) }
}

pub fn can_mount() -> bool {
    false
}

/// Seatbelt can deny a path inside an allowed one.
pub fn can_carve() -> bool {
    true
}

#[derive(Default)]
pub struct Enforcer {}

impl Enforcer {
    /// In Seatbelt the last rule that matches decides.
    pub fn prepare(&mut self, profile: &Profile, protected: &[PathBuf]) -> io::Result<Entry> {
        let mut entry = Entry { policy: BASE.into(), parameters: Vec::new() };
        if profile.filter != Some(Filter::ReadOnly) {
            entry.policy.push_str(BUILDING);
        }
        entry.policy.push_str(match profile.network {
            // Seatbelt cannot tell the command's own servers from the user's.
            Network::Closed | Network::OwnServers => "",
            Network::Loopback => LOOPBACK,
            Network::Open => OPEN,
        });
        let in_hidden = |path: &&PathBuf| profile.hidden.iter().any(|hidden| path.starts_with(hidden));
        entry.rule("allow file-write*", &profile.writable);
        entry.rule("deny file-read-data file-write*", &profile.hidden);
        entry.rule("allow file-read-data", profile.readable.iter().filter(in_hidden));
        entry.rule("allow file-read-data file-write*", profile.writable.iter().filter(in_hidden));
        entry.rule("deny file-read-data", &profile.veil.closed);
        entry.rule("deny file-write*", protected);
        let is_own = |path: &PathBuf| profile.temp.as_ref() == Some(path) || *path == profile.workspace;
        let sockets = profile.writable.iter().filter(|path| is_own(path) || !path.is_dir());
        entry.rule("allow network-bind network-inbound network-outbound", sockets);
        Ok(entry)
    }

    pub fn finish(&mut self) -> Option<Vec<Refusal>> {
        None
    }
}

/// The way into one command's sandbox.
pub struct Entry {
    policy: String,
    parameters: Vec<OsString>,
}

impl Entry {
    /// Paths go in as parameters, so that none can be read as part of the policy.
    fn rule<'a>(&mut self, rule: &str, paths: impl IntoIterator<Item = &'a PathBuf>) {
        for path in paths {
            let name = format!("P{}", self.parameters.len());
            self.policy.push_str(&format!("({rule} (subpath (param \"{name}\")))\n"));
            let mut parameter = OsString::from(format!("-D{name}="));
            parameter.push(path);
            self.parameters.push(parameter);
        }
    }

    pub fn command(&self, program: &OsStr) -> Command {
        let mut command = Command::new(SANDBOX_EXEC);
        command.arg("-p").arg(&self.policy).args(&self.parameters).arg("--").arg(program);
        command
    }
}
