//! Turns a job into a process, inside the keeper.

#![allow(unsafe_code, reason = "the sandbox is entered between `vfork` and `exec`, which std has no way to do")]

use std::{ffi::OsString, io, os::fd::OwnedFd};

use rustix::process::Pid;

use super::wire::Job;
use crate::safety::sandbox::Entry;

pub struct Starter {
    environment: Vec<(OsString, OsString)>,
}

impl Starter {
    pub fn new(environment: impl Iterator<Item = (OsString, OsString)>) -> Self {
        Self { environment: environment.collect() }
    }

    fn variables<'a>(&'a self, job: &'a Job) -> impl Iterator<Item = &'a (OsString, OsString)> {
        let inherited = self.environment.iter().filter(|(name, _)| job.variables.iter().all(|(set, _)| set != name));
        inherited.chain(&job.variables)
    }
}

#[cfg(target_os = "linux")]
mod linux {
    use std::{
        ffi::{CString, c_char},
        os::unix::ffi::OsStrExt,
    };

    use rustix::{
        io::Errno,
        process::{Signal, WaitOptions, chdir, set_parent_process_death_signal, setsid, waitpid},
        stdio::{dup2_stderr, dup2_stdin, dup2_stdout},
    };

    use super::*;
    use crate::safety::sandbox::vfork;

    /// All that the new process needs. It shares the keeper's memory until `exec`, so it only makes system calls.
    struct Ready {
        program: CString,
        arguments: Vec<*const c_char>,
        variables: Vec<*const c_char>,
        folder: CString,
        stdio: [OwnedFd; 3],
        entry: Option<Entry>,
    }

    impl Ready {
        /// Returns only if a step fails.
        fn become_command(&self) -> Result<(), (&'static str, Errno)> {
            let [input, output, errors] = &self.stdio;
            // A session of its own has no terminal to read keys or a password from.
            let detached = setsid().and(dup2_stdin(input)).and(dup2_stdout(output)).and(dup2_stderr(errors));
            detached.map_err(|errno| ("its streams could not be set up", errno))?;
            if let Some(entry) = &self.entry {
                entry.enter().map_err(|errno| ("the sandbox could not be entered", errno))?;
            }
            // The last resort, should the keeper itself be killed.
            let _ = set_parent_process_death_signal(Some(Signal::KILL));
            chdir(self.folder.as_c_str()).map_err(|errno| ("its folder could not be entered", errno))?;
            // SAFETY: both lists end in a null pointer, and the strings outlive the call.
            unsafe { libc::execve(self.program.as_ptr(), self.arguments.as_ptr(), self.variables.as_ptr()) };
            let errno = Errno::from_io_error(&io::Error::last_os_error()).unwrap_or(Errno::NOEXEC);
            Err(("the program could not be run", errno))
        }
    }

    fn pointers(strings: &[CString]) -> Vec<*const c_char> {
        strings.iter().map(|string| string.as_ptr()).chain([std::ptr::null()]).collect()
    }

    impl Starter {
        pub fn start(&self, job: &Job, stdio: [OwnedFd; 3], entry: Option<Entry>) -> io::Result<Pid> {
            let arguments = job.arguments.iter().map(|argument| CString::new(argument.as_bytes()));
            let arguments = arguments.collect::<Result<Vec<_>, _>>()?;
            let variables = self.variables(job).map(|(name, value)| [name.as_bytes(), value.as_bytes()].join(&b'='));
            let variables = variables.map(CString::new).collect::<Result<Vec<_>, _>>()?;
            let ready = Ready {
                program: CString::new(job.program.as_bytes())?,
                arguments: pointers(&arguments),
                variables: pointers(&variables),
                folder: CString::new(job.folder.as_bytes())?,
                stdio,
                entry,
            };
            let mut failure = None;
            let mut body = || {
                failure = ready.become_command().err();
                127
            };
            // SAFETY: `become_command` only makes system calls.
            let pid = unsafe { vfork(&mut body) }?;
            match failure {
                None => Ok(pid),
                Some((step, errno)) => {
                    waitpid(Some(pid), WaitOptions::empty())?;
                    Err(io::Error::other(format!("{step}: {errno}")))
                }
            }
        }
    }
}

#[cfg(not(target_os = "linux"))]
impl Starter {
    pub fn start(&self, job: &Job, stdio: [OwnedFd; 3], entry: Option<Entry>) -> io::Result<Pid> {
        use std::{os::unix::process::CommandExt, process::Command};

        let [input, output, errors] = stdio;
        let mut command = entry.map_or_else(|| Command::new(&job.program), |entry| entry.command(&job.program));
        command.args(job.arguments.iter().skip(1)).current_dir(&job.folder).env_clear();
        command.envs(self.variables(job).cloned()).stdin(input).stdout(output).stderr(errors);
        // SAFETY: `setsid` is a plain system call.
        unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
        Ok(Pid::from_child(&command.spawn()?))
    }
}
