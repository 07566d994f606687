//! The plan pane: the plan under review, and during a run its progress.

mod draw;
mod graph;
mod sections;
mod task;

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::{Duration, Instant},
};

pub use task::{facts, mark};

use super::look::text::{Row, append_output, first_line};
use crate::{
    plan::{PlanDocument, PlanStatus, PlanTask, TaskId, TaskStatus},
    protocol::{CheckPhase, EventKind, PlanView, RunOptions, TaskComment, TaskRun},
};

/// A key that comes sooner than this after a plan or a question appeared was not an answer to it.
pub const GUARD: Duration = Duration::from_millis(250);

/// What a running task is doing.
struct Live {
    since: Instant,
    activity: String,
    output: String,
}

#[derive(Default)]
pub struct Pane {
    saved: Option<Arc<PlanView>>,
    draft: Option<Arc<PlanDocument>>,
    /// When this revision came into view. None while the pane is hidden.
    appeared: Option<Instant>,
    pub focused: bool,
    /// The user has said something since this revision appeared.
    pub discussed: bool,
    /// What is chosen in the approval menu, while that is open.
    pub options: RunOptions,
    /// The text from the user's editor, until the engine has taken it. It is their only copy.
    pub unsaved: Option<String>,
    chosen: usize,
    details: bool,
    /// The tasks that are folded or expanded against `details`.
    toggled: HashSet<TaskId>,
    graph: bool,
    comments: HashMap<TaskId, String>,
    live: HashMap<TaskId, Live>,
    /// The rows of what is before the tasks, of each task, and of what is after. Empty to have them laid out again.
    sections: Vec<Vec<Row>>,
    /// The tasks whose rows are out of date.
    changed: Vec<TaskId>,
    port: draw::Port,
}

impl Pane {
    /// The saved plan, unless a new one is streaming in over it.
    pub fn saved(&self) -> Option<&PlanView> {
        self.saved.as_deref().filter(|_| self.draft.is_none())
    }

    fn plan(&self) -> Option<&PlanDocument> {
        self.draft.as_deref().or(self.saved.as_ref().map(|view| &view.plan))
    }

    pub fn is_shown(&self) -> bool {
        self.appeared.is_some() && self.plan().is_some()
    }

    pub fn show(&mut self) {
        self.appeared.get_or_insert_with(Instant::now);
    }

    pub fn hide(&mut self) {
        (self.appeared, self.focused) = (None, false);
    }

    pub fn has_been_seen(&self) -> bool {
        self.appeared.is_some_and(|since| since.elapsed() >= GUARD)
    }

    pub fn set_plan(&mut self, view: Option<Arc<PlanView>>) {
        let Some(view) = view else { return *self = Self::default() };
        let old = self.saved.take();
        let (old, new) = (old.as_ref().map(|view| &view.plan), &view.plan);
        if old.is_none_or(|old| old.id != new.id) {
            *self = Self::default();
        }
        if self.draft.take().is_some() {
            self.port.rewind();
        }
        if old.is_none_or(|old| (old.id, old.revision) != (new.id, new.revision)) {
            (self.appeared, self.discussed) = (Some(Instant::now()), false);
        } else if old.is_some_and(|old| old.status != new.status) {
            self.show();
        }
        if new.status == PlanStatus::Cancelled {
            self.hide();
        }
        // The choice follows its task when that moves.
        let chosen = old.and_then(|old| old.tasks.get(self.chosen)).and_then(|task| new.task(task.id));
        self.chosen = chosen.map_or(self.chosen, |task| task.order as usize - 1).min(new.tasks.len().saturating_sub(1));
        self.comments.retain(|&task, _| new.task(task).is_some());
        new.tasks.iter().for_each(|task| self.track(task));
        (self.saved, self.unsaved) = (Some(view), None);
        self.sections.clear();
    }

    pub fn set_draft(&mut self, draft: Option<Arc<PlanDocument>>) {
        (self.draft, self.appeared) = (draft, Some(Instant::now()));
        self.focused &= self.plan().is_some();
        self.sections.clear();
    }

    pub fn change_task(&mut self, state: &PlanTask, run: Option<&TaskRun>) {
        self.track(state);
        let Some(view) = self.saved.as_mut().map(Arc::make_mut) else { return };
        if let Some(task) = view.plan.task_mut(state.id) {
            task.clone_from(state);
        }
        if let Some(run) = run {
            view.runs.retain(|old| old.task != run.task);
            view.runs.push(run.clone());
        }
        if !self.focused && !matches!(state.status, TaskStatus::Pending | TaskStatus::Blocked(_)) {
            self.choose(state.order as usize - 1);
        }
        self.outdate(state.id);
    }

