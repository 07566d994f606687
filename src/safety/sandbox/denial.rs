//! Works out whether the sandbox is what stopped a command, and what grant would let it through.
//!
//! The broker records what it refuses. The kernel's refusals show only as error messages, so a message counts when it
//! names a path that the sandbox closes and the user could otherwise use.

use std::{
    path::{Path, PathBuf},
    time::SystemTime,
};

use rustix::fs::{Access, access};

use super::{Filter, Profile, Refusal, profile::Network};
use crate::{
    config::{PROJECT_FOLDER, resolve_or_keep},
    safety::Grants,
};

/// How programs put EACCES, EPERM, EROFS and (for a file that is a mount point) EBUSY, in lower case.
const FILE_ERRORS: &[&str] = &[
    "permission denied",
    "operation not permitted",
    "read-only file system",
    "resource busy",
    "eacces",
    "eperm",
    "erofs",
    "readonly database",
    "could not lock config file",
];

/// How programs put a failed look-up or connection, in lower case.
const NETWORK_ERRORS: &[&str] = &[
    "could not resolve",
    "couldn't resolve",
    "unable to resolve",
    "failure in name resolution",
    "temporary failure resolving",
    "failed to lookup address",
    "name or service not known",
    "nodename nor servname",
    "eai_again",
    "enotfound",
    "dns error",
    "dial tcp",
    "dial udp",
    "unknownhostexception",
    "socket: permission denied",
    "socket: operation not permitted",
    "failed to connect",
    "failed to establish a new connection",
    "urlopen error",
    "connect eacces",
    "listen eacces",
    "socket.py",
    "no matching distribution",
];

const PROTECTED: &[&str] = &[".git/config", ".git/hooks", PROJECT_FOLDER];

const PROTECTED_ADVICE: &str = "It decides what runs later, outside the sandbox. For a checkout or a merge, give git a \
    call of its own while no background job runs; else tell the user what you need.";

/// Sockets that libc tries, and does without, whenever it looks a name up.
const LOOK_UP_SOCKETS: &[&str] = &["nscd", "userdb", "resolve", "sss", "avahi-daemon"];

/// Some programs name the path a few lines above the cause.
const LINES_ABOVE: usize = 3;
const MAX_SUSPECT_LINES: usize = 64;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Denial {
    /// What was stopped, such as `writing /etc/hosts`.
    pub what: String,
    /// What would allow it in the workspace sandbox, if anything short of leaving the sandbox would.
    pub grant: Option<Grants>,
    /// It was kept from a credential, from planwright's data, or from a file for lying beside a secret one.
    pub is_hidden: bool,
    /// What the model can do about it.
    pub advice: &'static str,
}

/// What is known of a command that has ended.
pub struct Evidence<'a> {
    pub profile: &'a Profile,
    pub refusals: Option<&'a [Refusal]>,
    pub command: &'a str,
    pub output: &'a str,
    pub succeeded: bool,
    pub started: SystemTime,
}

