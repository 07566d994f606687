//! Sees one command through: feeds it, collects and shows its output, and ends it at its limit or when interrupted.

use std::{io, os::unix::process::ExitStatusExt, process::ExitStatus, time::Duration};

use tokio::{
    io::AsyncReadExt,
    time::{Instant, sleep, sleep_until, timeout},
};

use super::{
    Shell,
    capture::{Capture, Unshown},
};
use crate::{
    protocol::text::count,
    safety::{
        ToolExecutionContext,
        launcher::{Child, Launch},
        sandbox::{Denial, SetAside},
        secrets,
    },
    tools::{Call, Output, ToolError},
};

/// Linux takes no single argument over 128 KB, so a longer command goes in through standard input.
const MAX_ARGUMENT: usize = 100_000;
/// Runs the shell text on standard input, and leaves it none.
pub const FROM_INPUT: &str = "eval \"$(cat)\" </dev/null";

const SHOW_EVERY: Duration = Duration::from_millis(100);
/// Only a process that could not be ended keeps the pipe open after the command.
const LAST_OUTPUT: Duration = Duration::from_millis(500);
/// Not even SIGKILL ends a process that waits for a dead network drive.
const STOP_LIMIT: Duration = Duration::from_secs(10);
const CHUNK: usize = 64 << 10;

#[derive(Clone)]
pub struct Script {
    /// What the model or the user wrote.
    pub source: String,
    /// A command that reads `source` from its input, if that is not run directly.
    runner: Option<String>,
}

impl Script {
    pub fn command(command: &str) -> Self {
        Self { source: command.into(), runner: (command.len() > MAX_ARGUMENT).then(|| FROM_INPUT.into()) }
    }

    pub fn program(runner: String, source: String) -> Self {
        Self { source, runner: Some(runner) }
    }

    /// For a read-only command: which of the variables that it uses hold only a mask.
    pub fn notes_on_masks(&self) -> impl Iterator<Item = String> {
        self.source.contains('$').then(std::env::vars_os).into_iter().flatten().filter_map(|(name, value)| {
            let name = name.into_string().ok()?;
            let is_used = self.source.contains(&format!("${name}")) || self.source.contains(&format!("${{{name}"));
            (is_used && secrets::stand_in(&name, &value.to_string_lossy()).is_some())
                .then(|| format!("In a read-only command, ${name} holds a mask and not its value."))
        })
    }

    pub fn launch(&self, context: &ToolExecutionContext) -> Launch {
        let launch = Launch::new("bash", &context.working_directory).args(["-c", "--"]).merge_stderr();
        match &self.runner {
            Some(runner) => launch.arg(runner).stdin_piped(),
            None => launch.arg(&self.source),
        }
    }
}

/// A command that has ended.
#[derive(Clone)]
pub struct Ran {
    pub status: ExitStatus,
    pub output: String,
    pub timed_out: bool,
    pub denial: Option<Denial>,
    pub set_aside: Vec<SetAside>,
    /// What the model should know besides.
    pub notes: Vec<String>,
}

impl Ran {
    pub fn new(child: &Child, status: ExitStatus, script: &Script, output: String) -> Self {
        let strays = "Processes that it left running were ended. Use `background: true` to keep one.";
        let mut notes = child.notes(&script.source, &output);
        notes.extend(child.left_strays().then(|| strays.to_owned()));
        Self {
            status,
            timed_out: false,
            denial: child.denial(&script.source, &output),
            output,
            set_aside: child.report().set_aside.clone(),
            notes,
        }
    }

    /// How it ended, in a few words.
    pub fn ending(&self) -> String {
        match (self.status.code(), self.status.signal()) {
            _ if self.timed_out => "timed out".into(),
            (Some(code), _) => format!("exit {code}"),
            (None, signal) => format!("ended by signal {}", signal.unwrap_or_default()),
        }
    }