    fn track(&mut self, task: &PlanTask) {
        if task.status == TaskStatus::InProgress {
            let live = || Live { since: Instant::now(), activity: "Starting".into(), output: String::new() };
            self.live.entry(task.id).or_insert_with(live);
        } else {
            self.live.remove(&task.id);
        }
    }

    /// Nothing runs any longer, whatever the tasks' statuses say.
    pub fn settle(&mut self) {
        self.live.clear();
        self.sections.clear();
        let stuck = |task: &PlanTask| matches!(task.status, TaskStatus::Failed | TaskStatus::Blocked(_));
        if let Some(index) = self.plan().and_then(|plan| plan.tasks.iter().position(stuck)).filter(|_| !self.focused) {
            self.choose(index);
        }
    }

    /// Notes an event of a running task.
    pub fn follow(&mut self, task: TaskId, event: &EventKind) {
        let Some(live) = self.live.get_mut(&task) else { return };
        if let EventKind::CheckOutput { text } = event {
            append_output(&mut live.output, text);
        } else if let Some(activity) = activity(event) {
            live.activity = activity;
            live.output.clear();
        }
    }

    pub fn running(&self) -> usize {
        self.live.len()
    }

    /// The number of the task that commands act on.
    pub fn chosen(&self) -> u32 {
        self.chosen as u32 + 1
    }

    fn choose(&mut self, index: usize) {
        self.chosen = index;
        self.port.reveal = true;
    }

    /// Chooses the next task or the one before; past the ends, scrolls to what lies there.
    pub fn step(&mut self, by: isize) {
        let tasks = self.plan().map_or(0, |plan| plan.tasks.len());
        match self.chosen.checked_add_signed(by).filter(|&index| index < tasks && !self.graph) {
            Some(index) => self.choose(index),
            None => self.scroll(3 * by),
        }
    }

    pub fn toggle_details(&mut self) {
        self.details ^= true;
        self.toggled.clear();
        self.relay();
    }

    pub fn toggle_task(&mut self, task: TaskId) {
        if !self.toggled.remove(&task) {
            self.toggled.insert(task);
        }
        self.reveal(task);
    }

    pub fn toggle_graph(&mut self) {
        self.graph ^= true;
        self.port.rewind();
        self.relay();
    }

    fn reveal(&mut self, changed: TaskId) {
        self.port.reveal = true;
        self.show();
        self.outdate(changed);
    }

    fn relay(&mut self) {
        self.show();
        self.sections.clear();
    }

    pub fn comment(&self, task: TaskId) -> &str {
        self.comments.get(&task).map_or("", String::as_str)
    }

    pub fn comments(&self) -> usize {
        self.comments.len()
    }

    /// An empty text takes the comment back.
    pub fn set_comment(&mut self, task: TaskId, text: &str) {
        self.comments.insert(task, text.to_owned());
        self.comments.retain(|_, text| !text.is_empty());
        self.reveal(task);
    }

    /// In the order of their tasks.
    pub fn take_comments(&mut self) -> Vec<TaskComment> {
        let mut comments = std::mem::take(&mut self.comments);
        self.sections.clear();
        let tasks = self.saved().into_iter().flat_map(|view| &view.plan.tasks);
        tasks.filter_map(|task| Some(TaskComment { task: task.id, text: comments.remove(&task.id)? })).collect()
    }
}

/// What an event says is going on now, in a few words.
pub fn activity(event: &EventKind) -> Option<String> {
    Some(match event {
        EventKind::ReplyStarted => "Waiting for the model".into(),
        EventKind::ReasoningDelta { .. } => "Thinking".into(),
        EventKind::TextDelta { .. } => "Writing".into(),
        EventKind::CallStreaming { name } => format!("Preparing {name}"),
        EventKind::Retrying { reason, .. } => format!("Waiting to retry: {}", first_line(reason)),
        EventKind::ToolStarted { title, intent, .. } => first_line(intent.as_ref().unwrap_or(title)).into(),
        EventKind::CheckStarted { command, phase: CheckPhase::Baseline } => {
            format!("Baseline: {}", first_line(command))
        }
        EventKind::CheckStarted { command, .. } => format!("Checking: {}", first_line(command)),
        EventKind::Question { .. } => "Waiting for you".into(),
        EventKind::QuestionClosed { .. } => "Working".into(),
        _ => return None,
    })
}