impl Evidence<'_> {
    pub fn denial(&self) -> Option<Denial> {
        self.profile.filter?;
        // git rewrites its config whenever it deletes a branch, and does without if it cannot.
        if self.succeeded && self.output.contains("warning: update of config-file failed") {
            return None;
        }
        // No grant opens a secret or denied file, so a complaint about one is only worth a note.
        let lines: Vec<_> = self.output.lines().filter(|line| self.veiled(line).is_none()).collect();
        let lower = lines.join("\n").to_ascii_lowercase();
        self.refused(&lower).or_else(|| {
            let suspects =
                lower.lines().enumerate().filter(|(_, line)| mentions(line, FILE_ERRORS) && !is_comparison(line));
            // The last error is the likeliest to be the one that ended the command.
            let suspects: Vec<_> = suspects.map(|(index, _)| index).collect();
            suspects.into_iter().rev().take(MAX_SUSPECT_LINES).find_map(|index| self.explained(&lines[..=index]))
        })
    }

    /// What the model is told of the secret and denied files that the command came across.
    pub fn notes(&self) -> Vec<String> {
        let closed = self.output.lines().find_map(|line| self.veiled(line)?.file_name()).map(|name| {
            format!(
                "{} is secret or denied, and so closed to this command. Other files are not affected.",
                name.display()
            )
        });
        closed.into_iter().chain(self.profile.veil.note_on_git(self.output)).collect()
    }

    /// The closed file that this line complains of.
    fn veiled(&self, line: &str) -> Option<&Path> {
        let veil = &self.profile.veil;
        if veil.closed.is_empty() || !mentions(&line.to_ascii_lowercase(), FILE_ERRORS) {
            return None;
        }
        veil.named_in(line).or_else(|| names_in(line).into_iter().find_map(|name| veil.around(&self.real(name))))
    }

    fn real(&self, name: &str) -> PathBuf {
        resolve_or_keep(&self.profile.as_real(&self.profile.workspace.join(name)))
    }

    /// A program may shrug a refusal off, so it takes a failure or a complaint as well.
    fn refused(&self, output: &str) -> Option<Denial> {
        let complained = mentions(output, FILE_ERRORS);
        let offline = self.profile.network != Network::Open && mentions(output, NETWORK_ERRORS);
        let network = |what: String| self.stopped(what, Some(Grants { network: true, ..Grants::default() }));
        let recorded = self.refusals.unwrap_or_default().iter().rev().find_map(|refusal| match refusal {
            Refusal::Connection(address) if !self.succeeded || complained || offline => {
                Some(network(format!("connecting to {address}")))
            }
            Refusal::Network if offline || !self.succeeded && self.output.is_empty() => {
                Some(network("using the network".into()))
            }
            Refusal::UnixSocket(path) if complained && !is_look_up(path) => {
                Some(self.stopped(format!("connecting to {}", path.display()), Some(writing(path))))
            }
            Refusal::Metadata(path) if complained => Some(self.of_write(path)),
            _ => None,
        });
        // Where there is no broker, there is no record.
        recorded.or_else(|| {
            (offline && !self.succeeded && self.refusals.is_none()).then(|| network("using the network".into()))
        })
    }

    /// Looks for a closed path in the last of these lines, which holds an error, or just above it.
    fn explained(&self, lines: &[&str]) -> Option<Denial> {
        let (line, above) = lines.split_last()?;
        // A line that only gives the cause, such as `Permission denied (os error 13)`, belongs to those above.
        let is_bare = !self.succeeded && !line.contains(['/', '\'', '"', '`']);
        let above = above.iter().rev().take(if is_bare { LINES_ABOVE } else { 0 });
        // The output of a command that succeeded may just be a log with such a line in it.
        let is_own = |name: &&str| {
            let file = Path::new(name).file_name().and_then(|file| file.to_str());
            !self.succeeded
                || file.is_some_and(|file| self.command.contains(file))
                || is_tool_message(line, self.command)
        };
        [line]
            .into_iter()
            .chain(above)
            .flat_map(|line| names_in(line))
            .filter(is_own)
            .find_map(|name| self.closed(name))
    }

    fn closed(&self, name: &str) -> Option<Denial> {
        let profile = self.profile;
        let path = self.real(name);
        let nearest = path.ancestors().find(|above| above.exists())?;
        if profile.veil.around(&path).is_some() {
            return None;
        }
        if profile.hides(&path) {
            let what = format!("reading {}, which is hidden from commands", path.display());
            let denial = Denial { what, grant: None, is_hidden: true, advice: "Do without it." };
            return access(nearest, Access::READ_OK).is_ok().then_some(denial);
        }
        let is_split =
            cfg!(target_os = "linux") && profile.filter == Some(Filter::ReadOnly) && !profile.can_write(&path);
        if is_split && profile.veil.missed(&path, self.started) {
            let what = format!("reading {}, which was saved after it started", profile.as_seen(&path).display());
            return Some(Denial { what, grant: None, is_hidden: true, advice: "Run it again." });
        }
        if profile.filter != Some(Filter::ReadOnly) && profile.can_write(&path) {
            let is_protected = path.ancestors().any(|above| PROTECTED.iter().any(|name| above.ends_with(name)));
            let what = format!("changing {}, which is protected", profile.as_seen(&path).display());
            let denial = Denial { what, grant: None, is_hidden: false, advice: PROTECTED_ADVICE };
            return (is_protected && profile.carves).then_some(denial);
        }
        // A file that cannot be run, or that the user could not write either, fails the same way anywhere.
        let was_run = nearest.is_file() && self.command.trim_start().starts_with(name);
        let is_system = ["/proc", "/sys"].iter().any(|system| path.starts_with(system));
        let closed = !profile.can_write(&path) && access(nearest, Access::WRITE_OK).is_ok() && !was_run && !is_system;
        closed.then(|| self.of_write(&path))
    }

    fn of_write(&self, path: &Path) -> Denial {
        // A grant holds for what exists, and files are often replaced by renaming, so it names the nearest folder.
        let folder = path.ancestors().find(|above| above.is_dir());
        let target = if path.starts_with("/dev") && path.exists() { Some(path) } else { folder };
        // Write access to a folder that holds any of these is as good as no sandbox.
        let programs = std::env::var_os("PATH").unwrap_or_default();
        let mut precious: Vec<_> = std::env::split_paths(&programs).chain(std::env::home_dir()).collect();
        precious.extend(self.profile.hidden.iter().chain([&self.profile.workspace]).cloned());
        let grant = target.filter(|target| !precious.iter().any(|path| path.starts_with(target))).map(writing);
        self.stopped(format!("writing {}", self.profile.as_seen(path).display()), grant)
    }

    fn stopped(&self, what: String, grant: Option<Grants>) -> Denial {
        let advice = match self.profile.network {
            Network::Closed => "This command was read-only: it could write only in $TMPDIR, and had no network.",
            Network::OwnServers => "Try the tool's offline option, and write only in the copy and $TMPDIR.",
            Network::Loopback | Network::Open => {
                "Keep to the workspace, $TMPDIR and loopback, or tell the user what you need; do not work around it."
            }
        };
        Denial { what, grant, is_hidden: false, advice }
    }
}

