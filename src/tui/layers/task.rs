//! One task's own conversation, live if it is running.

use ratatui_textarea::Key as Code;

use super::{Flow, Layer, Room, Sheet, documents, hints, reader::scrolling};
use crate::{
    plan::{TaskId, TaskStatus},
    protocol::text,
    tui::{
        commands::Key,
        conversation::{Conversation, Item, Tone},
        look::text::{Row, row_text},
        markdown::Growing,
        model::Model,
        pane,
    },
};

pub struct TaskView {
    task: TaskId,
    height: usize,
}

impl TaskView {
    pub fn new(task: TaskId) -> Self {
        Self { task, height: 0 }
    }

    /// Goes to the next task that has been started, or the one before.
    fn turn(&mut self, by: isize, model: &Model) {
        let tasks = model.pane.saved().into_iter().flat_map(|view| &view.plan.tasks);
        let begun: Vec<_> = tasks.filter(|task| task.status != TaskStatus::Pending).map(|task| task.id).collect();
        if !begun.is_empty() {
            self.task = super::form::cycle(&begun, self.task, by);
        }
    }
}

impl Layer for TaskView {
    fn sheet(&mut self, model: &mut Model, room: Room) -> Sheet {
        self.height = room.height;
        let keys = [("←→", "task"), ("↑↓", "scroll"), ("e", "expand"), ("d", "its changes"), ("Esc", "close")];
        let mut sheet = Sheet { hints: hints(keys), ..Sheet::default() };
        let Some((view, task)) = model.pane.saved().and_then(|view| Some((view, view.plan.task(self.task)?))) else {
            return sheet;
        };
        let run = view.runs.iter().find(|run| run.task == task.id);
        sheet.title = format!("{}Task {}: {}", pane::mark(&task.status).content, task.order, task.title);
        sheet.note = row_text(&pane::facts(task, run));
        // Of a task that ran before this start, there is only what the store keeps.
        let conversation = model.tasks.entry(task.id).or_insert_with(|| {
            let mut stored = Conversation::default();
            stored.push(Item::Prose { text: Growing::new(&task.description), indent: 0 });
            if let Some(run) = run.filter(|run| !run.files.is_empty()) {
                stored.say(Tone::Quiet, format!("Changed {}", text::some_of(&run.files)));
            }
            stored.say(Tone::Quiet, task.check.as_ref().map_or("No check".into(), |check| format!("Check: {check}")));
            let output = run.map(|run| &run.check_output).filter(|output| !output.is_empty()).or(task.notes.as_ref());
            if let Some(output) = output {
                stored.say(Tone::Quiet, output);
            }
            stored
        });
        sheet.rows =
            conversation.window(room.width, room.height, &mut model.highlighter).into_iter().cloned().collect();
        sheet.rows.resize(room.height, Row::new());
        sheet
    }

    fn key(&mut self, key: Key, model: &mut Model) -> Flow {
        match key.plain() {
            Some(Code::Char('q')) => return Flow::Close,
            Some(Code::Left) => self.turn(-1, model),
            Some(Code::Right | Code::Tab) => self.turn(1, model),
            Some(Code::Char('e')) => _ = model.tasks.get_mut(&self.task).map(Conversation::toggle_details),
            Some(Code::Char('d')) => {
                let number = model.pane.saved().and_then(|view| Some(view.plan.task(self.task)?.order));
                documents::changes(model, number);
            }
            _ => _ = self.scroll(scrolling(key, self.height).unwrap_or(0), model),
        }
        Flow::Stay
    }

    fn scroll(&mut self, rows: isize, model: &mut Model) -> bool {
        model.tasks.get_mut(&self.task).map(|conversation| conversation.scroll(rows)).is_some()
    }
}
