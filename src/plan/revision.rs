//! Makes plans and their revisions from parsed content, and applies the user's direct edits.

use std::{
    collections::{HashMap, HashSet},
    path::{Path, PathBuf},
};

use chrono::{DateTime, Utc};

use super::{
    Evidence, IllegalChange, ParseError, PlanContent, PlanDocument, PlanEdit, PlanId, PlanStatus, PlanTask, SessionId,
    TaskId, TaskStatus, identity, name, parse, render, rewrite,
};

impl PlanDocument {
    /// A plan without a `session` is an import, whose ticked tasks count as completed.
    pub fn new(
        content: PlanContent,
        workspace: PathBuf,
        session: Option<SessionId>,
        user_request: String,
        now: DateTime<Utc>,
    ) -> Self {
        let mut plan = Self {
            id: PlanId::random(),
            name: name::choose(&content, &user_request),
            session_id: session,
            workspace,
            title: String::new(),
            description: String::new(),
            user_request,
            context: String::new(),
            risks: Vec::new(),
            tasks: Vec::new(),
            validation: Vec::new(),
            status: status_for(&content),
            revision: 1,
            markdown: String::new(),
            created_at: now,
            updated_at: now,
            approved_at: None,
        };
        let ticked: Vec<bool> = content.tasks.iter().map(|task| task.status == TaskStatus::Completed).collect();
        plan.adopt(content);
        // Only an import is taken at its word. A model's tick is a claim, or a decoration.
        for (task, _) in plan.tasks.iter_mut().zip(ticked).filter(|(_, ticked)| *ticked && session.is_none()) {
            (task.status, task.evidence, task.completed_at) =
                (TaskStatus::Completed, Some(Evidence::Unchecked), Some(now));
        }
        plan
    }

    /// Makes `content` the next revision, and says whether it differs from this one.
    pub fn revise(&mut self, content: PlanContent, now: DateTime<Utc>) -> Result<bool, IllegalChange> {
        // An untouched export has ticks that the stored text lacks, and is no change either.
        let is_export = || {
            self.tasks.len() == content.tasks.len() && rewrite::ticked(&self.markdown, &self.tasks) == content.markdown
        };
        if content.markdown == self.markdown || is_export() {
            return Ok(false);
        }
        self.set_status(status_for(&content), now)?;
        self.revision += 1;
        self.adopt(content);
        Ok(true)
    }

    /// What this revision says, to restore it with. Its tasks keep their ids, so one that was removed since comes back
    /// as itself.
    pub fn content(&self) -> Result<PlanContent, ParseError> {
        Ok(with_ids(parse::read_markdown(&self.markdown)?.content, &self.tasks))
    }

