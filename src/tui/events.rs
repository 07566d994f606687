//! Takes in the engine's events.

use super::{
    commands,
    conversation::{Conversation, Item, Tone},
    layers::QuestionBox,
    look::text::row_text,
    model::{Model, Request},
    pane,
};
use crate::{
    plan::{PlanStatus, PlanTask, TaskStatus},
    protocol::{Activity, Answer, AppMode, Event, EventKind, Outcome, PlanRef, Query, SessionState, TaskRun},
};

impl Model {
    pub fn take_in(&mut self, event: &Event) {
        self.status.follow(&event.kind);
        self.record(event);
        match &event.kind {
            EventKind::SessionOpened { history, has_earlier, commands, .. } => {
                // What was said before the first session, such as a warning about the settings, stays.
                if self.session.replace(event.session).is_some() {
                    self.conversation = Conversation::default();
                } else {
                    // Not sooner: if the engine cannot start, the answer would be typed into the user's shell.
                    self.request(Request::AskBackground);
                }
                let left = self.pane.saved().filter(|_| commands::When::Stopped.holds(self));
                let unfinished =
                    left.map(|view| format!("“{}” is unfinished; /plans goes back to it", view.plan.heading()));
                if let Some(text) = unfinished {
                    self.flash(text);
                }
                self.forget_session();
                self.custom_commands.clone_from(commands);
                self.conversation.restore(history, *has_earlier);
            }
            EventKind::State { state } => self.set_state(state),
            EventKind::Queued { messages } => self.queued.clone_from(messages),
            EventKind::UserMessage { .. } => {
                self.pane.discussed = true;
                // The talk has moved on from a plan that is done.
                if self.pane.saved().is_some_and(|view| view.plan.status == PlanStatus::Completed) {
                    self.pane.hide();
                }
            }
            EventKind::Question { id, question, .. } => {
                let task = self.pane.saved().zip(event.task).and_then(|(view, task)| view.plan.task(task));
                let asking =
                    QuestionBox::new(*id, question.clone(), task.map(|task| format!("task {}", task.order)), self);
                self.open(asking);
                self.ring();
            }
            EventKind::PlanDraft { plan } => self.pane.set_draft(plan.clone()),
            EventKind::Plan { view } => {
                let awaited = commands::When::Pending.holds(self);
                if self.pane.saved().map(|old| old.plan.id) != view.as_ref().map(|new| new.plan.id) {
                    self.tasks.clear();
                }
                self.pane.set_plan(view.clone());
                if self.is_busy() && !awaited && commands::When::Pending.holds(self) {
                    self.ring();
                }
            }
            EventKind::TaskChanged { state, run } => self.change_task(state, run.as_ref()),
            EventKind::RunFinished { outcome, summary, changed_files, can_commit } => {
                self.can_commit = *can_commit;
                self.finish_run(*outcome, summary, *changed_files);
            }
            EventKind::Undone { report, preview } => commands::show_undone(self, report, *preview),
            EventKind::Error { .. } => {
                (self.asked_mode, self.asked_work) = (None, false);
                if self.pane.unsaved.is_some() {
                    self.flash(format!("{} opens your edited text again", self.label("edit-plan")));
                }
            }
            EventKind::Finished { outcome, .. } if event.task.is_none() && event.parent_call.is_none() => {
                self.conversation.settle();
                self.tasks.values_mut().for_each(Conversation::settle);
                if *outcome == Outcome::Interrupted && !self.status.run_just_ended() {
                    self.conversation.say(Tone::Quiet, "Interrupted");
                }
            }
            // A search's match is a place among the entries.
            EventKind::ReplyFinished { .. } if self.found.is_none() => self.conversation.trim(),
            EventKind::Answer { answer: Answer::Messages { messages, end } } => {
                let added = self.conversation.put_back(messages, *end);
                self.found.iter_mut().for_each(|(_, place)| place.0 += added);
            }
            EventKind::Answer { answer } => {
                if let Some(waiting) = self.awaiting.take().filter(|waiting| !waiting(self, answer)) {
                    self.awaiting.get_or_insert(waiting);
                }
            }
            _ => {}
        }
    }

    fn forget_session(&mut self) {
        self.pane = pane::Pane::default();
        self.tasks.clear();
        self.queued.clear();
        (self.followed, self.found, self.can_commit) = (None, None, false);
    }

    /// Adds the event to the conversations that it is part of.
    fn record(&mut self, event: &Event) {
        let add = |conversation: &mut Conversation| match &event.parent_call {
            Some(call) => conversation.apply_below(call, &event.kind),
            None => conversation.apply(&event.kind),
        };
        let for_all = matches!(event.kind, EventKind::Notice { .. } | EventKind::Error { .. });
        // The final checks name a task too, but by then none is running.
        if event.task.is_none() || self.followed == event.task || self.pane.running() == 0 || for_all {
            add(&mut self.conversation);
        }
        if let Some(task) = event.task {
            self.pane.follow(task, &event.kind);
            if let Some(conversation) = self.tasks.get_mut(&task) {
                add(conversation);
            }
        }
    }

    fn set_state(&mut self, state: &SessionState) {
        self.asked_mode.take_if(|mode| *mode == state.mode);
        self.asked_work &= state.activity == Activity::Idle;
        if self.is_running() && state.activity != Activity::Run {
            self.pane.settle();
            self.followed = None;
        }
        self.conversation.chatting = state.mode == AppMode::Chat;
        self.state.clone_from(state);
    }

    fn change_task(&mut self, task: &PlanTask, run: Option<&TaskRun>) {
        let before = self.pane.saved().and_then(|view| view.plan.task(task.id)).map(|task| task.status.clone());
        self.pane.change_task(task, run);
        let tone = match task.status {
            TaskStatus::InProgress => {
                self.tasks.entry(task.id).or_default();
                if before != Some(TaskStatus::InProgress) {
                    self.followed.get_or_insert(task.id);
                }
                return;
            }
            TaskStatus::Completed => Tone::Good,
            TaskStatus::Failed => Tone::Bad,
            TaskStatus::Blocked(_) => Tone::Warning,
            TaskStatus::Pending | TaskStatus::Skipped => Tone::Quiet,
        };
        self.followed.take_if(|followed| *followed == task.id);
        if before == Some(TaskStatus::InProgress) && tone != Tone::Quiet {
            let facts = row_text(&pane::facts(task, run));
            self.conversation.say(tone, format!("Task {}, {}: {facts}", task.order, task.title.replace('`', "")));
        }
    }

    fn finish_run(&mut self, outcome: Outcome, summary: &str, changed_files: usize) {
        let tone = match outcome {
            Outcome::Done => Tone::Good,
            Outcome::NeedsPerson | Outcome::Interrupted => Tone::Warning,
            Outcome::Failed | Outcome::WrongUsage => Tone::Bad,
        };
        self.conversation.say(tone, summary);
        if outcome != Outcome::Interrupted {
            self.ring();
        }
        if outcome == Outcome::Done && changed_files > 0 {
            self.ask(Query::Changes(PlanRef::Current), |model, answer| {
                let Answer::Changes { combined, .. } = answer else { return false };
                model.conversation.push_before_last(Item::Changes(combined.clone()));
                true
            });
        }
    }
}