    pub fn output_with_notes(self) -> String {
        let denial =
            self.denial.map(|denial| format!("The sandbox stopped it from {}. {}", denial.what, denial.advice));
        denial.into_iter().chain(self.notes).fold(self.output, with_note)
    }

    pub fn into_output(mut self) -> Output {
        let failed = self.timed_out || !self.status.success();
        let summary = match (&self.denial, self.output.lines().count()) {
            (Some(denial), _) => format!("sandbox stopped {}", denial.what),
            _ if failed => self.ending(),
            (_, 0) => "no output".into(),
            (_, lines) => count(lines, "line"),
        };
        if !self.timed_out && (failed || self.output.is_empty()) {
            self.output = with_note(std::mem::take(&mut self.output), self.ending());
        }
        Output { failed: failed || self.denial.is_some(), ..Output::new(self.output_with_notes(), summary) }
    }
}

pub fn with_note(mut text: String, note: String) -> String {
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    text + "[" + &note + "]"
}

pub fn not_started(error: io::Error) -> ToolError {
    ToolError::Failed(format!("The command could not be run: {error}."))
}

/// Passes a command's output to `sink` until it ends, or until `stop` comes and ends it. True if it was stopped.
pub async fn pump(
    child: &mut Child,
    script: &Script,
    stop: impl Future<Output = ()>,
    mut sink: impl FnMut(&[u8]),
) -> io::Result<(ExitStatus, bool)> {
    let (feed, stdout) = (child.feed(script.source.as_bytes()), child.stdout.take());
    let read = async {
        let (Some(mut stdout), mut chunk) = (stdout, Vec::with_capacity(CHUNK)) else { return };
        while stdout.read_buf(&mut chunk).await.is_ok_and(|length| length > 0) {
            sink(&chunk);
            chunk.clear();
        }
    };
    let end = async {
        tokio::select! {
            status = child.wait() => Ok((status?, false)),
            () = stop => {
                let stuck = |_| io::Error::other("it was told to stop, but one of its processes is stuck");
                Ok((timeout(STOP_LIMIT, child.stop()).await.map_err(stuck)??, true))
            }
        }
    };
    let streams = async { tokio::join!(feed, read) };
    tokio::pin!(streams, end);
    tokio::select! {
        biased;
        ended = &mut end => {
            let _ = timeout(LAST_OUTPUT, streams).await;
            ended
        }
        _ = &mut streams => end.await,
    }
}

impl Shell {
    /// An interrupted command is returned too, since it may have had a change put aside.
    pub(super) async fn watch(&self, mut child: Child, script: &Script, call: &Call) -> Result<Ran, ToolError> {
        let limit = Duration::from_secs(call.context.timeout_secs);
        let cancellation = call.host.cancellation();
        let stop = async {
            cancellation.run_until_cancelled(sleep(limit)).await;
        };
        let mut capture = Capture::new(self.files.clone(), call.context.session_id);
        let (unshown, arrived) = (parking_lot::Mutex::new(Unshown::default()), tokio::sync::Notify::new());
        let collect = pump(&mut child, script, stop, |bytes| {
            capture.push(bytes);
            unshown.lock().push(bytes);
            arrived.notify_one();
        });
        // A quick command shows nothing but its result, and a silent one sets no timer.
        let show = async {
            let mut due = Instant::now() + SHOW_EVERY;
            loop {
                arrived.notified().await;
                sleep_until(due).await;
                let lines = unshown.lock().take_lines();
                if let Some(lines) = lines {
                    call.host.show_output(&call.id, &self.gate.mask(&lines));
                }
                due = Instant::now() + SHOW_EVERY;
            }
        };
        let (status, stopped) = tokio::select! {
            ended = collect => ended.map_err(not_started)?,
            never = show => never,
        };
        let mut ran = Ran::new(&child, status, script, capture.take());
        if stopped && !cancellation.is_cancelled() {
            ran.timed_out = true;
            ran.notes.push(format!("It was ended at its time limit of {}.", humantime::format_duration(limit)));
        }
        Ok(ran)
    }
}
