//! Draws the plan pane: its frame, its progress bar, and the rows that are scrolled into view.

use ratatui::layout::Rect;

use super::{Pane, graph, sections};
use crate::{
    plan::{PlanDocument, PlanStatus, TaskId, TaskStatus},
    protocol::text::count,
    tui::look::{
        canvas::Canvas,
        format::{bar, cost, moment},
        text::{Row, row_width, span},
        theme::{ACCENT, BAD, BOLD, FAINT, GOOD, MUTED, PLANNING, WARNING},
    },
};

/// What the frame and its margins take of the pane's width.
const SIDES: usize = 4;
/// What a roomy layout leaves free, for each running task's output.
const SPARE: usize = 3;
/// The rows that a description may have, in the order that they are tried.
const ALLOWANCES: [usize; 10] = [usize::MAX, 16, 12, 9, 7, 5, 4, 3, 2, 1];

#[derive(Default)]
pub(super) struct Port {
    top: usize,
    width: usize,
    height: usize,
    /// Scroll to the chosen task at the next frame.
    pub reveal: bool,
    /// The rows that it may take, and whether they leave room for space between the tasks.
    room: usize,
    pub roomy: bool,
    /// How many rows each description, and the context, may have until it is expanded.
    pub allowance: usize,
}

impl Port {
    pub fn rewind(&mut self) {
        (self.top, self.reveal) = (0, false);
    }
}

impl Pane {
    pub fn scroll(&mut self, rows: isize) {
        self.port.top = self.port.top.saturating_add_signed(rows);
    }

    pub fn scroll_pages(&mut self, pages: isize) {
        self.scroll(pages * self.port.height.saturating_sub(1).max(1) as isize);
    }

    /// Chooses the task on this line of the pane.
    pub fn click(&mut self, line: usize) {
        let Some(row) = line.checked_sub(1 + usize::from(self.has_begun())) else { return };
        let mut end = 0;
        let section = self.sections.iter().position(|rows| {
            end += rows.len();
            end > self.port.top + row
        });
        self.focused = true;
        if let Some(section) = section.filter(|section| (1..self.sections.len() - 1).contains(section)) {
            self.chosen = section - 1;
        }
    }

    /// Whether it shows progress, rather than a plan to review.
    pub(super) fn has_begun(&self) -> bool {
        self.plan().is_some_and(|plan| !plan.status.is_undecided() && plan.approved_at.is_some())
    }

    /// The height that would show all of it, laid out for a pane of this size.
    pub fn height(&mut self, width: u16, room: u16) -> usize {
        let size = (usize::from(width).saturating_sub(SIDES), usize::from(room));
        if size != (self.port.width, self.port.room) || self.sections.is_empty() {
            (self.port.width, self.port.room) = size;
            self.choose_density();
        }
        self.lay_out();
        self.laid_out()
    }

    /// One task's rows have changed. In a plan that may fit, that can change the layout of all.
    pub(super) fn outdate(&mut self, task: TaskId) {
        if self.may_fit() || self.graph {
            self.sections.clear();
        } else {
            self.changed.push(task);
        }
    }

    fn may_fit(&self) -> bool {
        2 * self.plan().map_or(0, |plan| plan.tasks.len()) < self.port.room
    }

    /// Takes the fullest layout in which every task and check is in view. The notes after them may need scrolling.
    fn choose_density(&mut self) {
        let (tasks, checks) = self.plan().map_or((0, 0), |plan| (plan.tasks.len(), plan.validation.len()));
        let may_fit = self.may_fit();
        // A line of each description is worth more than the space between the tasks.
        let layouts = ALLOWANCES.into_iter().map(|allowance| (true, allowance)).chain([(false, 1)]);
        for layout in layouts.filter(|_| may_fit) {
            (self.port.roomy, self.port.allowance) = layout;
            self.sections.clear();
            self.lay_out();
            let after_tasks = self.sections.get(tasks + 1).map_or(0, Vec::len);
            if self.laid_out() - after_tasks + checks + SPARE * self.live.len() <= self.port.room {
                return;
            }
        }
        (self.port.roomy, self.port.allowance) = (false, 0);
        self.sections.clear();
    }

    fn laid_out(&self) -> usize {
        2 + usize::from(self.has_begun()) + self.sections.iter().map(Vec::len).sum::<usize>()
    }

