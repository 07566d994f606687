//! Describes a command to start.

use std::{
    collections::BTreeMap,
    ffi::{OsStr, OsString},
    io,
    path::{Path, PathBuf},
};

use rustix::fs::{Access, access};

use super::wire::Job;
use crate::{
    config::Home,
    safety::{
        Confinement, ToolExecutionContext,
        sandbox::{Profile, Sandbox, Veil},
    },
};

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Streams {
    pub stdin_piped: bool,
    pub merge_stderr: bool,
}

/// By default a command has no input, a pipe each for its output and errors, and no sandbox.
#[derive(Debug, Clone)]
pub struct Launch {
    program: OsString,
    arguments: Vec<OsString>,
    folder: PathBuf,
    variables: BTreeMap<OsString, OsString>,
    confined: Option<(Sandbox, ToolExecutionContext)>,
    veil: Veil,
    is_git: bool,
    pub(super) streams: Streams,
}

impl Launch {
    pub fn new(program: impl AsRef<OsStr>, folder: impl AsRef<Path>) -> Self {
        Self {
            program: program.as_ref().to_owned(),
            arguments: Vec::new(),
            folder: folder.as_ref().to_owned(),
            variables: BTreeMap::new(),
            confined: None,
            veil: Veil::default(),
            is_git: false,
            streams: Streams::default(),
        }
    }

    pub fn arg(self, argument: impl AsRef<OsStr>) -> Self {
        self.args([argument])
    }

    pub fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.arguments.extend(arguments.into_iter().map(|argument| argument.as_ref().to_owned()));
        self
    }

    /// Sets a variable, even one that the launcher hides.
    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.variables.insert(name.as_ref().to_owned(), value.as_ref().to_owned());
        self
    }

    /// Runs it for a tool call: in this sandbox, with the context's variables and, for a copy, at the original's path.
    pub fn confined(self, confinement: Confinement, context: &ToolExecutionContext) -> Self {
        let sandbox = match confinement {
            Confinement::None => Sandbox::Off,
            Confinement::ReadOnly(grants) => Sandbox::ReadOnly(grants),
            Confinement::Workspace(grants) => Sandbox::Workspace(grants),
        };
        self.sandboxed(sandbox, context)
    }

    /// Runs it in the throw-away copy that `context` names, where it can change nothing else and has no network.
    pub fn experiment(self, context: &ToolExecutionContext) -> Self {
        self.sandboxed(Sandbox::Experiment, context)
    }

    fn sandboxed(mut self, sandbox: Sandbox, context: &ToolExecutionContext) -> Self {
        self.variables.extend(context.env_vars.iter().map(|(name, value)| (name.into(), value.into())));
        self.confined = Some((sandbox, context.clone()));
        self
    }

    /// Keeps secret and denied files from it, if it runs in a sandbox.
    pub fn veiled(self, veil: Veil) -> Self {
        Self { veil, ..self }
    }

    /// Lets git rewrite its settings and a tracked `.planwright`: they are compared afterwards, and not kept read-only.
    /// No other command that can write may be running, since to replace a file lifts every mount on it.
    pub fn for_git(self) -> Self {
        Self { is_git: true, ..self }
    }

    pub fn stdin_piped(mut self) -> Self {
        self.streams.stdin_piped = true;
        self
    }

    /// Sends errors down the output's pipe, in the order in which they were written.
    pub fn merge_stderr(mut self) -> Self {
        self.streams.merge_stderr = true;
        self
    }

    pub(super) fn can_write(&self) -> bool {
        matches!(self.confined, Some((Sandbox::Off | Sandbox::Workspace(_), _)))
    }

    pub(super) fn into_job(self, home: &Home, temp: impl Fn() -> io::Result<PathBuf>) -> io::Result<Job> {
        if !self.folder.is_dir() {
            let message = format!("the folder {} does not exist", self.folder.display());
            return Err(io::Error::new(io::ErrorKind::NotFound, message));
        }
        let program = self.find_program()?;
        let mut profile = match &self.confined {
            Some((sandbox, context)) => Profile::new(sandbox, context, home, &temp)?,
            None => None,
        };
        if let Some(guarded) = profile.as_mut().and_then(|profile| profile.guarded.as_mut()) {
            guarded.is_for_git = self.is_git;
        }
        if let Some(profile) = &mut profile {
            profile.draw(self.veil);
        }
        let folder = profile.as_ref().map_or_else(|| self.folder.clone(), |profile| profile.as_seen(&self.folder));
        let mut variables: BTreeMap<_, _> = profile.iter().flat_map(|profile| profile.variables.clone()).collect();
        // The model is told to use `$TMPDIR`, so it is set with no sandbox too: unset, `$TMPDIR/*` would be `/*`.
        let temp = self.confined.as_ref().map(|_| temp());
        if let Some(temp) = &temp {
            variables.insert("TMPDIR".into(), temp.as_ref().map_or_else(|_| super::temp_root(), Clone::clone).into());
        }
        variables.insert("PWD".into(), folder.clone().into());
        variables.extend(self.variables);
        Ok(Job {
            program: program.into(),
            arguments: [self.program].into_iter().chain(self.arguments).collect(),
            folder: folder.into(),
            variables: variables.into_iter().collect(),
            temp: temp.and_then(Result::ok).map(Into::into),
            profile,
        })
    }

    fn find_program(&self) -> io::Result<PathBuf> {
        let runnable = |path: &PathBuf| access(path, Access::EXEC_OK).is_ok() && path.is_file();
        let found = if self.program.as_encoded_bytes().contains(&b'/') {
            Some(self.folder.join(&self.program)).filter(|path| path.exists())
        } else {
            let search = self.variables.get(OsStr::new("PATH")).cloned().or_else(|| std::env::var_os("PATH"));
            let search = search.unwrap_or_else(|| "/usr/local/bin:/usr/bin:/bin".into());
            // A relative entry would let a repository supply its own `git` or `bash`.
            let folders = std::env::split_paths(&search).filter(|folder| folder.is_absolute());
            folders.map(|folder| folder.join(&self.program)).find(runnable)
        };
        found.ok_or_else(|| {
            io::Error::new(io::ErrorKind::NotFound, format!("the program `{}` was not found", self.program.display()))
        })
    }
}
