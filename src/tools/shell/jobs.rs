//! Background jobs, and the `job` tool that reads and stops them.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::{
    Shell,
    bash::title,
    capture::Capture,
    consent,
    process::{Ran, Script, not_started, pump, with_note},
};
use crate::{
    protocol::ToolSpec,
    safety::{Access, Confinement, ToolExecutionContext, sandbox::SetAside},
    tools::{Call, Output, Prepared, Tool, ToolError, parse_arguments},
};

const MAX_RUNNING: usize = 16;
/// Beyond this many jobs, the oldest that has ended is forgotten unread.
const MAX_KEPT: usize = 64;
/// Long enough for a mistyped command to fail in the call that started it.
const FIRST_WAIT: Duration = Duration::from_millis(300);
const MAX_WAIT: Duration = Duration::from_secs(600);

struct Job {
    title: String,
    folder: PathBuf,
    writes: bool,
    unread: Mutex<Capture>,
    stop: CancellationToken,
    /// Fires once `result` is set.
    ended: CancellationToken,
    result: Mutex<Option<Result<Ran, ToolError>>>,
}

impl Job {
    fn is_running(&self) -> bool {
        !self.ended.is_cancelled()
    }

    async fn end(&self) {
        self.stop.cancel();
        self.ended.cancelled().await;
    }
}

#[derive(Default)]
pub struct Jobs {
    last_id: AtomicU64,
    /// The jobs whose end has not been read.
    table: Mutex<BTreeMap<u64, Arc<Job>>>,
}

impl Jobs {
    fn all(&self) -> Vec<Arc<Job>> {
        self.table.lock().values().cloned().collect()
    }

    fn add(&self, job: Arc<Job>) -> u64 {
        let mut jobs = self.table.lock();
        if jobs.len() >= MAX_KEPT {
            jobs.extract_if(.., |_, job| !job.is_running()).next();
        }
        let id = self.last_id.fetch_add(1, Ordering::Relaxed) + 1;
        jobs.insert(id, job);
        id
    }

    fn get(&self, id: u64) -> Result<Arc<Job>, ToolError> {
        let jobs = self.table.lock();
        jobs.get(&id).cloned().ok_or_else(|| {
            let known: Vec<_> = jobs.iter().map(|(id, job)| format!("{id} (`{}`)", job.title)).collect();
            let known = if known.is_empty() { "none".into() } else { known.join(", ") };
            ToolError::Failed(format!("There is no job {id}. Jobs: {known}."))
        })
    }

    pub fn any_writes(&self, folder: &Path) -> bool {
        self.all().iter().any(|job| job.writes && job.folder == folder && job.is_running())
    }

    pub async fn end_in(&self, folder: &Path) {
        futures::future::join_all(self.all().iter().filter(|job| job.folder == folder).map(|job| job.end())).await;
    }

    /// The changes that ended jobs had put aside, of which the user has not heard yet.
    pub fn take_set_aside(&self) -> Vec<SetAside> {
        let take = |job: Arc<Job>| Some(std::mem::take(&mut job.result.lock().as_mut()?.as_mut().ok()?.set_aside));
        self.all().into_iter().filter_map(take).flatten().collect()
    }
}

impl Drop for Jobs {
    fn drop(&mut self) {
        self.all().iter().for_each(|job| job.stop.cancel());
    }
}

impl Shell {
    /// A job has no time limit, and outlives the turn that started it.
    pub(super) async fn start_job(&self, script: Script, call: &Call) -> Result<Output, ToolError> {
        if self.jobs.all().iter().filter(|job| job.is_running()).count() >= MAX_RUNNING {
            return Err(ToolError::Failed(format!(
                "{MAX_RUNNING} jobs are running already. Stop one with `job` first."
            )));
        }
        let mut child = self.start(self.confine(&script, &call.confinement, call))?;
        let job = Arc::new(Job {
            title: title(&script.source),
            folder: call.context.working_directory.clone(),
            writes: !matches!(call.confinement, Confinement::ReadOnly(_)),
            unread: Mutex::new(Capture::new(self.files.clone(), call.context.session_id)),
            stop: CancellationToken::new(),
            ended: CancellationToken::new(),
            result: Mutex::default(),
        });
        let id = self.jobs.add(job.clone());
        tokio::spawn(async move {
            let _ended = job.ended.drop_guard_ref();
            let ended = pump(&mut child, &script, job.stop.cancelled(), |bytes| job.unread.lock().push(bytes)).await;
            let ran = ended.map(|(status, _)| Ran::new(&child, status, &script, job.unread.lock().take()));
            *job.result.lock() = Some(ran.map_err(not_started));
        });
        self.read_job(id, FIRST_WAIT, call).await
    }

    /// The output since the last read, once the job has ended or `wait` has passed.
    async fn read_job(&self, id: u64, wait: Duration, call: &Call) -> Result<Output, ToolError> {
        let job = self.jobs.get(id)?;
        let waiting = timeout(wait, job.ended.cancelled());
        call.host.cancellation().run_until_cancelled(waiting).await.ok_or(ToolError::Interrupted)?.ok();
        let review = consent::review(&self.jobs.take_set_aside(), call).await;
        let Some(result) = job.result.lock().take() else {
            let state = format!("Job {id} is running. Read or stop it with the `job` tool.");
            let text = review.into_iter().chain([state]).fold(job.unread.lock().take(), with_note);
            return Ok(Output::new(text, format!("job {id} running")));
        };
        self.jobs.table.lock().remove(&id);
        let mut ran = result?;
        ran.notes.extend(review);
        if job.stop.is_cancelled() {
            ran.notes.push(format!("Job {id} was stopped."));
            return Ok(Output::new(ran.output_with_notes(), format!("job {id} stopped")));
        }
        ran.notes.push(format!("Job {id} has ended."));
        Ok(ran.into_output())
    }
}

pub struct JobTool {
    shell: Arc<Shell>,
    spec: ToolSpec,
}

#[derive(Deserialize)]
struct Arguments {
    id: u64,
    wait: Option<f64>,
    stop: Option<bool>,
}

impl JobTool {
    pub fn new(shell: Arc<Shell>) -> Self {
        let parameters = json!({
            "type": "object",
            "properties": {
                "id": { "type": "integer" },
                "wait": { "type": "integer", "description": "Seconds to wait for its end" },
                "stop": { "type": "boolean" },
            },
            "required": ["id"],
        });
        let description = "Read a background job's new output, or stop it.".into();
        Self { shell, spec: ToolSpec { name: "job".into(), description, parameters } }
    }
}

impl Tool for JobTool {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn prepare(&self, arguments: &Value, _: &ToolExecutionContext) -> Result<Prepared, ToolError> {
        let Arguments { id, wait, stop } = parse_arguments(arguments)?;
        let wait = Duration::from_secs_f64(wait.unwrap_or(0.0).clamp(0.0, MAX_WAIT.as_secs_f64()));
        let (shell, stop) = (self.shell.clone(), stop.unwrap_or(false));
        let title = format!("{} job {id}", if stop { "stop" } else { "read" });
        Ok(Prepared::new(title, Access::Internal, move |call: Call| async move {
            if stop {
                shell.jobs.get(id)?.end().await;
            }
            shell.read_job(id, wait, &call).await
        }))
    }
}
