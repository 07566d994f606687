//! The processes of one command, as its keeper finds, signals and reaps them.

use rustix::{
    io::Errno,
    process::{Pid, Signal, WaitOptions, kill_process, kill_process_group, wait},
};

pub(super) struct Tree {
    /// The command itself, which leads its own session and process group.
    leader: Pid,
    status: Option<i32>,
}

impl Tree {
    pub fn new(leader: Pid) -> Self {
        Self { leader, status: None }
    }

    /// How the command itself ended, once it has been reaped.
    pub fn status(&self) -> Option<i32> {
        self.status
    }

    /// Reaps what has exited, and says whether any child is left.
    pub fn reap(&mut self) -> bool {
        loop {
            match wait(WaitOptions::NOHANG) {
                Ok(Some((pid, status))) if pid == self.leader => self.status = Some(status.as_raw()),
                Ok(Some(_)) | Err(Errno::INTR) => {}
                Ok(None) => return true,
                Err(_) => return false,
            }
        }
    }

    /// Signals the command's group and each of the keeper's children, whose ids cannot be reused before it reaps them.
    /// False if nothing could be signalled.
    pub fn signal(&self, signal: Signal) -> bool {
        let children = children();
        let in_group = |child: &Lineage| child.group == self.leader.as_raw_pid();
        // The group's id is safe to use only while a member is known to exist.
        let group = self.status.is_none() || children.iter().any(in_group);
        let mut reached = group && kill_process_group(self.leader, signal).is_ok();
        for child in children.iter().filter(|child| !in_group(child)) {
            reached |= Pid::from_raw(child.id).is_some_and(|pid| kill_process(pid, signal).is_ok());
        }
        reached
    }

    /// macOS hands orphans to launchd, so there the process group is all that can be found of them.
    pub fn finish(&self) {
        if cfg!(target_os = "macos") {
            let _ = kill_process_group(self.leader, Signal::KILL);
        }
    }
}

/// A process's place among the others, from `/proc`.
pub(in crate::safety) struct Lineage {
    pub id: i32,
    pub parent: i32,
    pub group: i32,
}

impl Lineage {
    pub fn of(id: i32) -> Option<Self> {
        let stat = std::fs::read(format!("/proc/{id}/stat")).ok()?;
        // The name, in brackets, may hold any byte; the state, the parent and the group follow it.
        let after_name = stat.rsplit(|byte| *byte == b')').next()?;
        let mut fields = str::from_utf8(after_name).ok()?.split_whitespace().skip(1).map(str::parse);
        Some(Self { id, parent: fields.next()?.ok()?, group: fields.next()?.ok()? })
    }

    pub fn all() -> impl Iterator<Item = Self> {
        let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
        entries.filter_map(|entry| Self::of(entry.file_name().to_str()?.parse().ok()?))
    }
}

fn children() -> Vec<Lineage> {
    let keeper = rustix::process::getpid().as_raw_pid();
    Lineage::all().filter(|process| process.parent == keeper).collect()
}