    fn lay_out(&mut self) {
        let (mut rows, changed) = (std::mem::take(&mut self.sections), std::mem::take(&mut self.changed));
        let (width, fresh) = (self.port.width, !rows.is_empty());
        let Some(plan) = self.plan() else { return };
        if self.graph {
            rows = if fresh { rows } else { vec![graph::rows(plan, width)] };
        } else if fresh {
            for task in self.live.keys().chain(&changed).filter_map(|&task| plan.task(task)) {
                if let Some(rows) = rows.get_mut(task.order as usize) {
                    *rows = self.task_rows(plan, task, width);
                }
            }
        } else {
            rows = vec![sections::before_tasks(self, plan, width)];
            rows.extend(plan.tasks.iter().map(|task| self.task_rows(plan, task, width)));
            rows.push(sections::after_tasks(self, plan, width));
        }
        self.sections = rows;
    }

    /// [`Self::height`] has laid it out.
    pub fn draw(&mut self, canvas: &mut Canvas, area: Rect) {
        let pinned = usize::from(self.has_begun());
        let total = self.laid_out() - 2 - pinned;
        let height = usize::from(area.height).saturating_sub(2 + pinned);
        let start: usize = self.sections.iter().take(self.chosen + 1).map(Vec::len).sum();
        let length = self.sections.get(self.chosen + 1).map_or(0, Vec::len);
        // A running task grows and shrinks, so it is kept in view for as long as the user leaves the pane alone.
        let follows = !self.focused && !self.live.is_empty();
        if (std::mem::take(&mut self.port.reveal) || follows) && !self.graph {
            self.port.top = self.port.top.max((start + length).saturating_sub(height)).min(start);
        }
        let last = total.saturating_sub(height);
        self.port.top = if self.draft.is_some() && !self.focused { last } else { self.port.top.min(last) };
        self.port.height = height;

        let (Some(plan), top) = (self.plan(), self.port.top) else { return };
        let edge = match plan.status {
            _ if self.focused => ACCENT,
            PlanStatus::PendingApproval => PLANNING,
            _ => FAINT,
        };
        let inside = canvas.frame(area, edge, vec![span(plan.heading().to_owned(), BOLD)], self.status(plan));
        if pinned == 1 {
            canvas.put(inside, 0, &self.progress(plan));
        }
        let body = Rect { y: inside.y + pinned as u16, height: height as u16, ..inside };
        canvas.put_rows(body, self.sections.iter().flatten().skip(top));
        if self.focused && !self.graph && !plan.tasks.is_empty() {
            for line in (start..start + length - usize::from(self.port.roomy)).filter_map(|row| row.checked_sub(top)) {
                canvas.put(Rect { x: body.x.saturating_sub(1), ..body }, line, &[span("▎", ACCENT)]);
            }
        }
        let mut note = vec![span(format!("{} · {}", count(plan.tasks.len(), "task"), moment(plan.created_at)), MUTED)];
        for (arrow, hidden) in [("↑", top), ("↓", last - top)] {
            note.extend((hidden > 0).then(|| span(format!(" · {arrow} {hidden} more"), WARNING)));
        }
        if row_width(&note) + 6 > area.width.into() {
            note.remove(0);
        }
        canvas.on_edge(area, area.bottom().saturating_sub(1), note);
    }

    fn status(&self, plan: &PlanDocument) -> Row {
        let style = match plan.status {
            PlanStatus::Draft | PlanStatus::Cancelled => MUTED,
            PlanStatus::PendingApproval => PLANNING,
            PlanStatus::Approved | PlanStatus::InProgress => ACCENT,
            PlanStatus::Completed => GOOD,
            PlanStatus::Rejected => WARNING,
        };
        let revision = if self.draft.is_some() { " writing".into() } else { format!(" rev {}", plan.revision) };
        vec![span(format!("● {}", plan.status), style.patch(BOLD)), span(format!(" ·{revision}"), MUTED)]
    }

    fn progress(&self, plan: &PlanDocument) -> Row {
        let (done, all) = (plan.tasks_done(), plan.tasks.len());
        let mut row = vec![span(format!("{done}/{all} "), BOLD)];
        row.extend(bar(done as u64, all as u64, (self.port.width / 3).min(30)));
        let failed = plan.tasks.iter().filter(|task| task.status == TaskStatus::Failed).count();
        row.extend((self.live.len() > 1).then(|| span(format!("  {} running", self.live.len()), ACCENT)));
        let stopped = self
            .saved()
            .is_some_and(|view| plan.status == PlanStatus::Approved && !view.runs.is_empty() && !view.rehearsed);
        row.extend(stopped.then(|| span("  stopped", WARNING)));
        row.extend((failed > 0).then(|| span(format!("  {failed} failed"), BAD)));
        let costs = self.saved().into_iter().flat_map(|view| &view.runs).filter_map(|run| run.cost);
        row.extend(costs.reduce(|sum, cost| sum + cost).map(|sum| span(format!("  {}", cost(sum)), MUTED)));
        row
    }
}