    /// The content after a direct edit. The tasks are written again in our form; all other text stays.
    pub fn edited(&self, edit: &PlanEdit) -> Result<PlanContent, ParseError> {
        let (PlanEdit::Remove(id) | PlanEdit::Move(id, _) | PlanEdit::SetCheck(id, _)) = edit;
        let mut tasks = self.tasks.clone();
        let index = tasks.iter().position(|task| task.id == *id).ok_or(ParseError::NoSuchTask)?;
        match edit {
            PlanEdit::Remove(_) => {
                let removed = tasks.remove(index);
                for task in tasks.iter_mut().filter(|task| task.dependencies.contains(id)) {
                    task.dependencies.extend(&removed.dependencies);
                    task.dependencies.retain(|dependency| dependency != id && *dependency != task.id);
                }
            }
            PlanEdit::Move(_, order) => {
                let task = tasks.remove(index);
                tasks.insert((*order as usize).saturating_sub(1).min(tasks.len()), task);
            }
            PlanEdit::SetCheck(_, check) => tasks[index].check = check.clone().filter(|check| !check.trim().is_empty()),
        }
        let markdown = rewrite::with_tasks(&parse::read_markdown(&self.markdown)?, &tasks);
        let reading = parse::read_markdown(&markdown)?;
        let is_own_list = reading.places.first().is_none_or(|(place, _)| {
            let read = reading.content.markdown.lines().skip(place.start);
            render::task_list(&tasks).trim_end().lines().zip(read).all(|(written, read)| written == read)
        });
        let content = with_ids(reading.content, &tasks);
        // The text around the tasks could make them read otherwise, and then something else would run.
        let is_as_meant = |(read, meant): (&PlanTask, &PlanTask)| {
            // A check that was just typed may lose its prompt sign.
            let same_check = match (&read.check, &meant.check) {
                (Some(read), Some(typed)) if matches!(edit, PlanEdit::SetCheck(..)) && meant.id == *id => {
                    typed.trim().ends_with(read.trim())
                }
                (read, meant) => read == meant,
            };
            let after = |task: &PlanTask| task.dependencies.iter().copied().collect::<HashSet<_>>();
            same_check
                && after(read) == after(meant)
                && render::tick_of(&read.status) == render::tick_of(&meant.status)
                && (&read.files, read.network, read.timeout) == (&meant.files, meant.network, meant.timeout)
        };
        let holds = content.tasks.len() == tasks.len() && content.tasks.iter().zip(&tasks).all(is_as_meant);
        if is_own_list && holds && (tasks.is_empty() || content.validation == self.validation) {
            Ok(content)
        } else {
            Err(ParseError::RivalList)
        }
    }

    fn adopt(&mut self, content: PlanContent) {
        let mut tasks = content.tasks;
        // Models like absolute paths, and one that is in the workspace is as good as a relative one.
        for file in tasks.iter_mut().flat_map(|task| &mut task.files).filter(|file| file.starts_with('/')) {
            if let Ok(relative) = Path::new(file).strip_prefix(&self.workspace) {
                *file = relative.to_str().filter(|path| !path.is_empty()).unwrap_or(".").to_owned();
            }
        }
        let earlier = identity::match_tasks(&self.tasks, &tasks);
        let id_of =
            |(task, earlier): (&PlanTask, &Option<usize>)| earlier.map_or(task.id, |index| self.tasks[index].id);
        let ids: Vec<TaskId> = tasks.iter().zip(&earlier).map(id_of).collect();
        rename(&mut tasks, ids.into_iter());
        for (task, earlier) in tasks.iter_mut().zip(earlier) {
            if let Some(earlier) = earlier.map(|index| &self.tasks[index]) {
                task.take_progress(earlier);
            } else if task.status == TaskStatus::Completed {
                task.status = TaskStatus::Pending;
            }
        }
        self.tasks = tasks;
        (self.title, self.description, self.context) = (content.title, content.description, content.context);
        (self.risks, self.validation, self.markdown) = (content.risks, content.validation, content.markdown);
    }
}

impl PlanTask {
    /// Replaces the ids that `renamed` has: the task's own, and those of its dependencies.
    pub fn rename(&mut self, renamed: &HashMap<TaskId, TaskId>) {
        for id in self.dependencies.iter_mut().chain([&mut self.id]) {
            *id = renamed.get(id).copied().unwrap_or(*id);
        }
    }
}

/// Content whose tasks are known to be `tasks`, so that they keep their ids even if several have one title.
fn with_ids(mut content: PlanContent, tasks: &[PlanTask]) -> PlanContent {
    if content.tasks.len() == tasks.len() {
        rename(&mut content.tasks, tasks.iter().map(|task| task.id));
    }
    content
}

fn status_for(content: &PlanContent) -> PlanStatus {
    if content.tasks.is_empty() { PlanStatus::Draft } else { PlanStatus::PendingApproval }
}

/// Gives the tasks these ids, in their dependencies too.
fn rename(tasks: &mut [PlanTask], ids: impl Iterator<Item = TaskId>) {
    let renamed: HashMap<TaskId, TaskId> = tasks.iter().map(|task| task.id).zip(ids).collect();
    for task in tasks {
        task.rename(&renamed);
    }
}