fn writing(path: &Path) -> Grants {
    Grants { writable: vec![PathBuf::from(path)], ..Grants::default() }
}

fn mentions(text: &str, phrases: &[&str]) -> bool {
    phrases.iter().any(|phrase| text.contains(phrase))
}

/// A failed test may quote such an error as the text that it expected.
fn is_comparison(line: &str) -> bool {
    line.contains("assert") || ["- ", "+ "].iter().any(|sign| line.starts_with(sign))
}

fn is_look_up(socket: &Path) -> bool {
    socket.components().any(|part| LOOK_UP_SOCKETS.iter().any(|name| part.as_os_str() == *name))
}

/// Whether the line starts as tools start their complaints: with their name, or with a word such as `error`.
fn is_tool_message(line: &str, command: &str) -> bool {
    line.split_once(": ").is_some_and(|(speaker, _)| {
        let speaker = speaker.rsplit('/').next().unwrap_or(speaker);
        matches!(speaker, "bash" | "sh" | "error" | "fatal")
            || command.split([' ', ';', '|', '&', '(', '\n', '\'', '"']).any(|word| word == speaker)
    })
}

/// What may be a file's name in an error message, likeliest first: quoted text, words with a slash, and the field
/// before the cause. The speaker, before the first colon, is none of them.
fn names_in(line: &str) -> Vec<&str> {
    let line =
        line.split_once(": ").filter(|(speaker, _)| !speaker.trim().contains(' ')).map_or(line, |(_, rest)| rest);
    let mut names: Vec<_> = line.split(['\'', '"', '`', '‘', '’']).skip(1).step_by(2).collect();
    names.reverse();
    let words =
        line.split([' ', '\'', '"', '`', '‘', '’', '(', ')']).map(|word| word.trim_end_matches([':', ',', '.']));
    names.extend(words.filter(|word| word.contains('/') && !word.contains("://")));
    if names.is_empty() {
        let field = line.rsplit_once(": ").and_then(|(before, _)| before.rsplit(' ').next());
        names.extend(field);
    }
    names.retain(|name| !name.is_empty());
    names
}
